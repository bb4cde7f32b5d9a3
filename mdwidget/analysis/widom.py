"""The excess chemical potential, by Widom's insertion of test atoms."""

import math
from typing import Any

import numpy as np

from ..base import checks
from ..base.checks import Floats
from ..core.seeding import as_seed
from ..observing.blocks import UNKNOWN, Blocks, Estimate
from ..plotting.charts import Chart, Rule, Series
from ..simulation import Simulation
from .arguments import optional_number
from .base import MEASURED_COLOUR, THEORY_COLOUR
from .conditional import ConditionalAnalysis, require_box, require_equilibrium
from .insertion import Insertion
from .propagation import estimate_of
from .trace import Trace

_MOST_INSERTIONS = 10**6
_FEWEST_EFFECTIVE = 50  # insertions. With fewer, the rare holes that matter most have not been met.
_DEEPEST = 300.0  # kT: the square of a larger Boltzmann factor would overflow


class WidomInsertion(ConditionalAnalysis):
    """The excess chemical potential ``-kT ln(<V exp(-dU / kT)> / <V>)``, by Widom's insertion method.

    dU is what the enabled pair and external terms, with their tail corrections, would add to the energy if
    an atom appeared at a random place. The excess is over an ideal gas that fills the whole box. At constant
    energy, each sample has its own kinetic temperature T, and is weighted by ``T^(d/2)`` in d dimensions.

    Args:
        like: what to insert: an element, or the index or a selection of an atom to copy. It may be left out
            if all the free atoms are alike. A noble gas need not be in the system.
        insertions: how many places to try at each sample.
        seed: of those places, which draw nothing from the run's random numbers.
        published: the excess chemical potential in kJ/mol, to show beside the measured one.
    """

    def __init__(
        self,
        sim: Simulation,
        like: int | str | None = None,
        *,
        insertions: int = 500,
        seed: int = 0,
        published: float | None = None,
    ) -> None:
        super().__init__(sim)
        self._like, self._seed = like, as_seed(seed)
        self._insertions = checks.whole_number("insertions", insertions, at_least=1)
        if self._insertions > _MOST_INSERTIONS:
            raise ValueError(f"insertions is {insertions}: give at most {_MOST_INSERTIONS}, and more samples")
        self._published = optional_number("published", published)
        self._begin()

    def _clear(self) -> None:
        self._blocks = Blocks(4)  # the weight, the weighted Boltzmann factor, its square, and kT
        self._trace, self._collapsed = Trace(2), False

    def _prepare(self) -> None:
        require_box(self._sim, "volume to insert atoms into")
        require_equilibrium(self._sim, "the chemical potential")
        self._insertion = Insertion(self._sim, self._like)

    def _add(self) -> None:
        sim, context, insertion = self._sim, self._sim.context, self._insertion
        assert context.box is not None
        if not (kT := context.kT) > 0:
            return
        # With no state of its own, it repeats itself after a rewind.
        rng = np.random.default_rng([self._seed, sim.step, self._samples])
        points = insertion.random_points(rng, self._insertions, context.box)
        energies = insertion.pair_energies(points, self._observer, context.cell, context.volume)
        with np.errstate(all="ignore"):
            exponents = -(energies + insertion.external_energies(points, context.box)) / kT
        exponents[np.isnan(exponents)] = -np.inf  # the difference of two powers that overflow, in a core
        self._collapsed |= bool(exponents.max() > _DEEPEST)
        weight = context.volume * kT ** (sim.system.dimensions / 2)
        factors = weight * np.exp(np.minimum(exponents, _DEEPEST)).sum(axis=0)
        self._blocks.add([weight, factors.mean(), np.mean(factors**2), kT])
        self._trace.add(sim.time, float(self._potential(self._blocks.mean())))

    def _potential(self, means: Floats) -> Any:
        weight, factor, _, kT = means
        return kT * math.log(weight / factor) if factor > 0 and not self._collapsed else math.nan

    @property
    def chemical_potential(self) -> Estimate:
        """The excess chemical potential, in kJ/mol. It is too high while there is a `problem`."""
        with self._sim.lock:
            return estimate_of(self._potential, self._blocks) if self._blocks.count else UNKNOWN

    @property
    def effective_insertions(self) -> float:
        """How many insertions of equal weight the average is worth: ``(sum of w)^2 / sum of w^2``."""
        with self._sim.lock:
            _, factor, square, _ = self._blocks.mean()
            return float(factor**2 / square * self._blocks.count * self._insertions) if square > 0 else 0.0

    def _doubt(self) -> str:
        if not self._blocks.count:
            return "the atoms are at rest: give them velocities"
        if self._collapsed:
            return (
                f"an insertion gained more than {_DEEPEST:g} kT, as where an energy falls without limit at "
                "short distance: add a repulsive core"
            )
        if (effective := self.effective_insertions) < _FEWEST_EFFECTIVE:
            return (
                f"not converged, since only {effective:.0f} of {self._blocks.count * self._insertions:,} "
                "insertions count: take more, unless the fluid is too dense for insertion"
            )
        return ""

    def _charts(self) -> tuple[Chart, ...]:
        (time, running), potential, published = (
            self._trace.columns(),
            self.chemical_potential,
            self._published,
        )
        caption = self._caption(
            f"Excess chemical potential {potential} kJ/mol" if math.isfinite(potential.value) else "",
            "" if published is None else f"{published:.4g}",
        )
        rules = () if published is None else (Rule("y", published, "Published", THEORY_COLOUR),)
        series = (Series("chemical_potential", "Estimate so far", running, MEASURED_COLOUR),)
        label = "Excess chemical potential (kJ/mol)"
        return (Chart("Widom insertion", "time", "Time (ps)", label, time, series, rules, caption),)
