"""Finds the magic numbers in source code: one reader for each language."""
