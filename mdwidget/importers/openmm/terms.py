"""OpenMM's forces as interactions, one for each checkbox."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import poly2cheb

from ...base.checks import Floats, Indices
from ...forces.catalogue import molecular
from ...forces.catalogue.bonded import HarmonicAngle, HarmonicBond, PeriodicTorsion
from ...forces.catalogue.ewald import LOOSEST, TIGHTEST
from ...forces.interaction import Interaction
from .custom import LENNARD_JONES, LENNARD_JONES_14, exclusions_of, name_and_label
from .forces import Forces, plain


def bonded(forces: Forces) -> Iterator[Interaction]:
    if len(rows := forces.rows("HarmonicBondForce")):
        yield HarmonicBond(rows[:, :2], r0=rows[:, 2], k=rows[:, 3])
    if len(rows := forces.rows("HarmonicAngleForce")):
        yield HarmonicAngle(rows[:, :3], theta0=rows[:, 3], k=rows[:, 4])
    rows = np.concatenate([forces.rows("PeriodicTorsionForce"), _as_periodic(forces.rows("RBTorsionForce"))])
    if len(rows):
        phase = np.fmod(rows[:, 5], 2 * np.pi)
        yield PeriodicTorsion(rows[:, :4], periodicity=rows[:, 4], phase=phase, k=rows[:, 6])


def _as_periodic(rows: Floats) -> Floats:
    """A Ryckaert-Bellemans polynomial in cos(phi - pi) is exactly a sum of k (1 + cos(n phi)), n = 0 to 5."""
    powers = np.array([np.pad(poly2cheb([0] * n + [(-1) ** n]), (0, 5 - n)) for n in range(6)])
    k = rows[:, 4:] @ powers
    k[:, 0] = (k[:, 0] - k[:, 1:].sum(axis=1)) / 2
    row, periodicity = np.nonzero(k)
    return np.column_stack([rows[row, :4], periodicity, np.zeros(len(row)), k[row, periodicity]])


def _special(forces: Forces) -> Any:
    """Which exceptions have an energy. The rest are exclusions."""
    own = [one.exceptions[:, [2, 4]].any(axis=1) for one in (*forces.charged, *forces.sized)]
    return np.any(own, axis=0)


def pair_properties(forces: Forces, n_atoms: int) -> dict[str, Any]:
    """The System's arguments that pair terms read."""
    found: dict[str, Any] = dict.fromkeys(("charge", "sigma", "epsilon"), np.zeros(n_atoms))
    for _, rows in forces.solvents:
        found["charge"] = rows[:, 0]
    for one in forces.charged:
        found["charge"] = one.particles[:, 0]
    for one in forces.sized:
        found["sigma"], found["epsilon"] = one.particles[:, 1:].T
    pairs = skipped_pairs(forces)
    special = _special(forces) if forces.charged or forces.sized else np.zeros(len(pairs), bool)
    return found | {"exclusions": pairs[~special], "special": pairs[special]}


def skipped_pairs(forces: Forces) -> Indices:
    """The NonbondedForce's exceptions, or without one the custom forces' exclusions."""
    if acting := [*forces.charged, *forces.sized]:
        return acting[0].pairs
    own = map(exclusions_of, forces.of("CustomNonbondedForce", "CustomGBForce"))
    return max(own, key=len, default=np.zeros((0, 2), np.int32))


def nonbonded(forces: Forces, box: Floats | None) -> Iterator[Interaction]:
    """With NBFIX, Lennard-Jones is a custom force, and the NonbondedForce keeps only its 1-4 pairs."""
    special = _special(forces)
    tabulated = LENNARD_JONES in map(name_and_label, forces.of("CustomNonbondedForce"))
    for one in forces.sized:
        exceptions = one.exceptions[special][:, [0, 1, 3, 4]]
        if tabulated and not one.particles[:, 2].any():
            name, label = LENNARD_JONES_14
            own: dict[str, Any] = {
                "sigma": exceptions[:, 2],
                "epsilon": exceptions[:, 3],
                "name": name,
                "label": label,
            }
            yield molecular.CustomBond("4*epsilon*((sigma/r)^12-(sigma/r)^6)", exceptions[:, :2], **own)
        else:
            yield molecular.LennardJones(exceptions=exceptions, **_truncation(one.force))
    for one in forces.charged:
        force = one.force
        shared: dict[str, Any] = {"name": "electrostatics", "exceptions": one.exceptions[special, :3]}
        method, cutoff = force.getNonbondedMethod(), plain(force.getCutoffDistance())
        if method == force.NoCutoff:
            yield molecular.Coulomb(**shared)
        elif box is not None and method in (force.Ewald, force.PME):
            yield molecular.Ewald(cutoff=cutoff, tolerance=_tolerance(force, cutoff, box), **shared)
        else:
            dielectric = force.getReactionFieldDielectric()
            yield molecular.ReactionField(cutoff=cutoff, dielectric=dielectric, **shared)
    for force, rows in forces.solvents:
        cutoff = None if force.getNonbondedMethod() == force.NoCutoff else plain(force.getCutoffDistance())
        numbers = (
            force.getSolventDielectric(),
            force.getSoluteDielectric(),
            plain(force.getSurfaceAreaEnergy()),
        )
        yield molecular.GeneralizedBorn(rows[:, 1], rows[:, 2], *numbers, cutoff)


def _truncation(force: Any) -> dict[str, Any]:
    """Lennard-Jones's options. OpenMM ignores a switch with no cutoff, and the correction with no box."""
    if force.getNonbondedMethod() == force.NoCutoff:
        return {}
    tail = force.getUseDispersionCorrection() and force.usesPeriodicBoundaryConditions()
    options = {"cutoff": plain(force.getCutoffDistance()), "tail": tail}
    if force.getUseSwitchingFunction():
        options |= {"truncation": "switched", "switch_distance": plain(force.getSwitchingDistance())}
    return options


def _tolerance(force: Any, cutoff: float, box: Floats) -> float:
    """A mesh that was set by hand may ask for more than the tolerance does, by OpenMM's own estimates."""
    tolerance, (alpha, *points) = force.getEwaldErrorTolerance(), map(plain, force.getPMEParameters())
    if alpha and force.getNonbondedMethod() == force.PME:
        on_mesh = float(np.max(2 * alpha * box.diagonal() / (3 * np.maximum(points, 1)))) ** 5
        tolerance = min(tolerance, max(math.exp(-((alpha * cutoff) ** 2)) / 2, on_mesh))
    return float(np.clip(tolerance, TIGHTEST, LOOSEST))
