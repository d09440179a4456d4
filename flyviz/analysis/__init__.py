"""What is wrong with a kernel. `explaining.py` runs the analyses in turn, then the checks, and makes the Report."""
