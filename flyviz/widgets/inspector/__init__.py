"""The Inspector: one value, its bits and fields, and what it is on every other GPU."""
