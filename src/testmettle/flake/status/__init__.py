"""What a test's history proves. Pure."""
