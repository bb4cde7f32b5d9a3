"""Collective variables, to observe with `sim.observe` and to steer with a bias.

Each place takes an atom's index, or a list of them or a selection for their centre of mass. A group is made
whole wherever the box's faces cut it, and one place is measured from the next by the minimum image.
"""

from collections.abc import Iterable as _Iterable
from typing import Any as _Any
from typing import TypeAlias as _TypeAlias

import numpy as _np

from .base import checks as _checks
from .forces import variables as _variables
from .forces.selected import Reference as _Reference
from .forces.selected import Selected as _Selected
from .forces.variables import CollectiveVariable

__all__ = ["CollectiveVariable", "angle", "coordination", "distance", "gyration", "rmsd", "torsion"]

_Atoms: _TypeAlias = int | str | _Iterable[int]


def distance(a: _Atoms, b: _Atoms) -> CollectiveVariable:
    """The distance between two places, in nm. In a periodic box it is that of the nearest images."""
    return _made(distance, _variables.Distance, _places("distance", a=a, b=b))


def angle(a: _Atoms, b: _Atoms, c: _Atoms) -> CollectiveVariable:
    """The angle at `b`, from 0 to pi."""
    return _made(angle, _variables.BendAngle, _places("angle", a=a, b=b, c=c))


def torsion(a: _Atoms, b: _Atoms, c: _Atoms, d: _Atoms) -> CollectiveVariable:
    """The dihedral angle about the axis from `b` to `c`, from -pi to pi with cis at 0."""
    return _made(torsion, _variables.Dihedral, _places("torsion", a=a, b=b, c=c, d=d))


def gyration(atoms: str | _Iterable[int]) -> CollectiveVariable:
    """The radius of gyration, in nm, weighted by mass."""
    return _made(gyration, _variables.Gyration, (_several("gyration", atoms),))


def rmsd(atoms: str | _Iterable[int], reference: _Any) -> CollectiveVariable:
    """The root-mean-square deviation from a structure, in nm, after the best translation and rotation.

    Args:
        atoms: those to compare, which all count alike.
        reference: positions in nm, for these atoms in their order, or else for all the system's atoms.
            A System or a Simulation stands for the positions that it has now. If its atoms are not the
            system's, a selection is applied to both. A selection stands for its atoms' starting positions.
    """
    group = _several("rmsd", atoms)
    if not isinstance(reference, str | _Reference):
        reference = _Reference.of(reference)
    if isinstance(group, str) or isinstance(reference, str):
        return _Selected((group,), rmsd, (reference,))
    return _variables.Rmsd((group,), reference.rows_for(group))


def coordination(a: _Atoms, b: _Atoms, r0: float) -> CollectiveVariable:
    """A smooth count of the pairs of an atom of `a` and one of `b` within about `r0` nm.

    Each pair counts once, as `1 / (1 + (r / r0)**6)`.
    """
    groups = _group("a of coordination", a), _group("b of coordination", b)
    r0 = _checks.number("r0", r0, above=0)
    if any(isinstance(group, str) for group in groups):
        return _Selected(groups, coordination, (r0,))
    if len(groups[0]) * len(groups[1]) > _variables.MOST_PAIRS:
        raise ValueError(
            f"coordination would take {len(groups[0]):,} x {len(groups[1]):,} pairs, more than its limit of "
            f"{_variables.MOST_PAIRS:,}: use smaller groups"
        )
    if len({*groups[0], *groups[1]}) < 2:
        raise ValueError(f"coordination has atom {groups[0][0]} alone: give another to pair it with")
    return _variables.Coordination(groups, r0)


def _made(function: _Any, kind: _Any, groups: tuple[_Any, ...]) -> CollectiveVariable:
    return _Selected(groups, function, ()) if any(isinstance(each, str) for each in groups) else kind(groups)


def _group(what: str, atoms: _Any) -> _Any:
    """A tuple of indices, or a selection as it is."""
    if isinstance(atoms, str):
        return atoms
    if isinstance(atoms, _np.ndarray) and atoms.dtype == bool and atoms.ndim == 1:
        atoms = _np.flatnonzero(atoms)
    if atoms is None:
        raise TypeError(f"{what} is None: give an atom's index, a list of them, or a selection")
    group = tuple(_checks.index_rows(what, atoms if _np.iterable(atoms) else [atoms], 1)[:, 0].tolist())
    if not group:
        raise ValueError(f"{what} has no atoms: give an atom's index, or a list of them")
    if len(set(group)) < len(group):
        raise ValueError(f"{what} has atom {_np.bincount(group).argmax()} more than once: list each once")
    return group


def _several(kind: str, atoms: _Any) -> _Any:
    if not isinstance(group := _group(f"atoms of {kind}", atoms), str) and len(group) < 2:
        raise ValueError(f"{kind} of one atom is always 0: give a list of atoms, such as range(20)")
    return group


def _places(kind: str, **places: _Any) -> tuple[_Any, ...]:
    groups = {name: _group(f"{name} of {kind}", atoms) for name, atoms in places.items()}
    if len({group if isinstance(group, str) else frozenset(group) for group in groups.values()}) < len(
        groups
    ):
        raise ValueError(f"{kind} has the same atoms in two of its places: give {len(groups)} different ones")
    return tuple(groups.values())
