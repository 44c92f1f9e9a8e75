"""`mettle session merge`: joins the sessions of a run's shards into one."""
