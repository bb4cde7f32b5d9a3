"""The static structure factor."""

import math
from typing import Any

import numpy as np

from ..base import checks
from ..base.checks import Floats
from ..forces.pme import ORDER, SPLINE
from ..observing.blocks import UNKNOWN, Blocks, Estimate
from ..plotting.charts import Chart, Rule, Series
from ..plotting.style import TOTAL_COLOUR
from ..simulation import Simulation
from .arguments import atoms_of, optional_number
from .base import MEASURED_COLOUR, THEORY_COLOUR
from .conditional import ConditionalAnalysis, require_box
from .propagation import estimate_of, propagated
from .structure import default_r_max

_MOST_BINS = 4000
_REACH = 2.25  # the default k_max, in units of 2 pi over a diameter: past a liquid's second peak
_POINTS_PER_WAVE = 4  # of the mesh. The shortest wave's amplitude is then good to 0.4%.
_MOST_POINTS, _USUAL_POINTS, _POINTS_PER_ATOM = 2**24, 2**20, 1000
_ATOMS_AT_ONCE = 2**15
_TOP = 0.7  # of a peak's height: the part above it places the peak


class StructureFactor(ConditionalAnalysis):
    """The static structure factor ``S(k) = <|sum of exp(i k . r)|^2> / N``, averaged over directions.

    It takes every wave vector of the box up to `k_max`, by spreading the atoms on a mesh as in smooth
    particle-mesh Ewald. All atoms scatter alike.

    Args:
        element: take only the atoms of this element, or of this selection.
        k_max: the largest wavenumber, in 1/nm; by default about 14 over an atom's diameter.
        bins: the number of bins from 0 to k_max. Those with no wave vector are left out.
        published: where the first peak should be, in 1/nm, to show beside the measured one.
    """

    def __init__(
        self,
        sim: Simulation,
        element: str | None = None,
        *,
        k_max: float | None = None,
        bins: int = 100,
        published: float | None = None,
    ) -> None:
        super().__init__(sim)
        self._element, self._atoms = element, self._on_device(atoms_of(sim.system, element))
        self._given = optional_number("k_max", k_max, above=0)
        self._published = optional_number("published", published, above=0)
        self._bins = checks.whole_number("bins", bins, at_least=1)
        if self._bins > _MOST_BINS:
            raise ValueError(f"bins is {bins}: give at most {_MOST_BINS}")
        self._begin()

    def _clear(self) -> None:
        self._blocks = Blocks(4, self._bins)  # by bin: how many waves, and their sums of k, S and k S

    def _vectors(self) -> Floats:
        """The shortest vectors of the box's lattice, which need the smallest mesh."""
        dimensions = self._sim.system.dimensions
        return self._sim.context.cell.vectors[:dimensions, :dimensions]

    def _prepare(self) -> None:
        sim, dimensions = self._sim, self._sim.system.dimensions
        require_box(sim, "wave vectors")
        vectors = self._vectors()
        length = float(np.linalg.norm(vectors, axis=1).prod()) ** (1 / dimensions)

        def reach(points: int) -> float:
            return float(2 * math.pi / length * points ** (1 / dimensions) / _POINTS_PER_WAVE)

        if self._given is None:
            spacing = (sim.context.volume / sim.system.n_atoms) ** (1 / dimensions)
            points = min(max(_USUAL_POINTS, _POINTS_PER_ATOM * sim.system.n_atoms), _MOST_POINTS)
            self._k_max = min(_REACH * 2 * math.pi / min(default_r_max(sim) / 4, spacing), reach(points))
            return
        if self._given > (most := reach(_MOST_POINTS)):
            raise ValueError(
                f"k_max {self._given:g} /nm needs too large a mesh here: use at most {0.995 * most:.3g}"
            )
        if self._given <= (least := 2 * math.pi * np.linalg.norm(np.linalg.inv(vectors), axis=0).min()):
            raise ValueError(
                f"k_max {self._given:g} /nm is below the box's least: use more than {1.005 * least:.3g}"
            )
        self._k_max = self._given

    def _add(self) -> None:
        from scipy.fft import next_fast_len

        observer, xp, vectors = self._observer, self._observer.xp, self._vectors()
        inverse, dimensions = np.linalg.inv(vectors), len(vectors)
        most = (self._k_max * np.linalg.norm(vectors, axis=1) / (2 * math.pi)).astype(int).tolist()
        shape = [next_fast_len(max(_POINTS_PER_WAVE * n, 2 * ORDER), real=True) for n in most]
        fractions = observer.transformed(
            observer.positions()[self._atoms], np.pad(inverse, (0, 3 - dimensions))
        )
        amplitudes = xp.fft.rfftn(_spread(xp, fractions, shape))

        # Along the last axis, each wave stands for its opposite too.
        orders = np.ix_(*(np.arange(-n, n + 1) for n in most[:-1]), np.arange(most[-1] + 1))
        damping = [xp.asarray(np.sinc(m / n) ** (2 * ORDER)) for m, n in zip(orders, shape, strict=True)]
        waves = [xp.asarray(m) for m in orders]
        power = xp.abs(amplitudes[tuple(m % n for m, n in zip(waves, shape, strict=True))]) ** 2
        power = power / (math.prod(damping) * len(fractions))
        components = (sum(m * x for m, x in zip(waves, row, strict=True)) for row in inverse.tolist())
        k = 2 * math.pi * xp.sqrt(sum(component**2 for component in components))
        count = (k > 0) * (1.0 + (waves[-1] > 0))
        bins = xp.minimum(k * (self._bins / self._k_max), self._bins).astype(np.int32).ravel()
        rows = count, count * k, count * power, count * k * power
        sums = xp.stack([xp.bincount(bins, weights=row.ravel(), minlength=self._bins + 1) for row in rows])
        self._blocks.add(observer.to_host(sums)[:, : self._bins])

    @property
    def peak(self) -> Estimate:
        """The wavenumber of the first peak, in 1/nm."""
        with self._sim.lock:
            return self._peak()

    def _peak(self) -> Estimate:
        """The centroid of the top of the first hill that is at least half as high as the highest."""
        mean = self._blocks.mean()
        seen = np.flatnonzero(mean[0] > 0)
        s = mean[2, seen] / mean[0, seen]
        s[~np.logical_or.accumulate(s < 1)] = 0  # a slab or a drop scatters strongly at small k
        if not s.max(initial=0) > 1:
            return UNKNOWN
        start = int(np.argmax(s >= s.max() / 2))
        fallen = s[start:] < _TOP * np.maximum.accumulate(s[start:])
        if not fallen.any():
            return UNKNOWN
        end = start + int(np.argmax(fallen))
        level = _TOP * s[start:end].max()
        hill = seen[start:end][s[start:end] > level]

        def centroid(sums: Floats) -> Any:
            count, _, power, moment = sums[:, hill]
            return np.sum((power / count - level) * moment / power) / np.sum(power / count - level)

        return estimate_of(centroid, self._blocks)

    def _charts(self) -> tuple[Chart, ...]:
        seen, peak = self._blocks.mean()[0] > 0, self._peak()
        (k, s), (_, error) = propagated(lambda sums: sums[1:3, seen] / sums[0, seen], self._blocks)
        result = f"First peak at {peak} /nm" if math.isfinite(peak.value) else "No peak" * bool(self.samples)
        caption = self._caption(result, f"{self._published:g}" if self._published else "")
        rules = [Rule("y", 1.0, "", TOTAL_COLOUR)]
        if self._published is not None:
            rules.append(Rule("x", self._published, "Published peak", THEORY_COLOUR))
        label = "S(k)" if self._element is None else f"S(k) of {self._element}"
        series = (Series("s", label, s, MEASURED_COLOUR, error=error),)
        return (Chart("Structure factor", "k", "k (1/nm)", label, k, series, tuple(rules), caption),)


def _spread(xp: Any, fractions: Any, shape: list[int]) -> Any:
    """The number of atoms at each point of a mesh, shared out by B-splines."""
    mesh, spline, offsets = xp.zeros(math.prod(shape)), xp.asarray(SPLINE), xp.arange(ORDER)
    for first in range(0, len(fractions), _ATOMS_AT_ONCE):
        some = fractions[first : first + _ATOMS_AT_ONCE]
        points, weights = xp.zeros((len(some), 1), np.int64), xp.ones((len(some), 1))
        for axis, n in enumerate(shape):
            u = some[:, axis, None] * n
            below = xp.floor(u)
            along = (below.astype(np.int64) + offsets) % n
            shares: Any = sum(spline[:, power] * (u - below) ** power for power in range(ORDER))
            points = (points[:, :, None] * n + along[:, None]).reshape(len(some), -1)
            weights = (weights[:, :, None] * shares[:, None]).reshape(len(some), -1)
        mesh += xp.bincount(points.ravel(), weights=weights.ravel(), minlength=len(mesh))
    return mesh.reshape(shape)
