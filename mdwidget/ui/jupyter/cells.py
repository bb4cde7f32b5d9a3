"""Whether the notebook is busy with a cell."""

import functools
import threading

from IPython.core.getipython import get_ipython


@functools.cache
def cell_is_running() -> threading.Event:
    """An event that is set while a cell runs. Outside IPython it never is."""
    running = threading.Event()
    shell = get_ipython()  # type: ignore[no-untyped-call, unused-ignore]
    if shell is not None:
        shell.events.register("pre_run_cell", lambda _info: running.set())
        shell.events.register("post_run_cell", lambda _result: running.clear())
    return running
