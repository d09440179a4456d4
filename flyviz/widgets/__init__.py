"""State and events only. Python owns meaning and drawing; `static/` owns hover, focus and typing."""
