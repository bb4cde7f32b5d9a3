"""A sweep's throughput on one CPU worker, on two and on every core, and on the GPUs if there are any.

Each time is that of the whole call, with the cluster's start and end. It fails if two workers give less than
1.7 times the throughput of one, or if the CPU's tables differ.
"""

import argparse
import json
import os
import sys
import time
from pathlib import Path

import numpy as np
from loky import cpu_count

import mdwidget as md
from mdwidget.backends.gpu.probe import probe

TARGET = 1.7
TEMPERATURES = np.linspace(90, 150, 16)


def argon(temperature, backend):
    system = md.build.maxwell_boltzmann(md.build.lattice("fcc", 10, density=21.0), temperature)
    return md.Simulation(system, md.LennardJones(cutoff=0.85), md.Langevin(0.008, temperature, 1.0), backend)


def steps_for(seconds, backend):
    """This also fills the kernel cache."""
    sim, steps, taken = argon(120, backend), 100, 0
    sim.run(steps, progress=False)  # which may compile, and so is not timed
    sim.pressure()
    while taken < 0.3:
        steps, start = 2 * steps, time.perf_counter()
        sim.run(steps, progress=False)
        sim.pressure()
        taken = time.perf_counter() - start
    return round(steps * seconds / taken)


def timed(backend, workers, steps):
    def measure(sim):
        start = time.time()
        sim.run(steps)
        return {"pressure": sim.pressure(), "pid": os.getpid(), "start": start, "end": time.time()}

    start = time.perf_counter()
    grid = {"temperature": TEMPERATURES, "backend": backend}
    table = md.sweep(argon, grid, measure, workers=workers, progress=False)
    seconds = time.perf_counter() - start
    if table.error.notna().any():
        sys.exit(table.error.dropna().iloc[0])
    row = {
        "backend": backend,
        "workers": table.pid.nunique(),
        "points": len(table),
        "steps": steps,
        "seconds": round(seconds, 2),
        "of which start and end": round(seconds - float(table.end.max() - table.start.min()), 2),
    }
    print(row, flush=True)
    return row, list(table.pressure)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2.5, help="of work in each CPU point")
    parser.add_argument("--out", type=Path, help="write the figures here, as JSON")
    options = parser.parse_args()

    os.environ["MDWIDGET_THREADS"] = "1"  # a point's length is found on one core, as a worker runs it
    steps, counts = steps_for(options.seconds, "cpu"), {1, 2, min(cpu_count(), len(TEMPERATURES))}
    rows, pressures = zip(*(timed("cpu", workers, steps) for workers in sorted(counts)), strict=True)
    gain, same = rows[0]["seconds"] / rows[1]["seconds"], all(each == pressures[0] for each in pressures)
    print(f"Two workers give {gain:.2f} times the throughput of one; the tables are the same: {same}")
    figures = {"cores": cpu_count(), "two against one": round(gain, 2), "same": same, "runs": list(rows)}
    try:
        figures["gpu"] = probe().summary
        print(f"GPU: {figures['gpu']}", flush=True)
        if probe().usable:
            steps_for(0, "gpu")
            figures["runs"].append(timed("gpu", None, steps)[0])
    finally:
        if options.out:
            options.out.parent.mkdir(parents=True, exist_ok=True)
            options.out.write_text(json.dumps(figures, indent=1) + "\n")
    sys.exit(0 if gain >= TARGET and same else 1)


if __name__ == "__main__":
    main()
