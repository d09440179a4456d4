"""A file for each language that can be lowered. `table.py` lists them."""
