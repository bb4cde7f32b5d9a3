"""One atom's step, around the printed moves; and the kernels that sum or arrange the whole state."""

import math
from typing import Any

from numba import float64, int32, uint32, uint64

from ...engine import RUNAWAY_DISTANCE
from ..control_block import EXPLODED, FIRST_DRAW, SEED, WATCHED_FRAME, WATCHED_PHASE
from ..intrinsics.primitives import (
    atomic_add,
    device,
    like,
    load4,
    sin_cos,
    sqrt,
    thread_index,
    warp_size,
)
from ..records import Atoms, Doubles, Longs, Space, Stepping, Vector, Watched
from .externals import HAS_GROUPS, HAS_NOISE, add_noise, end_velocity, mean_velocity, start_velocity
from .groups import move_with_group
from .space import (
    add_scaled,
    buffer,
    copy_columns,
    divided,
    length2,
    nearest_image,
    put,
    separation,
    sum_over_lanes,
)

_LOW = uint64(0xFFFFFFFF)
_HIGH = uint64(32)


@device
def philox(index: int, draw: int, stream: int, seed: int) -> Any:
    """Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC11, 2011): four random 32-bit words."""
    a, b, c, d = uint64(uint32(index)), uint64(draw) & _LOW, uint64(draw) >> _HIGH, uint64(stream)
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
def started(v: Any, f: Any, inverse_mass: float, how: Stepping) -> Vector:
    w, c = inverse_mass, how.constants
    return (
        start_velocity(v[0], f[0], w, c),
        start_velocity(v[1], f[1], w, c),
        start_velocity(v[2], f[2], w, c),
    )


@device
def ended(v: Any, f: Any, inverse_mass: float, how: Stepping) -> Vector:
    w, c = inverse_mass, how.constants
    return end_velocity(v[0], f[0], w, c), end_velocity(v[1], f[1], w, c), end_velocity(v[2], f[2], w, c)


@device
def drifting(v: Any, after: Any, how: Stepping) -> Vector:
    c = how.constants
    return (
        mean_velocity(v[0], after[0], c),
        mean_velocity(v[1], after[1], c),
        mean_velocity(v[2], after[2], c),
    )


@device
def with_noise(
    v: Any, inverse_mass: float, identity: int, phase: int, how: Stepping, control: Longs
) -> Vector:
    w, c = inverse_mass, how.constants
    g = normal_numbers(philox(identity, control[FIRST_DRAW] + phase, 0, control[SEED]), w)
    return (
        add_noise(v[0], g[0], w, c),
        add_noise(v[1], g[1], w, c),
        add_noise(v[2], g[2] * how.z_freedom, w, c),
    )


@device
def heat_of(before: Any, after: Any, inverse_mass: float) -> Any:
    if inverse_mass > like(inverse_mass, 0):
        return like(inverse_mass, 0.5) * (length2(after) - length2(before)) / inverse_mass
    return like(inverse_mass, 0)


@device
def wrap(x: Vector, atom: int, atoms: Atoms, space: Space) -> Any:
    inside, boxes = nearest_image(x, space, space.tilt)
    if abs(boxes[0]) + abs(boxes[1]) + abs(boxes[2]) > like(x[0], 0):
        at = 3 * atoms.ids[atom]
        # Atomic only so as not to wait for the old counts: in most steps some atom crosses a face.
        atomic_add(atoms.images, at, int32(boxes[0]))
        atomic_add(atoms.images, at + 1, int32(boxes[1]))
        atomic_add(atoms.images, at + 2, int32(boxes[2]))
    return inside


@device
def copy_if_watched(atom: int, x: Any, phase: int, atoms: Atoms, watch: Watched, control: Longs) -> None:
    since = int32(phase - control[WATCHED_PHASE])
    periods, rest = divided(abs(since), watch.period)
    if (since >= 0) & (rest == 0):
        place, frame = watch.places[atoms.ids[atom]], control[WATCHED_FRAME] + periods
        if place >= 0:
            put(watch.frames, frame * watch.atoms + place, x, x[0])


@device
def drift(
    atom: int,
    state: Any,
    v: Any,
    phase: int,
    back: Any,
    atoms: Atoms,
    space: Space,
    how: Stepping,
    control: Longs,
) -> Any:
    """Move an atom at this mean velocity. Returns its squared distance from its origin."""
    (position, origin), time = state, how.drift_time
    if not length2(v) * time * time < like(time, RUNAWAY_DISTANCE**2):
        control[EXPLODED] = phase + 1
        return like(time, math.inf)
    x = add_scaled(position, time, v)
    inside = wrap(x, atom, atoms, space)
    if how.watch.period:
        copy_if_watched(atom, inside, phase + 1, atoms, how.watch, control)
    put(back, atom, inside, position[3])
    return length2(separation(x, origin, space))


@device
def move(
    atom: int, state: Any, force: Any, halves: Any, back: Any,
    atoms: Atoms, space: Space, how: Stepping, control: Longs,
) -> Any:  # fmt: skip
    """Finish one step and start the next, or else keep the force. Returns what `drift` does, or 0.

    The kicks that end and start a step stay apart, so that stopping between them changes no bit.
    """
    (position, velocity, origin), (phase, closing, opening) = state, halves
    v, inverse_mass = (velocity[0], velocity[1], velocity[2]), velocity[3]
    f, distance2 = (force[0], force[1], force[2] * how.z_freedom), like(inverse_mass, 0)
    if HAS_GROUPS:  # noqa: SIM102 (Numba prunes only a plain test)
        if inverse_mass == like(inverse_mass, 0):
            position = move_with_group(
                atoms.ids[atom], position, f, halves, control[FIRST_DRAW] + phase, how.moving
            )
    if closing:
        v = ended(v, f, inverse_mass, how)
    if opening:
        v = kicked = started(v, f, inverse_mass, how)
        if HAS_NOISE:
            v = with_noise(kicked, inverse_mass, atoms.ids[atom], phase, how, control)
            atoms.heat[atom] += heat_of(kicked, v, inverse_mass)
        distance2 = drift(
            atom, (position, origin), drifting(kicked, v, how), phase, back, atoms, space, how, control
        )
    else:
        put(back, atom, f, distance2)
    put(atoms.velocities, atom, v, inverse_mass)
    return distance2


@device
def kinetic_energy(v: Any) -> Any:
    twice = float64(v[0]) ** 2 + float64(v[1]) ** 2 + float64(v[2]) ** 2
    return 0.5 * twice / v[3] if v[3] > 0 else float64(0)


def sum_motion(atoms: Atoms, sums: Doubles) -> None:
    """Each warp's kinetic energy, and the heat since the last call."""
    atom = thread_index()
    kinetic = heat = float64(0)
    if atom < atoms.n:
        kinetic, heat = kinetic_energy(load4(atoms.velocities, atom)), float64(atoms.heat[atom])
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


def assign_columns(atoms: Atoms, front: int) -> None:
    """Put the properties that the present tuple reads beside the positions."""
    atom = thread_index()
    if atom < atoms.n:
        buffer(atoms, front)[4 * atom + 3] = atoms.first_columns[atoms.ids[atom]]
        copy_columns(atom, atoms.ids[atom], atoms)
