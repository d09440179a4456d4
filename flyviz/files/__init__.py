"""The file system: reading inputs, and saving results without costing anyone a file."""
