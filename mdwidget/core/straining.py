"""The host's care of a box that steps change: it checks it, and at times fits the engine to it anew."""

import numpy as np

from ..backends.engine import Exploded
from ..base.checks import Floats
from ..integrate.barostat import Barostat
from ..integrate.deformation import Deformation
from ..integrate.variables import vector_names
from ..model.box import cell_of, stacks_along_z, with_least_tilts
from ..model.molecules import molecules
from .context import Context

# The lengths that a cell's vectors may have, as shares of those that the forces were built for.
_MESH_FITS, _GRID_FITS = (0.9, 1.02), (0.8, 1.25)
MOST_GROWTH = 100.0  # of a side
# How to say what has changed the box, and what to do instead of shrinking or of stretching it further.
_ADVICE = {
    "barostat": ("a lower pressure", "Use a higher pressure, or start from a larger box."),
    "deformation": ("sim.deformation = None", "Set sim.deformation = None."),
    "minimiser": (
        "cell=False",
        "Nothing holds the atoms together: switch on an attractive term, or give a pressure.",
    ),
}


class BoxError(Exploded):
    """The barostat or the deformation has taken the box as far as it can go."""


def shears(cause: Barostat | Deformation | None, dimensions: int) -> bool:
    """Whether it may tilt the box."""
    return cause is not None and any(np.tril(mode, -1).any() for mode in cause.modes(dimensions))


def _fitting_lengths(context: Context) -> tuple[Floats, Floats]:
    field = context.forcefield
    lengths = np.linalg.norm(cell_of(field.box, context.engine.dimensions).vectors, axis=1)
    low, high = _MESH_FITS if field.program.mesh_slots else _GRID_FITS
    return low * lengths, high * lengths


def _longest_constraint(context: Context) -> float:
    return float(context.rigid.lengths.max()) if context.rigid else 0.0


def limits(context: Context) -> dict[str, float]:
    """The variables by which `integrate.strain.deform` knows when to call the host."""
    reach = max((1 - 1e-12) * context.forcefield.longest_cutoff[0], _longest_constraint(context))
    names = vector_names("shortest") + vector_names("longest")
    return dict(zip(names, np.ravel(_fitting_lengths(context)), strict=True)) | {"least_height": 2 * reach}


def fits(context: Context) -> bool:
    """Whether the force field, and so its meshes, were built for a cell much like the engine's."""
    (low, high), lengths = _fitting_lengths(context), np.linalg.norm(context.engine.cell.vectors, axis=1)
    return bool(((low <= lengths) & (lengths <= high)).all())


def refit(context: Context, cause: str, given_sides: Floats, flip: bool) -> float:
    """Load the atoms into a reduced cell, with forces built for it. Returns the change of the energy.

    With `flip` the box's own vectors are shortened too, so that shear can go on for ever.
    """
    _check_size(context, cause, given_sides)
    before, atoms = context.totals().continuous, context.atoms()
    assert context.box is not None
    if flip and not context.forcefield.placements:  # those count images in the box's own vectors
        context.box = with_least_tilts(context.box)
    try:
        field = context.forcefield.rebuilt(context.engine, context.box)
    except ValueError as error:
        raise BoxError(f"The {cause} has changed the box too much: {error}.") from None
    context.load(*atoms)
    context.install(field)
    return context.totals().continuous - before


def _check_size(context: Context, cause: str, given_sides: Floats) -> None:
    (cutoff, name), room = context.forcefield.longest_cutoff, context.cell.longest_cutoff
    (less, instead), growth = _ADVICE[cause], context.sides / given_sides
    if context.rigid and room <= _longest_constraint(context):
        raise BoxError(
            f"The {cause} would shrink the box to less than twice the longest constraint. "
            f"Use more atoms or {less}."
        )
    if cutoff and room < cutoff and not context.forcefield.named(name).TAKES_IMAGES:
        raise BoxError(
            f"The {cause} would shrink the box to less than twice the cutoff of {name} ({cutoff:g} nm). "
            f"Use a shorter cutoff, more atoms or {less}."
        )
    # Shear lengthens the vectors of a box that does not flip, but not those of its lattice.
    longest = np.linalg.norm(context.cell.vectors, axis=1).max()
    if growth.max() > MOST_GROWTH and longest > MOST_GROWTH * given_sides[: context.engine.dimensions].min():
        raise BoxError(
            f"The {cause} has stretched the box to {MOST_GROWTH:g} times its length, and it goes on. "
            f"{instead}"
        )
    if growth.min() < 1 / MOST_GROWTH or room <= 0:
        raise BoxError(
            f"The {cause} has crushed the box to 1/{MOST_GROWTH:g} of its length, and it still shrinks. "
            f"Switch on a repulsive term, or use {less}."
        )


def check_system(context: Context, cause: str) -> None:
    """Refuse what cannot follow a box that changes."""
    system = context.system
    if system.box is None:
        raise ValueError(f"open space has no volume for a {cause} to change: give the System a box")
    if len(system.fixed):
        raise ValueError(f"a {cause} would move the fixed atoms with the box: free them, or leave it out")
    if (
        context.rigid
        and molecules(context.array("positions"), context.rigid.pairs, context.cell).endless.any()
    ):
        raise ValueError(
            f"a {cause} cannot change the box, since a chain of constraints reaches round it: "
            "use bond terms in their place"
        )


def check_interfaces(box: Floats | None, barostat: Barostat | None) -> None:
    if box is not None and barostat and barostat.surface_tension and not stacks_along_z(box):
        raise ValueError(
            f"a surface tension needs interfaces across z, but the box's vectors have z = "
            f"{box[:, 2].tolist()}: turn the system so that two of them lie in the xy plane"
        )


def check_rates(deformation: Deformation | None, dt: float) -> None:
    for name, rate in vars(deformation or Deformation()).items():
        if abs(rate) * dt >= 1:
            raise ValueError(
                f"{name}={rate:g} is a strain of {abs(rate) * dt:g} in one step of {dt:g} ps: "
                "give the rate per ps, where 1e9 per second is 1e-3"
            )


def check_terms(context: Context, cause: str) -> None:
    """Refuse walls, and a calculator with no stress."""
    if name := context.forcefield.without_virial:
        remedy = "pass cell=False" if cause == "minimiser" else f"set sim.{cause} = None"
        raise ValueError(f"a {cause} needs the stress, and {name} gives none: {remedy}, or switch {name} off")
    if context.forcefield.is_external and (names := context.walls.enclosing(context.kT)):
        aim = "hold the pressure" if cause == "barostat" else "strain the box"
        remedy = "pass cell=False" if cause == "minimiser" else f"set sim.{cause} = None"
        raise ValueError(
            f"a {cause} cannot {aim} within {', '.join(names)}, which would stay put as the "
            f"box changes: {remedy} and move the walls with sim.update, or leave them out"
        )
