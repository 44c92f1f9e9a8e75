"""GitLabViz's flake-history bundle, version 1."""
