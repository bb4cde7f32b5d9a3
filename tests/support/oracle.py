"""Pair sums and trajectories from OpenMM's Reference platform, and how closely they must be met."""

from typing import NamedTuple

import numpy as np
import openmm

from .systems import KE

TOLERANCE = {"double": 1e-8, "single": 5e-4}
_LJ = "4*epsilon*((sigma/r)^12-(sigma/r)^6)"
FORMULAS = {
    "lennard_jones": _LJ,
    "coulomb": f"{KE!r}*q1*q2/r",
    "soft_sphere": "4*epsilon*(sigma/r)^12",
    "repulsion": f"step(2^(1/6)*sigma-r)*({_LJ}+epsilon)",
    "attraction": f"select(step(2^(1/6)*sigma-r),-epsilon,{_LJ})",
}
_MIXING = ";sigma=(s1+s2)/2;epsilon=sqrt(e1*e2)"


class Answer(NamedTuple):
    energy: float
    forces: np.ndarray
    virial: float
    energy_scale: float  # the sum of the pairs' absolute energies


def _forces(system, formula, cutoff, special_scale):
    """Special pairs become bonds. `stretch` multiplies each distance once the pairs have been chosen."""
    stretched = formula.replace("/r", "/(r*stretch)").replace("-r)", "-r*stretch)") + _MIXING
    pairs = openmm.CustomNonbondedForce(stretched)
    inside = "1" if cutoff is None else f"step({cutoff}-r)"
    bonds = openmm.CustomBondForce(f"{special_scale}*{inside}*pair;pair={stretched}")
    for force in (pairs, bonds):
        force.addGlobalParameter("stretch", 1.0)
        force.addEnergyParameterDerivative("stretch")
    atoms = np.column_stack([system.charge, system.sigma, system.epsilon]).tolist()
    for name in "qse":
        pairs.addPerParticleParameter(name)
    for name in ("q1", "s1", "e1", "q2", "s2", "e2"):
        bonds.addPerBondParameter(name)
    for atom in atoms:
        pairs.addParticle(atom)
    for i, j in [*system.exclusions.tolist(), *system.special.tolist()]:
        pairs.addExclusion(i, j)
    for i, j in system.special.tolist():
        bonds.addBond(i, j, atoms[i] + atoms[j])
    if cutoff is not None:
        pairs.setNonbondedMethod(pairs.CutoffNonPeriodic if system.box is None else pairs.CutoffPeriodic)
        pairs.setCutoffDistance(cutoff)
    bonds.setUsesPeriodicBoundaryConditions(system.box is not None)
    return pairs, bonds


def _context(system, formula, cutoff, special_scale=1.0, integrator=None, switch_distance=None):
    theirs = openmm.System()
    for mass in system.mass:
        theirs.addParticle(mass)
    if system.box is not None:
        theirs.setDefaultPeriodicBoxVectors(*system.box.tolist())
    pairs, bonds = _forces(system, formula, cutoff, special_scale)
    if switch_distance:
        pairs.setUseSwitchingFunction(True)
        pairs.setSwitchingDistance(switch_distance)
    theirs.addForce(pairs)
    theirs.addForce(bonds)
    platform = openmm.Platform.getPlatformByName("Reference")
    context = openmm.Context(theirs, integrator or openmm.VerletIntegrator(0.001), platform)
    context.setPositions(system.positions)
    context.setVelocities(system.velocities)
    return context


def pair_sum(system, formula, cutoff, special_scale=1.0, switch_distance=None):
    """The virial is valid where `r` appears in the formula only as `/r` or `-r)`, and with no switch."""
    formula = FORMULAS.get(formula, formula)
    options = {"special_scale": special_scale, "switch_distance": switch_distance}
    signed = _context(system, formula, cutoff, **options)
    found = signed.getState(energy=True, forces=True, parameterDerivatives=True)
    absolute = _context(system, f"abs({formula})", cutoff, **options)
    return Answer(
        found.getPotentialEnergy()._value,
        np.array(found.getForces(asNumpy=True)._value),
        -found.getEnergyParameterDerivatives()["stretch"],
        absolute.getState(energy=True).getPotentialEnergy()._value,
    )


def verlet(system, names, cutoff, dt, steps):
    """Positions and velocities after so many velocity Verlet steps."""
    integrator = openmm.CustomIntegrator(dt)
    for target, value in (("v", "v+0.5*dt*f/m"), ("x", "x+dt*v"), ("v", "v+0.5*dt*f/m")):
        integrator.addComputePerDof(target, value)
    context = _context(system, "+".join(FORMULAS[name] for name in names), cutoff, integrator=integrator)
    integrator.step(steps)
    found = context.getState(positions=True, velocities=True)
    return np.array(found.getPositions(asNumpy=True)._value), np.array(
        found.getVelocities(asNumpy=True)._value
    )


def assert_matches(sim, answers, virial=True):
    """Each enabled term's energy, and the total forces and virial, against `answers` by name."""
    tolerance, energies = TOLERANCE[sim.precision], sim.energies()
    assert set(energies) == set(sim.enabled)
    wanted = [answers[name] for name in sim.enabled]
    for name, answer in zip(sim.enabled, wanted, strict=True):
        assert abs(energies[name] - answer.energy) <= tolerance * answer.energy_scale, name
    forces = sum((answer.forces for answer in wanted), np.zeros((sim.system.n_atoms, 3)))
    largest = max((np.abs(answer.forces).max() for answer in wanted), default=0.0)
    np.testing.assert_allclose(sim.forces(), forces, rtol=0, atol=tolerance * largest, equal_nan=False)
    if virial:
        scale = sum(max(abs(answer.virial), answer.energy_scale) for answer in wanted)
        assert abs(sim.virial() - sum(answer.virial for answer in wanted)) <= tolerance * scale
