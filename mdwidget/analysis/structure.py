"""The radial distribution function."""

import math
from typing import Any

import numpy as np

from ..backends.observer import Pairs, widths
from ..base import checks
from ..base.checks import Floats
from ..model.box import cell_of, is_rectangular
from ..observing.blocks import UNKNOWN, Blocks, Estimate, standard_error
from ..plotting.charts import Chart, Rule, Series
from ..plotting.style import TOTAL_COLOUR
from ..simulation import Simulation
from .arguments import atoms_of, element_pair, optional_number
from .base import MEASURED_COLOUR, NO_SAMPLES, THEORY_COLOUR, Analysis

_DIAMETERS = 4  # the default r_max, in units of the largest sigma
_MOST_BINS = 4000
_FEWEST_PAIRS = 0.05


def default_r_max(sim: Simulation) -> float:
    """A few diameters, in nm, or as far as the box allows."""
    own, parts = float(sim.system.sigma.max()), sim.context.forcefield.all_parts.values()
    pairs = [part for each in parts for part in each.pair]
    sizes = [np.max(part.values.get("sigma", own)) for part in pairs if "sigma" in part.energy.symbols]
    cutoffs = [np.max(part.values.get("cutoff", 0.0)) for part in pairs]
    reach = _DIAMETERS * max(sizes) if sizes else max([_DIAMETERS * own, *cutoffs])
    return min(float(reach) or 1.0, _half_width(sim))


def _widest_box(sim: Simulation) -> Floats | None:
    """The box, or a less tilted one of the same lattice if that is wider."""
    box, dimensions = sim.box, sim.system.dimensions
    if box is None or is_rectangular(box):
        return box
    reduced = np.vstack([cell_of(box, dimensions).vectors[:dimensions], box[dimensions:]])
    return max(box, reduced, key=lambda vectors: float(widths(vectors)[:dimensions].min()))


def _half_width(sim: Simulation) -> float:
    box = _widest_box(sim)
    return math.inf if box is None else float(widths(box)[: sim.system.dimensions].min()) / 2


class RadialDistribution(Analysis):
    """The radial distribution function g(r): the number of pairs at distance r, relative to an ideal gas.

    That gas has the same density, and is within the same walls if there are any.
    The system's exclusions and special pairs are left out. Open space has no density, so there it is that of
    the innermost half of the atoms at the first sample, and g falls to zero at the cluster's diameter.

    Args:
        pair: two elements or selections, such as ("Na", "Cl"); None takes all pairs.
        r_max: the longest distance, in nm; by default four times the largest sigma, up to half the box.
        bins: the number of bins from 0 to r_max.
        published: where the first peak should be, in nm, to show beside the measured one.
    """

    def __init__(
        self,
        sim: Simulation,
        pair: tuple[str, str] | None = None,
        *,
        r_max: float | None = None,
        bins: int = 150,
        published: float | None = None,
    ) -> None:
        super().__init__(sim)
        system = sim.system
        self._pair = None if pair is None else element_pair(system, pair)
        self._published = optional_number("published", published, above=0)
        self._bins = checks.whole_number("bins", bins, at_least=1)
        if self._bins > _MOST_BINS:
            raise ValueError(f"bins is {bins}: give at most {_MOST_BINS}")
        self._r_max = optional_number("r_max", r_max, above=0)
        if self._r_max is not None and self._r_max > (most := _half_width(sim)) * (1 + 1e-12):
            raise ValueError(f"r_max {r_max:g} nm is more than half the box: use at most {most:g} nm")

        first, second = (atoms_of(system, element) for element in self._pair or (None, None))
        both, only_first = np.intersect1d(first, second), np.setdiff1d(first, second)
        self._pairs: list[tuple[int, Pairs]] = []
        self._n_pairs = 0
        # Each atom of the first with each other of the second. So a pair that is in both counts twice.
        self._add_pairs(2 if len(both) < max(len(first), len(second)) else 1, both, both)
        self._add_pairs(1, only_first, second)
        self._add_pairs(1, both, np.setdiff1d(second, first))
        self.clear()

    def _add_pairs(self, weight: int, first: Any, second: Any) -> None:
        """The two are the same atoms, or have none in common."""
        if not (len(first) and len(second)):
            return
        system, atoms, unlike = self._sim.system, np.union1d(first, second), first[0] != second[0]
        kinds = np.isin(atoms, second)
        listed = np.concatenate([system.exclusions, system.special])
        listed = np.searchsorted(atoms, listed[np.isin(listed, atoms).all(axis=1)])
        if unlike:
            listed = listed[kinds[listed[:, 0]] != kinds[listed[:, 1]]]
        listed = listed[np.argsort(listed[:, 0])]
        starts = np.searchsorted(listed[:, 0], np.arange(len(atoms) + 1))
        count = len(first) * len(second) if unlike else math.comb(len(atoms), 2)
        self._n_pairs += weight * (count - len(listed))
        chosen, sorts, starts, skipped = (
            self._on_device(values.astype(np.int32)) for values in (atoms, kinds, starts, listed[:, 1])
        )
        self._pairs.append((weight, Pairs(chosen, sorts, bool(unlike), starts, skipped)))

    def _clear(self) -> None:
        self._extent = self._r_max or default_r_max(self._sim)
        self._edges: Floats = np.linspace(0, self._extent, self._bins + 1, dtype=np.float64)
        self._blocks = Blocks(self._bins)
        self._known = np.ones(self._bins, bool)
        self._open_volume = 0.0

    def _sample(self) -> None:
        sim, dimensions = self._sim, self._sim.system.dimensions
        counts = sum(
            weight * self._observer.count_pairs(pairs, _widest_box(sim), dimensions, self._extent, self._bins)
            for weight, pairs in self._pairs
        )
        if sim.box is None:
            volume = self._open_volume = self._open_volume or self._ball(self._radius())
        else:
            volume = abs(float(np.linalg.det(sim.box)))
            # The box may have shrunk.
            self._known = self._known & (self._edges[1:] <= _half_width(sim) * (1 + 1e-9))
        shells = np.diff(self._ball(self._edges))
        if sim.box is not None and sim.context.forcefield.is_external:
            middles = np.diff(self._ball(self._edges) * self._edges) / shells * dimensions / (dimensions + 1)
            density = sim.context.walls.pair_density(middles, sim.context.kT)
            # No two atoms are farther apart than the walls.
            self._known = self._known & (density > _FEWEST_PAIRS * density[0])
            shells *= np.maximum(density, 1e-30)
        self._blocks.add(counts * volume / (max(self._n_pairs, 1) * shells))

    def _ball(self, radius: Any) -> Any:
        return math.pi * radius**2 * (1 if self._sim.system.dimensions == 2 else 4 / 3 * radius)

    def _radius(self) -> float:
        """The radius of a uniform ball as dense as the cluster's core. Medians ignore evaporated atoms."""
        xp, positions = self._observer.xp, self._observer.positions()

        def median(values: Any) -> Any:  # CuPy's own takes a warp to have 32 threads
            ordered = xp.sort(values, axis=0)
            return (ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2

        squares = ((positions - median(positions)) ** 2).sum(axis=1)
        radius = math.sqrt(float(median(squares))) * 2 ** (1 / self._sim.system.dimensions)
        return radius or self._extent

    @property
    def peak(self) -> Estimate:
        """The position of the first peak, in nm."""
        with self._sim.lock:
            return self._peak(self._g())

    def _g(self) -> Floats:
        return np.where(self._known, self._blocks.mean(), np.nan)

    def _peak(self, g: Floats) -> Estimate:
        """The top of a parabola through the first hill that is at least half as high as the highest."""
        g = g[np.isfinite(g)]
        if not g.any():
            return UNKNOWN
        start = int(np.argmax(g >= g.max() / 2))
        height = np.maximum.accumulate(g[start:])
        noise = self._blocks.error()[start : len(g)]
        valley = np.fmin(np.maximum(5 * noise, 0.15 * height), 0.4 * height)  # the drop that ends the hill
        end = start + int(np.argmax(np.append(g[start:] < height - valley, True)))
        top = start + int(np.argmax(g[start:end]))
        if top in (0, len(g) - 1):
            return UNKNOWN
        near, width = slice(top - 1, top + 2), self._extent / self._bins
        left, middle, right = g[near]
        bend = 2 * middle - left - right
        shift = (right - left) / (2 * bend)
        slopes = np.array([shift - 0.5, -2 * shift, shift + 0.5]) / bend
        error = standard_error(self._blocks.block_means()[:, near] @ slopes)
        return Estimate(float((top + 0.5 + shift) * width), float(error * width))

    def _charts(self) -> tuple[Chart, ...]:
        g, error = self._g(), np.where(self._known, self._blocks.error(), np.nan)
        peak, rules = self._peak(g), []
        caption = f"First peak at {peak} nm" if math.isfinite(peak.value) else "No peak"
        if not self.samples:
            caption = NO_SAMPLES
        if self._published is not None:
            caption += f" (published {self._published:g})"
            rules.append(Rule("x", self._published, "Published peak", THEORY_COLOUR))
        if self._sim.box is not None:
            rules.append(Rule("y", 1.0, "", TOTAL_COLOUR))
        label = "g(r)" if self._pair is None else "g(r) of {}–{}".format(*self._pair)
        series = (Series("g", label, g, MEASURED_COLOUR, error=error),)
        r = (self._edges[1:] + self._edges[:-1]) / 2
        return (Chart("Radial distribution", "r", "r (nm)", label, r, series, tuple(rules), caption),)
