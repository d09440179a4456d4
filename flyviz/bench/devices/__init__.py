"""Where a kernel runs: a GPU through HIP, or the model."""
