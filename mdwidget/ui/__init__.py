"""The Jupyter widget."""

from .explorer import Explorer, explore

__all__ = ["Explorer", "explore"]
