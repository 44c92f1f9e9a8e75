"""Who owns a test: the owners that CODEOWNERS gives its file."""
