"""Flake history: readers, the store, statuses and the bundle."""
