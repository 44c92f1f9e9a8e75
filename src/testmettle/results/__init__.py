"""The session file, the journal and past sessions."""
