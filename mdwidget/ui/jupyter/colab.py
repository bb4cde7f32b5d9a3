"""What Google Colab needs that other hosts do not."""

import sys


def in_colab() -> bool:
    """Colab's kernel imports this module before any cell runs."""
    return "google.colab.output" in sys.modules


def enable_widget_manager() -> None:
    """Have each `display` from now on ask for the manager that can draw an anywidget."""
    if in_colab():
        sys.modules["google.colab.output"].enable_custom_widget_manager()
