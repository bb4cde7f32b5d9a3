"""Groups of fixed atoms that move at a set velocity, whatever the forces on them.

To an engine they have no velocity and an infinite mass, so no kick, thermostat or minimiser touches them.
Step n shifts them by Q((n + 1) u) - Q(n u), where u is the velocity times the time step, and Q rounds down
to a multiple of the coordinate's last digit. So a shift smaller than that digit is neither lost nor doubled,
and the rounding does not add up. Their work is minus u times the mean of the forces before and after.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..base import checks
from ..base.checks import Floats, Indices, read_only
from ..model.system import System

_LONGEST_SHIFT = 0.1  # nm in one step


@dataclass(frozen=True, eq=False)
class MovingGroup:
    """Atoms that `Simulation.move` has given a velocity."""

    atoms: Indices  #: Their indices, ascending.
    velocity: tuple[float, float, float]  #: In nm/ps.


Groups = tuple[MovingGroup, ...]


@dataclass(frozen=True, eq=False)
class Shifts:
    """For an engine: the atoms that move, and how far each does in a step."""

    atoms: Indices
    vectors: Floats

    @classmethod
    def of(cls, groups: Groups, dt: float) -> Shifts:
        moving = [group for group in groups if any(group.velocity)]
        atoms = np.concatenate([np.zeros(0, np.int32), *(group.atoms for group in moving)])
        velocities = np.reshape([group.velocity for group in moving], (-1, 3))
        return cls(atoms, np.repeat(velocities * dt, [len(group.atoms) for group in moving], axis=0))


def as_velocity(value: ArrayLike, dimensions: int) -> tuple[float, float, float]:
    given = checks.finite_array("velocity", value)
    if given.shape not in ((3,), (dimensions,)) and (given.ndim or given):
        raise ValueError(
            f"velocity is {np.array2string(given, threshold=6)}: give one vector in nm/ps, "
            f"such as {(0.01, 0, 0)[:dimensions]}, or 0 to stop"
        )
    x, y, z = np.append(given, np.zeros(3 - given.size)).tolist()
    if dimensions == 2 and z:
        raise ValueError(f"velocity has z = {z:g}: in two dimensions it must be 0")
    return x, y, z


def with_group(groups: Groups, system: System, atoms: Indices, velocity: ArrayLike) -> Groups:
    """These atoms leave any other group. A group of just the same atoms keeps its place."""
    if len(free := np.setdiff1d(atoms, np.union1d(system.fixed, system.sites))):
        raise ValueError(
            f"only fixed atoms can be moved at a set velocity, and {len(free)} of these are free, such as "
            f"atom {free[0]}: make the Simulation from system.replace(fixed=...), or from "
            "sim.current_system().replace(fixed=...) to go on from here"
        )
    atoms = np.setdiff1d(atoms, system.sites).astype(np.int32)  # they follow their parents
    if not len(atoms):
        raise ValueError("there is no atom to move: give at least one that is no virtual site")
    pairs = system.constrained_pairs
    if len(cut := pairs[np.isin(pairs, atoms).sum(axis=1) == 1]):
        raise ValueError(
            f"atoms {cut[0, 0]} and {cut[0, 1]} are joined by a constraint, and only one of them would move: "
            "fix and move both, or use a bond term in its place"
        )
    new = MovingGroup(read_only(atoms), as_velocity(velocity, system.dimensions))
    if any(same := [np.array_equal(group.atoms, atoms) for group in groups]):
        return tuple(new if is_same else group for group, is_same in zip(groups, same, strict=True))
    rest = [MovingGroup(read_only(np.setdiff1d(group.atoms, atoms)), group.velocity) for group in groups]
    return (*(group for group in rest if len(group.atoms)), new)


def check_speed(velocity: ArrayLike, dt: float) -> None:
    if (speed := float(np.linalg.norm(velocity))) * dt > _LONGEST_SHIFT:
        raise ValueError(
            f"a speed of {speed:g} nm/ps is {speed * dt:g} nm in one step of {dt:g} ps: "
            "give it in nm/ps, where 1 m/s is 0.001"
        )


def replicated(groups: Groups, n_atoms: int, copies: int) -> Groups:
    starts = n_atoms * np.arange(copies, dtype=np.int32)[:, None]
    return tuple(MovingGroup(read_only((starts + group.atoms).ravel()), group.velocity) for group in groups)
