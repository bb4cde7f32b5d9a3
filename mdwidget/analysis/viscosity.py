"""The shear viscosity at equilibrium, from the autocorrelation of the stress."""

import math

import numpy as np

from ..base.checks import Floats
from ..base.constants import AVOGADRO
from ..observing.blocks import Blocks, Estimate, scaled, standard_error
from ..plotting.charts import Chart, Series
from ..simulation import Simulation
from .base import MEASURED_COLOUR
from .conditional import holding_terms, require_box, require_equilibrium
from .correlation import Curve
from .green_kubo import GreenKubo

_PARTS = ("off_diagonal", "diagonal")
_LEAST_KEPT = 0.6  # of the correlation, from one sample to the next. The trapezoidal rule is then 2% off.
_MOST_PHASE = 1.5  # radians of the atoms' root-mean-square frequency between samples
_MILLIPASCAL_SECONDS = 1e21 / AVOGADRO  # in one kJ/mol/nm^3 ps


class GreenKuboViscosity(GreenKubo):
    """The shear viscosity of a fluid at rest: V / kT times the integral of the stress autocorrelation.

    It averages over all independent components of the traceless pressure tensor, which in a fluid are
    equivalent: five, or two in a plane. Samples may come at any intervals that resolve the stress.

    Args:
        max_lag: the longest lag, in ps; by default 2,000 steps.
        plateau: the shortest and longest lag to read it between, in ps; by default where the integral levels.
        published: the viscosity in kJ/mol/nm^3 ps, to show beside the measured one.
    """

    MOST_ORIGINS, WINDOWS = 1000, 50  # in a shorter run, noise passes for a plateau, which is too low
    NO_PLATEAU = (
        "the integral has no plateau so far: run for longer, or raise max_lag. A solid or a slab has none"
    )

    def __init__(
        self,
        sim: Simulation,
        *,
        max_lag: float | None = None,
        plateau: tuple[float, float] | None = None,
        published: float | None = None,
    ) -> None:
        super().__init__(sim, max_lag, plateau, published)
        self._channels = len(_PARTS)
        self._begin()

    def _clear(self) -> None:
        super()._clear()
        self._kT = Blocks()

    def _prepare(self) -> None:
        sim, dimensions = self._sim, self._sim.system.dimensions
        require_box(sim, "volume, and so no stress")
        require_equilibrium(sim, "the Green-Kubo viscosity")
        if holding := holding_terms(sim) + ["the fixed atoms"] * bool(len(sim.system.fixed)):
            raise ValueError(
                f"the fluid loses momentum to {' and '.join(holding)}, so its stress gives no viscosity: "
                "simulate it in bulk"
            )
        barostat = sim.barostat
        if barostat and (
            barostat.coupling != "isotropic" or None in barostat.targets(dimensions)[:dimensions]
        ):
            raise ValueError(
                "a barostat that changes the shape of the box relaxes the stress: couple all axes "
                "isotropically, or set sim.barostat = None"
            )
        super()._prepare()

    def _add(self) -> None:
        sim, d = self._sim, self._sim.system.dimensions
        tensor, diagonal = sim.pressure_tensor()[:d, :d], np.eye(d).ravel()
        stress = (tensor + tensor.T).ravel() / 2 - diagonal * np.trace(tensor) / d
        stress *= math.sqrt(sim.context.volume)
        # In an isotropic fluid, each of these gives the whole viscosity.
        parts = [stress * (1 - diagonal) / (d * (d - 1)), stress * diagonal / (2 * (d - 1))]
        self._correlate(stress, parts, slice(None))
        self._kT.add(sim.context.kT)

    def _parts(self) -> list[Curve]:
        kT = float(self._kT.mean()) or math.inf
        return [self._correlator.curve(k, self.WINDOWS).times(1 / kT) for k in range(len(_PARTS))]

    def _correlation(self) -> Curve:
        (off, on), d = self._parts(), self._sim.system.dimensions
        off, on = off.times(d / (d + 2)), on.times(2 / (d + 2))  # by their numbers of components
        return Curve(off.lags, off.values + on.values, off.scatter + on.scatter)

    def _is_resolved(self, correlation: Curve) -> bool:
        step, values, scatter = correlation.first_step, correlation.values, correlation.scatter
        noise = np.nan_to_num(standard_error(scatter[:, step] - _LEAST_KEPT * scatter[:, 0]))
        kept = values[step] + noise >= _LEAST_KEPT * values[0]
        return bool(kept) and self._rms_frequency() * correlation.spacing <= _MOST_PHASE

    @property
    def viscosity(self) -> Estimate:
        """In kJ/mol/nm^3 ps, of which one is 0.00166 mPa s. It is NaN while there is a `problem`."""
        with self._sim.lock:
            return self._coefficient()

    @property
    def components(self) -> dict[str, Estimate]:
        """The viscosity from the "off_diagonal" and from the traceless "diagonal" components alone."""
        with self._sim.lock:
            return dict(zip(_PARTS, map(self._coefficient, self._parts()), strict=True))

    def _unit(self) -> tuple[str, float]:
        return ("mPa s", _MILLIPASCAL_SECONDS) if self._sim.system.dimensions == 3 else ("ps kJ/mol/nm²", 1.0)

    def arrays(self) -> dict[str, Floats]:
        arrays = super().arrays()
        return arrays | {key: arrays[key] / self._unit()[1] for key in ("viscosity", "viscosity_error")}

    def _charts(self) -> tuple[Chart, ...]:
        (unit, factor), stress = self._unit(), self._correlation()
        running = stress.integral().times(math.nan if self._sampling_problem(stress) else factor)
        viscosity = scaled(self.viscosity, factor)
        caption = self._caption(
            f"Viscosity {viscosity} {unit}" if math.isfinite(viscosity.value) else "",
            f"{self._published * factor:.4g} {unit}" if self._published else "",
        )
        if self._friction and math.isfinite(viscosity.value):
            caption += "; the thermostat's friction changes it"
        x, power = ("lag", "Lag (ps)"), "²" if self._sim.system.dimensions == 2 else "³"
        first = (Series("correlation", "Measured", stress.values, MEASURED_COLOUR, error=stress.errors),)
        second = (Series("viscosity", "Measured", running.values, MEASURED_COLOUR, error=running.errors),)
        modulus, marks = f"Shear modulus G(t) (kJ/mol/nm{power})", self._marks(factor)
        return (
            Chart("Stress autocorrelation", *x, modulus, stress.lags, first, (), caption),
            Chart("Running integral", *x, f"Viscosity ({unit})", stress.lags, second, *marks),
        )
