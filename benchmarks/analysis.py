"""What one sample of each analysis costs, beside SciPy's k-d tree counting the same pairs."""

import argparse
import time

import numpy as np
from scipy.spatial import KDTree

import mdwidget as md

DENSITY, REACH = 20.7, 1.36  # atoms/nm^3 and nm: liquid argon, to four diameters
KINDS = "RadialDistribution", "MeanSquareDisplacement", "SpeedDistribution", "Thermodynamics"


def milliseconds(call, *args):
    start = time.perf_counter()
    call(*args)
    return 1e3 * (time.perf_counter() - start)


def tree_histogram(positions, side):
    tree = KDTree(positions, boxsize=side)
    return tree.count_neighbors(tree, np.linspace(0, REACH, 151), cumulative=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("atoms", type=int, nargs="*", default=[500, 4000, 32000])
    parser.add_argument("--backend", default="auto")
    options = parser.parse_args()
    print("Median ms per sample. atoms, backend,", ", ".join(KINDS), "and SciPy's g(r)")
    for n in options.atoms:
        side = (n / DENSITY) ** (1 / 3)
        positions = np.random.default_rng(0).random((n, 3)) * side
        sim = md.Simulation(
            md.System(positions, [side] * 3), (), md.Langevin(0.01, 94.4, 1.0), options.backend
        )
        analyses, times = [getattr(md.analysis, kind)(sim) for kind in KINDS], []
        for _ in range(20):
            sim.run(1)
            times.append([milliseconds(analysis.sample) for analysis in analyses])
        peer = f"{milliseconds(tree_histogram, positions, side):9.2f}" if n <= 32000 else ""
        print(f"{n:8d} {sim.backend:5}", *(f"{t:9.2f}" for t in np.median(times, axis=0)), peer)


if __name__ == "__main__":
    main()
