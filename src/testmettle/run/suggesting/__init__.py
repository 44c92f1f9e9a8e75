"""From survivors to evidence, and to tests that are proved to catch them."""
