"""Detect that a run has exploded, and diagnose why."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..base.checks import Floats, Indices
from ..forces.bias import OfVariables
from ..forces.evaluation import bend_sines, energies_at, pair_energies
from ..forces.groups import spans_half_the_box
from ..forces.listed import Angle
from ..forces.pair import Pair
from ..forces.parts import Parts
from ..forces.stiffness import OVERSTRETCHED, harmonic_fits, squared_frequencies, unconstrained
from ..integrate.stability import FLOOR_PER_ATOM, OF_KINETIC, OF_POTENTIAL
from ..model.box import cell_of
from ..model.neighbours import nearest_atoms
from ..model.system import System
from ..model.topology import listed
from .context import Context

_MOST_PAIRS_TRIED = 2000
_BARRIER = 30.0  # kT
_CORE = 0.08  # nm: closer than any two atoms of a material come
_NEARLY_STRAIGHT = 0.2  # a sine; the last stable state is some steps short of the line
_MOST_PHASE = 1.0  # radians of a bond's vibration per step. Verlet fails at 2, and a molecule before that.


class UnstableError(RuntimeError):
    """The run exploded. The simulation holds the last stable state, and can go on from it."""


@dataclass(frozen=True)
class Reference:
    """A stable state to judge later ones by. `conserved` is the total energy less the thermostat's heat."""

    step: int
    conserved: float
    allowance: float

    @classmethod
    def of(cls, context: Context, step: int, conserved: float) -> Reference:
        totals, n_atoms = context.totals(), context.system.n_atoms
        kinetic = totals.kinetic + 1.5 * n_atoms * context.thermal_energy
        potential = sum(map(abs, totals.energies.values()))
        return cls(step, conserved, kinetic + OF_POTENTIAL * potential + FLOOR_PER_ATOM * n_atoms)

    def is_broken_by(self, conserved: float, kinetic: float) -> bool:
        """Whether the energy error is large on the scale of both this state and the present one."""
        error = abs(conserved - self.conserved)
        return not math.isfinite(error) or error > max(self.allowance, OF_KINETIC * kinetic)


def nearest_pairs(positions: Floats, box: Floats | None, system: System) -> tuple[Indices, Floats]:
    """Interacting near neighbours with their distances, closest first."""
    n = len(positions)
    distances, others = nearest_atoms(min(n, 5), positions, cell_of(box, system.dimensions))
    pairs = np.column_stack([np.repeat(np.arange(n), others.shape[1]), others.ravel()])
    pairs.sort(axis=1)
    keep = np.flatnonzero((pairs[:, 0] != pairs[:, 1]) & ~listed(pairs, system.exclusions))
    keep = keep[np.argsort(distances.ravel()[keep], kind="stable")[:_MOST_PAIRS_TRIED]]
    return pairs[keep].astype(np.int32), distances.ravel()[keep]


def _pair_energy(parts: Parts, system: System, pairs: Indices, r: Floats | float) -> Floats:
    return sum((pair_energies(part, system, pairs, r) for part in parts.pair), np.zeros(len(pairs)))


def _bond_cause(context: Context, kT: float) -> str | None:
    """An intact bond that is too stiff for the step, or else one that is overstretched."""
    system, dt, stretched = context.system, context.integrator.dt, None
    for bond in harmonic_fits(context.forcefield.parts, context.array("positions"), context.box, ["bond"]):
        strained = unconstrained(bond, system) & (bond.strain > OVERSTRETCHED * max(kT, 1.0))
        squares = np.where(strained, 0.0, squared_frequencies(bond, system))
        if squares.max() * dt**2 > _MOST_PHASE**2:
            (i, j), period = bond.indices[np.argmax(squares)], 2 * np.pi / np.sqrt(squares.max())
            return (
                f"The time step of {dt:g} ps is too long for {bond.name}: the bond between atoms {i} and {j} "
                f"vibrates once in {period:.2g} ps. Try {period / 10:.1g} ps, or a softer bond."
            )
        if strained.any():
            row = np.argmax(np.where(strained, bond.strain, 0))
            (i, j), length = bond.indices[row], bond.length[row]
            stretched = (
                f"The bond between atoms {i} and {j} is far from its natural length, at {length:.3g} nm, and "
                f"{bond.name} snaps it back. Ease it first with sim.toggle({bond.name!r}, True, relax=True)."
            )
    return stretched


def _torsion_cause(context: Context) -> str | None:
    """A torsion's force is its torque over an end atom's distance from the axis, which may vanish."""
    parts = context.forcefield.parts
    # The kick may have come some steps ago, so with no angle term any bend counts.
    has_angles = any(part.geometry == "angle" for part in Parts.join(parts.values()).listed)
    for name in parts:
        for part in (part for part in parts[name].bonded("torsion") if not part.fades):
            sines = bend_sines(part, context.array("positions"), context.cell)
            energies = [energies_at(part, phi=phi) for phi in (0.3, 1.1, 2.3)]
            # Force fields list torsions with no barrier about a straight group, such as a nitrile.
            sines[~np.broadcast_to(np.ptp(energies, axis=0) > 0, len(sines))] = 1.0
            if sines.min() < (_NEARLY_STRAIGHT if has_angles else 1.0):
                row, end = divmod(int(sines.argmin()), 2)
                i, j, k = part.indices[row, end : end + 3]
                return (
                    f"Atoms such as {i}, {j} and {k} are free to fall in line, where the force of {name} has "
                    f"no limit. Keep bonds and angles on with it, or call sim.toggle({name!r}, False)."
                )
    return None


def spread_group(context: Context) -> str | None:
    """A message, if a bias has a group with no definite centre."""
    field, positions = context.forcefield, context.array("positions")
    for term in (term for term in field.interactions if isinstance(term, OfVariables)):
        for variable in (each for each in term.variables if term.name in field.enabled and each.has_centres):
            for group in variable.groups:
                if spans_half_the_box(np.array(group, np.int32), positions, context.cell, context.system):
                    return (
                        f"The atoms of a group in {variable!r} have spread round the periodic box, so their "
                        f"centre jumps, and the energy of {term.name} with it. Use atoms that stay close."
                    )
    return None


def _switched_off(context: Context, kind: type) -> list[str]:
    field = context.forcefield
    return [t.name for t in field.interactions if isinstance(t, kind) and t.name not in field.enabled]


def _collapse(context: Context, well: str, has_cores: bool) -> str | None:
    """None if nothing is missing from a force field, whose hydroxyl hydrogens never have a core."""
    start = f"Nothing stops atoms from falling into each other: {well} pulls ever harder as they close in."
    if has_cores and (angles := _switched_off(context, Angle)):
        return (
            f"{start} Repulsion leaves out atoms two bonds apart and some hydrogens, so molecules fold up "
            f"without their angles. Switch those on again: sim.toggle({angles[0]!r}, True, relax=True)."
        )
    if has_cores and context.rigid and not _switched_off(context, Pair):
        return None
    return f"{start} Switch on a repulsive term, with relax=True."


def _material_collapse(context: Context, kT: float) -> str | None:
    """A material whose repulsion is off. Its well has a bottom, but one too deep for any time step."""
    field, system = context.forcefield, context.system
    energies = context.totals().energies
    pulling = [t.name for t in field.interactions if t.TAKES_IMAGES and energies.get(t.name, 0.0) < 0]
    pairs, _ = nearest_pairs(context.array("positions"), context.box, system)
    if not pulling or not len(pairs):
        return None
    # The parts in the force field may be a supercell's, which has no energy of a pair.
    own = {t.name: t.parts_in(system, context.box) for t in field.interactions if isinstance(t, Pair)}
    with np.errstate(all="ignore"):
        walls = {name: np.median(_pair_energy(own[name], system, pairs, _CORE)) for name in own}
    off = [name for name in own if name not in field.enabled and walls[name] > _BARRIER * kT]
    if not off or sum(walls[name] for name in own if name in field.enabled) > _BARRIER * kT:
        return None
    return (
        f"Nothing stops atoms from falling into each other: {min(pulling, key=energies.__getitem__)} pulls "
        f"ever harder as they close in, and {off[0]} is off. Switch it on again: "
        f"sim.toggle({off[0]!r}, True, relax=True)."
    )


def _likely_cause(context: Context, kT: float, stable_kT: float, constraint: str | None) -> str:
    """From the last stable state: a bond, an overlap, a straight torsion, a collapse, or the time step.

    A `constraint` that fails comes first, unless a term that is off explains why it does.
    """
    bond = None if constraint else _bond_cause(context, stable_kT)
    if bond and not (context.rigid and _switched_off(context, Pair)):  # or a collapse may have stretched it
        return bond
    if collapse := _material_collapse(context, stable_kT):
        return collapse
    parts, system, dt = context.forcefield.parts, context.system, context.integrator.dt
    torsion = _torsion_cause(context)
    pairs, distances = nearest_pairs(context.array("positions"), context.box, system)
    if parts and len(pairs):
        r = np.maximum(distances, 1e-9)
        with np.errstate(all="ignore"):
            present = {name: _pair_energy(parts[name], system, pairs, r) for name in parts}
            near = {name: _pair_energy(parts[name], system, pairs, r / 1000) for name in parts}
            total, total_near = np.sum([*present.values()], axis=0), np.sum([*near.values()], axis=0)
            joined = Parts.join(parts.values())
            way_in = [_pair_energy(joined, system, pairs, r * x) for x in np.geomspace(1e-3, 1, 60)]
            # Buckingham's energy has no bottom either, but a wall stands before the drop.
            walled = np.max(way_in, axis=0) - total > _BARRIER * kT
        deepest = int(np.argmin(np.where(walled, np.inf, np.nan_to_num(total_near))))
        well = min(near, key=lambda name: near[name][deepest])
        collapses = not walled[deepest] and total_near[deepest] < min(20 * total[deepest], -200 * kT)
        worst = int(np.argmax(np.nan_to_num(total, nan=np.inf)))
        i, j = pairs[worst]
        wall = max(present, key=lambda name: present[name][worst])
        stiff = total[worst] * dt**2 > 1e-3 * min(system.mass[[i, j]]) * distances[worst] ** 2
        # Like charges that are too close are no overlap to ease while unlike ones are free to collapse.
        if not (constraint or total[worst] < 200 * kT or (collapses and well == wall)) and stiff:
            return (
                f"Atoms {i} and {j} overlap ({distances[worst]:.3g} nm apart), and {wall} throws them apart. "
                f"Ease them apart first with sim.toggle({wall!r}, True, relax=True)."
            )
        has_cores = any(np.max(near[name]) > 200 * kT for name in parts if name != well)
        if collapses and not torsion and (collapse := _collapse(context, well, has_cores)):
            return collapse
    return (
        bond
        or (torsion if _switched_off(context, Angle) else None)
        or constraint
        or torsion
        or spread_group(context)
        or (f"The time step of {dt:g} ps is probably too long for these forces and speeds. Try half of it.")
    )


def diagnosis(context: Context, before_step: int, stable_kT: float) -> str:
    """Why the run probably exploded, from its last stable state. `stable_kT` is from its last change."""
    positions, velocities = context.atoms()
    for name, energy in context.totals().energies.items():
        if math.isnan(energy) and nearest_pairs(positions, context.box, context.system)[1].all():
            return (
                f"The energy of {name} is not a number here. Look for a root or a logarithm "
                "of something negative, or a division by zero, in it; or ease overlaps with relax=True."
            )
    kT = max(context.kinetic_kT(), context.thermal_energy, 0.1)
    stable_kT = min(kT, max(stable_kT, context.thermal_energy))  # before any bond snapped back
    what, constraint = "its energy ran away", None
    if context.rigid:
        what += ", or its constraints could not be kept"
        constraint = context.rigid.diagnosis(velocities, positions, context.cell, context.integrator.dt)
    cause = _likely_cause(context, kT, stable_kT, constraint)
    return f"The simulation exploded before step {before_step}: {what}. {cause}"
