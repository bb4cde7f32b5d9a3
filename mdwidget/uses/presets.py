"""Ready-made simulations, equilibrated and sized for the backend."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources
from typing import Any

import numpy as np

from ..backends.choice import choose
from ..physics import checks
from ..physics.catalogue.electrostatics import Coulomb, DampedCoulomb
from ..physics.catalogue.van_der_waals import Attraction, LennardJones, Repulsion, SoftSphere
from ..physics.integrators import Langevin
from ..physics.interaction import Interaction
from ..physics.system import System
from ..physics.units import AVOGADRO, BOLTZMANN
from ..simulation.simulation import Simulation

__all__ = ["load", "names"]

_GPU_REPEATS = 2  # along each axis


@dataclass(frozen=True)
class _Recipe:
    """Atoms take the kinds in turn. Their positions are stored; scripts/equilibrate.py makes them."""

    atoms: int
    density: float  # g/cm^3
    kinds: dict[str, tuple[Any, ...]]
    terms: Callable[[], tuple[Interaction, ...]]
    integrator: Langevin

    @property
    def side(self) -> float:
        grams = self.atoms * np.mean(self.kinds["mass"]) / AVOGADRO
        return float(np.cbrt(grams / self.density) * 1e7)

    def system(self, positions: checks.Floats, side: float, seed: int) -> System:
        per_atom: dict[str, Any] = {
            key: np.resize(values, len(positions)) for key, values in self.kinds.items()
        }
        mass = per_atom["mass"]
        velocities = np.random.default_rng(seed).normal(size=positions.shape) / np.sqrt(mass)[:, None]
        velocities -= np.average(velocities, axis=0, weights=mass)
        kT = np.mean(mass[:, None] * velocities**2)
        velocities *= np.sqrt(BOLTZMANN * self.integrator.temperature / kT)
        return System(positions, (side,) * 3, velocities=velocities, **per_atom)


# The parameters are commonly quoted ones. The ions of "three-terms" are made up.
_RECIPES = {
    "argon": _Recipe(
        500,
        1.374,
        {"elements": ("Ar",), "mass": (39.95,), "sigma": (0.34,), "epsilon": (120 * BOLTZMANN,)},
        lambda: (Repulsion(cutoff=0.85), Attraction(cutoff=0.85)),
        Langevin(dt=0.008, temperature=94.4, friction=1.0),
    ),
    "salt": _Recipe(
        512,
        1.5,
        {
            "elements": ("Na", "Cl"),
            "mass": (22.99, 35.45),
            "charge": (1.0, -1.0),
            "sigma": (0.2350, 0.4400),
            "epsilon": (0.544, 0.418),
        },
        lambda: (Repulsion(cutoff=0.9), Attraction(cutoff=0.9), DampedCoulomb(cutoff=0.9)),
        Langevin(dt=0.003, temperature=1300.0, friction=2.0),
    ),
    "three-terms": _Recipe(
        500,
        1.0,
        {
            "elements": ("K", "Cl"),
            "mass": (39.10, 35.45),
            "charge": (0.25, -0.25),
            "sigma": (0.30, 0.36),
            "epsilon": (1.0, 1.0),
        },
        lambda: (
            LennardJones(cutoff=0.9),
            Coulomb(cutoff=0.9, truncation="force-shifted"),
            SoftSphere(cutoff=0.9),
        ),
        Langevin(dt=0.005, temperature=200.0, friction=1.0),
    ),
}


def names() -> tuple[str, ...]:
    return tuple(_RECIPES)


def load(name: str, *, backend: str = "auto", precision: str = "single", seed: int = 0) -> Simulation:
    """The preset as a Simulation: about 500 atoms on a CPU, and eight times as many on a GPU."""
    recipe = _RECIPES[checks.one_of("preset", name, _RECIPES)]
    repeats = 1 if choose(backend).name == "cpu" else _GPU_REPEATS
    with (resources.files(__package__) / "states" / f"{name}.npy").open("rb") as file:
        fractions = np.load(file).astype(np.float64)
    corners = np.array(list(itertools.product(range(repeats), repeat=3)))
    positions = (corners[:, None] + fractions).reshape(-1, 3) * recipe.side
    system = recipe.system(positions, repeats * recipe.side, checks.whole_number("seed", seed))
    return Simulation(system, recipe.terms(), recipe.integrator, backend, precision, seed)
