"""Make the stored positions of the named presets, or of all. Run it after changing a recipe."""

import sys
from pathlib import Path

import numpy as np

import mdwidget as md
from mdwidget.presets.recipes import RECIPES, STATES, thermalized


def equilibrate(name: str) -> None:
    recipe = RECIPES[name]
    temperature = recipe.integrator.temperature
    if not recipe.equilibration or temperature is None:
        return
    system, terms = recipe.parts()
    terms = tuple(term for term in terms if term.name not in recipe.off)
    sim = md.Simulation(thermalized(system, temperature, seed=0), terms, recipe.integrator, backend="cpu")
    for factor in (2, 1) if recipe.melt else (1,):
        sim.set_temperature(factor * temperature)
        sim.run(recipe.equilibration)
    stored = np.array(sim.positions)
    if system.box is not None:
        stored = stored / np.diag(system.box) % 1
    elif "spherical_container" in sim.enabled and "Clamp" not in sim.enabled:
        stored -= stored.mean(axis=0)
    np.save(Path(str(STATES)) / f"{name}.npy", stored.astype(np.float32))
    print(f"{name}: {sim.temperature():.0f} K, {sim.energies()}")


if __name__ == "__main__":
    for preset in sys.argv[1:] or RECIPES:
        equilibrate(preset)
