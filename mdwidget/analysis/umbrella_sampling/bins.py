"""The bins of a free energy, and the step from a bin's mean density to the density at its centre."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base import checks
from ...base.checks import Floats
from .window import Window

_USUAL_BINS = {1: 72, 2: 36}  # along each axis, by the number of variables
_MOST_BINS = 100_000
_ITERATIONS = 5  # of the step to the centres; on the steepest slopes each halves what is left
_TAIL = 0.01  # of the outermost windows' samples, which are too sparse for a bin


class Bins:
    """Equal ones, along one or two axes. They are numbered as in a flattened array.

    An axis with ends has one more beyond each, so that those at the ends have two neighbours. `shown` leaves
    them out.
    """

    def __init__(
        self, windows: list[Window], bins: int | Sequence[int] | None, bounds: ArrayLike | None
    ) -> None:
        periodic, axes = windows[0].periodic, len(windows[0].variables)
        counts = checks.one_each("bins", _USUAL_BINS[axes] if bins is None else bins, axes, "variable")
        shape = [checks.whole_number("bins", float(count), at_least=2) for count in counts]
        if math.prod(shape) > _MOST_BINS:
            raise ValueError(
                f"bins makes {math.prod(shape):,} of them: ask for at most {_MOST_BINS:,} in all"
            )
        if bounds is None:
            ends = np.array([np.quantile(each.samples, (_TAIL, 1 - _TAIL), axis=0) for each in windows])
            low = np.where(periodic, -math.pi, ends.min(axis=(0, 1)))
            high = np.where(periodic, math.pi, ends.max(axis=(0, 1)))
        else:
            given = np.atleast_2d(checks.finite_array("bounds", bounds))
            if given.shape != (axes, 2) or (given[:, 0] >= given[:, 1]).any():
                raise ValueError(f"bounds is {given.squeeze().tolist()}: give (low, high) for each variable")
            low, high = given.T
            if (periodic & (high - low > 1.001 * math.tau)).any():
                raise ValueError(f"bounds is {given.squeeze().tolist()}: give radians, for one turn at most")
        self._width, self._periodic = (high - low) / shape, periodic
        self._closed = periodic & np.isclose(high - low, math.tau)
        margins = np.where(periodic & (high - low + 2 * self._width > math.tau), 0, 1)
        self._low, self.shape = low - margins * self._width, tuple((shape + 2 * margins).tolist())
        self.size = math.prod(self.shape)
        self.shown = np.arange(self.size).reshape(self.shape)[tuple(map(slice, margins, margins + shape))]
        self.centres = tuple(low[k] + self._width[k] * (np.arange(shape[k]) + 0.5) for k in range(axes))

    def of(self, samples: Floats) -> np.ndarray:
        """The bin of each sample, or -1."""
        offsets = samples - self._low
        places = np.floor(np.where(self._periodic, offsets % math.tau, offsets) / self._width)
        inside = ((places >= 0) & (places < self.shape)).all(axis=1)
        numbers = np.full(len(samples), -1)
        numbers[inside] = np.ravel_multi_index(tuple(places[inside].astype(int).T), self.shape)
        return numbers

    def at_centres(self, averaged: Floats, filled: np.ndarray) -> tuple[Floats, Callable[[Floats], Floats]]:
        """-ln(density) at the centres of the bins `filled`, from -ln(mean density); and its linearisation.

        On a slope the mean is dominated by the bin's lower side. That is undone by taking the free energy
        within a bin to be the parabola through it and its neighbours, along each axis, and iterating.
        """
        from scipy import sparse
        from scipy.special import logsumexp, softmax

        x, weights = (each / 2 for each in np.polynomial.legendre.leggauss(12))
        differences = [self._differences(filled, axis) for axis in range(len(self.shape))]
        values, jacobians = averaged, []
        for _ in range(_ITERATIONS):
            corrections, moments = [], []
            for slope, curvature in differences:
                exponents = (
                    np.log(weights) - np.outer(slope @ values, x) - np.outer(curvature @ values, x**2 / 2)
                )
                corrections.append(logsumexp(exponents, axis=1))
                first, second = (sparse.diags_array(softmax(exponents, axis=1) @ x**n) for n in (1, 2))
                moments.append(first @ slope + second @ curvature / 2)
            values = averaged + sum(corrections)
            jacobians.append(-sum(moments))

        def linearised(changes: Floats) -> Floats:
            result = changes
            for jacobian in jacobians:
                result = changes + jacobian @ result
            return result

        return values, linearised

    def _differences(self, filled: np.ndarray, axis: int) -> tuple[Any, Any]:
        """First and second differences of the filled bins. One at an edge takes its neighbour's curvature."""
        from scipy import sparse

        own, places = np.arange(len(filled)), np.full(self.size, -1)
        places[filled] = own
        steps, found = [], []
        for shift, edge in ((1, 0), (-1, -1)):
            beside = np.roll(places.reshape(self.shape), shift, axis)
            if not self._closed[axis]:
                np.moveaxis(beside, axis, 0)[edge] = -1
            neighbours = beside.ravel()[filled]
            found.append(neighbours >= 0)
            entries = np.ones(len(own)), (own, np.where(found[-1], neighbours, own))
            steps.append(sparse.csr_array(entries, shape=(len(own),) * 2) - sparse.eye_array(len(own)))
        (down, up), (below, above) = steps, np.array(found, float)
        inner = sparse.diags_array(below * above) @ (up + down)
        curvature = inner + sparse.diags_array(1 - below * above) @ (up + down) @ inner
        slope = sparse.diags_array(1 - below * above / 2) @ (up - down)
        return slope + sparse.diags_array((below - above) / 2) @ curvature, curvature
