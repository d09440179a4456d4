"""Each language's grammar, as far as a patch needs it: its calls, its inline assembly, and where a statement fits."""
