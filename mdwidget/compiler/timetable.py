"""The numbers that depend on the time, which the host works out in double precision for the steps to come."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..base.checks import Floats
from ..expr.evaluate import evaluate
from ..expr.graph import Real
from .stages import TIMES

MOST_TIMED_STEPS = 4096  # in one call of an engine


@dataclass(frozen=True, eq=False)
class Timetable:
    constants: tuple[Real, ...]  # the program's first ones: all that its listed rows read
    values: Mapping[str, float]  # of their other symbols

    def rows(self, times: Floats, dt: float) -> Floats:
        """For each time, TIMES and the constants. The first row's work is only the next half step's."""
        early = np.append(times[0], times[1:] - dt / 2)
        clock = dict(zip(TIMES, (times, early, times + dt / 2), strict=True))
        table = np.empty((len(times), len(TIMES) + len(self.constants)))
        table[:, : len(TIMES)] = np.transpose(list(clock.values()))
        for k, constant in enumerate(self.constants, len(TIMES)):
            table[:, k] = evaluate(constant, {**self.values, **clock})
        return table
