"""Second derivatives of energies with stages and of calculators, by central differences of their forces."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..base import interrupts
from ..base.checks import Floats
from ..core.context import Context
from ..forces.parts import Parts
from ..forces.stages import Sums
from .workspace import Workspace

# In nm. A calculator's forces are often converged to only a few digits.
_STEP, _CALCULATOR_STEP = 1e-6, 1e-4


class ForceDifferences:
    """On the CPU and in double precision, whatever the simulation runs on."""

    @classmethod
    def of(cls, context: Context) -> "ForceDifferences | None":
        own = {name: parts.collective for name, parts in context.forcefield.parts.items() if parts.collective}
        if not own:
            return None
        now, mass = Workspace(context, on_host=True), context.system.mass
        if context.system.placed_sites:  # the chain rule through them comes later, for all terms together
            now.system = now.system.replace(virtual_sites=(), mass=np.where(mass > 0, mass, 1.0))
        return cls(now, own)

    def __init__(self, now: Workspace, parts: Mapping[str, Parts]) -> None:
        self._context, self._positions, joined = (
            now.with_parts(parts),
            now.positions,
            Parts.join(parts.values()),
        )
        rows = [each.indices for part in joined.staged for each in part.stages if isinstance(each, Sums)]
        rows += [part.indices for part in joined.compound]
        atoms = (
            np.arange(len(now.positions))
            if joined.host or joined.many_body or joined.triplet
            else np.unique(np.concatenate(rows, axis=None))
        )
        self._coordinates = (3 * atoms[atoms >= 0, None] + np.arange(3)).ravel()
        self._step = _CALCULATOR_STEP if joined.host else _STEP

    def jvp(self, direction: Floats) -> Floats:
        interrupts.deliver()
        size = np.abs(direction).max() or 1.0
        move = direction * (self._step / size)
        ahead, behind = (self._context.forces_at(self._positions + sign * move) for sign in (1, -1))
        return np.asarray((ahead - behind) * (size / (2 * self._step)))

    def hessian(self) -> Any:
        """SciPy's compressed sparse rows."""
        from scipy.sparse import coo_matrix

        own, size = self._coordinates, self._positions.size
        block = np.array([-self.jvp(np.eye(1, size, k).reshape(-1, 3)).ravel()[own] for k in own])
        places = tuple(each.ravel() for each in np.meshgrid(own, own))
        return coo_matrix((((block + block.T) / 2).ravel(), places), (size, size)).tocsr()
