"""The distribution of speeds, beside Maxwell and Boltzmann's."""

import math

import numpy as np

from ..base.checks import Floats
from ..base.constants import BOLTZMANN
from ..base.interrupts import HeldInterrupt
from ..observing.blocks import Blocks, Estimate, standard_error
from ..plotting.charts import Chart, Series
from ..simulation import Simulation
from .arguments import moving_atoms_of
from .base import MEASURED_COLOUR, NO_SAMPLES, THEORY_COLOUR, Analysis

_BINS, _SHOWN_BINS = 512, 48
_SLOWEST = 2.0**-20  # nm/ps: the range of the bins starts here, and doubles to hold the fastest atom
_THERMAL_SPEEDS = 4.5  # times sqrt(kT/m): beyond it are two atoms in ten thousand
_MOST_MASSES, _DIRECTIONS = 64, 50_000


class SpeedDistribution(Analysis):
    """The distribution of the moving atoms' speeds, beside the Maxwell-Boltzmann one at their temperature.

    For a mixture, that is the sum over its masses. A constraint makes an atom heavier in its direction.

    Args:
        element: take only the atoms of this element, or of this selection.
    """

    _is_light = True

    def __init__(self, sim: Simulation, element: str | None = None) -> None:
        super().__init__(sim)
        atoms = moving_atoms_of(sim.system, element)
        mass = sim.system.mass[atoms]
        self._element, self._atoms, self._mass = element, self._on_device(atoms), self._on_device(mass)
        dimensions, masses = sim.system.dimensions, mass
        self._degrees_of_freedom = float(dimensions * len(atoms))
        self._mass_fraction = float(mass.sum() / sim.system.mass.sum())
        with sim.lock, HeldInterrupt():
            context = sim.context
            if context.rigid:
                covariances = context.rigid.covariances(context.array("positions"), context.cell)[atoms]
                self._degrees_of_freedom = float(mass @ np.einsum("aii->a", covariances))
                masses = _effective_masses(covariances, dimensions)
        self._masses, counts = np.unique(masses, return_counts=True)
        self._shares = counts / len(masses)
        if len(counts) > _MOST_MASSES:  # equal shares of the atoms stand for a continuum
            self._shares = np.full(_MOST_MASSES, 1 / _MOST_MASSES)
            self._masses = np.quantile(masses, np.cumsum(self._shares) - self._shares / 2)
        self.clear()

    def _clear(self) -> None:
        self._histogram, self._temperature, self._top = Blocks(_BINS), Blocks(), _SLOWEST

    def _sample(self) -> None:
        observer, xp = self._observer, self._observer.xp
        squares = (observer.velocities()[self._atoms] ** 2).sum(axis=1)
        fastest = math.sqrt(float(squares.max()))
        if not math.isfinite(fastest):
            raise ValueError("some speed is too large for this precision: set the velocities, or reset")
        while fastest >= self._top:
            self._histogram.transform(_merge_bins)
            self._top *= 2
        bins = (xp.sqrt(squares) * (_BINS / self._top)).astype(np.int32)
        self._histogram.add(observer.to_host(xp.bincount(bins, minlength=_BINS))[:_BINS] / len(squares))
        # These atoms lose their share of the centre of mass's degrees of freedom, as in sim.temperature().
        removed = self._sim.context.free - self._sim.context.degrees_of_freedom
        freedom = self._degrees_of_freedom - self._mass_fraction * removed
        self._temperature.add(float((self._mass * squares).sum()) / (max(freedom, 1e-9) * BOLTZMANN))

    @property
    def temperature(self) -> Estimate:
        """The mean in K, from these atoms' kinetic energy and their share of the degrees of freedom."""
        with self._sim.lock:
            return Estimate(float(self._temperature.mean()), float(self._temperature.error()))

    def _maxwell(self, edges: Floats, kT: float) -> Floats:
        """The share of the atoms in each bin."""
        x = edges[:, None] * np.sqrt(self._masses / (2 * kT))
        if self._sim.system.dimensions == 2:
            below = -np.expm1(-(x**2))
        else:
            below = np.vectorize(math.erf)(x) - 2 / math.sqrt(math.pi) * x * np.exp(-(x**2))
        shares: Floats = np.diff(below @ self._shares)
        return shares

    def _charts(self) -> tuple[Chart, ...]:
        temperature, fine = self.temperature, self._top / _BINS
        kT = BOLTZMANN * temperature.value
        if kT > 0:
            reach = _THERMAL_SPEEDS * math.sqrt(kT / self._masses[0])
            fastest = int(np.searchsorted(np.cumsum(self._histogram.mean()), 0.999)) + 1
            needed = max(math.ceil(reach / fine), fastest)
            merged = -(-needed // _SHOWN_BINS)
            count, width = -(-needed // merged), merged * fine
            grouping = (np.arange(_BINS)[:, None] // merged == np.arange(count)) / width
            edges = width * np.arange(count + 1.0)
            speeds, theory = edges[1:] - width / 2, self._maxwell(edges, kT) / width
            density = self._histogram.mean() @ grouping
            error = standard_error(self._histogram.block_means() @ grouping)
            caption = f"Maxwell–Boltzmann at {temperature} K"
        else:
            speeds = theory = density = error = np.zeros(0)
            caption = "The atoms are at rest" if self.samples else NO_SAMPLES
        series = (
            Series("density", self._element or "Measured", density, MEASURED_COLOUR, "points", error),
            Series("maxwell_boltzmann", "Maxwell–Boltzmann", theory, THEORY_COLOUR),
        )
        chart = Chart("Speeds", "speed", "Speed (nm/ps)", "Probability (ps/nm)", speeds, series, (), caption)
        return (chart,)


def _merge_bins(counts: Floats) -> Floats:
    return np.pad(counts.reshape(-1, 2).sum(axis=1), (0, _BINS // 2))


def _effective_masses(covariances: Floats, dimensions: int) -> Floats:
    """Speeds under a covariance are Maxwell's for the mass 1 / (u . C u), mixed over all directions u."""
    each = -(-_DIRECTIONS // len(covariances))
    directions = np.random.default_rng(0).normal(size=(len(covariances), each, 3))
    directions *= np.arange(3) < dimensions
    variances = np.einsum("aki,aij,akj->ak", directions, covariances, directions)
    variances /= (directions**2).sum(axis=2)
    masses: Floats = 1 / np.maximum(variances, 1e-12).ravel()
    return masses
