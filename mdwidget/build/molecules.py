"""Chains of beads."""

from math import ceil, cos, pi, sin
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.checks import Indices
from ..base.constants import BOLTZMANN
from ..model.system import System
from .limits import check_size
from .placement import sides_of

# A CH2 group as one atom, with the commonly quoted Lennard-Jones parameters of TraPPE.
_METHYLENE = {"elements": "C", "mass": 14.027, "sigma": 0.395, "epsilon": 46 * BOLTZMANN}


class Chains(NamedTuple):
    """A System of chains, and the `indices` for its bond, angle and torsion terms."""

    system: System
    bonds: Indices
    angles: Indices
    torsions: Indices


def chains(
    n_chains: int,
    length: int,
    *,
    bond_length: float = 0.153,
    angle: float = 1.95,
    spacing: float = 0.5,
    box: ArrayLike | None = None,
    exclude: int = 2,
    **atoms: Any,
) -> Chains:
    """Zigzag (all-trans) chains side by side along x, as `(system, bonds, angles, torsions)`.

    The beads are the CH2 groups of TraPPE-UA (Martin and Siepmann, J. Phys. Chem. B 102, 2569, 1998), unless
    `elements=` is given.

    Args:
        n_chains: the number of chains.
        length: the number of atoms in each.
        bond_length: between neighbours in a chain, in nm.
        angle: between bonds, in radians; pi makes straight chains.
        spacing: the least distance between chains, in nm.
        box: three lengths in nm; None for open space.
        exclude: pair terms skip atoms up to this many bonds apart. With 2, those three apart are `special`.
        **atoms: further arguments of the System, such as `mass=`.
    """
    n_chains = checks.whole_number("n_chains", n_chains, at_least=1)
    length = checks.whole_number("length", length, at_least=2)
    exclude = checks.whole_number("exclude", exclude)
    bond_length = checks.number("bond_length", bond_length, above=0)
    spacing, angle = checks.number("spacing", spacing, above=0), checks.number("angle", angle, above=0)
    if angle > pi:
        raise ValueError(f"angle is {angle:g}: give it in radians, at most pi")
    farthest = min(3 if exclude == 2 else exclude, length - 1)  # in bonds, of the excluded and special pairs
    pairs = length - 1 + farthest * length - farthest * (farthest + 1) // 2
    remedy = "ask for fewer or shorter chains" + ", or a smaller exclude" * (exclude > 2)
    check_size(f"{n_chains:,} chains of {length:,}", remedy, n_chains * length, n_chains * pairs)
    along = np.arange(length)
    one = bond_length * np.column_stack([along * sin(angle / 2), along % 2 * cos(angle / 2), 0 * along])
    pitch = np.ptp(one, axis=0) + spacing
    if box is None:
        counts = np.array([1, *[ceil(n_chains**0.5)] * 2])
    else:
        sides = sides_of(box, (3,))
        counts = (sides / pitch + 1e-9).astype(int)
        if counts.prod() < n_chains:
            raise ValueError(
                f"the box holds {counts.prod()} such chains, not {n_chains}: each takes "
                f"{' x '.join(f'{side:.3g}' for side in pitch)} nm, so give a larger box or less spacing"
            )
        pitch = sides / counts
    places = np.column_stack(np.unravel_index(np.arange(n_chains) * counts.prod() // n_chains, counts))
    positions = ((places + 0.5) * pitch)[:, None] + one - np.ptp(one, axis=0) / 2

    def rows(*offsets: int) -> Indices:
        firsts = np.arange(n_chains)[:, None] * length + np.arange(length - offsets[-1])
        return (firsts.reshape(-1, 1) + offsets).astype(np.int32)

    skipped = [rows(0, apart) for apart in range(1, min(exclude, length - 1) + 1)]
    defaults: dict[str, Any] = {
        **({} if "elements" in atoms else _METHYLENE),
        "bonds": rows(0, 1),
        "exclusions": np.concatenate(skipped) if skipped else (),
        "special": rows(0, 3) if exclude == 2 else (),
    }
    system = System(positions.reshape(-1, 3), box, **defaults | atoms)
    return Chains(system, rows(0, 1), rows(0, 1, 2), rows(0, 1, 2, 3))
