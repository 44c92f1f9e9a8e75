"""Renders the flake history: terminal text, Markdown, JSON and the page."""
