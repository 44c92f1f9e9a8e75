"""The flake page. Python packs the data, and the scripts in `assets/` draw it."""
