"""Imported in a kernel, makes it lose what background threads send to widgets, as Colab is reported to."""

import threading

from IPython import get_ipython

dropped = []
_session = get_ipython().kernel.session
_send = _session.send


def send(stream, kind, *args, **keywords):
    thread = threading.current_thread()
    on_shell = thread is threading.main_thread() or thread.name.startswith("subshell")
    if isinstance(kind, str) and kind.startswith("comm_") and not on_shell:
        dropped.append(thread.name)
        return None
    return _send(stream, kind, *args, **keywords)


_session.send = send
