"""Renders mutation results: terminal text, the formats of CI systems, and the page."""
