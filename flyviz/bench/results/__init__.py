"""A finished run, its file, and what is read from it."""
