"""What a kernel's waits and loops cost, by the timing model."""
