"""Renders results. Reads them, and starts nothing."""
