"""`relax`, which removes overlaps and mends molecules, on the host. Call it in a Transaction."""

import contextlib

import numpy as np

from ..base import interrupts
from ..base.checks import Floats
from ..forces.registry import catalogue_name
from ..forces.stiffness import harmonic_fits, stiffness_per_atom
from ..relaxation.bond_lengths import restore_bond_lengths
from ..relaxation.distortion import Distortion
from ..relaxation.overlaps import ROOM_KT, STRAINED, StuckError, remove_overlaps, slow_down
from ..relaxation.reassembly import reassembled
from .context import Context
from .ledger import ABSURD_ENERGY


class ConstraintSurface:
    """The constraint surface. Projecting onto it displaces each atom in proportion to its `weight`."""

    def __init__(self, context: Context, weight: Floats) -> None:
        self._context = context
        self._rigid = context.rigid if weight is context.engine.inverse_mass else context.projection(weight)

    def place(self, positions: Floats) -> Floats:
        return self._rigid.positions(positions, self._context.cell) if self._rigid else positions

    def forces_at(self, positions: Floats) -> Floats:
        """The forces along the surface, on the coordinates that can move."""
        interrupts.deliver()
        context = self._context
        forces = context.forces_at(positions)
        if self._rigid:
            forces = self._rigid.forces(forces, positions, context.cell)
        return np.where(context.mobility > 0, forces, 0.0)


def atom_size(context: Context) -> float:
    return float(context.system.sigma.max()) or 0.3


def without_overlaps(context: Context, step: int, kT: float, disturbed: bool = False) -> Floats:
    """The context's positions with overlaps removed. `disturbed` says that they were moved already."""
    positions, size = context.array("positions"), atom_size(context)
    rng = np.random.default_rng([context.engine.seed, step])
    # Two atoms on one spot have a vast energy, but their force has no direction and may be zero.
    if not abs(context.totals().continuous) < ABSURD_ENERGY:
        positions = rng.normal(positions, 1e-4 * size * (context.mobility > 0))
    parts, dt, inverse_mass = context.parts, context.integrator.dt, context.engine.inverse_mass
    surface = ConstraintSurface(context, inverse_mass)
    if not context.on_constraints or positions is not context.array("positions"):
        positions = surface.place(positions)
    restored = restore_bond_lengths(parts, positions, context.box, inverse_mass, max(kT, ROOM_KT))
    if restored is not positions:
        restored, disturbed = surface.place(restored), True
    stiffness = stiffness_per_atom(parts, restored, context.box)
    return remove_overlaps(surface, restored, context.mobility, stiffness, size, dt, kT, rng, disturbed)


def _relaxed(context: Context, step: int) -> Floats:
    """Tries the least drastic start first, and goes on while some molecule ends up distorted."""
    (positions, velocities), kT = context.atoms(), context.kT
    parts = context.forcefield.parts
    distortion = Distortion.of(context.system, parts, positions, context.box, max(kT, ROOM_KT))
    if distortion is None:
        return without_overlaps(context, step, kT)

    def relaxed_from(start: Floats) -> Floats:
        if start is not positions:
            context.load(start, velocities)
        return without_overlaps(context, step, kT, disturbed=start is not positions)

    changed, relaxed = distortion.changed(), None
    try:
        relaxed = relaxed_from(reassembled(distortion, changed) if changed.any() else positions)
    except StuckError:
        if not distortion.strained.any():
            raise
    if relaxed is None:
        return relaxed_from(distortion.start.copy())
    if relaxed is positions or not (misshapen := distortion.misshapen(relaxed)).any():
        return relaxed
    starts = [reassembled(distortion, changed | misshapen)] if (misshapen & ~changed).any() else []
    for start in (*starts, distortion.start.copy()):
        with contextlib.suppress(StuckError):
            if not distortion.misshapen(again := relaxed_from(start)).any():
                return again
    return relaxed


def _is_beyond_walls(context: Context, positions: Floats) -> bool:
    """Whether an atom is farther beyond a wall than heat could take it, as after a while with no walls."""
    field, kT = context.forcefield, max(context.kT, ROOM_KT)
    walls = {
        term.name: field.parts[term.name]
        for term in field.interactions
        if term.name in field.enabled and catalogue_name(term) in ("SoftWalls", "SphericalContainer")
    }
    return any((rows.strain > STRAINED * kT).any() for rows in harmonic_fits(walls, positions, context.box))


def relax(context: Context, step: int) -> bool:
    """Rebuild broken molecules and remove overlaps. Returns whether any atom moved."""
    start, velocities = context.atoms()
    try:
        # Pulled straight back, atoms would pile up against the wall and be flung through the rest.
        stranded = context.box is None and _is_beyond_walls(context, start)
        if stranded and not _is_beyond_walls(context, context.system.positions):
            context.load(np.array(context.system.positions), velocities)
        relaxed = _relaxed(context, step)
        if relaxed is not start:
            slowed = slow_down(velocities, context.system.mass, atom_size(context), context.integrator.dt)
            context.load(relaxed, slowed)
        return relaxed is not start
    except StuckError:
        # The descent led into a bottomless attraction. That is no overlap: a run will report the collapse.
        collapsed = not sum(context.totals().energies.values()) > 0
        context.load(start, velocities)
        if not collapsed:
            raise
        return False
