"""Notices when running cells again has left a widget in no cell's output."""

import functools
from collections.abc import Callable
from typing import Any

from .host import current_shell
from .widgets import open_widgets

# For each widget: what releases it, and the run in which each cell last made or displayed it.
_tracked: dict[Any, tuple[Callable[[], None], dict[str | None, str]]] = {}


def track(widget: Any, release: Callable[[], None]) -> None:
    """The running cell has made or displayed `widget`. Call `release` once all such cells have run again."""
    if (shell := _watched_shell()) is not None:
        cell, run = _request(shell)
        _tracked.setdefault(widget, (release, {}))[1][cell] = run


def forget(widget: Any) -> None:
    _tracked.pop(widget, None)


@functools.cache
def _watched_shell() -> Any:
    if not hasattr(shell := current_shell(), "kernel"):
        return None
    shell.events.register("post_run_cell", lambda _result: _after_cell(*_request(shell)))
    return shell


def _request(shell: Any) -> tuple[str | None, str]:
    """The ids of the cell and of this run of it. A button's handler has no cell, nor has a console."""
    request = shell.kernel.get_parent()
    metadata = request.get("metadata", {})
    cell = metadata.get("cellId") or metadata.get("colab", {}).get("cell_id")
    return cell, request.get("header", {}).get("msg_id", "")


def _after_cell(cell: str | None, run: str) -> None:
    for widget, (release, runs) in list(_tracked.items()):
        if cell is not None and runs.get(cell, run) != run:
            del runs[cell]
        if not runs and not any(widget in getattr(box, "children", ()) for box in open_widgets().values()):
            forget(widget)
            release()
