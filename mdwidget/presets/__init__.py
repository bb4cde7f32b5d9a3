"""Ready-made simulations, equilibrated and sized for the backend."""

import itertools
from importlib import resources
from typing import Any

import numpy as np

from ..backends.choice import choose
from ..base import checks
from ..base.constants import BOLTZMANN
from ..core.stepper import Preset
from ..model.system import System
from ..simulation import Simulation
from .notes import NOTES, About
from .recipes import RECIPES

__all__ = ["load", "names"]
INTERFACE = ("recipes",)

_GPU_REPEATS = 2  # along each axis
_STATES = resources.files(__name__) / "states"


def names() -> tuple[str, ...]:
    return tuple(RECIPES)


def about(name: str) -> About:
    """Not public: the preset's title, caption, published values and hints for the view."""
    return NOTES[checks.one_of("preset", name, NOTES)]


def load(name: str, *, backend: str = "auto", precision: str = "single", seed: int = 0) -> Simulation:
    """The preset as a Simulation of up to 512 atoms. On a GPU a periodic box is doubled along each axis."""
    recipe = RECIPES[checks.one_of("preset", name, RECIPES)]
    seed, on_cpu = checks.whole_number("seed", seed), choose(backend).name == "cpu"
    system, terms = recipe.parts()
    if recipe.settling:
        with (_STATES / f"{name}.npy").open("rb") as file:
            stored = np.load(file).astype(np.float64)
        if system.box is None:
            system = system.replace(positions=stored)
        else:
            system = _tiled(system, stored, 1 if on_cpu else _GPU_REPEATS)
    if recipe.integrator.temperature is not None:
        system = _warmed(system, recipe.integrator.temperature, seed)
    simulation = Simulation(system, terms, recipe.integrator, backend, precision, seed)
    if recipe.off:
        simulation.select([term.name for term in terms if term.name not in recipe.off])
        simulation.reset()  # so that the history shows no toggle
    simulation.stepper.preset = Preset(
        name, simulation.interactions, simulation.enabled, simulation.integrator
    )
    return simulation


def _tiled(system: System, fractions: checks.Floats, repeats: int) -> System:
    """Copies of a periodic box side by side, with the atoms at these fractions of each."""
    assert system.box is not None
    counts = np.where(np.arange(3) < system.dimensions, repeats, 1)
    corners = np.array(list(itertools.product(*map(range, counts))))
    sides = np.diag(system.box)
    per_atom: dict[str, Any] = {
        key: np.tile(getattr(system, key), len(corners))
        for key in ("elements", "mass", "charge", "sigma", "epsilon")
    }
    positions = (corners[:, None] + fractions).reshape(-1, 3) * sides
    return System(positions, (counts * sides)[: system.dimensions], dimensions=system.dimensions, **per_atom)


def _warmed(system: System, temperature: float, seed: int) -> System:
    """With no net momentum, and exactly the temperature that a Langevin run, which counts it, reads."""
    mass, dimensions = system.mass, system.dimensions
    velocities = np.random.default_rng(seed).normal(size=(len(mass), dimensions)) / np.sqrt(mass)[:, None]
    velocities -= np.average(velocities, axis=0, weights=mass)
    velocities *= np.sqrt(BOLTZMANN * temperature / np.mean(mass[:, None] * velocities**2))
    return system.replace(velocities=velocities)
