"""The mean-square displacement, and the diffusion coefficient from its slope."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from ..base import checks
from ..base.checks import Floats
from ..core.ensemble import Ensemble
from ..forces.listed import Bond
from ..forces.pair import Pair
from ..observing.blocks import UNKNOWN, Blocks, Estimate, scaled, standard_error
from ..plotting.charts import Chart, Series
from ..simulation import Simulation
from .arguments import moving_atoms_of, optional_number
from .base import MEASURED_COLOUR, THEORY_COLOUR, Analysis
from .strain import rates_of, stretch_since

# Every sample is a time origin for the next 8, every second one for 16, and so on up to 8 * 2^9.
_SPAN, _LEVELS = 8, 9
_BINS_PER_OCTAVE, _SHORTEST, _OCTAVES = 8, 2.0**-14, 34  # of the lag, in ps
_MOST_ATOMS = 20_000
_FIT_RATIO, _TOLERANCE = 4, 0.1  # a fit spans this ratio of lags, over which the exponent is this near to 1
_MOST_SHEAR = 1.0  # between two samples. At this strain, the flow is left in 3% of the displacement.
_DISPLAY_UNIT = 1e3  # from nm^2/ps to 1e-5 cm^2/s


class _Origin(NamedTuple):
    last_sample: int
    time: float
    positions: Any


class _Fit(NamedTuple):
    diffusion: Estimate
    line: Floats  # NaN outside the fitted lags
    exponent: float  # of the lag, with which the displacement grows

    @property
    def is_diffusive(self) -> bool:
        return bool(abs(self.exponent - 1) < 2 * _TOLERANCE)


class MeanSquareDisplacement(Analysis):
    """The mean-square displacement over many time origins, and the self-diffusion coefficient from its slope.

    D follows from the Einstein relation, MSD = 2 d D t in d dimensions (Einstein, Ann. Phys. 17, 549, 1905).
    It is not corrected for the size of the box (Yeh and Hummer, J. Phys. Chem. B 108, 15873, 2004).
    Samples may come at any interval. Displacements are from the centre of mass, unless some atoms are fixed;
    those are left out. Under a deformation they are relative to the flow.

    Args:
        element: follow only the atoms of this element, or of this selection.
        fit: the shortest and longest lag to fit D over, in ps; unless given, the earliest diffusive range.
        published: D in nm^2/ps, to show beside the measured one.
    """

    _is_light = True

    def __init__(
        self,
        sim: Simulation,
        element: str | None = None,
        *,
        fit: tuple[float, float] | None = None,
        published: float | None = None,
    ) -> None:
        super().__init__(sim)
        system = sim.system
        self._element, self._published = element, optional_number("published", published, above=0)
        self._range = lags = None if fit is None else checks.finite_array("fit", fit)
        if lags is not None and not (lags.shape == (2,) and 0 <= lags[0] < lags[1]):
            raise ValueError(f"fit is {fit!r}: give the shortest and the longest lag in ps, as in (2, 10)")
        atoms = moving_atoms_of(system, element)
        if len(atoms) > _MOST_ATOMS:
            atoms = np.sort(np.random.default_rng(0).choice(atoms, _MOST_ATOMS, replace=False))
        drifts = system.n_atoms > 1 and not len(system.fixed)
        self._atoms = self._on_device(atoms)
        self._weights = self._on_device(system.mass[:, None] / system.mass.sum() * drifts)
        self._displaced: Floats | None = None
        self._edits: Any = 0.0
        self.clear()

    def _clear(self) -> None:
        self._blocks = Blocks(3, _BINS_PER_OCTAVE * _OCTAVES)  # by lag: how many, their lags, their squares
        self._origins: list[_Origin] = []
        self._duration, self._too_sparse = 0.0, False

    def copy(self) -> Self:
        """The copy leaves out the time origins, which are large."""
        other = super().copy()
        other._origins, other._before, other._stretch = [], None, 0.0
        other._displaced, other._edits = None, 0.0
        return other

    def _ensemble(self, conditions: Ensemble) -> int:
        return conditions.number_ignoring_strain

    def _net_positions(self, continues: bool) -> Any:
        """Positions from the centre of mass, less what edits have moved and the box has stretched them by."""
        observer, box, displaced = self._observer, self._sim.box, self._sim.stepper.displacements.total()
        now = self._centred(observer.positions())
        if displaced is not self._displaced:
            self._displaced, self._edits = displaced, self._centred(observer.xp.asarray(displaced))
        if not continues:
            self._stretch: Any = 0.0
        elif box is not None and box is not self._box:
            stretch = stretch_since(self._sim, self._box, self._origins[-1].time)
            # The flow at the middle of each atom's path. It is exact for one that only follows the box.
            growth: Any = np.linalg.solve(stretch + np.eye(3), stretch - np.eye(3))
            self._stretch = self._stretch + observer.transformed(self._before + now, growth)
        self._before: Any = now
        self._box: Any = box
        return now - self._stretch - self._edits

    def _centred(self, positions: Any) -> Any:
        return positions[self._atoms] - (positions * self._weights).sum(axis=0)

    def _sample(self) -> None:
        sim, xp, number = self._sim, self._observer.xp, self.samples
        same_run = self._origins and self._last and self._last[0] is sim.history
        if not (same_run and sim.time >= self._origins[-1].time):
            self._origins = []  # it was reset or rewound
        shear = np.abs(np.tril(rates_of(sim.deformation), -1)).max()
        if self._origins and shear * (sim.time - self._origins[-1].time) > _MOST_SHEAR:
            self._origins, self._too_sparse = [], True
        now = self._net_positions(continues=bool(self._origins))
        if self._origins:
            self._duration += sim.time - self._origins[-1].time
        origins = [origin for origin in self._origins if origin.time < sim.time]
        sums = np.zeros(self._blocks.shape)
        if origins:
            moves = xp.stack([origin.positions for origin in origins]).reshape(len(origins), -1)
            moves -= now.ravel()
            moves *= moves
            squares = self._observer.to_host(moves.sum(axis=1)) / len(now)
            lags = sim.time - np.array([origin.time for origin in origins])
            bins = np.clip(np.rint(_BINS_PER_OCTAVE * np.log2(lags / _SHORTEST)), 0, sums.shape[1] - 1)
            for row, values in zip(sums, (np.ones_like(lags), lags, squares), strict=True):
                np.add.at(row, bins.astype(int), values)
        self._blocks.add(sums)
        lifetime = _SPAN * math.gcd(number, 2**_LEVELS)
        self._origins = [origin for origin in origins if origin.last_sample > number]
        self._origins.append(_Origin(number + lifetime, sim.time, now))

    @property
    def diffusion(self) -> Estimate:
        """D in nm^2/ps, of which one is 0.01 cm^2/s. It means little unless `diffusive`."""
        with self._sim.lock:
            return self._fit(*self._curve()).diffusion

    @property
    def diffusive(self) -> bool:
        """Whether the displacement grows in proportion to time over the fitted lags, as in a liquid."""
        with self._sim.lock:
            return self._fit(*self._curve()).is_diffusive

    def _curve(self) -> tuple[Floats, Floats, Floats]:
        """The lags, the mean squares, and by how much each block of samples would move those."""
        mean = self._blocks.mean()
        seen = mean[0] > 0
        seen[seen] = mean[1, seen] / mean[0, seen] <= self._duration / 4 * (1 + 1e-9)  # longer ones are noise
        count, lag, square = mean[:, seen]
        lags, squares = lag / count, square / count
        slopes = np.gradient(squares, lags) if len(lags) > 1 else 0.0
        counts, block_lags, block_squares = self._blocks.block_means()[:, :, seen].swapaxes(0, 1)
        # Lags differ within a bin, which is no scatter of the curve.
        scatter = (block_squares - squares * counts - slopes * (block_lags - lags * counts)) / count
        return lags, squares, scatter

    def _fit(self, lags: Floats, squares: Floats, scatter: Floats) -> _Fit:
        given = self._range
        first, last = _diffusive_range(lags, squares, standard_error(scatter)) if given is None else given
        inside = (lags >= first * (1 - 1e-9)) & (lags <= last * (1 + 1e-9))
        t, y, line = lags[inside], squares[inside], np.full(len(lags), np.nan)
        if len(t) < 2:
            return _Fit(UNKNOWN, line, math.nan)
        weights = (t - t.mean()) / np.sum((t - t.mean()) ** 2)
        slope = Estimate(float(y @ weights), float(standard_error(scatter[:, inside] @ weights)))
        line[inside] = y.mean() + slope.value * (t - t.mean())
        exponent = slope.value * t.mean() / y.mean() if y.any() else 0.0
        fit = _Fit(scaled(slope, 1 / (2 * self._sim.system.dimensions)), line, exponent)
        return fit._replace(line=line * np.nan) if given is None and not fit.is_diffusive else fit

    def _charts(self) -> tuple[Chart, ...]:
        lags, squares, scatter = self._curve()
        fit = self._fit(lags, squares, scatter)
        bound = self._sim.box is None and any(
            isinstance(term, Pair | Bond) for term in self._sim.interactions if term.name in self._sim.enabled
        )
        if bound:  # a cluster's tumbling would pass for diffusion
            caption = "No D: with no box, the atoms also turn as a whole"
            fit = _Fit(UNKNOWN, lags * np.nan, np.nan)
        elif fit.is_diffusive:
            caption = f"D = {scaled(fit.diffusion, _DISPLAY_UNIT)} × 10⁻⁵ cm²/s"
        elif math.isnan(fit.exponent) and self._too_sparse:
            caption = f"No D: the box shears by more than {_MOST_SHEAR:g} between samples"
        elif math.isnan(fit.exponent):
            caption = "Too few samples for D"
        else:
            caption = f"Not diffusive so far: grows as time to the power {max(fit.exponent, 0):.1f}"
        if self._published is not None:
            value = f"{self._published * _DISPLAY_UNIT:.4g}"
            caption += (
                f" (published {value})" if fit.is_diffusive else f" (published D = {value} × 10⁻⁵ cm²/s)"
            )
            if self._sim.integrator.atom_friction:
                caption += "; the thermostat's friction lowers D"
        error = standard_error(scatter)
        measured = Series("msd", self._element or "Measured", squares, MEASURED_COLOUR, error=error)
        series = measured, Series("fit", "Fit", fit.line, THEORY_COLOUR, "dashed")
        return (Chart("Mean-square displacement", "lag", "Lag (ps)", "MSD (nm²)", lags, series, (), caption),)


def _diffusive_range(lags: Floats, squares: Floats, errors: Floats) -> tuple[float, float]:
    """The lags to fit: from twice that at which diffusion sets in, or the latest ones if it never does.

    Early lags have the best statistics. The linear growth must last, since the exponent also passes through 1
    on the way from ballistic flight to a cage.
    """
    if not len(lags):
        return 0.0, 0.0
    squares = np.maximum(squares, 1e-300)
    x, half = np.log(lags), math.log(_FIT_RATIO) / 2
    exponents = np.diff([np.interp(x + k * half, x, np.log(squares)) for k in range(3)], axis=0) / half
    misses, whole = np.abs(exponents - 1), _FIT_RATIO * lags <= lags[-1]
    noise = np.interp(x + half, x, errors / squares) / half
    clearly_not = whole & (misses[0] > 1.5 * _TOLERANCE + 3 * noise)
    good = whole & (misses < _TOLERANCE).all(axis=0) & (lags > lags[clearly_not].max(initial=0))
    first = float(min(2 * lags[np.argmax(good)] if good.any() else math.inf, lags[-1] / _FIT_RATIO))
    return first, _FIT_RATIO * first
