"""Curves of any length in bounded memory."""

from __future__ import annotations

import numpy as np

from ..base.checks import Floats

_MOST_ROWS = 2000


class Trace:
    """Rows of numbers whose first one grows. When it is full, it drops every second row."""

    def __init__(self, width: int) -> None:
        self._width, self._stride, self._seen = width, 1, 0
        self._rows: list[tuple[float, ...]] = []

    def __copy__(self) -> Trace:
        other = Trace(self._width)
        other._stride, other._seen, other._rows = self._stride, self._seen, self._rows[:]
        return other

    def add(self, x: float, *values: float) -> None:
        while self._rows and self._rows[-1][0] >= x:  # a curve cannot go back
            self._rows.pop()
        if self._seen % self._stride == 0:
            self._rows.append((x, *values))
        self._seen += 1
        if len(self._rows) > _MOST_ROWS:
            self._rows, self._stride = self._rows[::2], 2 * self._stride

    def columns(self) -> Floats:
        return np.reshape(self._rows, (-1, self._width)).T
