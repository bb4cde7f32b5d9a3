"""What the host knows of an array of all atoms, when it has read or written only a few of its rows."""

from collections.abc import Callable

import numpy as np

from ..base.checks import Floats, Indices


class Patched:
    """Rows that override a `base`, which is never written to. Without one, the rest is the engine's."""

    def __init__(self, base: Floats | None = None) -> None:
        self.base, self.fetches = base, 0
        self._rows: dict[int, Floats] = {}

    def put(self, atoms: Indices, values: Floats) -> None:
        self._rows.update(zip(atoms.tolist(), np.array(values), strict=True))

    def rows(self, atoms: Indices, fetch: Callable[[Indices], Floats]) -> Floats:
        wanted, known = atoms.tolist(), self._rows
        if unknown := [atom for atom in wanted if atom not in known]:
            missing = np.array(unknown)
            self.fetches += self.base is None
            self.put(missing, fetch(missing) if self.base is None else self.base[missing])
        return np.array([known[atom] for atom in wanted])

    def whole(self, fetch: Callable[[], Floats]) -> Floats:
        values = fetch() if self.base is None else self.base.copy()
        if self._rows:
            values[list(self._rows)] = list(self._rows.values())
        return values


class Displacements:
    """How far edits have moved each atom. Edits of a few atoms are added up when the total is asked for."""

    def __init__(self, n_atoms: int, total: Floats | None = None) -> None:
        self._n_atoms, self._total = n_atoms, total
        self._recent: dict[int, Floats] = {}

    def add_rows(self, atoms: Indices, moves: Floats) -> None:
        for atom, move in zip(atoms.tolist(), moves, strict=True):
            self._recent[atom] = self._recent.get(atom, 0.0) + move

    def plus(self, moves: Floats) -> "Displacements":
        total = self.total()
        return Displacements(self._n_atoms, moves if total is None else total + moves)

    def total(self) -> Floats | None:
        """None before any edit. It stays the same object until the next."""
        if self._recent:
            total = np.zeros((self._n_atoms, 3)) if self._total is None else self._total.copy()
            total[list(self._recent)] += list(self._recent.values())
            self._total, self._recent = total, {}
        return self._total
