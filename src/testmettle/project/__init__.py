"""The tested project: its root, settings and source files."""
