"""Seeded systems and tuples. Tests share them because each new tuple costs a compilation on a GPU."""

import itertools

import numpy as np

import mdwidget as md

KB = 0.00831446261815324  # kJ/mol/K
KE = 138.93545764438198  # kJ/mol nm/e^2
KINDS = {"lennard_jones": md.LennardJones, "coulomb": md.Coulomb, "soft_sphere": md.SoftSphere}
THREE = tuple(KINDS)


def three_terms(cutoff=0.8, truncation="plain", **options):
    return tuple(kind(cutoff=cutoff, truncation=truncation, **options) for kind in KINDS.values())


def lattice(count, box, jitter=0.0, seed=0):
    """`count` sites of a grid that fills the box, each moved by up to `jitter` of the spacing."""
    rng, box = np.random.default_rng(seed), np.asarray(box, float)
    cells = np.ceil(box * np.cbrt(count / box.prod()) - 1e-9).astype(int)
    sites = np.array(list(itertools.product(*map(range, cells))), float)
    sites = sites[rng.permutation(len(sites))[:count]]
    return (sites + 0.5 + rng.uniform(-jitter, jitter, sites.shape)) * box / cells


def thermal(count, mass, temperature, seed=0):
    mass = np.broadcast_to(mass, count)
    velocities = np.random.default_rng(seed).normal(size=(count, 3))
    velocities *= np.sqrt(KB * temperature / mass)[:, None]
    return velocities - np.average(velocities, axis=0, weights=mass)


def mixture(count=150, box=None, temperature=150.0, seed=0, **changes):
    """A dense fluid in which every atom has its own parameters."""
    rng = np.random.default_rng(seed + 1)
    box = (np.ceil(np.cbrt(count)) * 0.4,) * 3 if box is None else box
    mass = rng.uniform(20, 60, count)
    return md.System(
        lattice(count, box, 0.08, seed),
        box,
        mass=mass,
        charge=rng.uniform(-0.3, 0.3, count),
        sigma=rng.uniform(0.26, 0.32, count),
        epsilon=rng.uniform(0.4, 1.2, count),
        velocities=thermal(count, mass, temperature, seed),
    ).replace(**changes)


def argon(count=216, spacing=0.37, temperature=120.0, seed=0, **changes):
    box = (np.cbrt(count) * spacing,) * 3
    velocities = thermal(count, 39.95, temperature, seed)
    return md.System(lattice(count, box, 0.03, seed), box, velocities=velocities).replace(**changes)


def argon_simulation(backend, integrator=None, system=None, **options):
    integrator = integrator or md.VelocityVerlet(dt=0.005)
    return md.Simulation(system or argon(), md.LennardJones(cutoff=0.85), integrator, backend, **options)


def now(sim):
    """The simulation's present state as a System."""
    return sim.system.replace(positions=np.array(sim.positions), velocities=np.array(sim.velocities))


def state(sim):
    """Everything that a refused call must leave alone, in a form that `==` compares bit for bit."""
    arrays = (np.asarray(sim.positions), np.asarray(sim.velocities), sim.forces())
    settings = (sim.step, sim.enabled, repr(sim.interactions), sim.integrator, sim.kernel_source)
    return [array.tobytes() for array in arrays], sim.energies(), settings


def total_energy(sim):
    return sim.potential_energy() + sim.kinetic_energy()
