"""The works that speed.py times, as Simulations. The melt itself is in melt.py."""

from typing import NamedTuple

import melt
import numpy as np
from contest import once

import mdwidget as md

COULOMB = 138.93545764438198  # kJ/mol nm/e^2
CHARGE = (0.2 / COULOMB) ** 0.5  # two ions in contact have a fifth of the depth of the well
WATER_DT, WATER_KELVIN, WATER_CUTOFF = 0.0005, 300.0, 0.9
WATER_BLOCK = 1000  # molecules
WATER_MIXING_STEPS = 10_000


def six_terms() -> tuple:
    """Lennard-Jones first. The others are mild, so that the liquid has as many neighbours and rebuilds."""
    cutoff = melt.CUTOFF
    return (
        md.LennardJones(cutoff=cutoff),
        md.Coulomb(cutoff=cutoff),
        md.SoftSphere(cutoff=cutoff, sigma=0.8),
        md.Yukawa(cutoff=cutoff, kappa=1.5),
        md.Morse(cutoff=cutoff, D=0.05, a=3.0, r0=1.1),
        md.Gaussian(cutoff=cutoff, A=0.2, width=0.7),
    )


def three_terms() -> tuple:
    return tuple(kind(cutoff=melt.CUTOFF) for kind in (md.LennardJones, md.Coulomb, md.SoftSphere))


@md.pair
def by_hand(r, sigma, epsilon, qi, qj):
    """The three terms as one, with like powers gathered."""
    s6 = (sigma / r) ** 6
    return 4 * epsilon * s6 * (2 * s6 - 1) + COULOMB * qi * qj / r


def ions(n_atoms: int, terms: tuple, backend: str) -> md.Simulation:
    """The melt's start, with charges of alternating sign. Run it for melt.MIXING_STEPS before timing."""
    positions, velocities, side = melt.start(n_atoms)
    charge = np.resize([CHARGE, -CHARGE], n_atoms)
    system = md.System(
        positions, (side,) * 3, mass=1.0, sigma=1.0, epsilon=1.0, charge=charge, velocities=velocities
    )
    return md.Simulation(system, terms, md.VelocityVerlet(dt=melt.DT), backend)


def water_terms(n_molecules: int, tolerance: float = 5e-4) -> tuple:
    bonds, angles, *_ = md.build.water(n_molecules).interactions
    lennard_jones = md.LennardJones(cutoff=WATER_CUTOFF, truncation="plain")
    return bonds, angles, lennard_jones, md.Ewald(cutoff=WATER_CUTOFF, tolerance=tolerance)


def liquid_water(backend: str, steps: int = 20_000) -> md.System:
    """WATER_BLOCK flexible TIP3P molecules, melted from a grid in so many steps."""
    system = md.build.water(WATER_BLOCK).system
    sim = md.Simulation(system, water_terms(WATER_BLOCK), md.Langevin(WATER_DT, WATER_KELVIN, 100.0), backend)
    sim.run(steps // 10)
    sim.integrator = md.Langevin(WATER_DT, WATER_KELVIN, 5.0)
    sim.run(steps - steps // 10)
    return system.replace(positions=np.array(sim.positions), velocities=np.array(sim.velocities))


def water(block: md.System, repeats: int, backend: str, tolerance: float = 5e-4) -> md.Simulation:
    """`liquid_water` repeated along each axis, at constant energy: 3,000 atoms for 1, and 24,000 for 2."""
    system = block.replicate(repeats)
    terms = water_terms(system.n_atoms // 3, tolerance)
    return md.Simulation(system, terms, md.VelocityVerlet(WATER_DT), backend)


class Liquid(NamedTuple):
    """Where every program starts."""

    system: md.System
    forces: np.ndarray

    def leapfrog_velocities(self, dt: float) -> np.ndarray:
        """Half a step earlier, which is what OpenMM and gamdpy keep."""
        return self.system.velocities - dt / 2 * self.forces / self.system.mass[:, None]


def _state_of(sim: md.Simulation) -> Liquid:
    system = sim.system.replace(positions=np.array(sim.positions), velocities=np.array(sim.velocities))
    return Liquid(system, sim.forces())


def mixed(kind: str, n_atoms: int, backend: str) -> Liquid:
    """The "melt", or the ions under "six" or "three" terms, long after the lattice has gone."""

    def make() -> Liquid:
        sim = melt.simulation(n_atoms, backend) if kind == "melt" else ions(n_atoms, TERMS[kind](), backend)
        sim.run(melt.MIXING_STEPS, progress=False)
        return _state_of(sim)

    return once(f"{kind}-{n_atoms}-{backend}", make)


def mixed_water(backend: str) -> md.System:
    return once("water", lambda: liquid_water(backend, WATER_MIXING_STEPS))


TERMS = {
    "melt": lambda: (md.LennardJones(cutoff=melt.CUTOFF),),
    "six": six_terms,
    "three": three_terms,
    "by hand": lambda: (by_hand(cutoff=melt.CUTOFF),),
}
