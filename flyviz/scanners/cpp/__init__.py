"""What the names of a C++ file stand for, found without its headers."""
