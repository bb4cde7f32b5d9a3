"""Time correlation functions of samples at any spacing, and the plateaus of their integrals."""

from __future__ import annotations

import copy
from typing import Any, NamedTuple

import numpy as np

from ..backends.observer import Observer
from ..base.checks import Floats
from ..observing.blocks import Blocks, Estimate, standard_error

_MOST_BINS = 2000
_RARE = 0.1  # of the usual number of products at a lag: fewer would add more noise than detail
_FLAT, _NOT_FLAT = 0.01, 0.03  # changes of an integral, as shares of its largest value
_DECAYED = 0.1  # of the correlation at no lag


class Curve(NamedTuple):
    """A function of the lag, which starts at 0 ps."""

    lags: Floats
    values: Floats
    scatter: Floats  # (blocks, lags): by how much each block of samples would move the values

    @property
    def errors(self) -> Floats:
        return standard_error(self.scatter)

    @property
    def spacing(self) -> float:
        """The widest gap between two lags, in ps."""
        return float(np.diff(self.lags).max())

    @property
    def first_step(self) -> int:
        """The place of the first lag that is about as long as `spacing`."""
        return int(np.searchsorted(self.lags, self.spacing / 2))

    def times(self, factor: float) -> Curve:
        return Curve(self.lags, self.values * factor, self.scatter * factor)

    def integral(self) -> Curve:
        """From 0 to each lag, by the trapezoidal rule."""

        def running(y: Floats) -> Floats:
            sums = np.zeros_like(y)
            sums[..., 1:] = np.cumsum((y[..., 1:] + y[..., :-1]) / 2 * np.diff(self.lags), axis=-1)
            return sums

        return Curve(self.lags, running(self.values), running(self.scatter))

    def weights(self, first: float, last: float) -> Floats:
        """Those of the mean between two lags. They are NaN if there is no lag between them."""
        inside = (self.lags >= first * (1 - 1e-9)) & (self.lags <= last * (1 + 1e-9))
        return np.asarray(inside / (inside.sum() or np.nan))

    def mean(self, first: float, last: float) -> Estimate:
        weights = self.weights(first, last)
        error = standard_error((self.scatter * weights).sum(axis=1))
        return Estimate(float(self.values @ weights), float(error))


def plateau_of(correlation: Curve) -> tuple[float, float] | None:
    """The lags from 2 t to 4 t, for the earliest t from which the running integral stays level.

    It is level if its means from t to 2 t and from 2 t to 4 t agree. That must last, since it also happens
    on the way over a maximum. The later range is taken because noise hides the end of a slow rise.
    """
    lags, integral = correlation.lags, correlation.integral()
    if len(lags) < 2 or lags[-1] < 8 * correlation.spacing:
        return None
    starts = np.geomspace(2 * correlation.spacing, lags[-1] / 4, 32)
    steps = np.array([integral.weights(2 * t, 4 * t) - integral.weights(t, 2 * t) for t in starts])
    rise = np.abs((steps * integral.values).sum(axis=1))
    noise = standard_error(np.einsum("bl,sl->bs", integral.scatter, steps))
    size = np.interp(4 * starts, lags, np.maximum.accumulate(np.abs(integral.values)))
    rising = rise > _NOT_FLAT * size + 4 * noise
    decayed = rise <= _DECAYED * correlation.values[0] * starts
    level = decayed & (rise <= _FLAT * size + noise) & (starts > starts[rising].max(initial=0))
    return (2 * (t := float(starts[np.argmax(level)])), 4 * t) if level.any() else None


class Correlator:
    """Sums of a(origin) . b(now) by lag, for a few b, over lags of up to `window` steps.

    Its arrays are never changed in place, so that copies can share them.
    """

    def __init__(self, channels: int, window: int, most_origins: int, dt: float) -> None:
        self._window, self._dt = window, dt
        self._width, self._stride = -(-window // _MOST_BINS), window / most_origins  # in steps
        # By lag: how many products, their lags, and their values.
        self._blocks = Blocks(2 + channels, -(-window // self._width) + 1)
        self._steps = self._intervals = 0  # between samples that are within the window of each other
        self.missed = 0  # the intervals that are longer
        self.interrupt()

    def interrupt(self) -> None:
        """Do not correlate what follows with what came before."""
        self._origins: Any = None
        self._origin_steps, self._step = np.zeros(0, np.int64), -1

    def without_origins(self) -> Correlator:
        other = copy.copy(self)
        other._blocks = copy.copy(self._blocks)
        other.interrupt()
        return other

    def add(self, step: int, a: Any, channels: list[Any], observer: Observer | None = None) -> None:
        """The vectors are on the observer's device, or else on the host."""
        xp = observer.xp if observer else np
        if step == self._step:  # an edit, and no time has passed
            return
        if step < self._step:
            self.interrupt()
        elif self._origins is not None:
            near = step - self._step <= self._window
            self._steps, self._intervals = self._steps + near * (step - self._step), self._intervals + near
            self.missed += not near
        old = int(np.searchsorted(self._origin_steps, step - self._window))
        steps = self._origin_steps[old:]
        origins = self._origins[old:] if len(steps) else a[None][:0]
        if not len(steps) or step - steps[-1] >= self._stride:
            steps, origins = np.append(steps, step), xp.concatenate([origins, a[None]])
        self._origin_steps, self._origins, self._step = steps, origins, step

        products = xp.stack([(origins * b).sum(axis=1) for b in channels])
        lags, size = step - steps, self._blocks.shape[1]
        rows = np.ones(len(lags)), lags, *(observer.to_host(products) if observer else products)
        self._blocks.add([np.bincount(-(-lags // self._width), row, size) for row in rows])

    def curve(self, channel: int, windows: float) -> Curve:
        """The mean products about each multiple of the mean interval between samples.

        It ends at the lag of which the run holds `windows`, since longer ones are noise.
        """
        if not self._blocks.count:
            return Curve(np.zeros(0), np.zeros(0), np.zeros((0, 0)))
        rows = [0, 1, 2 + channel]
        mean, blocks = self._blocks.mean()[rows], self._blocks.block_means()[:, rows]
        seen = np.flatnonzero(mean[0])
        fine, interval = mean[1, seen] / mean[0, seen], max(self._steps / max(self._intervals, 1), 1.0)
        firsts = np.unique(np.rint(fine / interval) + (fine > 0), return_index=True)[1]
        mean, blocks = (np.add.reduceat(sums[..., seen], firsts, axis=-1) for sums in (mean, blocks))
        short = mean[1] / mean[0] <= self._steps / windows
        kept = short & (mean[0] >= _RARE * np.median(mean[0, short]))
        kept[0] = True
        count, lags, values = mean[0, kept], mean[1, kept] / mean[0, kept], mean[2, kept] / mean[0, kept]
        counts, block_lags, products = blocks[:, :, kept].swapaxes(0, 1)
        slopes = np.gradient(values, lags) if len(lags) > 1 else 0.0
        # Lags differ within a group, which is no scatter of the curve.
        scatter = (products - values * counts - slopes * (block_lags - lags * counts)) / count
        return Curve(lags * self._dt, values, scatter)
