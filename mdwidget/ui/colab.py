"""What Google Colab needs that other hosts do not."""

import sys


def in_colab() -> bool:
    """Colab's kernel imports this module before any cell runs."""
    return "google.colab.output" in sys.modules


def enable_widget_manager() -> None:
    """Colab's built-in manager cannot draw an anywidget. The other is asked for by each `display` from now on."""
    if in_colab():
        sys.modules["google.colab.output"].enable_custom_widget_manager()
