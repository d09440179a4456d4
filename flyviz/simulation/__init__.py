"""What one workgroup does with sample arguments. Integers and masks are computed; loaded data is unknown."""
