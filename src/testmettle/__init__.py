"""Tells whether tests can be trusted: mutation testing for Python, flake history for any language."""

__all__: list[str] = []
