"""The hunt: provoke a test to end two ways, then change one thing at a time until the cause shows."""
