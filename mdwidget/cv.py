"""Collective variables, to observe with `sim.observe` and to steer with a bias.

Each place takes an atom's index, or a list of them for their centre of mass. A group is made whole wherever
the box's faces cut it, and one place is measured from the next by the minimum image.
"""

from collections.abc import Iterable as _Iterable
from typing import Any as _Any
from typing import TypeAlias as _TypeAlias

import numpy as _np
from numpy.typing import ArrayLike as _ArrayLike

from .base import checks as _checks
from .forces import variables as _variables
from .forces.groups import made_whole as _made_whole
from .forces.variables import CollectiveVariable
from .model.system import System as _System

__all__ = ["CollectiveVariable", "angle", "coordination", "distance", "gyration", "rmsd", "torsion"]

_Atoms: _TypeAlias = int | _Iterable[int]


def distance(a: _Atoms, b: _Atoms) -> CollectiveVariable:
    """The distance between two places, in nm. In a periodic box it is that of the nearest images."""
    return _variables.Distance(_places("distance", a=a, b=b))


def angle(a: _Atoms, b: _Atoms, c: _Atoms) -> CollectiveVariable:
    """The angle at `b`, from 0 to pi."""
    return _variables.BendAngle(_places("angle", a=a, b=b, c=c))


def torsion(a: _Atoms, b: _Atoms, c: _Atoms, d: _Atoms) -> CollectiveVariable:
    """The dihedral angle about the axis from `b` to `c`, from -pi to pi with cis at 0."""
    return _variables.Dihedral(_places("torsion", a=a, b=b, c=c, d=d))


def gyration(atoms: _Iterable[int]) -> CollectiveVariable:
    """The radius of gyration, in nm, weighted by mass."""
    return _variables.Gyration((_several("gyration", atoms),))


def rmsd(atoms: _Iterable[int], reference: _ArrayLike) -> CollectiveVariable:
    """The root-mean-square deviation from a structure, in nm, after the best translation and rotation.

    Args:
        atoms: those to compare, which all count alike.
        reference: positions in nm, for these atoms in their order, or else for all the system's atoms.
            A System or a Simulation stands for the positions that it has now.
    """
    group = _several("rmsd", atoms)
    whole_system = hasattr(reference, "positions")
    rows = _checks.finite_array("reference", getattr(reference, "positions", reference))
    rows = _np.pad(rows, ((0, 0), (0, 1))) if rows.shape[1:] == (2,) else rows
    rows = _checks.vectors("reference", rows)
    if whole_system or len(rows) != len(group):
        if len(rows) <= max(group):
            raise ValueError(
                f"reference has {len(rows)} rows: give one for each of the {len(group)} atoms, or one for "
                f"every atom of the system, which has at least {max(group) + 1}"
            )
        rows = rows[list(group)]
    if isinstance(system := getattr(reference, "system", reference), _System):
        rows = _made_whole(rows, _np.array(group, _np.int32), system, getattr(reference, "box", None))
    return _variables.Rmsd((group,), tuple(map(tuple, rows.tolist())))


def coordination(a: _Atoms, b: _Atoms, r0: float) -> CollectiveVariable:
    """A smooth count of the pairs of an atom of `a` and one of `b` within about `r0` nm.

    Each pair counts once, as `1 / (1 + (r / r0)**6)`.
    """
    groups = _group("a of coordination", a), _group("b of coordination", b)
    if len(groups[0]) * len(groups[1]) > _variables.MOST_PAIRS:
        raise ValueError(
            f"coordination would take {len(groups[0]):,} x {len(groups[1]):,} pairs, more than its limit of "
            f"{_variables.MOST_PAIRS:,}: use smaller groups"
        )
    if len({*groups[0], *groups[1]}) < 2:
        raise ValueError(f"coordination has atom {groups[0][0]} alone: give another to pair it with")
    return _variables.Coordination(groups, _checks.number("r0", r0, above=0))


def _group(what: str, atoms: _Any) -> _variables.Group:
    if isinstance(atoms, _np.ndarray) and atoms.dtype == bool and atoms.ndim == 1:
        atoms = _np.flatnonzero(atoms)
    if isinstance(atoms, str) or atoms is None:
        raise TypeError(f"{what} is {atoms!r}: give an atom's index, or a list of them")
    group = tuple(_checks.index_rows(what, atoms if _np.iterable(atoms) else [atoms], 1)[:, 0].tolist())
    if not group:
        raise ValueError(f"{what} has no atoms: give an atom's index, or a list of them")
    if len(set(group)) < len(group):
        raise ValueError(f"{what} has atom {_np.bincount(group).argmax()} more than once: list each once")
    return group


def _several(kind: str, atoms: _Any) -> _variables.Group:
    if len(group := _group(f"atoms of {kind}", atoms)) < 2:
        raise ValueError(f"{kind} of one atom is always 0: give a list of atoms, such as range(20)")
    return group


def _places(kind: str, **places: _Any) -> tuple[_variables.Group, ...]:
    groups = {name: _group(f"{name} of {kind}", atoms) for name, atoms in places.items()}
    if len({frozenset(group) for group in groups.values()}) < len(groups):
        raise ValueError(f"{kind} has the same atoms in two of its places: give {len(groups)} different ones")
    return tuple(groups.values())
