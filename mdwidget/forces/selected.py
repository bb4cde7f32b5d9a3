"""Collective variables whose atoms are selections, until they meet a system; and an RMSD's reference."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..base import checks
from ..base.checks import Floats
from ..model import selection
from ..model.system import System
from .groups import made_whole
from .stages import Stage
from .variables import CollectiveVariable, Group, PickedRows

_LATEST: weakref.WeakKeyDictionary[Selected, tuple[weakref.ref[System], CollectiveVariable]]
_LATEST = weakref.WeakKeyDictionary()


@dataclass(frozen=True, repr=False)
class Selected(CollectiveVariable):
    """A call of a function of `md.cv` that is put off, since some of its `groups` are text."""

    function: Callable[..., CollectiveVariable]
    others: tuple[Any, ...]  # the arguments after the atoms

    def __post_init__(self) -> None:
        like = self.KINDS[self.function.__name__]
        vars(self).update({key: getattr(like, key) for key in ("kind", "unit", "bounds", "periodic")})

    @property
    def arguments(self) -> list[Any]:
        return [*self.groups, *self.others]

    def selected(self, system: System) -> CollectiveVariable:
        if self not in _LATEST or _LATEST[self][0]() is not system:
            _LATEST[self] = weakref.ref(system), self._call(system)
        return _LATEST[self][1]

    def _call(self, system: System) -> CollectiveVariable:
        what, others = f"md.cv.{self.kind}", self.others
        groups = [selection.required(what, system, x) if isinstance(x, str) else x for x in self.groups]
        if self.kind == "rmsd":
            others = (_reference_for(self.groups[0], groups[0], system, *others),)
        return self.function(*groups, *others).selected(system)

    def _stages(self, system: System, name: str, tilted: bool) -> list[Stage]:
        raise AssertionError("only what `selected` returns has stages")


@dataclass(frozen=True, eq=False)
class Reference:
    """The positions that an RMSD is measured from, with their System and their box if they have those."""

    rows: Floats
    system: System | None = None
    box: Floats | None = None

    @classmethod
    def of(cls, given: Any) -> Reference:
        with getattr(given, "lock", contextlib.nullcontext()):
            rows = checks.finite_array("reference", getattr(given, "positions", given))
            system, box = getattr(given, "system", given), getattr(given, "box", None)
        rows = checks.vectors("reference", np.pad(rows, ((0, 0), (0, 1))) if rows.shape[1:] == (2,) else rows)
        return cls(rows, system, box) if isinstance(system, System) else cls(rows)

    def rows_for(self, group: Group) -> tuple[tuple[float, float, float], ...]:
        if self.system is None and len(self.rows) == len(group):
            return tuple(map(tuple, self.rows.tolist()))
        if len(self.rows) <= max(group):
            raise ValueError(
                f"reference has {len(self.rows)} rows: give one for each of the {len(group)} atoms, or "
                f"one for every atom of the system, which has at least {max(group) + 1}"
            )
        atoms = np.array(group, np.int32)
        rows = made_whole(self.rows[atoms], atoms, self.system, self.box) if self.system else self.rows[atoms]
        picked = PickedRows(map(tuple, rows.tolist()))
        picked.total = len(self.rows)
        picked.names = tuple(self.system.names[atom] for atom in group) if self.system else None
        return picked


def _reference_for(given: Group | str, atoms: Any, system: System, reference: Reference | str) -> Any:
    """The reference itself if its rows fit the system's indices, or else the rows for these atoms."""
    if isinstance(reference, str):
        text, reference, alike = reference, Reference.of(system), False
    elif reference.system is None or reference.system.names == system.names:
        return reference
    else:
        text, alike = str(given), True
    assert reference.system
    theirs = selection.required("the reference of md.cv.rmsd", reference.system, text)
    if len(theirs) != len(atoms):
        raise ValueError(
            f"md.cv.rmsd has {len(atoms)} atoms, and {text!r} matches {len(theirs)} of its reference: select "
            "atoms that both have, such as 'protein and name CA'"
        )
    for atom, other in zip(atoms, theirs, strict=True) if alike else ():
        if system.names[atom] != reference.system.names[other]:
            raise ValueError(
                f"md.cv.rmsd would compare atom {atom}, {system.names[atom]}, with the reference's atom "
                f"{other}, {reference.system.names[other]}: select atoms that both list in one order, such "
                "as 'name CA'"
            )
    return reference.rows_for(tuple(theirs.tolist()))
