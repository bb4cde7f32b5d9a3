"""Second derivatives of energies with stages and of calculators, by central differences of their forces."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from ..base import interrupts
from ..base.checks import Floats, Indices
from ..core.context import Context
from ..forces.parts import Parts
from ..forces.stages import Sums
from ..model.box import cell_of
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
        everywhere = joined.host or joined.many_body or joined.triplet
        atoms = np.arange(len(now.positions)) if everywhere else np.unique(np.concatenate(rows, axis=None))
        self._atoms, self._cell = atoms[atoms >= 0], cell_of(now.box, now.system.dimensions)
        # An atom's move changes the forces on its neighbours' neighbours.
        reach = 2 * max((cutoff or np.inf for cutoff in joined.cutoffs), default=np.inf) + 2 * _STEP
        is_local = not (rows or joined.host) and (
            not self._cell.tilted or 2 * reach < self._cell.longest_cutoff
        )
        self._reach = reach if is_local else np.inf
        self._step = _CALCULATOR_STEP if joined.host else _STEP

    def jvp(self, direction: Floats) -> Floats:
        interrupts.deliver()
        size = np.abs(direction).max() or 1.0
        move = direction * (self._step / size)
        ahead, behind = (self._context.forces_at(self._positions + sign * move) for sign in (1, -1))
        return np.asarray((ahead - behind) * (size / (2 * self._step)))

    def _far_apart(self) -> Iterator[list[tuple[int, Indices]]]:
        """Atoms that can be moved at once, since no atom feels two of them; each with those that feel it."""
        positions, left = self._positions[self._atoms], np.ones(len(self._atoms), bool)
        while left.any():
            free, together = left.copy(), []
            while free.any():
                apart = self._cell.nearest_image(positions - positions[place := free.argmax()])
                distances = np.linalg.norm(apart, axis=1)
                together.append((self._atoms[place], self._atoms[~(distances > self._reach)]))
                free &= distances > 2 * self._reach
                left[place] = False
            yield together

    def hessian(self) -> Any:
        """SciPy's compressed sparse rows."""
        from scipy.sparse import csr_matrix

        size, nothing = self._positions.size, (np.zeros(0), np.zeros(0, np.int32))
        rows = [nothing] * size
        for together, axis in ((each, axis) for each in self._far_apart() for axis in range(3)):
            direction = np.zeros_like(self._positions)
            direction[[atom for atom, _ in together], axis] = 1
            change = self.jvp(direction)
            for atom, near in together:
                columns = (3 * near[:, None] + np.arange(3)).astype(np.int32)
                rows[3 * atom + axis] = -change[near].ravel(), columns.ravel()
        starts = np.cumsum([0, *(len(values) for values, _ in rows)])
        matrix = csr_matrix((*map(np.concatenate, zip(*rows, strict=True)), starts), (size, size))
        return (matrix + matrix.T).tocsr() / 2
