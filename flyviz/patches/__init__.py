"""Porting a whole file: what must change on another GPU, and the patch that changes it."""
