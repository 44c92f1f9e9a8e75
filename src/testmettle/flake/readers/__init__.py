"""Readers turn each kind of report into cases."""
