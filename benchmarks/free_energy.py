"""Alanine dipeptide's basins in vacuum, by umbrella sampling and by metadynamics on phi and psi.

python benchmarks/free_energy.py
python benchmarks/free_energy.py --seeds 3 --pdb alanine-dipeptide.pdb

It needs OpenMM, for the force field. With no file, it builds the molecule from ideal internal coordinates.
"""

import argparse
import itertools
import sys
import time
from pathlib import Path

import numpy as np
from scipy.interpolate import RegularGridInterpolator

import mdwidget as md

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.dipeptide import BASINS, PHI, PSI, basins, dipeptide

# In degrees. No basin needs the ridge near phi = 130, which is 70 kJ/mol high.
CENTRES = list(itertools.product(range(-192, 97, 12), range(-180, 180, 24)))
STIFFNESS = 300.0, 100.0  # kJ/mol/rad^2
LOW = 15.0  # kJ/mol: the surfaces are compared point by point below it


def by_umbrella_sampling(sim: md.Simulation, steps: int):
    centres, each = np.radians(CENTRES), steps // len(CENTRES)
    windows = md.analysis.umbrella_windows(sim, [PHI, PSI], centres, STIFFNESS, each, every=40)
    return md.analysis.umbrella(windows)


def by_metadynamics(sim: md.Simulation, steps: int):
    sim.add(md.Metadynamics([PHI, PSI], height=1.2, width=0.25, bias_factor=6, every=250))
    sim.run(steps)
    return sim.free_energy()


def mismatch(umbrella, metadynamics) -> tuple[float, float]:
    """The root-mean-square and the largest difference in the low parts, less the mean difference."""
    points = np.stack(np.meshgrid(*umbrella.grid, indexing="ij"), axis=-1)[umbrella.values < LOW]
    other = RegularGridInterpolator(metadynamics.grid, metadynamics.values)(points)
    differences = other - umbrella.values[umbrella.values < LOW]
    return float(differences.std()), float(np.abs(differences - differences.mean()).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("backend", nargs="?", default="cpu")
    parser.add_argument("--steps", type=int, default=12_000_000, help="of 4 fs, for each method and seed")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--pdb", help="with its atoms in the order ACE, ALA, NME of Amber's files")
    options = parser.parse_args()
    print(f"{'kJ/mol':22}", *(f"{name:>7}" for name in BASINS), "seconds")
    for seed in range(options.seeds):
        surfaces = []
        for name, method in (("umbrella", by_umbrella_sampling), ("metadynamics", by_metadynamics)):
            start = time.perf_counter()
            surfaces.append(method(dipeptide(seed, options.backend, options.pdb), options.steps))
            found = (f"{value:7.2f}" for value in basins(surfaces[-1]).values())
            print(f"{name:14} seed {seed:<2}", *found, f"{time.perf_counter() - start:7.0f}", flush=True)
        error = np.median(surfaces[0].errors[surfaces[0].values < LOW])
        rms, largest = mismatch(*surfaces)
        print(f"  below {LOW:g} kJ/mol they differ by {rms:.2f} rms and {largest:.2f} at most", end="")
        print(f"; umbrella sampling's median error there is {error:.2f}", flush=True)


if __name__ == "__main__":
    main()
