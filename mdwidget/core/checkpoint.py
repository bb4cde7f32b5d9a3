"""The state of a run at one step, with all that is needed to go on from it."""

from dataclasses import dataclass

from ..base.checks import Floats
from ..integrate.integrators import Integrator
from .coupling import Coupling
from .forcefield import ForceField
from .history import Bookmark
from .ledger import Ledger


@dataclass(frozen=True, eq=False)
class Checkpoint:
    step: int
    epoch: tuple[int, float]  # the step and time at which the time step last changed
    positions: Floats
    velocities: Floats
    box: Floats | None
    forcefield: ForceField
    integrator: Integrator
    coupling: Coupling
    ledger: Ledger
    history: Bookmark
    origin: object  # stands for the engine that the force field was compiled for
    seed: int
    seed_given: bool  # if not, it follows from the state at step 0
    on_constraints: bool = True  # if not, the atoms are brought onto them before the next step

    @property
    def time(self) -> float:
        return self.epoch[1] + (self.step - self.epoch[0]) * self.integrator.dt

    @property
    def nbytes(self) -> int:
        hills = sum(each.nbytes for each in self.forcefield.hills.values())
        return self.positions.nbytes + self.velocities.nbytes + hills
