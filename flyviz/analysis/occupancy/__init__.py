"""How many waves of a kernel a SIMD can hold."""
