"""Watches the tests run with a survivor and without it, and writes code that tells the two apart."""
