"""A change of a simulation that is atomic: whole or absent."""

from collections.abc import Callable

from ..base.interrupts import HeldInterrupt


class Transaction(HeldInterrupt):
    """Defers Ctrl-C to its end, and calls `undo` if its block raises."""

    def __init__(self, undo: Callable[[], None]) -> None:
        super().__init__()
        self._undo = undo

    def __exit__(self, *error: object) -> None:
        try:
            if error[0] is not None:
                with HeldInterrupt():  # this one's own hold is over if a second Ctrl-C got through
                    self._undo()
        finally:
            self._end()
