"""Listed terms, such as bonds and external fields. Each atom computes its own share, with no atomics."""

from typing import Any

from ..intrinsics.primitives import device, like, load4, skip
from ..records import Atoms, ForceArrays, Space, Vector
from .externals import ROWS_ARE_DRIVEN, TIMED_CONSTANTS
from .space import add_scaled, minus_boxes, separation
from .tensors import add_symmetric


@device
def row_vectors(ids: Any, size: int, front: Any, atoms: Atoms, space: Space) -> Any:
    """The vectors from each atom to the next, or for a row of one its unwrapped position."""
    first = load4(front, atoms.slots[ids[0]])
    zero = like(first[0], 0)
    b = c = zero, zero, zero
    if size == 1:
        at, images = 3 * ids[0], atoms.images
        boxes = -like(zero, images[at]), -like(zero, images[at + 1]), -like(zero, images[at + 2])
        return add_scaled(minus_boxes(first, boxes, space, space.tilt), like(zero, 1), space.origin), b, c
    second = load4(front, atoms.slots[ids[1]])
    if size > 2:
        third = load4(front, atoms.slots[ids[2]])
        b = separation(third, second, space)
        if size > 3:
            c = separation(load4(front, atoms.slots[ids[3]]), third, space)
    return separation(second, first, space), b, c


@device
def row_constants(tick: int, field: ForceArrays) -> Any:
    """Those for this row of the timetable."""
    if ROWS_ARE_DRIVEN:
        return skip(field.timetable, tick * TIMED_CONSTANTS)
    return field.constants


@device
def add_share(force: Vector, place: int, size: int, result: Any) -> Any:
    """Add the force on the row's atom at `place`: the tail of one vector, and the head of the one before."""
    one = like(force[0], 1)
    if place == 0:
        return add_scaled(force, -one if size == 1 else one, result[1])
    if place == 1:
        return add_scaled(add_scaled(force, one, result[2]), -one, result[1])
    if place == 2:
        return add_scaled(add_scaled(force, one, result[3]), -one, result[2])
    return add_scaled(force, -one, result[3])


@device
def add_row_virial(virial: Any, vectors: Any, result: Any) -> Any:
    """Twice over, as each pair's is."""
    scale = like(result[0], -2)
    virial = add_symmetric(add_symmetric(virial, scale, vectors[0], result[1]), scale, vectors[1], result[2])
    return add_symmetric(virial, scale, vectors[2], result[3])
