"""OpenMM's entries in speed.py. The CUDA platform needs openmm-cuda-12 or -13."""

import math
import time
from functools import reduce

import melt
import numpy as np
import works
from contest import Runner, once, timed
from numpy.polynomial import Chebyshev, Polynomial
from scipy.spatial import KDTree
from scipy.special import erfc

import mdwidget as md

DEFAULT_TOLERANCE, CONVERGED_TOLERANCE = 5e-4, 1e-6
SIX_TERMS = (
    f"4*(R^-12 - R^-6) + {works.COULOMB}*q1*q2*(1 + exp(-1.5*R))/R + 4*(0.8/R)^12"
    " + 0.05*(exp(-3*(R - 1.1))^2 - 2*exp(-3*(R - 1.1))) + 0.2*exp(-R^2/(2*0.7^2))"
)


def _context(atoms: md.System, forces: list, integrator, backend: str, precision: str = "single"):
    import openmm

    system = openmm.System()
    if atoms.box is not None:
        system.setDefaultPeriodicBoxVectors(*atoms.box)
    for mass in atoms.mass.tolist():
        system.addParticle(mass)
    for force in forces:
        system.addForce(force)
    platform, properties = {
        "cuda": ("CUDA", {"Precision": precision, "UseBlockingSync": "false"}),
        "cpu": ("CPU", {"Threads": "1"}),
    }[backend]
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform), properties)
    context.setPositions(atoms.positions)
    return context


def _forces(context) -> np.ndarray:
    return context.getState(forces=True).getForces(asNumpy=True)._value


def _at_constant_energy(atoms: md.System, forces: list, dt: float, backend: str):
    import openmm

    context = _context(atoms, forces, openmm.VerletIntegrator(dt), backend)
    context.setVelocities(works.Liquid(atoms, _forces(context)).leapfrog_velocities(dt))

    def run(steps: int) -> None:
        context.getIntegrator().step(steps)
        context.getState(energy=True)  # waits for the device, as our run does

    def energy() -> float:
        state = context.getState(energy=True)
        return (state.getPotentialEnergy() + state.getKineticEnergy())._value / atoms.n_atoms

    return context, Runner(timed(run, time.perf_counter), energy)


def _nonbonded(atoms: md.System, method: str, cutoff: float = 1.0):
    import openmm

    force = openmm.NonbondedForce()
    force.setNonbondedMethod(getattr(force, method))
    force.setCutoffDistance(cutoff)
    force.setUseDispersionCorrection(False)
    for row in np.column_stack([atoms.charge, atoms.sigma, atoms.epsilon]).tolist():
        force.addParticle(*row)
    for i, j in np.asarray(atoms.exclusions).tolist():
        force.addException(i, j, 0.0, 1.0, 0.0)
    return force


def _custom(energy: str, cutoff: float, **per_atom: np.ndarray):
    import openmm

    force = openmm.CustomNonbondedForce(energy)
    force.setNonbondedMethod(force.CutoffPeriodic)
    force.setCutoffDistance(cutoff)
    for name in per_atom:
        force.addPerParticleParameter(name)
    for row in np.column_stack(list(per_atom.values())).tolist():
        force.addParticle(row)
    return force


def _springs(bonds, angles) -> list:
    import openmm

    stretch, bend = openmm.HarmonicBondForce(), openmm.HarmonicAngleForce()
    for row in bonds.indices.tolist():
        stretch.addBond(*row, bonds.r0, bonds.k)
    for row in angles.indices.tolist():
        bend.addAngle(*row, angles.theta0, angles.k)
    return [stretch, bend]


def _shift_per_atom(positions: np.ndarray, side: float) -> float:
    """NonbondedForce does not shift its energy to zero at the cutoff; we do. Counted on a sample of atoms."""
    wrapped = positions % side % side
    sample = wrapped[:: max(1, len(wrapped) // 4000)]
    tree = KDTree(wrapped, boxsize=side, balanced_tree=False, compact_nodes=False)
    neighbours = tree.query_ball_point(sample, melt.CUTOFF, return_length=True) - 1
    return neighbours.mean() / 2 * 4 * (melt.CUTOFF**-12 - melt.CUTOFF**-6)


def lennard_jones(n_atoms: int, backend: str = "cuda") -> Runner:
    atoms = works.mixed("melt", n_atoms, backend).system
    force = _nonbonded(atoms, "CutoffPeriodic", melt.CUTOFF)
    context, runner = _at_constant_energy(atoms, [force], melt.DT, backend)

    def energy() -> float:
        positions = context.getState(positions=True).getPositions(asNumpy=True)._value
        return runner.energy() - _shift_per_atom(positions, atoms.box[0, 0])

    return Runner(runner.run, energy)


def six_terms(n_atoms: int, backend: str = "cuda") -> Runner:
    """As one expression with the numbers written in, so that OpenMM too makes one pass."""
    atoms = works.mixed("six", n_atoms, backend).system
    shifted = f"{SIX_TERMS.replace('R', 'r')} - ({SIX_TERMS.replace('R', str(melt.CUTOFF))})"
    return _at_constant_energy(atoms, [_custom(shifted, melt.CUTOFF, q=atoms.charge)], melt.DT, backend)[1]


def _water_forces(atoms: md.System, tolerance: float) -> list:
    nonbonded = _nonbonded(atoms, "PME", works.WATER_CUTOFF)
    nonbonded.setEwaldErrorTolerance(tolerance)
    return [nonbonded, *_springs(*works.water_terms(atoms.n_atoms // 3)[:2])]


def force_error(forces: np.ndarray, backend: str) -> float:
    """Root mean square per atom in kJ/mol/nm, for any number of copies of the block of water."""
    import openmm

    def converged() -> np.ndarray:
        atoms = works.mixed_water(backend)
        terms = _water_forces(atoms, CONVERGED_TOLERANCE)
        return _forces(_context(atoms, terms, openmm.VerletIntegrator(works.WATER_DT), backend, "double"))

    exact = once("water-forces", converged)
    return float(np.sqrt(3 * np.mean((forces.reshape(-1, *exact.shape) - exact) ** 2)))


def water(repeats: int, backend: str = "cuda") -> Runner:
    atoms = works.mixed_water(backend).replicate(repeats)
    terms = _water_forces(atoms, DEFAULT_TOLERANCE)
    context, runner = _at_constant_energy(atoms, terms, works.WATER_DT, backend)
    runner.facts = {"tolerance": DEFAULT_TOLERANCE, "force_error": force_error(_forces(context), backend)}
    return runner


def _salt(atoms: md.System, terms: dict) -> tuple[list, float]:
    """The forces, and the charges' constant energy with themselves."""
    alpha, cutoff = terms["damped_coulomb"].alpha, terms["damped_coulomb"].cutoff
    value = math.erfc(alpha * cutoff) / cutoff
    slope = -(value + 2 * alpha / math.sqrt(math.pi) * math.exp(-((alpha * cutoff) ** 2))) / cutoff
    # OpenMM's custom forces run seven times faster on the CPU with a polynomial than with erfc.
    fit = Chebyshev.interpolate(lambda r: erfc(alpha * r), 10, [0, cutoff]).convert(kind=Polynomial)
    damping = reduce(lambda inner, factor: f"({factor} + r*{inner})", fit.coef[::-1])
    energy = (
        f"e1*e2*(x*x - x - y*y + y)"
        f" + {works.COULOMB}*q1*q2*({damping}/r - {value} + {-slope}*(r - {cutoff}));"
        f"x = (s/r)^6; y = (s/{cutoff})^6; s = h1 + h2"
    )
    force = _custom(energy, cutoff, q=atoms.charge, h=atoms.sigma / 2, e=2 * np.sqrt(atoms.epsilon))
    own = works.COULOMB * ((cutoff * slope - value) / 2 - alpha / math.sqrt(math.pi))
    return [force], own * float(np.sum(atoms.charge**2))


def _droplet(atoms: md.System, terms: dict) -> tuple[list, float]:
    import openmm

    container = terms["spherical_container"]
    wall = openmm.CustomExternalForce(f"{container.k}/2*max(0, sqrt(x^2+y^2+z^2) - {container.radius})^2")
    for atom in range(atoms.n_atoms):
        wall.addParticle(atom)
    return [
        _nonbonded(atoms, "NoCutoff"),
        *_springs(terms["harmonic_bond"], terms["harmonic_angle"]),
        wall,
    ], 0.0


def preset(name: str) -> Runner:
    import openmm

    sim = md.presets.load(name, backend="cpu")
    atoms, langevin = sim.system, sim.integrator
    forces, constant = {"salt": _salt, "water": _droplet}[name](atoms, {t.name: t for t in sim.interactions})
    integrator = openmm.LangevinMiddleIntegrator(langevin.temperature, langevin.friction, langevin.dt)
    context = _context(atoms, forces, integrator, "cpu")
    context.setVelocities(atoms.velocities)
    energy = (context.getState(energy=True).getPotentialEnergy()._value + constant) / atoms.n_atoms
    return Runner(timed(lambda steps: context.getIntegrator().step(steps), time.process_time), lambda: energy)
