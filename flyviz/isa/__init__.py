"""What a kernel is: its text becomes statements, those instructions, and those a Program."""
