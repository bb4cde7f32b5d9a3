"""Perfect crystals in a periodic box."""

from collections.abc import Sequence
from math import prod, sqrt
from typing import Any

import numpy as np

from ..base import checks
from ..model.system import System
from .limits import check_size
from .placement import in_box

_CUBE = (1.0, 1.0, 1.0)
_FCC = [(0, 0, 0), (0, 1 / 2, 1 / 2), (1 / 2, 0, 1 / 2), (1 / 2, 1 / 2, 0)]
# Each rectangular cell: its sides in lattice constants, and its sites as fractions of them.
_CELLS: dict[str, tuple[Sequence[float], Sequence[Sequence[float]]]] = {
    "sc": (_CUBE, [(0, 0, 0)]),
    "bcc": (_CUBE, [(0, 0, 0), (1 / 2, 1 / 2, 1 / 2)]),
    "fcc": (_CUBE, _FCC),
    "hcp": (
        (1, sqrt(3), sqrt(8 / 3)),
        [(0, 0, 0), (1 / 2, 1 / 2, 0), (1 / 2, 1 / 6, 1 / 2), (0, 2 / 3, 1 / 2)],
    ),
    "rock-salt": (_CUBE, [((x + shift) % 1, y, z) for x, y, z in _FCC for shift in (0, 1 / 2)]),
    "square": ((1, 1), [(0, 0)]),
    "hexagonal": ((1, sqrt(3)), [(0, 0), (1 / 2, 1 / 2)]),
}
_SALT = {"elements": ("Na", "Cl"), "charge": (1.0, -1.0)}
_BY_ION = ("elements", "charge", "mass", "sigma", "epsilon")


def lattice(
    kind: str,
    cells: int | Sequence[int],
    *,
    constant: float | None = None,
    density: float | None = None,
    **atoms: Any,
) -> System:
    """A System of a perfect crystal that fills its periodic box.

    Args:
        kind: "sc", "bcc", "fcc", "hcp" or "rock-salt"; in two dimensions, "square" or "hexagonal".
        cells: how many rectangular cells along each axis: one number, or one per axis.
        constant: the lattice constant a, in nm.
        density: atoms per nm^3, or per nm^2, in place of `constant`.
        **atoms: further arguments of the System, such as `mass=`. Rock salt is NaCl unless these say
            otherwise, and takes a pair of values for its two ions.
    """
    shape, sites = map(np.array, _CELLS[checks.one_of("lattice", kind, _CELLS)])
    dimensions = len(shape)
    given = np.ravel(np.array(cells, dtype=object))
    if len(given) not in (1, dimensions):
        raise ValueError(f"cells has {len(given)} values: give one, or {dimensions} for a {kind} lattice")
    along = [checks.whole_number("cells", count, at_least=1) for count in given] * (dimensions // len(given))
    what = f"{' x '.join(map(str, along))} cells of the {kind} lattice"
    check_size(what, "ask for fewer cells", prod(along) * len(sites))
    counts = np.array(along)
    if (constant is None) == (density is None):
        raise TypeError("give the lattice's size once: either constant=, in nm, or density=")
    if density is not None:
        volume = len(sites) / shape.prod() / checks.number("density", density, above=0)
        constant = volume ** (1 / dimensions)
    sides = shape * checks.number("constant", constant, above=0)

    # Off the box's faces, where the smallest motion would make an atom jump across the picture.
    sites = sites + (1 - sites.max(axis=0)) / 2
    corners = np.indices(counts.tolist()).reshape(dimensions, -1).T
    positions = ((corners[:, None] + sites) * sides).reshape(-1, dimensions)
    if kind == "rock-salt":
        atoms = {**_SALT, **atoms}
        for key in _BY_ION:
            if np.shape(atoms.get(key, 0)) == (2,):
                atoms[key] = list(atoms[key]) * (len(positions) // 2)
    return in_box(positions, counts * sides, atoms)
