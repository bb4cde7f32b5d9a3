"""What a file or ASE says per axis, and a System only for all axes: periodicity and frozen atoms."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...base.checks import Floats, Indices

_VACUUM = 3.0  # nm, beyond the thickness of the atoms


def box_with_vacuum(
    cell: Floats, periodic: Sequence[bool], positions: Floats, notes: list[str]
) -> Floats | None:
    """A box in which the faces of a slab or a wire are out of each other's reach.

    The gap is wider than the atoms are thick, and so wider than any cutoff that the box allows.
    """
    closed = np.array(periodic, bool)
    if closed.all() or not closed.any():
        return cell if closed.all() else None
    if not np.isfinite(cell).all() or np.linalg.matrix_rank(cell[closed]) < closed.sum():
        raise ValueError("it is periodic along a direction that has no cell vector: give that vector")
    box, basis = cell.copy(), list(cell[closed])
    for axis in np.flatnonzero(~closed):
        across = np.eye(3) - np.linalg.pinv(basis) @ basis  # leaves what is normal to the vectors so far
        normals = (across @ vector for vector in (cell[axis], *np.roll(np.eye(3), -axis, axis=0)))
        normal = next(vector for vector in normals if np.linalg.norm(vector) > 1e-3)
        normal = normal / np.linalg.norm(normal)
        box[axis] = normal * max(cell[axis] @ normal, 2 * np.ptp(positions @ normal) + _VACUUM)
        basis.append(normal)
    sides = (f"{'abc'[axis]} = {np.linalg.norm(box[axis]):.4g} nm" for axis in np.flatnonzero(~closed))
    notes.append(
        f"it is periodic along some directions only, so vacuum keeps its faces apart: {', '.join(sides)}"
    )
    return box


def is_planar(settings: Mapping[str, Any], cell: Floats, periodic: Sequence[bool], positions: Floats) -> bool:
    """Whether this is a System of two dimensions that we wrote, and no sheet such as graphene.

    `settings` are those of an extended XYZ comment. A recording's box has a third vector of 1 nm.
    """
    if positions[:, 2].any() or periodic[2] or cell[:2, 2].any():
        return False
    if "dimensions" in settings:
        return str(settings["dimensions"]) == "2"
    return all(periodic[:2]) and {"step", "time"} <= settings.keys() and np.allclose(cell[2], (0, 0, 1))


def fixed_atoms(frozen: Any, remedy: str) -> Indices:
    """From a row for each atom, which says along which axes it is frozen."""
    if (partly := frozen.any(axis=1) & ~frozen.all(axis=1)).any():
        raise ValueError(
            f"{partly.sum()} atoms, the first at index {partly.argmax()}, are frozen along some axes only, "
            f"and a System fixes an atom along all or none: {remedy}"
        )
    return np.flatnonzero(frozen.all(axis=1)).astype(np.int32)
