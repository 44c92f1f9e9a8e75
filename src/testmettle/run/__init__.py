"""A mutation run. `pipeline.py` reads from top to bottom: discover, baseline, plan, execute, record."""
