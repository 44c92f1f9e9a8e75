"""The shared words. Pure."""
