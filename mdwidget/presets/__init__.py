"""Ready-made simulations, equilibrated and sized for the backend."""

import itertools
from typing import Any

import numpy as np

from ..backends.choice import choose
from ..base import checks
from ..core.stepper import Preset
from ..model.system import System
from ..simulation import Simulation
from .notes import NOTES, About
from .recipes import RECIPES, STATES, thermalized

__all__ = ["load", "names"]
INTERFACE = ("recipes", "villin")

_SETTLING_STEPS = 30
_GPU_REPEATS = 2  # along each axis
_OBSERVED_EVERY = 50  # steps


def names() -> tuple[str, ...]:
    """The names that `load` and `md.explore` take. "protein" is among them if OpenMM is installed."""
    return tuple(name for name, recipe in RECIPES.items() if recipe.is_available())


def about(name: str) -> About:
    """Not public: the preset's title, caption, published values and hints for the view."""
    return NOTES[checks.one_of("preset", name, NOTES)]


def load(name: str, *, backend: str = "auto", precision: str = "single", seed: int = 0) -> Simulation:
    """A preset as an equilibrated Simulation of up to 800 atoms. Some come with `sim.observables`.

    Args:
        name: one of `names()`.
        backend: as for Simulation. On a GPU, a box that atoms fill is doubled along each axis.
        precision: "single" or "double".
        seed: of the starting velocities and the thermostat.
    """
    recipe = RECIPES[checks.one_of("preset", name, RECIPES)]
    seed, on_cpu = checks.whole_number("seed", seed), choose(backend).name == "cpu"
    system, terms = recipe.parts()
    if recipe.equilibration:
        with (STATES / f"{name}.npy").open("rb") as file:
            stored = np.load(file).astype(np.float64)
        if system.box is None:
            system = system.replace(positions=stored)
        else:
            system = _tiled(system, stored, _GPU_REPEATS if recipe.doubled and not on_cpu else 1)
    if recipe.integrator.temperature is not None:
        system = thermalized(system, recipe.integrator.temperature, seed)
    sim = Simulation(system, terms, recipe.integrator, backend, precision, seed)
    if len(system.constraints) and recipe.integrator.temperature is not None:
        sim.run(_SETTLING_STEPS)  # onto the constraints, and with the lag that mid-step velocities have
        sim.set_temperature(recipe.integrator.temperature)
        system = system.replace(positions=sim.positions, velocities=sim.velocities)
        sim = Simulation(system, terms, recipe.integrator, backend, precision, seed)
    if recipe.off:
        sim.select([term.name for term in terms if term.name not in recipe.off])
        sim.reset()  # so that the history shows no toggle
    observed = {
        title: (sim.observe(title, quantity, _OBSERVED_EVERY).variable, _OBSERVED_EVERY)
        for title, quantity in recipe.observed.items()
    }
    sim.stepper.preset = Preset(name, sim.interactions, sim.enabled, sim.integrator, observed)
    return sim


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
