"""Small systems for the tests of a box that changes, and strain derivatives of their energy."""

import numpy as np

import mdwidget as md
from support.systems import argon, now

TILT = np.array([[1, 0, 0], [0.2, 1, 0], [-0.15, 0.25, 1]])
OH, HH = 0.09572, 0.15139


def fluid(backend, integrator=None, precision="double", dimensions=3, **options):
    """Argon with a smooth cutoff, so that the ledger's error is the integrator's alone."""
    system = argon()
    if dimensions == 2:
        grid = np.indices((9, 9)).reshape(2, -1).T * 0.39
        system = md.System(grid, (3.51, 3.51), dimensions=2, velocities=system.velocities[:81, :2])
    term = md.LennardJones(cutoff=0.8, truncation="force-shifted")
    integrator = integrator or md.VelocityRescaling(0.005, 120.0, 0.5)
    return md.Simulation(system, term, integrator, backend, precision, **{"seed": 1} | options)


def rigid_waters(side=4, spacing=0.33):
    """TIP3P on a lattice, turned at random."""
    count, height = side**3, np.sqrt(OH**2 - HH**2 / 4)
    shape = np.array([[0, 0, 0], [HH / 2, height, 0], [-HH / 2, height, 0]])
    turns = np.linalg.qr(np.random.default_rng(1).normal(size=(count, 3, 3)))[0]
    positions = spacing * np.indices((side,) * 3).reshape(3, -1).T[:, None] + shape @ turns
    sides = [(0, 1, OH), (0, 2, OH), (1, 2, HH)]
    rows = [(o + i, o + j, d) for o in range(0, 3 * count, 3) for i, j, d in sides]
    return md.System(
        positions.reshape(-1, 3),
        (side * spacing,) * 3,
        mass=[15.999, 1.008, 1.008] * count,
        charge=[-0.834, 0.417, 0.417] * count,
        sigma=[0.315, 0.1, 0.1] * count,
        epsilon=[0.636, 0, 0] * count,
        exclusions=[row[:2] for row in rows],
        constraints=rows,
    )


def rigid_water(backend, precision="double", **options):
    """With an Ewald mesh, and past the worst of its start."""
    terms = md.LennardJones(cutoff=0.55, truncation="force-shifted"), md.Ewald(cutoff=0.55)
    sim = md.Simulation(
        rigid_waters(), terms, md.Langevin(0.001, 300.0, 50.0), backend, precision, 1, **options
    )
    sim.run(100)
    return sim


def springs(backend, barostat):
    """An fcc lattice with springs between nearest neighbours: C11 = 2 k / a, and C12 = C44 = k / a."""
    a, k = 0.5, 1e4
    system = md.build.lattice("fcc", 3, constant=a)
    apart = system.positions[:, None] - system.positions
    near = np.linalg.norm(apart - 3 * a * np.rint(apart / (3 * a)), axis=2) < 0.8 * a
    bonds = md.HarmonicBond(np.argwhere(np.triu(near, 1)), r0=a / np.sqrt(2), k=k)
    sim = md.Simulation(system, bonds, md.Langevin(0.005, 10.0, 20.0), backend, seed=1, barostat=barostat)
    return sim, k / a


def afresh(sim):
    """A new Simulation of the present state, on the CPU in double precision."""
    return md.Simulation(now(sim).replace(box=sim.box), sim.interactions, backend="cpu", precision="double")


def strain_virial(sim, about=None, step=1e-6):
    """Minus the energy's derivative by a symmetric strain. Each atom moves as its point of `about` does."""
    other, dimensions, virial = sim.fork(), sim.system.dimensions, np.zeros((3, 3))
    positions = np.array(sim.positions)
    for a, b in zip(*np.triu_indices(dimensions), strict=True):
        for sign in (1, -1):
            strain = np.zeros((3, 3))
            strain[a, b] = strain[b, a] = sign * step / (1 + (a != b))
            other.box = sim.box + sim.box @ strain
            other.positions = positions + (positions if about is None else about) @ strain
            virial[a, b] -= sign * other.potential_energy() / (2 * step)
        virial[b, a] = virial[a, b]
    return virial


def motion(mass, velocities):
    return np.einsum("i,ia,ib->ab", mass, velocities, velocities)


def volume(sim):
    return abs(np.linalg.det(sim.box))
