"""The Lennard-Jones melt that every benchmark shares, in reduced units: sigma, epsilon and mass are 1."""

import numpy as np

import mdwidget as md

DENSITY, TEMPERATURE, CUTOFF, DT = 0.8442, 1.44, 2.5, 0.005
MIXING_STEPS = 2000


def start(n_atoms: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Positions on an fcc lattice, velocities with kT = TEMPERATURE, and the side of the box."""
    cells = round((n_atoms / 4) ** (1 / 3))
    if 4 * cells**3 != n_atoms:
        raise ValueError(f"{n_atoms} atoms do not fill an fcc cube: try {4 * cells**3}")
    side = (n_atoms / DENSITY) ** (1 / 3)
    basis = np.array([[0, 0, 0], [0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5]])
    corners = np.indices((cells,) * 3).reshape(3, -1).T
    positions = (corners[:, None] + basis).reshape(-1, 3) * side / cells
    velocities = np.random.default_rng(0).normal(size=(n_atoms, 3))
    velocities -= velocities.mean(axis=0)
    velocities *= np.sqrt(TEMPERATURE * (3 * n_atoms - 3) / (velocities**2).sum())
    return positions, velocities, side


def simulation(n_atoms: int, backend: str, precision: str = "single") -> md.Simulation:
    positions, velocities, side = start(n_atoms)
    system = md.System(positions, (side,) * 3, mass=1.0, sigma=1.0, epsilon=1.0, velocities=velocities)
    terms = (md.LennardJones(cutoff=CUTOFF),)
    return md.Simulation(
        system, terms, integrator=md.VelocityVerlet(dt=DT), backend=backend, precision=precision
    )
