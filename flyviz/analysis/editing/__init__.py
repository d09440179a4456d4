"""Trying changes on a kernel: the draft, where an instruction may go, and what came of it."""
