"""The session file of Ruby's mutant: its schema, an importer and an exporter."""
