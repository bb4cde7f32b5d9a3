"""What only long runs show: that proteins stay folded for 1 ns, and that water has its model's density.

python benchmarks/long_runs.py [cuda|cpu] [Trp-cage|lysozyme|water]
"""

import sys
import time

import numpy as np
import proteins

import mdwidget as md

FILES = {"Trp-cage": "1l2y_model1.pdb", "lysozyme": "1aki.pdb"}
FOLDED = 0.3  # nm, of the alpha carbons from the start
DENSITY, TOLERANCE = 0.9979, 0.003  # g/cm^3: the commonly quoted value for TIP4P/2005 at 298 K and 1 bar
GRAMS_PER_CM3 = 1.66053907e-3  # in an amu per nm^3


def stays_folded(name: str, backend: str) -> bool:
    sim = md.protein(proteins.REFERENCE / "proteins" / FILES[name], backend=backend, seed=1, progress=False)
    series, start = sim.observe("RMSD", md.cv.rmsd("name CA", "name CA"), every=1000), time.perf_counter()
    sim.run(round(1000 / sim.integrator.dt), progress=False)
    rmsd, wall = np.array(series.values), time.perf_counter() - start
    print(f"| {name} | mean {rmsd.mean():.2f} nm | largest {rmsd.max():.2f} nm | {wall:.0f} s |")
    return rmsd.max() < FOLDED


def water(backend: str, molecules: int = 1000, blocks: int = 10) -> bool:
    """Blocks of 50 ps, after one that is left out."""
    options = {"backend": backend, "seed": 1, "barostat": md.Barostat(md.units.bar)}
    sim = md.Simulation(
        *md.build.water(molecules, model="tip4p/2005"), md.LangevinMiddle(0.002, 298.0, 2.0), **options
    )
    sim.minimize(2000.0, progress=False)
    sim.set_temperature(298.0)
    samples = []
    for _ in range(100 * (blocks + 1)):
        sim.run(250, progress=False)
        samples.append((GRAMS_PER_CM3 * sim.system.mass.sum() / np.linalg.det(sim.box), sim.temperature()))
    means = np.reshape(samples, (-1, 100, 2))[1:].mean(axis=1)
    (density, kelvin), error = means.mean(axis=0), means.std(axis=0, ddof=1) / blocks**0.5
    print(f"| TIP4P/2005 | {density:.4f} ± {error[0]:.4f} g/cm³ | {kelvin:.1f} ± {error[1]:.1f} K |")
    return abs(density - DENSITY) < TOLERANCE


if __name__ == "__main__":
    backend, *names = sys.argv[1:] or ["cuda"]
    met = [
        water(backend) if name == "water" else stays_folded(name, backend)
        for name in names or [*FILES, "water"]
    ]
    sys.exit(not all(met))
