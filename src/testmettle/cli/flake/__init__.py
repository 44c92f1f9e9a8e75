"""`mettle flake`: a file for each group of commands."""
