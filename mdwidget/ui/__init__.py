"""The Jupyter widget."""

from mdwidget.ui.explorer import Explorer, explore

__all__ = ["Explorer", "explore"]
