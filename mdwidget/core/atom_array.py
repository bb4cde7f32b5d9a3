"""Reading and writing a simulation's positions or velocities, whole or for a few atoms."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..backends.engine import MOST_ROWS
from ..base.checks import Floats, Indices
from ..base.interrupts import HeldInterrupt
from ..forces.placement import FAR_EDIT
from ..model.box import fractional
from ..model.selection import select
from ..model.system import as_vectors
from .stepper import Stepper

# In nm. After a longer move the engine chooses anew the origin that keeps single precision's digits.
_FARTHEST_IN_PLACE = 100.0


class AtomArray:
    """The "positions" or the "velocities". Each method takes the lock."""

    def __init__(self, stepper: Stepper, name: str) -> None:
        self.name, self.lock = name, stepper.lock
        self._stepper, self._context = stepper, stepper.context

    def __len__(self) -> int:
        return self._context.system.n_atoms

    def read(self) -> Floats:
        with self.lock, HeldInterrupt():
            return self._context.array(self.name)

    def write(self, value: ArrayLike) -> None:
        values = as_vectors(self.name, value, self._context.system.dimensions, len(self))
        with self.lock, self._stepper.transaction(moves_atoms=True):
            state = {key: self._context.array(key) for key in ("positions", "velocities")}
            self._stepper.load(**state | {self.name: values})

    def _selected(self, index: Any) -> Any:
        """With indices in place of a selection, whose distances are the present ones."""
        text, *rest = index if type(index) is tuple and index else (index,)
        if not isinstance(text, str):
            return index
        with self.lock, HeldInterrupt():
            positions, box = self._context.array("positions"), self._context.box
        return (select(self._context.system, text, positions, box), *rest)

    def read_part(self, index: Any) -> tuple[Floats, Any]:
        """An array that holds what `index` selects, and the index that selects it there."""
        if (few := few_atoms(index := self._selected(index), len(self))) is None:
            return self.read(), index
        with self.lock, HeldInterrupt():
            return self._context.rows(self.name, few[0]), few[1]

    def edit(self, index: Any, change: Callable[[Floats, Any], Any]) -> None:
        """`change` gets a copy of what `read_part` gives, and alters only what the index selects."""
        few = few_atoms(index := self._selected(index), len(self))
        with self.lock, HeldInterrupt():
            if few is None:
                values = self.read().copy()
                change(values, index)
            else:
                atoms, before = few[0], self._context.rows(self.name, few[0])
                change(rows := before.copy(), few[1])
                if self._suits_in_place(before, rows):
                    return self._stepper.set_rows(self.name, atoms, before, rows)
                values = self.read().copy()
                values[atoms] = rows
            self.write(values)

    def _suits_in_place(self, before: Floats, rows: Floats) -> bool:
        """Bad input does not: `write` refuses it."""
        context = self._context
        if not np.isfinite(rows).all() or (context.system.dimensions == 2 and rows[:, 2].any()):
            return False
        if context.system.placed_sites:  # they must follow their parents
            return False
        if self.name == "velocities":
            return True
        moves = rows - before
        if not np.abs(moves).max() < _FARTHEST_IN_PLACE:
            return False
        if context.box is None or not context.forcefield.placements:
            return True
        return bool(np.abs(fractional(moves, context.box)).max() <= FAR_EDIT)


def few_atoms(index: Any, n_atoms: int) -> tuple[Indices, Any] | None:
    """The distinct atoms that an index selects, and the same index into their rows alone.

    None if they are many or none, and for an index that NumPy is to refuse or that is of a rarer kind.
    """
    first, *rest = index if type(index) is tuple and index else (index,)
    most = min(MOST_ROWS, n_atoms // 4)
    local: Any
    if isinstance(first, int | np.integer) and not isinstance(first, bool):
        if not (most and -n_atoms <= first < n_atoms):
            return None
        atoms, local = np.array([int(first) % n_atoms]), 0
    elif isinstance(first, slice):
        chosen = range(n_atoms)[first]
        if not 0 < len(chosen) <= most:
            return None
        atoms, local = np.array(chosen), slice(None)
    elif isinstance(first, list | range | np.ndarray):
        given = np.asarray(first)
        if given.dtype == bool and given.shape == (n_atoms,):
            given = np.flatnonzero(given)
        if given.dtype.kind not in "iu" or not (given.ndim and 0 < given.size <= most):
            return None
        if not -n_atoms <= int(given.min()) <= int(given.max()) < n_atoms:
            return None
        atoms, places = np.unique(given.astype(np.int64) % n_atoms, return_inverse=True)
        local = places.reshape(given.shape)
    else:
        return None
    return atoms, (local, *rest)
