"""The results of mutation runs. The journal is the model; a session file is exported from it, or imported."""
