"""Means of correlated samples, with errors from the scatter between blocks of them."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.checks import Floats

MOST_BLOCKS, FEWEST_BLOCKS = 64, 8
_WEAK = 0.25  # a correlation between neighbouring blocks that reaches no further than the neighbour

_MOST_DECIMALS = 8  # before a power of ten is written


class Estimate(NamedTuple):
    """A measured value and its standard error, which prints as `value ± error`.

    Both are in the unit of what was measured, and either is NaN until there are enough samples.
    """

    value: float
    error: float

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        """Rounded to the digits that the error leaves."""
        if not (self.error > 1e-12 * abs(self.value) and math.isfinite(self.error)):
            return f"{self.value:.4g}"
        decimals = -math.floor(math.log10(self.error / 3))
        if decimals > _MOST_DECIMALS:
            power = math.floor(math.log10(max(abs(self.value), self.error)))
            return " ± ".join(f"{x / 10**power:.{max(decimals + power, 0)}f}e{power}" for x in self)
        return " ± ".join(f"{round(x, decimals) + 0.0:.{max(decimals, 0)}f}" for x in self)

    def __format__(self, spec: str) -> str:
        return f"{self.value:{spec}} ± {self.error:{spec}}" if spec else str(self)


UNKNOWN = Estimate(math.nan, math.nan)


def scaled(estimate: Estimate, factor: float) -> Estimate:
    return Estimate(estimate.value * factor, estimate.error * factor)


def block_average(values: ArrayLike) -> Estimate:
    """The mean of a time series, and its standard error allowing for correlation.

    The method is block averaging (Flyvbjerg and Petersen, J. Chem. Phys. 91, 461, 1989).

    Args:
        values: one number per sample, in order of time. With fewer than 8, the error is NaN.
    """
    series = checks.finite_array("values", values)
    if series.ndim != 1 or not series.size:
        raise ValueError(f"values has shape {series.shape}: give one number per sample, in order of time")
    size = -(-len(series) // MOST_BLOCKS)
    used = len(series) // size * size
    error = standard_error(series[-used:].reshape(-1, size).mean(axis=1)) * math.sqrt(used / len(series))
    return Estimate(float(series.mean()), float(error))


def standard_error(blocks: Floats) -> Floats:
    """The standard error of the mean of these block means, along the first axis.

    Blocks merge in pairs until neighbours are only weakly correlated, and what correlation is left is
    counted in. If they never get there, it is taken to decay exponentially.
    """
    total, error = len(blocks), np.full(blocks.shape[1:], np.nan)
    size = 1
    while (n := len(blocks)) >= FEWEST_BLOCKS:
        deviations = blocks - blocks.mean(axis=0)
        squares = np.sum(deviations**2, axis=0)
        neighbours = np.sum(deviations[1:] * deviations[:-1], axis=0) / np.where(squares > 0, squares, 1)
        rho = np.clip((n * neighbours + 1) / (n - 3), 0, 0.8)  # measuring from their own mean lowers it
        weak = rho < _WEAK
        inflation = np.where(weak, 1 + 2 * rho, (1 + rho) / (1 - rho))
        here = np.sqrt(squares / (n - 1) * inflation * size / total)
        error = np.where(np.isnan(error) & (weak | (n < 2 * FEWEST_BLOCKS)), here, error)
        blocks, size = (blocks[n % 2 :: 2] + blocks[n % 2 + 1 :: 2]) / 2, 2 * size
    return error


class Blocks:
    """Sums of any number of samples in bounded memory: when it is full, the blocks merge in pairs.

    No block is changed in place, so a shallow copy is cheap and keeps what it had.
    """

    def __init__(self, *shape: int) -> None:
        self.shape, self.count, self.size = shape, 0, 1
        self._sums: tuple[Floats, ...] = ()

    def add(self, sample: ArrayLike) -> None:
        if self.count == MOST_BLOCKS * self.size:
            self._sums, self.size = tuple(map(np.add, self._sums[::2], self._sums[1::2])), 2 * self.size
        full = self.count // self.size
        begun = self._sums[full] if len(self._sums) > full else np.zeros(self.shape)
        self._sums, self.count = (*self._sums[:full], begun + np.asarray(sample, float)), self.count + 1

    def transform(self, linear: Callable[[Floats], Floats]) -> None:
        self._sums = tuple(map(linear, self._sums))

    def mean(self) -> Floats:
        return np.asarray(sum(self._sums, np.zeros(self.shape)) / (self.count or math.nan))

    def block_means(self) -> Floats:
        """The mean within each block that is full."""
        return np.reshape(self._sums[: self.count // self.size], (-1, *self.shape)) / self.size

    def error(self) -> Floats:
        return standard_error(self.block_means())
