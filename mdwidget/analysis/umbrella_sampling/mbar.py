"""The windows' weights by MBAR (Shirts and Chodera, J. Chem. Phys. 129, 124105, 2008), from pymbar."""

import contextlib
import logging
import math
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ...base.checks import Floats
from ...base.constants import BOLTZMANN
from .window import FEWEST_SAMPLES, Window

_ROUGH_SAMPLES = 32  # of each window, for a first guess
_MOST_ITERATIONS = 15  # from that guess, where Newton's method takes about five
_MOST_ENERGIES = 2**22  # windows times samples, for pymbar
_TOLERANCE = 1e-3  # kT
_FORBIDDEN = 1e6  # a bias in kT that is as good as infinite
_NEGLIGIBLE = -200.0  # an exponent; products of weights that underflow are slow


@contextlib.contextmanager
def _pymbar() -> Iterator[Any]:
    """It logs banners as it loads, and turns on double precision in JAX, if that is installed, for good."""
    logger = logging.getLogger("pymbar")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        import pymbar

        jax = sys.modules.get("jax")
        was_double = jax and jax.config.jax_enable_x64
        try:
            with np.errstate(all="ignore"):
                yield pymbar
        finally:
            if jax:
                jax.config.update("jax_enable_x64", was_double)
    finally:
        logger.setLevel(level)


def statistical_inefficiency(series: Floats) -> float:
    """How many consecutive samples are worth one independent one."""
    with _pymbar() as pymbar:
        return float(pymbar.timeseries.statistical_inefficiency(series, fast=True)) if np.ptp(series) else 1.0


class Weights:
    """The solution of MBAR's equations.

    pymbar holds every window's bias at every sample, several times over. Where that is too much, it solves
    for an even selection of the samples, and Newton's method takes in the rest, a few windows' at a time.

    Attributes:
        unbiased: the logarithm of each sample's weight with no bias.
        overlap: the chance that a sample of the row's window could be taken for one of the column's.
        response: how the windows' free energies fall as the sums of their weights rise.
        converged: whether each window's weights add up to 1.
    """

    def __init__(self, windows: list[Window]) -> None:
        self._windows, self._kT = windows, BOLTZMANN * windows[0].temperature
        self._offsets = np.array([each.bias_at(each.samples).mean() for each in windows])
        self.counts = np.array([len(each.samples) for each in windows])
        rough = self._by_pymbar(np.maximum(self.counts // _ROUGH_SAMPLES, 1), None, "L-BFGS-B", 1000)
        stride = math.ceil(len(windows) * self.counts.sum() / _MOST_ENERGIES)
        strides = np.minimum(stride, self.counts // FEWEST_SAMPLES)
        self._free = self._by_pymbar(strides, rough, "adaptive", _MOST_ITERATIONS)
        for _ in range(_MOST_ITERATIONS if stride > 1 else 1):
            change = self._sum_up()
            self.converged = bool(np.abs(change).max() < _TOLERANCE)
            if self.converged:
                break
            self._free = self._free - change / max(np.abs(change).max(), 1)

    def by_window(self) -> Iterator[tuple[Floats, Floats]]:
        """Of each one's samples: the logarithm of their unbiased weight, and their weight in each window."""
        size = max(_MOST_ENERGIES // (len(self.counts) * self.counts.max()), 1)
        for start in range(0, len(self.counts), size):
            samples = np.concatenate([each.samples for each in self._windows[start : start + size]])
            exponents = (self._free + np.log(self.counts))[:, None] - self._reduced(samples)
            largest = exponents.max(axis=0)
            terms = np.exp(np.maximum(exponents - largest, _NEGLIGIBLE))
            sums, ends = terms.sum(axis=0), np.cumsum(self.counts[start : start + size])[:-1]
            unbiased, weights = -largest - np.log(sums), terms / sums / self.counts[:, None]
            yield from zip(np.split(unbiased, ends), np.split(weights, ends, axis=1), strict=True)

    def _sum_up(self) -> Floats:
        """Returns how far the free energies are above the solution, to first order."""
        size, unbiased = len(self.counts), []
        sums, products = np.zeros(size), np.zeros((size, size))
        for logarithms, weights in self.by_window():
            unbiased.append(logarithms)
            sums, products = sums + weights.sum(axis=1), products + weights @ weights.T
        self.unbiased, self.overlap = np.concatenate(unbiased), products * self.counts
        # Only differences of the free energies are defined, and the last term pins their mean.
        self.response = np.linalg.pinv(np.diag(sums) - self.overlap + self.counts / self.counts.sum(), 1e-9)
        return np.asarray(self.response @ (sums - 1))

    def _reduced(self, samples: Floats) -> Floats:
        """Each window's bias over kT."""
        reduced = (
            np.array([each.bias_at(samples) for each in self._windows]) - self._offsets[:, None]
        ) / self._kT
        if not reduced.min() > -np.inf:
            window, sample = np.argwhere(~(reduced > -np.inf))[0]
            raise ValueError(
                f"the bias of window {self._windows[window].name} has no value at "
                f"{samples[sample].round(4).tolist()}, where another window has a sample: use a bias that is "
                "defined wherever the windows go"
            )
        return np.asarray(np.minimum(reduced, _FORBIDDEN))

    def _by_pymbar(self, strides: Iterable[int], guess: Floats | None, method: str, most: int) -> Floats:
        chosen = [each.samples[::stride] for each, stride in zip(self._windows, strides, strict=True)]
        reduced, options = (
            self._reduced(np.concatenate(chosen)),
            {"min_sc_iter": 0} if method == "adaptive" else {},
        )
        with _pymbar() as pymbar:
            solved = pymbar.MBAR(
                reduced,
                list(map(len, chosen)),
                maximum_iterations=most,
                initial_f_k=guess,
                solver_protocol=({"method": method, "tol": 1e-7, "options": options},),
                rseed=0,  # with none, it seeds NumPy's global generator anew
            )
            return np.array(solved.f_k)
