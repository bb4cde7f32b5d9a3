"""The part of a Simulation that only looks."""

from __future__ import annotations

from ..backends.choice import Choice
from ..base.checks import Floats
from ..base.constants import BOLTZMANN
from ..base.interrupts import HeldInterrupt
from ..base.locking import FairLock
from ..model.system import System
from .context import State
from .history import History
from .stepper import Dynamics


class Readings:
    _choice: Choice
    _state: State
    _dynamics: Dynamics
    _lock: FairLock

    @property
    def system(self) -> System:
        """The atoms, in their starting state."""
        return self._state.engine.system

    @property
    def step(self) -> int:
        return self._dynamics.step

    @property
    def time(self) -> float:
        """In ps."""
        return self._dynamics.time

    @property
    def history(self) -> History:
        return self._dynamics.history

    @property
    def backend(self) -> str:
        return self._choice.name

    @property
    def backend_reason(self) -> str:
        """Why this backend runs, with the remedy if a GPU is present but unusable."""
        return self._choice.reason

    @property
    def precision(self) -> str:
        return self._state.engine.precision

    @property
    def lock(self) -> FairLock:
        """`with sim.lock:` holds the atoms still, to read several things at one instant."""
        return self._lock

    @property
    def revision(self) -> int:
        """Grows with every change that is not a step."""
        return self._dynamics.revision

    def energies(self) -> dict[str, float]:
        """The potential energy of each enabled term, in kJ/mol."""
        with self._lock, HeldInterrupt():
            return dict(self._state.totals().energies)

    def potential_energy(self) -> float:
        return float(sum(self.energies().values()))

    def kinetic_energy(self) -> float:
        with self._lock, HeldInterrupt():
            return self._state.totals().kinetic

    def temperature(self) -> float:
        """In K, from the kinetic energy."""
        with self._lock, HeldInterrupt():
            return self._state.kinetic_kT() / BOLTZMANN

    def virial(self) -> float:
        """The sum over pairs of r_ij . f_ij, in kJ/mol, with the forces of any constraints."""
        with self._lock, HeldInterrupt():
            return self._state.virial()

    def pressure(self) -> float:
        """(2 K + virial) / 3 V, in kJ/mol/nm^3: divide by `md.units.bar` for bar. In a plane, 2 A is for 3 V.

        V is the room that walls leave. Under a barostat, the virial includes that of tethers and traps.
        """
        if self._state.box is None:
            raise ValueError("open space has no volume and so no pressure: give the System a box")
        with self._lock, HeldInterrupt():
            return self._state.pressure(scaling=self._dynamics.baths.barostat is not None)

    def forces(self) -> Floats:
        """(N, 3) in kJ/mol/nm: those of the terms, without those of any constraints."""
        with self._lock, HeldInterrupt():
            forces = self._state.engine.forces()
        forces[:, self.system.dimensions :] = 0
        return forces

    def ledger(self) -> dict[str, float]:
        """Where the change of the total energy since the start came from, in kJ/mol. The values add up to it.

        "toggles", "parameters", "edits" and "box" are work done on the atoms, "heat" is the thermostat's,
        "cutoffs" the jumps at plain cutoffs, and "error" the rest: the integrator's error.
        """
        with self._lock, HeldInterrupt():
            return self._dynamics.ledger()

    def _refuse_constraints(self, what: str) -> None:
        if self._state.rigid:
            raise ValueError(
                f"{what} cannot take constraints into account: use a System without them, "
                "and bond terms in their place"
            )
