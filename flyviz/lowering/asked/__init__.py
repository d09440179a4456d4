"""The waits that a source asked for, beside those that the compiler emitted."""
