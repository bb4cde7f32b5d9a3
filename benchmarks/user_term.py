"""A user's Lennard-Jones, spelt in the usual ways, beside the built-in one on the melt.

python benchmarks/user_term.py [cpu|cuda] [atoms]
"""

import statistics
import sys
import time

import melt
import numpy as np

import mdwidget as md

FLOOR = 0.95
ATOMS = {"cpu": 4_000, "cuda": 32_000}
ROUNDS, SECONDS = 25, 0.04  # short turns, so that a machine's changing load falls on every term alike
SAME_ENERGY = 1e-5


@md.pair
def textbook(r, sigma, epsilon):
    return 4 * epsilon * (np.power(sigma / r, 12) - np.power(sigma / r, 6))


@md.pair
def factored(r, sigma, epsilon):
    s6 = (sigma / r) ** 6
    return 4 * epsilon * s6 * (s6 - 1)


@md.pair
def coefficients(r, A=4.0, B=4.0):
    return A * r**-12 - B / r**6


def main(backend: str = "cpu", atoms: str = "") -> int:
    n_atoms = int(atoms or ATOMS[backend])
    sim = melt.simulation(n_atoms, backend)
    sim.run(500)
    start = time.perf_counter()
    sim.run(200)
    steps = max(40, int(200 * SECONDS / (time.perf_counter() - start)))

    # One simulation serves every term, so that they share their memory and their liquid.
    typed = md.Formula("4*epsilon*(sigma^12/r^12 - sigma^6/r^6)", cutoff=melt.CUTOFF)
    energies = {"lennard_jones": sim.potential_energy()}
    for term in (*(kind(cutoff=melt.CUTOFF) for kind in (textbook, factored, coefficients)), typed):
        sim.select([])
        sim.add(term)
        energies[term.name] = sim.potential_energy()

    clock = time.thread_time if backend == "cpu" else time.perf_counter
    rates: dict[str, list[float]] = {name: [] for name in energies}
    for _ in range(ROUNDS):
        for name, measured in rates.items():
            sim.select([name])
            sim.run(steps // 4)
            start = clock()
            sim.run(steps)
            measured.append(steps / (clock() - start))

    print(f"{n_atoms:,} atoms on {sim.backend}\n\n| Term | Steps/s | Against the built-in |\n|---|---|---|")
    good = True
    for name, measured in rates.items():
        ratio = statistics.median(a / b for a, b in zip(measured, rates["lennard_jones"], strict=True))
        print(f"| {name} | {statistics.median(measured):,.0f} | {ratio:.3f} |")
        good &= ratio >= FLOOR and abs(energies[name] / energies["lennard_jones"] - 1) < SAME_ENERGY
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
