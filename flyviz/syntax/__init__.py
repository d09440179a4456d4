"""Text in, structure out: constants, calls, assembly and dumps. Nothing read here is ever executed."""
