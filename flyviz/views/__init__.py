"""Data in; text, SVG, HTML and plots out. Importing a module here gives its results their views."""
