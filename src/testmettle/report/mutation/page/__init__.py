"""The mutation page. Python packs the data, and the scripts in `assets/` draw it."""
