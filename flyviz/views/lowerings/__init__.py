"""Views of a snippet's stages, for one target or several side by side."""

from flyviz.views.lowerings.whole import error_text

__all__ = ["error_text"]
