"""Local and Dask workers, as the coordinator sees them."""
