"""Runs in the tested project's interpreter, under the name `_mettle`, so its imports are relative."""
