"""Each widget is a frozen state, the actions that give its next state, and a drawing of it.

`base.py` runs that loop. Python owns meaning and drawing; `static/` owns hover, focus, typing and the host notebook.
"""
