"""The Explorer: type a snippet or follow a file, and see each stage beside it on several GPUs."""

from flyviz.widgets.explorer.widget import Explorer

__all__ = ["Explorer"]
