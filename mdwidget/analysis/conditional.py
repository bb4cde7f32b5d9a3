"""The base class of the analyses that hold only under some conditions."""

from abc import abstractmethod

from ..base import checks
from ..base.interrupts import HeldInterrupt
from ..forces.transient import is_transient
from ..integrate.deformation import Deformation
from ..simulation import Simulation
from .base import NO_SAMPLES, Analysis


class ConditionalAnalysis(Analysis):
    """It refuses a simulation that it cannot measure.

    If the simulation becomes one later, it waits and says why, so that a run in the widget goes on.
    """

    def _begin(self) -> None:
        """The last step of a constructor."""
        self.clear()
        with self._sim.lock, HeldInterrupt():
            self._prepare()

    def clear(self) -> None:
        with self._sim.lock:
            super().clear()
            self._refusal = ""

    def _sample(self) -> None:
        if not self._samples:
            try:
                self._prepare()
            except ValueError as error:
                self._refusal = str(error)
        if not self._refusal:
            self._add()

    @property
    def samples(self) -> int:
        """How many samples the average holds."""
        return 0 if self._refusal else self._samples

    @property
    def problem(self) -> str:
        """Why the result is missing or cannot be trusted, and the remedy. It is empty if nothing is wrong."""
        with self._sim.lock:
            return self._refusal or (self._doubt() if self._samples else NO_SAMPLES)

    def _caption(self, result: str, published: str = "") -> str:
        """The result, unless it is empty, and then any problem."""
        problem = self.problem
        text = "; ".join(filter(None, (result, problem))) if result else problem[:1].upper() + problem[1:]
        return f"{text} (published {published})" if published else text

    @abstractmethod
    def _prepare(self) -> None:
        """Take note of the present conditions, or raise a ValueError with the cause and the remedy."""

    @abstractmethod
    def _add(self) -> None:
        """Add the present state."""

    def _doubt(self) -> str:
        """What is wrong with the samples so far."""
        return ""


def require_box(sim: Simulation, lacking: str) -> None:
    if sim.box is None:
        raise ValueError(f"open space has no {lacking}: give the System a box")


def require_equilibrium(sim: Simulation, what: str) -> None:
    if sim.deformation not in (None, Deformation()):
        raise ValueError(f"{what} needs equilibrium, but the box deforms: set sim.deformation = None")
    if any(any(group.velocity) for group in sim.moving_groups):
        raise ValueError(f"{what} needs equilibrium, but a group is being moved: call sim.move(atoms, 0)")
    for term in sim.interactions:
        if term.name in sim.enabled and term.changes_with_time:
            raise ValueError(f"{what} needs equilibrium, but {term.name} changes with time: switch it off")
    if sim.integrator.temperature == 0:
        raise ValueError(f"{what} needs thermal motion, but the thermostat is at 0 K: raise its temperature")


def holding_terms(sim: Simulation) -> list[str]:
    """The enabled external terms whose force depends on the position, such as walls and tethers."""
    return [name for name in sim.context.forcefield.fields if not is_transient(name)]


def optional_interval(what: str, value: object, meaning: str) -> tuple[float, float] | None:
    if value is None:
        return None
    ends = checks.finite_array(what, value)
    if not (ends.shape == (2,) and ends[0] < ends[1]):
        raise ValueError(f"{what} is {value!r}: give {meaning}, as in (1, 2)")
    return float(ends[0]), float(ends[1])
