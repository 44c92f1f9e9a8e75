"""The HTML pages. Python packs the data; the scripts in the folders here draw it."""
