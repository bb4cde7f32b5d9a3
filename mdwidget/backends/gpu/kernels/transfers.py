"""Atoms on their way to and from the host, which knows them by id.

A message is a count, and then for each atom ENTRY numbers: its id, a row's x, y and z, and its images.
"""

from numba import float64, int32

from ..intrinsics.primitives import like, load4, store4, thread_index
from ..records import Atoms, Box, Doubles
from .motion import wrap
from .space import buffer, put, space_of

ENTRY = 7
POSITIONS, VELOCITIES = 0, 1


def unwrap(atoms: Atoms, front: int, cell: Doubles, out: Doubles) -> None:
    """All positions in the System's order. `cell` is the three vectors of the box, and the origin."""
    atom = thread_index()
    if atom < atoms.n:
        x, at = load4(buffer(atoms, front), atoms.slots[atom]), 3 * atom
        a, b, c = float64(atoms.images[at]), float64(atoms.images[at + 1]), float64(atoms.images[at + 2])
        out[at] = float64(x[0]) + (a * cell[0] + b * cell[3] + c * cell[6]) + cell[9]
        out[at + 1] = float64(x[1]) + (a * cell[1] + b * cell[4] + c * cell[7]) + cell[10]
        out[at + 2] = float64(x[2]) + (a * cell[2] + b * cell[5] + c * cell[8]) + cell[11]


def translate(atoms: Atoms, front: int, box: Box, shift: Doubles) -> None:
    atom, rows = thread_index(), buffer(atoms, front)
    if atom < atoms.n:
        x = load4(rows, atom)
        moved = x[0] + like(x[0], shift[0]), x[1] + like(x[0], shift[1]), x[2] + like(x[0], shift[2])
        put(rows, atom, wrap(moved, atom, atoms, space_of(box)), x[3])


def read_rows(atoms: Atoms, front: int, which: int, message: Doubles) -> None:
    """Fill in the entries, whose ids are given."""
    entry = thread_index()
    if entry < int32(message[0]):
        at = 1 + ENTRY * entry
        atom = int32(message[at])
        if which == POSITIONS:
            row = load4(buffer(atoms, front), atoms.slots[atom])
        else:
            row = load4(atoms.velocities, atoms.slots[atom])
        message[at + 1], message[at + 2], message[at + 3] = row[0], row[1], row[2]
        for k in range(3):
            message[at + 4 + k] = atoms.images[3 * atom + k]


def write_rows(atoms: Atoms, front: int, which: int, message: Doubles) -> None:
    """No id comes twice. The fourth number of each row stays."""
    entry = thread_index()
    if entry < int32(message[0]):
        at = 1 + ENTRY * entry
        atom = int32(message[at])
        slot = atoms.slots[atom]
        w = load4(atoms.velocities, slot)[3]
        x, y, z = like(w, message[at + 1]), like(w, message[at + 2]), like(w, message[at + 3])
        if which == POSITIONS:
            rows = buffer(atoms, front)
            store4(rows, slot, (x, y, z, load4(rows, slot)[3]))
            for k in range(3):
                atoms.images[3 * atom + k] = int32(message[at + 4 + k])
        else:
            store4(atoms.velocities, slot, (x, y, z, w))
