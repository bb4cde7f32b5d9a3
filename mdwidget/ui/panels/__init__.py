"""The toolbar, the plot pane and the drawers: one `Feature` to a file, listed in explorer.py."""
