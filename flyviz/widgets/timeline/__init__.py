"""The Timeline: a kernel's listing beside its counters, to step through and to try changes in."""

from flyviz.widgets.timeline.widget import Timeline

__all__ = ["Timeline"]
