"""One atom's BAOAB step, and the kernels that sum or scale the whole state."""

import math
from typing import Any

from numba import float64, int32, uint32, uint64

from ...engine import RUNAWAY_DISTANCE
from ..control_block import EXPLODED, FIRST_DRAW, SEED
from ..intrinsics.primitives import device, like, load4, sin_cos, sqrt, store4, thread_index, warp_size
from ..records import Atoms, Doubles, Lists, Longs, Space, Stepping, Vector
from .space import add_scaled, buffer, length2, nearest_image, separation, sum_over_lanes

_LOW = uint64(0xFFFFFFFF)
_HIGH = uint64(32)


@device
def philox(atom: int, draw: int, seed: int) -> Any:
    """Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC11, 2011): four random 32-bit words."""
    a, b, c, d = uint64(uint32(atom)), uint64(draw) & _LOW, uint64(draw) >> _HIGH, uint64(0)
    key0, key1 = uint64(seed) & _LOW, uint64(seed) >> _HIGH
    for _ in range(10):
        first, second = a * uint64(0xD2511F53), c * uint64(0xCD9E8D57)
        a, b, c, d = (second >> _HIGH) ^ b ^ key0, second & _LOW, (first >> _HIGH) ^ d ^ key1, first & _LOW
        key0, key1 = (key0 + uint64(0x9E3779B9)) & _LOW, (key1 + uint64(0xBB67AE85)) & _LOW
    return a, b, c, d


@device
def uniform(word: Any, model: float) -> Any:
    return (like(model, uint32(word >> uint64(9))) + like(model, 0.5)) * like(model, 2.0**-23)


@device
def normal_numbers(words: Any, model: float) -> Vector:
    minus_two, tau, middle = like(model, -2.0), like(model, 2 * math.pi), like(model, 0.5)
    radius0 = sqrt(minus_two * math.log(uniform(words[0], model)))
    radius2 = sqrt(minus_two * math.log(uniform(words[2], model)))
    sin1, cos1 = sin_cos(tau * (uniform(words[1], model) - middle))
    _, cos3 = sin_cos(tau * (uniform(words[3], model) - middle))
    return radius0 * cos1, radius0 * sin1, radius2 * cos3


@device
def langevin_velocity(
    v: Any, inverse_mass: float, atom: int, phase: int, atoms: Atoms, how: Stepping, control: Longs
) -> Any:
    """The velocity after friction and noise: the O of BAOAB."""
    g = normal_numbers(philox(atoms.ids[atom], control[FIRST_DRAW] + phase, control[SEED]), how.dt)
    damped = how.damping * v[0], how.damping * v[1], how.damping * v[2]
    return add_scaled(damped, how.noise * sqrt(inverse_mass), (g[0], g[1], g[2] * how.z_freedom))


@device
def add_heat(before: Any, after: Any, inverse_mass: float, atom: int, atoms: Atoms) -> None:
    atoms.heat[atom] += like(inverse_mass, 0.5) * (length2(after) - length2(before)) / inverse_mass


@device
def langevin_update(
    v: Vector, inverse_mass: float, atom: int, phase: int, atoms: Atoms, how: Stepping, control: Longs
) -> Any:
    if inverse_mass == like(inverse_mass, 0):
        return v
    kicked = langevin_velocity(v, inverse_mass, atom, phase, atoms, how, control)
    add_heat(v, kicked, inverse_mass, atom, atoms)
    return kicked


@device
def wrap(x: Vector, atom: int, atoms: Atoms, space: Space) -> Any:
    inside, boxes = nearest_image(x, space, space.tilt)
    if abs(boxes[0]) + abs(boxes[1]) + abs(boxes[2]) > like(x[0], 0):
        at = 3 * atoms.ids[atom]
        atoms.images[at] += int32(boxes[0])
        atoms.images[at + 1] += int32(boxes[1])
        atoms.images[at + 2] += int32(boxes[2])
    return inside


@device
def runs_away(v: Any, how: Stepping) -> bool:
    return not length2(v) * how.dt * how.dt < like(how.dt, RUNAWAY_DISTANCE**2)


@device
def move(
    atom: int, state: Any, force: Vector, phase: int, last: int, back: Any,
    atoms: Atoms, space: Space, lists: Lists, how: Stepping, control: Longs,
) -> bool:  # fmt: skip
    """Finish one step and start the next; say whether the neighbour list has gone stale.

    The two half kicks stay apart, so that stopping between them changes no bit.
    """
    position, velocity, origin = state
    half_dt = like(how.dt, 0.5) * how.dt
    kick, force = half_dt * velocity[3], (force[0], force[1], force[2] * how.z_freedom)
    v = velocity[0], velocity[1], velocity[2]
    if phase > 0:
        v = add_scaled(v, kick, force)
    stale = False
    if phase < last:
        v = add_scaled(v, kick, force)
        if how.damping < like(how.dt, 1):
            x = add_scaled(position, half_dt, v)
            v = langevin_update(v, velocity[3], atom, phase, atoms, how, control)
            x = add_scaled(x, half_dt, v)
        else:
            x = add_scaled(position, how.dt, v)
        if runs_away(v, how):
            control[EXPLODED] = phase + 1
            return True
        stale = length2(separation(x, origin, space)) > lists.stale_distance2
        x = wrap(x, atom, atoms, space)
        store4(back, atom, (x[0], x[1], x[2], position[3]))
    store4(atoms.velocities, atom, (v[0], v[1], v[2], velocity[3]))
    return stale


def sum_motion(atoms: Atoms, sums: Doubles) -> None:
    """Each warp's kinetic energy, and the heat since the last call."""
    atom = thread_index()
    kinetic = heat = float64(0)
    if atom < atoms.n:
        v = load4(atoms.velocities, atom)
        if v[3] > 0:
            kinetic = 0.5 * (float64(v[0]) ** 2 + float64(v[1]) ** 2 + float64(v[2]) ** 2) / v[3]
        heat = float64(atoms.heat[atom])
        atoms.heat[atom] = 0
    kinetic, heat = sum_over_lanes(kinetic, warp_size()), sum_over_lanes(heat, warp_size())
    if atom % warp_size() == 0 and atom < atoms.n:
        sums[2 * (atom // warp_size())], sums[2 * (atom // warp_size()) + 1] = kinetic, heat


def fold(sums: Doubles, size: int, folded: Doubles, width: int) -> None:
    """Add up every `width`th number, in a fixed order."""
    thread = thread_index()
    if thread < width:
        total = float64(0)
        for at in range(thread, size, width):
            total += sums[at]
        folded[thread] = total


def scale_state(atoms: Atoms, front: int, velocity_factor: float, stretch: Vector) -> None:
    atom = thread_index()
    if atom < atoms.n:
        x, v, by = load4(buffer(atoms, front), atom), load4(atoms.velocities, atom), velocity_factor
        store4(buffer(atoms, front), atom, (x[0] * stretch[0], x[1] * stretch[1], x[2] * stretch[2], x[3]))
        store4(atoms.velocities, atom, (v[0] * by, v[1] * by, v[2] * by, v[3]))


def assign_columns(atoms: Atoms, front: int) -> None:
    """Put the properties that the present tuple reads beside the positions."""
    atom = thread_index()
    if atom < atoms.n:
        buffer(atoms, front)[4 * atom + 3] = atoms.first_columns[atoms.ids[atom]]
        store4(atoms.properties, atom, load4(atoms.other_columns, atoms.ids[atom]))
