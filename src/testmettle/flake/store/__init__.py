"""The history at rest, in SQLite or PostgreSQL."""
