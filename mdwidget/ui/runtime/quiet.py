"""Keeps one thread's warnings out of the notebook, where they would land under whichever cell ran last.

`warnings.catch_warnings` is no use for that: it acts on every thread.
"""

import contextlib
import threading
import warnings
from collections.abc import Iterator


class _Thread(threading.local):
    is_quiet = False


_thread = _Thread()


class _WhileQuiet(type):
    def __subclasscheck__(cls, category: type) -> bool:
        return _thread.is_quiet


class _AnyWarningWhileQuiet(Warning, metaclass=_WhileQuiet):
    """A filter of this category matches every warning of a quiet thread, and no other."""


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Ignore this thread's warnings. The caller shows what matters of them in the widget."""
    if not warnings.filters or warnings.filters[0][2] is not _AnyWarningWhileQuiet:
        warnings.simplefilter("ignore", _AnyWarningWhileQuiet)
    before, _thread.is_quiet = _thread.is_quiet, True
    try:
        yield
    finally:
        _thread.is_quiet = before
