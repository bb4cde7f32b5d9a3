"""The two ways to move a state downhill without taking steps. Call them within a Transaction."""

import contextlib

import numpy as np

from ..base import interrupts
from ..base.checks import Floats
from ..forces.geometry import COLLINEAR
from ..forces.parts import ListedPart
from ..forces.registry import catalogue_name
from ..forces.stiffness import springs, stiffness_per_atom
from ..model.box import minimum_image
from ..relaxation.bond_lengths import mend_bonds
from ..relaxation.distortion import Shapes
from ..relaxation.lbfgs import Descent, Point, descend
from ..relaxation.overlaps import LONGEST_MOVE, ROOM, STRAINED, StuckError, ease_apart, slow_down
from ..relaxation.reassembly import reassembled
from .context import State
from .ledger import CRUSHING_ENERGY

USUAL_TOLERANCE, _NEGLIGIBLE = 1e-3, 1.0  # kJ/mol/nm


class _Surface:
    """Where the constraints let the atoms go. Each gives way to them in proportion to its `weight`."""

    def __init__(self, state: State, weight: Floats) -> None:
        self._state = state
        self._rigid = state.rigid if weight is state.engine.inverse_mass else state.projection(weight)

    def place(self, positions: Floats) -> Floats:
        return self._rigid.positions(positions, self._state.cell) if self._rigid else positions

    def forces_at(self, positions: Floats) -> Floats:
        """What is left to move the atoms."""
        interrupts.deliver()
        state = self._state
        forces = state.forces_at(positions)
        if self._rigid:
            forces = self._rigid.forces(forces, positions, state.cell)
        return np.where(state.mobility > 0, forces, 0.0)


def _size(state: State) -> float:
    return float(state.system.sigma.max()) or 0.3


def _eased(state: State, step: int, kT: float, disturbed: bool = False) -> Floats:
    """From the state's positions. `disturbed` says that the atoms have been moved already."""
    positions, size = state.array("positions"), _size(state)
    rng = np.random.default_rng([state.engine.seed, step])
    # Two atoms on one spot have a vast energy, but their force has no direction and may be zero.
    if not abs(state.totals().continuous) < CRUSHING_ENERGY:
        positions = rng.normal(positions, 1e-4 * size * (state.mobility > 0))
    parts, dt = state.forcefield.parts, state.integrator.dt
    surface = _Surface(state, state.engine.inverse_mass)
    if not state.on_constraints or positions is not state.array("positions"):
        positions = surface.place(positions)
    mended = mend_bonds(parts, positions, state.box, state.engine.inverse_mass, max(kT, ROOM))
    if mended is not positions:
        mended, disturbed = surface.place(mended), True
    stiffness = stiffness_per_atom(parts, mended, state.box)
    return ease_apart(
        surface.forces_at, mended, state.mobility, stiffness, size, dt, kT, rng, disturbed, surface.place
    )


def _eased_and_whole(state: State, step: int) -> Floats:
    """Tries the least drastic start first, and goes on while some molecule ends up out of shape."""
    positions, velocities, kT = state.array("positions"), state.array("velocities"), state.kT
    shapes = Shapes.of(state.system, state.forcefield.parts, positions, state.box, max(kT, ROOM))
    if shapes is None:
        return _eased(state, step, kT)

    def eased_from(start: Floats) -> Floats:
        if start is not positions:
            state.load(start, velocities)
        return _eased(state, step, kT, disturbed=start is not positions)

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


def _stranded(state: State, positions: Floats) -> bool:
    """Whether an atom is farther beyond a wall than heat could take it, as after a while with no walls."""
    field, kT = state.forcefield, max(state.kT, ROOM)
    walls = {
        term.name: field.parts[term.name]
        for term in field.interactions
        if term.name in field.enabled and catalogue_name(term) in ("SoftWalls", "SphericalContainer")
    }
    return any((rows.strain > STRAINED * kT).any() for rows in springs(walls, positions, state.box))


def relax(state: State, step: int) -> bool:
    """Put broken molecules together and ease overlaps apart. Says whether any atom moved."""
    start, velocities = state.array("positions"), state.array("velocities")
    try:
        # Pulled straight back, atoms would pile up against the wall and be flung through the rest.
        if state.box is None and _stranded(state, start) and not _stranded(state, state.system.positions):
            state.load(np.array(state.system.positions), velocities)
        eased = _eased_and_whole(state, step)
        if eased is not start:
            state.load(eased, slow_down(velocities, state.system.mass, _size(state), state.integrator.dt))
        return eased is not start
    except StuckError:
        # Downhill led into a bottomless attraction. That is no overlap: a run will report the collapse.
        collapsed = not sum(state.totals().energies.values()) > 0
        state.load(start, velocities)
        if not collapsed:
            raise
        return False


def _rounding(state: State, surface: _Surface, point: Point) -> float:
    """By how much the last digit of the positions changes a typical force."""
    extent = np.ptp(point.positions, axis=0).max() if state.box is None else np.abs(state.box).max()
    digit, free = float(np.finfo(state.engine.precision).eps * extent), state.mobility > 0
    shaken = np.random.default_rng(0).normal(point.positions, digit * free)
    return float(np.median(np.abs(surface.forces_at(shaken) + point.gradient)[free]))


def _has_straight_angle(state: State, positions: Floats) -> bool:
    for part in (part for parts in state.forcefield.parts.values() for part in parts):
        if isinstance(part, ListedPart) and part.geometry == "angle":
            arms = minimum_image(np.diff(positions[part.indices], axis=1), state.box)
            areas = np.linalg.norm(np.cross(arms[:, 0], arms[:, 1]), axis=1)
            if (areas <= COLLINEAR * np.linalg.norm(arms, axis=2).prod(axis=1)).any():
                return True
    return False


def minimize(state: State, step: int, tolerance: float | None, most: int) -> Descent:
    """With no `tolerance`, it aims at the usual one, and a small force that it cannot lower will do."""
    start, velocities = state.array("positions"), state.array("velocities")
    surface = _Surface(state, np.sign(state.engine.inverse_mass))  # a gradient knows no masses

    def energy() -> float:
        return sum(state.totals().energies.values())

    eased = start
    with contextlib.suppress(StuckError):  # a minimum may well be too stiff for the time step
        eased = _eased(state, step, state.kT)
    if _has_straight_angle(state, eased):  # it exerts no force, even at the top of its energy
        eased = np.random.default_rng(0).normal(eased, 1e-3 * _size(state) * (state.mobility > 0))
    with np.errstate(all="ignore"):
        longest = LONGEST_MOVE * _size(state)
        descent = descend(
            surface.forces_at, energy, eased, longest, tolerance or USUAL_TOLERANCE, most, surface.place
        )
    if descent.outcome == "collapsed" or not np.isfinite(descent.end.force):
        raise ValueError(
            "there is no minimum: the forces grow without limit as atoms fall into each other. "
            "Switch on a repulsive term"
        )
    if descent.outcome == "stalled" and descent.end.force < 100 * _rounding(state, surface, descent.end):
        descent = descent._replace(outcome="rounded")
    small = descent.outcome == "rounded" or (descent.outcome == "stalled" and descent.end.force < _NEGLIGIBLE)
    if tolerance is None and small:
        descent = descent._replace(outcome="reached")
    state.load(descent.end.positions, velocities)
    return descent
