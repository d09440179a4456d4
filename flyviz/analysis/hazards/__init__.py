"""Hazards that the hardware leaves to the code: the rules as tables, and the two searches that apply them."""
