"""Text as people have it, constant expressions, and values spelled as code."""
