"""Source text to subjects to mutations. Pure."""
