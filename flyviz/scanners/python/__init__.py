"""What the names and strings of a Python file stand for, found without running it."""
