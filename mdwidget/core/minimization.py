"""The two ways to move a state downhill without taking steps. Call them within a Transaction."""

import contextlib

import numpy as np

from ..base import interrupts
from ..base.checks import Floats
from ..forces.geometry import COLLINEAR
from ..forces.parts import Parts
from ..forces.registry import catalogue_name
from ..forces.stiffness import springs, stiffness_per_atom
from ..model.box import minimum_image
from ..relaxation.bond_lengths import mend_bonds
from ..relaxation.distortion import Molecules
from ..relaxation.lbfgs import Descent, Point, descend
from ..relaxation.overlaps import LONGEST_MOVE, ROOM, STRAINED, StuckError, ease_apart, slow_down
from ..relaxation.reassembly import reassembled
from .context import Context
from .ledger import CRUSHING_ENERGY

_USUAL_TOLERANCE, _NEGLIGIBLE = 1e-3, 1.0  # kJ/mol/nm
_SHORT_OF_MINIMUM = {
    "single": "single precision cannot resolve these forces any better. "
    "Pass precision='double' to the Simulation, or ask for less",
    "double": "double precision cannot resolve these forces any better. Ask for less",
    "stalled": "it makes no more progress. A pair may rest at a cutoff where the force jumps: "
    "use truncation='force-shifted', or ask for less",
    "unfinished": "the energy was still falling. Call it again, or raise max_evaluations",
}


class _Surface:
    """Where the constraints let the atoms go. Each gives way to them in proportion to its `weight`."""

    def __init__(self, context: Context, weight: Floats) -> None:
        self._context = context
        self._rigid = context.rigid if weight is context.engine.inverse_mass else context.projection(weight)

    def place(self, positions: Floats) -> Floats:
        return self._rigid.positions(positions, self._context.cell) if self._rigid else positions

    def forces_at(self, positions: Floats) -> Floats:
        """What is left to move the atoms."""
        interrupts.deliver()
        context = self._context
        forces = context.forces_at(positions)
        if self._rigid:
            forces = self._rigid.forces(forces, positions, context.cell)
        return np.where(context.mobility > 0, forces, 0.0)


def _size(context: Context) -> float:
    return float(context.system.sigma.max()) or 0.3


def _eased(context: Context, step: int, kT: float, disturbed: bool = False) -> Floats:
    """From the state's positions. `disturbed` says that the atoms have been moved already."""
    positions, size = context.array("positions"), _size(context)
    rng = np.random.default_rng([context.engine.seed, step])
    # Two atoms on one spot have a vast energy, but their force has no direction and may be zero.
    if not abs(context.totals().continuous) < CRUSHING_ENERGY:
        positions = rng.normal(positions, 1e-4 * size * (context.mobility > 0))
    parts, dt = context.forcefield.parts, context.integrator.dt
    surface = _Surface(context, context.engine.inverse_mass)
    if not context.on_constraints or positions is not context.array("positions"):
        positions = surface.place(positions)
    mended = mend_bonds(parts, positions, context.box, context.engine.inverse_mass, max(kT, ROOM))
    if mended is not positions:
        mended, disturbed = surface.place(mended), True
    stiffness = stiffness_per_atom(parts, mended, context.box)
    return ease_apart(
        surface.forces_at, mended, context.mobility, stiffness, size, dt, kT, rng, disturbed, surface.place
    )


def _eased_and_whole(context: Context, step: int) -> Floats:
    """Tries the least drastic start first, and goes on while some molecule ends up out of shape."""
    positions, velocities, kT = context.array("positions"), context.array("velocities"), context.kT
    shapes = Molecules.of(context.system, context.forcefield.parts, positions, context.box, max(kT, ROOM))
    if shapes is None:
        return _eased(context, step, kT)

    def eased_from(start: Floats) -> Floats:
        if start is not positions:
            context.load(start, velocities)
        return _eased(context, step, kT, disturbed=start is not positions)

    lost, eased = shapes.lost(), None
    try:
        eased = eased_from(reassembled(shapes, lost) if lost.any() else positions)
    except StuckError:
        if not shapes.strained.any():
            raise
    if eased is None:
        return eased_from(shapes.start.copy())
    if eased is positions or not (misshapen := shapes.misshapen(eased)).any():
        return eased
    starts = [reassembled(shapes, lost | misshapen)] if (misshapen & ~lost).any() else []
    for start in (*starts, shapes.start.copy()):
        with contextlib.suppress(StuckError):
            if not shapes.misshapen(again := eased_from(start)).any():
                return again
    return eased


def _stranded(context: Context, positions: Floats) -> bool:
    """Whether an atom is farther beyond a wall than heat could take it, as after a while with no walls."""
    field, kT = context.forcefield, max(context.kT, ROOM)
    walls = {
        term.name: field.parts[term.name]
        for term in field.interactions
        if term.name in field.enabled and catalogue_name(term) in ("SoftWalls", "SphericalContainer")
    }
    return any((rows.strain > STRAINED * kT).any() for rows in springs(walls, positions, context.box))


def relax(context: Context, step: int) -> bool:
    """Put broken molecules together and ease overlaps apart. Says whether any atom moved."""
    start, velocities = context.array("positions"), context.array("velocities")
    try:
        # Pulled straight back, atoms would pile up against the wall and be flung through the rest.
        if (
            context.box is None
            and _stranded(context, start)
            and not _stranded(context, context.system.positions)
        ):
            context.load(np.array(context.system.positions), velocities)
        eased = _eased_and_whole(context, step)
        if eased is not start:
            context.load(
                eased, slow_down(velocities, context.system.mass, _size(context), context.integrator.dt)
            )
        return eased is not start
    except StuckError:
        # Downhill led into a bottomless attraction. That is no overlap: a run will report the collapse.
        collapsed = not sum(context.totals().energies.values()) > 0
        context.load(start, velocities)
        if not collapsed:
            raise
        return False


def _rounding(context: Context, surface: _Surface, point: Point) -> float:
    """By how much the last digit of the positions changes a typical force."""
    extent = np.ptp(point.positions, axis=0).max() if context.box is None else np.abs(context.box).max()
    digit, free = float(np.finfo(context.engine.precision).eps * extent), context.mobility > 0
    shaken = np.random.default_rng(0).normal(point.positions, digit * free)
    return float(np.median(np.abs(surface.forces_at(shaken) + point.gradient)[free]))


def _has_straight_angle(context: Context, positions: Floats) -> bool:
    for part in Parts.join(context.forcefield.parts.values()).bonded("angle"):
        arms = minimum_image(np.diff(positions[part.indices], axis=1), context.box)
        areas = np.linalg.norm(np.cross(arms[:, 0], arms[:, 1]), axis=1)
        if (areas <= COLLINEAR * np.linalg.norm(arms, axis=2).prod(axis=1)).any():
            return True
    return False


def minimize(context: Context, step: int, tolerance: float | None, most: int) -> Descent:
    """With no `tolerance`, it aims at the usual one, and a small force that it cannot lower will do."""
    start, velocities = context.array("positions"), context.array("velocities")
    surface = _Surface(context, np.sign(context.engine.inverse_mass))  # a gradient knows no masses

    def energy() -> float:
        return sum(context.totals().energies.values())

    eased = start
    with contextlib.suppress(StuckError):  # a minimum may well be too stiff for the time step
        eased = _eased(context, step, context.kT)
    if _has_straight_angle(context, eased):  # it exerts no force, even at the top of its energy
        eased = np.random.default_rng(0).normal(eased, 1e-3 * _size(context) * (context.mobility > 0))
    with np.errstate(all="ignore"):
        longest = LONGEST_MOVE * _size(context)
        descent = descend(
            surface.forces_at, energy, eased, longest, tolerance or _USUAL_TOLERANCE, most, surface.place
        )
    if descent.outcome == "collapsed" or not np.isfinite(descent.end.force):
        raise ValueError(
            "there is no minimum: the forces grow without limit as atoms fall into each other. "
            "Switch on a repulsive term"
        )
    if descent.outcome == "stalled" and descent.end.force < 100 * _rounding(context, surface, descent.end):
        descent = descent._replace(outcome="rounded")
    small = descent.outcome == "rounded" or (descent.outcome == "stalled" and descent.end.force < _NEGLIGIBLE)
    if tolerance is None and small:
        descent = descent._replace(outcome="reached")
    context.load(descent.end.positions, velocities)
    return descent


def shortfall(descent: Descent, tolerance: float | None, precision: str) -> str:
    """Why a descent did not reach its tolerance, and what to do."""
    reason = _SHORT_OF_MINIMUM[precision if descent.outcome == "rounded" else descent.outcome]
    aim = tolerance or _USUAL_TOLERANCE
    return f"minimize stopped at a force of {descent.end.force:.2g} kJ/mol/nm, above {aim:g}: {reason}"
