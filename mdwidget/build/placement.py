"""Atoms at random places that keep their distance."""

from collections.abc import Mapping
from math import pi
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.checks import Floats
from ..model.system import System
from .limits import check_size

# The share of space that spheres or discs dropped at random reach in a bounded number of tries each.
_FULLEST = {2: 0.47, 3: 0.30}
_ROUNDS = 400
_FEWEST_CANDIDATES = 500


def sides_of(box: ArrayLike, dimensions: tuple[int, ...] = (2, 3)) -> Floats:
    sides = checks.finite_array("box", box)
    if sides.ndim != 1 or len(sides) not in dimensions or (sides <= 0).any():
        counts = " or ".join(map(str, dimensions))
        raise ValueError(f"box is {sides.tolist()}: give {counts} positive lengths in nm, as in (3, 3, 3)")
    return sides


def in_box(positions: Floats, sides: Floats, atoms: Mapping[str, Any]) -> System:
    """A System with as many dimensions as there are `sides`."""
    if atoms.get("dimensions", len(sides)) != len(sides):
        raise ValueError(f"this box or lattice has {len(sides)} dimensions: leave dimensions out")
    return System(positions, sides, **{**atoms, "dimensions": len(sides)})


def random(n_atoms: int, box: ArrayLike, *, min_distance: float = 0.3, seed: int = 0, **atoms: Any) -> System:
    """A System of atoms at random places in a periodic box, by random sequential addition.

    Args:
        n_atoms: the number of atoms.
        box: three lengths in nm, or two for a two-dimensional system.
        min_distance: in nm, between any two atoms, across the box's faces too.
        seed: of the random numbers.
        **atoms: further arguments of the System, such as `mass=`.
    """
    from scipy.spatial import KDTree  # slow to import

    n_atoms, sides = checks.whole_number("n_atoms", n_atoms, at_least=1), sides_of(box)
    check_size("the system", "ask for fewer atoms", n_atoms)
    distance = checks.number("min_distance", min_distance, at_least=0)
    rng = np.random.default_rng(checks.whole_number("seed", seed))
    dimensions = len(sides)
    filled = n_atoms * pi / (2 * dimensions) * distance**dimensions / sides.prod()
    placed = np.empty((0, dimensions))
    for _ in range(_ROUNDS if filled <= _FULLEST[dimensions] else 0):
        new = rng.random((max(n_atoms, _FEWEST_CANDIDATES), dimensions)) * sides % sides
        nearest, _ = KDTree(placed, boxsize=sides).query(new, distance_upper_bound=distance)
        new = new[nearest >= distance][: max(n_atoms - len(placed), 8)]
        clashes = KDTree(new, boxsize=sides).query_pairs(distance, output_type="ndarray")
        placed = np.concatenate([placed, np.delete(new, clashes[:, 1], axis=0)])
        if len(placed) >= n_atoms:
            # Shuffled, so that the species of a mixture do not differ in how tight their places are.
            return in_box(rng.permutation(placed[:n_atoms]), sides, atoms)
    fitting = 0.99 * distance * min(0.9, _FULLEST[dimensions] / filled) ** (1 / dimensions)
    raise ValueError(
        f"{n_atoms} atoms {distance:g} nm apart would fill {filled:.0%} of the box, too much to place at "
        f"random: use min_distance={fitting:.3g} or less, a larger box, or md.build.lattice"
    )
