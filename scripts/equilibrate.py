"""Make the stored positions of the presets: melt a lattice, then let it settle. Run it after changing one."""

import itertools
import math
import sys
from pathlib import Path

import numpy as np

import mdwidget as md
from mdwidget.uses import presets

STEPS = 10_000


def equilibrate(name: str) -> None:
    recipe = presets._RECIPES[name]
    cells = math.ceil(recipe.atoms ** (1 / 3) - 1e-9)
    sites = np.array(list(itertools.product(range(cells), repeat=3)))
    even, odd = (sites[sites.sum(axis=1) % 2 == parity][: recipe.atoms // 2] for parity in (0, 1))
    alternating = np.stack([even, odd], axis=1).reshape(-1, 3)
    system = recipe.system(alternating * recipe.side / cells, recipe.side, seed=0)
    sim = md.Simulation(system, recipe.terms(), recipe.integrator, backend="cpu")
    for temperature in (2 * recipe.integrator.temperature, recipe.integrator.temperature):
        sim.set_temperature(temperature)
        sim.run(STEPS)
    fractions = np.asarray(sim.positions) / recipe.side % 1
    np.save(Path(presets.__file__).parent / "states" / f"{name}.npy", fractions.astype(np.float32))
    print(f"{name}: {sim.temperature():.0f} K, {sim.pressure():.1f} kJ/mol/nm^3, {sim.energies()}")


if __name__ == "__main__":
    for preset in sys.argv[1:] or presets.names():
        equilibrate(preset)
