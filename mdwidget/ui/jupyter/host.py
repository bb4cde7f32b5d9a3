"""What the notebook's host is doing, and what Google Colab needs that other hosts do not."""

import functools
import sys
import threading
from typing import Any

from IPython.core.getipython import get_ipython

current_shell: Any = get_ipython  # which gives None outside IPython


@functools.cache
def cell_is_running() -> threading.Event:
    """An event that is set while a cell runs. Outside IPython it never is."""
    running = threading.Event()
    if (shell := current_shell()) is not None:
        shell.events.register("pre_run_cell", lambda _info: running.set())
        shell.events.register("post_run_cell", lambda _result: running.clear())
    return running


def in_colab() -> bool:
    """Colab's kernel imports its output module before any cell runs."""
    return "google.colab.output" in sys.modules


def enable_widget_manager() -> None:
    """On Colab, have each `display` from now on ask for the manager that can draw an anywidget."""
    if in_colab():
        sys.modules["google.colab.output"].enable_custom_widget_manager()
