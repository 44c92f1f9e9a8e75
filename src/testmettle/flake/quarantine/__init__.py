"""Tests whose known failures do not fail CI, and the gate that checks that."""
