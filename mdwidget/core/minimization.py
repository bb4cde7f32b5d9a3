"""`minimize`: what comes before the descent, and the verdict on where it ends. Call it in a Transaction."""

import contextlib
from collections.abc import Callable

import numpy as np

from ..base.checks import Floats, read_only
from ..forces.evaluation import bend_sines
from ..forces.geometry import COLLINEAR
from ..forces.parts import Parts
from ..integrate.barostat import Barostat
from ..model.box import is_rectangular
from ..relaxation.lbfgs import Descent, descend
from ..relaxation.overlaps import LONGEST_MOVE, StuckError
from . import landscape, pressure, straining
from .context import Context
from .ledger import ABSURD_ENERGY
from .relaxing import ConstraintSurface, atom_size, without_overlaps

_USUAL_TOLERANCE, _NEGLIGIBLE = 1e-3, 1.0  # kJ/mol/nm
_SHORT_OF_MINIMUM = {
    "single": "single precision cannot resolve these forces any better. "
    "Pass precision='double' to the Simulation, or ask for less",
    "double": "double precision cannot resolve these forces any better. Ask for less",
    "stalled": "it makes no more progress. A pair may rest at a cutoff where the force jumps: "
    "use truncation='force-shifted', or ask for less",
    "unfinished": "the energy was still falling. Call it again, or raise max_evaluations",
}
_OVERLAP = 1e5  # kJ/mol, of a force times an atom's size: the descent would ease such pairs only one by one
_MOST_ATTEMPTS = 4
_NO_TILT = 1e-6  # of a side
_Report = Callable[[int, float], None]


def _force_resolution(context: Context, surface: ConstraintSurface) -> float:
    """By how much the last digit of the positions changes a typical force."""
    positions, velocities = context.atoms()
    extent = np.ptp(positions, axis=0).max() if context.box is None else np.abs(context.box).max()
    digit, free = float(np.finfo(context.engine.precision).eps * extent), context.mobility > 0
    forces = surface.forces_at(positions)
    change = surface.forces_at(np.random.default_rng(0).normal(positions, digit * free)) - forces
    context.load(positions, velocities)
    return float(np.median(np.abs(change)[free]))


def _has_straight_angle(context: Context, positions: Floats) -> bool:
    angles = Parts.join(context.forcefield.parts.values()).bonded("angle")
    return any((bend_sines(part, positions, context.cell) <= COLLINEAR).any() for part in angles)


def _start(context: Context, step: int, surface: ConstraintSurface) -> Floats:
    """Positions on the constraints, with no gross overlap and no straight angle."""
    start, size = context.array("positions"), atom_size(context)
    if not (
        np.abs(context.engine.forces()).max() * size < _OVERLAP
        and abs(context.totals().energy) < ABSURD_ENERGY
    ):
        with contextlib.suppress(StuckError):  # a minimum may well be too stiff for the time step
            start = without_overlaps(context, step, context.kT)
    if _has_straight_angle(context, start):  # it exerts no force, even at the top of its energy
        start = np.random.default_rng(0).normal(start, 1e-3 * size * (context.mobility > 0))
    return surface.place(start)


def _descended(
    context: Context,
    surface: ConstraintSurface,
    cell: Barostat | None,
    aim: float,
    most: int,
    report: _Report,
) -> Descent:
    """From the context's state, which is then loaded with the positions and the box that it ends at."""
    (start, velocities), shears, box = context.atoms(), context.engine.shears, context.box
    if not shears and straining.shears(cell, context.engine.dimensions):
        context.engine.shears = True
        context.load(start, velocities)
    land = landscape.AtomsAndCell(context, cell) if cell else landscape.Atoms(context)
    try:
        with np.errstate(all="ignore"):
            descent = descend(land, LONGEST_MOVE * atom_size(context), aim, most, report)
    except straining.BoxError as error:
        raise ValueError(str(error)) from None
    end, context.engine.shears = context.array("positions"), shears
    if cell and box is not None and context.box is not None:
        sides = np.diag(context.box.diagonal())
        if (
            is_rectangular(box)
            and np.abs(context.box - sides).max() < _NO_TILT * min(1e3 * aim, 1) * sides.max()
        ):
            end, context.box = (
                np.einsum("ai,ij->aj", end, np.linalg.solve(context.box, sides)),
                read_only(sides),
            )
    context.load(surface.place(end), velocities)
    if cell:
        context.install(context.forcefield.rebuilt(context.engine, context.box))
    return descent


def _largest_force(
    context: Context, surface: ConstraintSurface, cell: Barostat | None, spacing: float
) -> float:
    force = float(np.abs(surface.forces_at(context.array("positions"))).max())
    if cell is None:
        return force
    excess = landscape.excess_virial(context, cell, pressure.static_virial(context))
    return max(force, landscape.cell_force(context, cell, excess, spacing))


def minimize(
    context: Context, step: int, tolerance: float | None, most: int, cell: Barostat | None, report: _Report
) -> Descent:
    """With no `tolerance`, it aims at the usual one, and a small force that it cannot lower will do."""
    if cell:
        straining.check_system(context, "minimiser")
        straining.check_terms(context, "minimiser")
        straining.check_interfaces(context.box, cell)
    velocities, wanted, done = context.array("velocities"), tolerance or _USUAL_TOLERANCE, 0
    surface, spacing = ConstraintSurface(context, context.engine.inverse_mass), landscape.spacing(context)
    context.load(_start(context, step, surface), velocities)
    for attempt in range(_MOST_ATTEMPTS):  # loading the end rounds it, which may lift it above the tolerance
        descent = _descended(context, surface, cell, wanted / 2**attempt, most - done, report)
        if descent.outcome == "collapsed":
            raise ValueError(
                "there is no minimum: the forces grow without limit as atoms fall into each other. "
                "Switch on a repulsive term"
            )
        force, outcome, done = (
            _largest_force(context, surface, cell, spacing),
            descent.outcome,
            done + descent.evaluations,
        )
        if force <= wanted:
            return Descent(force, "reached", done)
        if outcome != "reached" or done == most:
            break
    outcome = "unfinished" if done == most and outcome != "stalled" else "stalled"
    if outcome == "stalled" and force < 100 * _force_resolution(context, surface):
        outcome = "rounded"
    small = outcome == "rounded" or (outcome == "stalled" and force < _NEGLIGIBLE)
    return Descent(force, "reached" if tolerance is None and small else outcome, done)


def shortfall(descent: Descent, tolerance: float | None, precision: str) -> str:
    """Why a descent did not reach its tolerance, and what to do."""
    reason = _SHORT_OF_MINIMUM[precision if descent.outcome == "rounded" else descent.outcome]
    aim = tolerance or _USUAL_TOLERANCE
    return f"minimize stopped at a force of {descent.force:.2g} kJ/mol/nm, above {aim:g}: {reason}"
