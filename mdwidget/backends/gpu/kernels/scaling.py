"""Do to the atoms what the global operation that has just run asks for."""

from typing import Any

from ....compiler.step import OPENS_STEP, SCALES, STRAINS
from ....integrate.variables import ROW, SLOWING, STRAIN, VELOCITY_FACTOR
from ..control_block import CLOCK, FRONT, SCALING, STAGE_BITS, STALE
from ..intrinsics.primitives import device, like, load4, store4, thread_index
from ..records import STRAIN_COUNT, Atoms, Box, Centres, Doubles, Lists, Longs, Reals
from .motion import wrap
from .space import add_scaled, buffer, combine, length2, minus, put, separation, space_of, stale_distance2
from .sums import centre_of


@device
def narrow_row(variables: Doubles, at: int, model: float) -> Any:
    return like(model, variables[at]), like(model, variables[at + 1]), like(model, variables[at + 2])


@device
def narrow_matrix(variables: Doubles, at: int, model: float) -> Any:
    return (
        narrow_row(variables, at, model),
        narrow_row(variables, at + ROW, model),
        narrow_row(variables, at + 2 * ROW, model),
    )


@device
def put_scaled(atom: int, v: Any, inverse_mass: float, atoms: Atoms, variables: Doubles) -> None:
    by = like(inverse_mass, variables[VELOCITY_FACTOR])
    store4(atoms.velocities, atom, (v[0] * by, v[1] * by, v[2] * by, inverse_mass))


def velocities(atoms: Atoms, variables: Doubles, control: Longs) -> None:
    atom = thread_index()
    if control[SCALING] & SCALES and atom < atoms.n:
        v = load4(atoms.velocities, atom)
        put_scaled(atom, v, v[3], atoms, variables)


@device
def strain_atom(
    atom: int, flags: int, atoms: Atoms, box: Box, lists: Lists, centres: Centres, at_build: Reals,
    variables: Doubles, control: Longs, parity: int,
) -> None:  # fmt: skip
    """The list's origins are strained too, so that it lasts. Those that it was built from are set aside."""
    clock = control[CLOCK + parity]
    v, phase = load4(atoms.velocities, atom), clock >> STAGE_BITS
    later, one = (v[0], v[1], v[2]), like(v[0], 1)
    if flags & STRAINS:
        space, front, by = (
            space_of(box),
            buffer(atoms, control[FRONT] + phase),
            narrow_matrix(variables, STRAIN, one),
        )
        position, origin = load4(front, atom), load4(atoms.origins, atom)
        offset, drift = centre_of(atom, v, atoms, centres)
        later = add_scaled(v, one, combine(drift, narrow_matrix(variables, SLOWING, one)))
        if box.values[STRAIN_COUNT] == 1:
            store4(at_build, atom, origin)
        x = add_scaled(position, one, combine(minus(position, offset), by))
        strained = add_scaled(origin, one, combine(origin, by))
        put(front, atom, wrap(x, atom, atoms, space), position[3])
        put(atoms.origins, atom, strained, origin[3])
        # Before a step its drift will look at the list; otherwise the forces come next.
        if not flags & OPENS_STEP and length2(separation(x, strained, space)) > stale_distance2(lists, box):
            control[STALE + (phase & 1)] = clock
    put_scaled(atom, later, v[3], atoms, variables)


def strain(
    atoms: Atoms, box: Box, lists: Lists, centres: Centres, at_build: Reals, variables: Doubles,
    control: Longs, parity: int,
) -> None:  # fmt: skip
    atom, flags = thread_index(), control[SCALING]
    if flags & SCALES and atom < atoms.n:
        strain_atom(atom, flags, atoms, box, lists, centres, at_build, variables, control, parity)
