"""The notebooks: their exercises, the user's own copy of them, and their export as static pages."""
