"""The atoms: where they start, what they are, and which pairs do not interact."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from . import checks
from .box import as_box
from .checks import Floats, Indices


class System:
    """Atoms in a box. A System never changes; a Simulation copies its state from it.

    Args:
        positions: (N, 3), nm. They may lie outside the box.
        box: three lengths or a 3x3 of row vectors, nm; None for open space.
        mass, charge, sigma, epsilon: one value or one per atom, in amu, e, nm and kJ/mol.
        elements: one symbol or one per atom, for display.
        velocities: (N, 3), nm/ps; None starts at rest.
        exclusions: pairs of indices that every pair term leaves out.
        special: pairs of indices whose energy each pair term multiplies by its `special_scale`.
    """

    positions: Floats
    box: Floats | None
    mass: Floats
    charge: Floats
    sigma: Floats
    epsilon: Floats
    elements: tuple[str, ...]
    velocities: Floats
    exclusions: Indices
    special: Indices

    def __init__(
        self,
        positions: ArrayLike,
        box: ArrayLike | None = None,
        *,
        mass: ArrayLike = 39.95,
        charge: ArrayLike = 0.0,
        sigma: ArrayLike = 0.34,
        epsilon: ArrayLike = 0.996,
        elements: str | Iterable[str] = "Ar",
        velocities: ArrayLike | None = None,
        exclusions: Iterable[Iterable[int]] = (),
        special: Iterable[Iterable[int]] = (),
    ) -> None:
        positions = checks.vectors("positions", positions)
        n = len(positions)
        vars(self).update(
            positions=positions,
            box=as_box(box),
            mass=checks.one_each("mass", mass, n),
            charge=checks.one_each("charge", charge, n),
            sigma=checks.one_each("sigma", sigma, n),
            epsilon=checks.one_each("epsilon", epsilon, n),
            elements=_labels("elements", elements, n),
            velocities=checks.vectors(
                "velocities", np.zeros((n, 3)) if velocities is None else velocities, n
            ),
            exclusions=_pairs("exclusions", exclusions, n),
            special=_pairs("special", special, n),
        )
        checks.require("mass", self.mass, self.mass > 0, "give a positive mass in amu")
        checks.require("sigma", self.sigma, self.sigma >= 0, "give a diameter in nm, zero or positive")
        checks.require("epsilon", self.epsilon, self.epsilon >= 0, "give a well depth, zero or positive")
        pairs, counts = np.unique(np.concatenate([self.exclusions, self.special]), axis=0, return_counts=True)
        if (counts > 1).any():
            both = pairs[counts > 1][0].tolist()
            raise ValueError(f"the pair {both} is in both exclusions and special: keep it in one of them")

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(
            f"a System cannot be changed: use system.replace({name}=...), or edit a running simulation"
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for value in state.values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False  # pickling and copying forget this

    def __len__(self) -> int:
        return len(self.positions)

    def __repr__(self) -> str:
        space = "open space" if self.box is None else " x ".join(f"{x:g}" for x in np.diag(self.box)) + " nm"
        return f"<System of {self.n_atoms} atoms, {space}>"

    @property
    def n_atoms(self) -> int:
        return len(self.positions)

    def replace(self, **changes: Any) -> System:
        """A copy with some of the constructor's arguments changed."""
        current = {name: getattr(self, name) for name in System.__annotations__}
        for name in changes:
            checks.one_of("argument of System", name, current)
        return System(**current | changes)

    @property
    def dimensions(self) -> int:
        return 3

    @cached_property
    def _species(self) -> tuple[tuple[str, ...], Indices]:
        """The distinct elements, sorted, and each atom's place among them."""
        place = {name: index for index, name in enumerate(sorted(set(self.elements)))}
        return tuple(place), np.fromiter(map(place.__getitem__, self.elements), np.int32, self.n_atoms)

    @cached_property
    def _skipped(self) -> tuple[Indices, Indices]:
        """Who is kept out of each atom's neighbour list: `partners[starts[i]:starts[i + 1]]`, ascending."""
        pairs = np.concatenate([self.exclusions, self.special])
        both_ways = np.unique(np.concatenate([pairs, pairs[:, ::-1]]), axis=0)
        starts = np.searchsorted(both_ways[:, 0], np.arange(self.n_atoms + 1))
        return starts.astype(np.int32), np.ascontiguousarray(both_ways[:, 1])


def _pairs(what: str, value: Any, n_atoms: int) -> Indices:
    rows = checks.index_rows(what, value, 2)
    checks.check_in_range(what, rows, n_atoms)
    unique: Indices = np.unique(np.sort(rows, axis=1), axis=0)
    unique.flags.writeable = False
    return unique


def _labels(what: str, value: Any, n_atoms: int) -> tuple[str, ...]:
    if isinstance(value, str):
        return (str(value),) * n_atoms
    labels = tuple(value) if isinstance(value, Iterable) else (value,)
    if not all(isinstance(label, str) for label in labels):
        raise TypeError(f"{what} must be text such as 'Ar': give one, or one per atom")
    if len(labels) != n_atoms:
        raise ValueError(f"{what} has {len(labels)} values for {n_atoms} atoms: give one, or one per atom")
    return tuple(map(str, labels))
