"""The gate: decides whether a test run passes CI."""
