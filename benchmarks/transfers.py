"""What it costs to record frames, to write to a few atoms and to change a parameter, beside the floors.

python benchmarks/transfers.py cuda
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import melt
import numpy as np

import mdwidget as md

ATOMS, EVERY = 32_000, 100
LEAST_SPEED, LONGEST_WRITE = 0.75, 0.3  # for an H100: a share of the speed without recording, and ms
WRITES = (
    "sim.positions[3, 0] = x[3, 0]",
    "sim.positions[3, 0] += 1e-4",
    "sim.positions[3] = x[3]",
    "sim.positions[3] += 1e-4",
    "sim.positions[3:9] = x[3:9]",
    "sim.positions[[3, 70, 900]] += 1e-4",
    "sim.velocities[3, 0] = 0.1",
    "sim.velocities[3:9] *= 1.01",
)


def seconds(work: Callable[..., object], *args: object) -> float:
    start = time.perf_counter()
    work(*args)
    return time.perf_counter() - start


def recording(sim: md.Simulation, steps: int) -> None:
    def run() -> float:
        return seconds(lambda: sim.run(steps, progress=False))

    for kind in ("dcd", "xtc"):
        plain, recorded = [], []
        for _ in range(3):
            plain.append(run())
            with tempfile.TemporaryDirectory() as folder, sim.record(Path(folder) / f"run.{kind}", EVERY):
                recorded.append(run())
        without, with_it = min(plain), min(recorded)
        print(
            f"record .{kind} every {EVERY} steps: {without / with_it:.2f} of the speed without"
            + f" (floor {LEAST_SPEED})" * (kind == "dcd")
            + f", {1e3 * (with_it - without) * EVERY / steps:.2f} ms a frame, "
            f"{1e6 * without / steps:.1f} us a step"
        )


def writes(sim: md.Simulation) -> None:
    print(f"{f'ms for a write (floor {LONGEST_WRITE})':38}after a run   again")
    for line in WRITES:
        code, first, again = compile(line, "write", "exec"), [], []
        for _ in range(9):
            sim.run(2)
            names = {"sim": sim, "x": sim.context.engine.positions()}  # past the cache, which stays empty
            first.append(seconds(exec, code, names))
            again.append(seconds(exec, code, names))
        print(f"{line:38}{1e3 * statistics.median(first):11.3f}{1e3 * statistics.median(again):8.3f}")


def updates(backend: str) -> None:
    water = md.build.water(3000)
    bonded = [term for term in water.interactions if term.name.startswith("harmonic")]
    terms = *bonded, md.LennardJones(cutoff=0.9), md.Ewald(cutoff=0.9)
    sim = md.Simulation(water.system, terms, md.Langevin(0.0005), backend, seed=0)
    name, k = bonded[0].name, np.asarray(bonded[0].k)
    sim.run(2)

    def update(share: float, steps: int) -> None:
        sim.update(name, k=k * share)
        sim.run(steps)

    alone, with_step = (
        statistics.median(seconds(update, share, steps) for share in np.linspace(0.99, 1.01, 15))
        for steps in (0, 1)
    )
    print(f"update, 9,000 atoms of water with Ewald: {1e3 * alone:.2f} ms, {1e3 * with_step:.2f} with a step")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backend", choices=["cpu", "cuda"])
    backend = parser.parse_args().backend
    sim, steps = melt.simulation(ATOMS, backend), 200 if backend == "cpu" else 10_000
    print(f"{ATOMS:,} atoms. {sim.backend_reason}")
    sim.run(steps, progress=False)
    recording(sim, steps)
    writes(sim)
    updates(backend)


if __name__ == "__main__":
    main()
