"""Views of the changes between two builds."""
