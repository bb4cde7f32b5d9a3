"""The Lennard-Jones melt on one CPU thread, beside LAMMPS `lj/cut/opt`, and the time to a first step.

    python benchmarks/cpu_melt.py [atoms ...]

Needs LAMMPS's Python module: `pip install lammps mpich`, with the environment's lib/ in LD_LIBRARY_PATH.
LAMMPS computes in double precision, and checks at every step whether its list is still safe, as we do. It
gets the best of several skins. Speeds are by CPU time, the median of rounds that take turns, so other work
on the machine matters little.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import melt
from lammps import lammps

LEAST_RATIO = 2.5
MOST_COLD_SECONDS, MOST_WARM_SECONDS = 6.0, 1.0
SKINS = 0.3, 0.45, 0.6
ROUNDS = 5
MELTING_STEPS = 500
ATOM_STEPS_PER_ROUND = 1_000_000


def peer(n_atoms: int) -> lammps:
    positions, velocities, side = melt.start(n_atoms)
    engine = lammps(cmdargs=["-log", "none", "-screen", "none", "-nocite"])
    engine.commands_list(["units lj", f"region box block 0 {side} 0 {side} 0 {side}", "create_box 1 box"])
    engine.create_atoms(n_atoms, None, [1] * n_atoms, positions.ravel().tolist(), velocities.ravel().tolist())
    engine.commands_list(
        [
            "mass 1 1.0",
            f"pair_style lj/cut/opt {melt.CUTOFF}",
            "pair_modify shift yes",
            "pair_coeff 1 1 1.0 1.0",
            "neigh_modify delay 0 every 1 check yes",
            f"timestep {melt.DT}",
            "fix 1 all nve",
            f"run {MELTING_STEPS} post no",
        ]
    )
    return engine


def speed(run: Callable[[int], object], steps: int) -> float:
    start = time.process_time()
    run(steps)
    return steps / (time.process_time() - start)


def compare(n_atoms: int) -> bool:
    steps = max(50, ATOM_STEPS_PER_ROUND // n_atoms)
    theirs = peer(n_atoms)

    def run_peer(steps: int) -> None:
        theirs.command(f"run {steps} pre no post no")

    def set_skin(skin: float) -> None:
        theirs.commands_list([f"neighbor {skin} bin", "run 0 post no"])

    by_skin = {}
    for skin in SKINS:
        set_skin(skin)
        by_skin[skin] = speed(run_peer, steps)
    set_skin(max(by_skin, key=by_skin.get))

    ours = [melt.simulation(n_atoms, "cpu", precision) for precision in ("single", "double")]
    for sim in ours:
        sim.run(MELTING_STEPS + len(SKINS) * steps)
    runs = [run_peer, *(sim.run for sim in ours)]
    rounds = [[speed(run, steps) for run in runs] for _ in range(ROUNDS)]
    reference, single, double = map(statistics.median, zip(*rounds, strict=True))

    theirs.command("run 0 post no")
    potential, total = theirs.get_thermo("pe"), theirs.get_thermo("etotal")
    theirs.close()
    potentials = [sim.potential_energy() / n_atoms for sim in ours]
    totals = [u + sim.kinetic_energy() / n_atoms for u, sim in zip(potentials, ours, strict=True)]
    # The trajectories part ways, so potential energies agree only to within their fluctuations.
    agree = all(abs(e - total) < 2e-3 for e in totals)
    agree &= all(abs(u - potential) < 3 / n_atoms**0.5 for u in potentials)
    print(
        f"| {n_atoms:,} | {reference:,.0f} | {single:,.0f} ({single / reference:.1f}x) "
        f"| {double:,.0f} ({double / reference:.1f}x) | {total:.4f}, {totals[0]:.4f}, {totals[1]:.4f} |"
        + ("" if agree else " ENERGIES DIFFER"),
        flush=True,
    )
    return agree and single >= LEAST_RATIO * reference


def seconds_to_first_steps(cache: str) -> float:
    script = "import time, melt; melt.simulation(500, 'cpu').run(10); print(time.process_time())"
    environment = os.environ | {"MDWIDGET_CACHE": cache, "OPENBLAS_NUM_THREADS": "1"}
    return float(
        subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parent, env=environment)
    )


def main() -> int:
    print("| Atoms | LAMMPS, steps/s | Single | Double | Their energies per atom |\n|---|---|---|---|---|")
    passed = [compare(int(n)) for n in sys.argv[1:] or (500, 4000, 32000)]
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = seconds_to_first_steps(cache), seconds_to_first_steps(cache)
    print(f"\nFrom starting Python to the first steps: {cold:.2f} s with an empty cache, then {warm:.2f} s.")
    return 0 if all(passed) and cold <= MOST_COLD_SECONDS and warm <= MOST_WARM_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
