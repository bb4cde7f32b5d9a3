"""The heat capacity, from the fluctuations of the energy."""

import math
from typing import Any

import numpy as np

from ..base.checks import Floats
from ..base.constants import BOLTZMANN
from ..model.box import period_along_z
from ..observing.blocks import FEWEST_BLOCKS, Blocks, Estimate, scaled
from ..plotting.charts import Chart, Rule, Series
from ..simulation import Simulation
from .arguments import moving_atoms_of, optional_number
from .base import MEASURED_COLOUR, THEORY_COLOUR
from .conditional import ConditionalAnalysis, require_equilibrium
from .propagation import estimate_of
from .trace import Trace

_MOST_SLOW = 0.5  # of the variance, between the eighths of a run. A steady drift has nearly all of it there.
_STILL = 1e-3  # of the kinetic part: a variance that adds less is rounding, or of no account


class HeatCapacity(ConditionalAnalysis):
    """The heat capacity per mole of moving atoms, from the fluctuations that the ensemble has.

    With f degrees of freedom, the whole system's is, in units of kB:

    - under a thermostat, ``Cv = f / 2 + var(U) / kT^2``;
    - under a barostat too, ``Cp = f / 2 + var(U + P V) / kT^2``;
    - at constant energy, ``Cv = (f / 2) / (1 - (f / 2) var(K) / <K>^2)``, by the formula of Lebowitz, Percus
      and Verlet.

    Args:
        published: the heat capacity in kJ/mol/K, to show beside the measured one.
    """

    def __init__(self, sim: Simulation, *, published: float | None = None) -> None:
        super().__init__(sim)
        self._count = len(moving_atoms_of(sim.system, None))
        self._published = optional_number("published", published, above=0)
        self._begin()

    def _clear(self) -> None:
        self._blocks, self._trace = Blocks(2), Trace(2)  # the blocks hold the energy and its square
        self._first = math.nan  # taken from every energy, so that the variance keeps its digits

    def _prepare(self) -> None:
        sim, barostat = self._sim, self._sim.barostat
        require_equilibrium(sim, "the heat capacity")
        self._kT, self._freedom = sim.context.thermal_energy, sim.context.degrees_of_freedom
        self._kind = "Cp" if barostat and not barostat.constant_volume else "Cv"
        if barostat and not self._kT:
            raise ValueError(
                "a barostat with no thermostat holds neither the enthalpy nor the temperature: use an "
                "integrator such as md.VelocityRescaling, or set sim.barostat = None"
            )
        if barostat and len(set(barostat.targets(sim.system.dimensions)) - {None}) > 1:
            raise ValueError(
                f"the barostat's pressures {barostat.pressure} differ, so there is no enthalpy: give one for "
                "all axes that move"
            )

    def _energy(self) -> float:
        """The one that fluctuates: the kinetic energy, or what the Boltzmann factor has besides that."""
        context, barostat = self._sim.context, self._sim.barostat
        totals = context.totals()
        if not self._kT:
            return totals.kinetic
        energy = sum(totals.energies.values())
        if not (barostat and barostat.impulsive):  # no force comes from the jumps at plain cutoffs
            energy -= totals.jump
        if barostat is None or context.box is None:
            return energy
        if not barostat.impulsive:  # the barostat then feels the tail's virial, and not its energy
            tail_energy, tail_virial = context.forcefield.tail
            energy += (tail_virial / context.system.dimensions - tail_energy) / context.volume
        tension = barostat.surface_tension / period_along_z(context.box) if barostat.surface_tension else 0.0
        return energy + (barostat.mean_pressure - tension) * context.volume

    def _add(self) -> None:
        energy = self._energy()
        self._first = self._first if self._blocks.count else energy
        self._blocks.add([energy - self._first, (energy - self._first) ** 2])
        self._trace.add(self._sim.time, float(self._capacity(self._blocks.mean())))

    @np.errstate(all="ignore")
    def _capacity(self, moments: Floats) -> Any:
        variance, half = moments[1] - moments[0] ** 2, self._freedom / 2
        if self._blocks.count < 2:
            return math.nan
        if self._kT:
            return BOLTZMANN * (half + variance / self._kT**2) / self._count
        left = 1 - half * variance / (self._first + moments[0]) ** 2
        return BOLTZMANN * half / left / self._count if left > 0 else math.nan

    @property
    def heat_capacity(self) -> Estimate:
        """In kJ/mol/K, per mole of moving atoms: divide by `md.units.kB` for units of kB per atom."""
        with self._sim.lock:
            return estimate_of(self._capacity, self._blocks)

    @property
    def kind(self) -> str:
        """Which it is: "Cv" at constant volume, or "Cp" at constant pressure."""
        return self._kind

    def _doubt(self) -> str:
        (mean, square), blocks = self._blocks.mean(), self._blocks.block_means()[:, 0]
        if len(blocks) < 4 * FEWEST_BLOCKS:
            return "too few samples: run for longer"
        if not (kT := self._kT or 2 * (self._first + mean) / max(self._freedom, 1)):
            return "the atoms are at rest: give them velocities"
        if math.isnan(self._capacity(self._blocks.mean())):
            return "the kinetic energy varies more than at equilibrium: equilibrate, or use a thermostat"
        slow = np.var([part.mean() for part in np.array_split(blocks, FEWEST_BLOCKS)])
        if slow > max(_MOST_SLOW * (square - mean**2), _STILL * self._freedom / 2 * kT**2):
            return "the energy drifts or changes too slowly: equilibrate first, and run for longer"
        return ""

    def _charts(self) -> tuple[Chart, ...]:
        (time, running), each = self._trace.columns(), scaled(self.heat_capacity, 1 / BOLTZMANN)
        caption = self._caption(
            f"{self._kind} = {each} kB per atom, or {self.heat_capacity} kJ/mol/K"
            if math.isfinite(each.value)
            else "",
            f"{self._published / BOLTZMANN:.4g} kB" if self._published else "",
        )
        rules = (Rule("y", self._published, "Published", THEORY_COLOUR),) if self._published else ()
        series = (Series("heat_capacity", "Estimate so far", running, MEASURED_COLOUR),)
        label = f"{self._kind} (kJ/mol/K)"
        return (Chart("Heat capacity", "time", "Time (ps)", label, time, series, rules, caption),)
