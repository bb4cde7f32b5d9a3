"""Copper and silicon at constant energy, from a lattice at 1600 K: beside LAMMPS, and against GPUMD.

python benchmarks/materials.py [cpu|cuda] [the folder of LAMMPS's potentials]

For one CPU core, set MDWIDGET_THREADS to 1. The folder is that of the `lammps` wheel unless it is given.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from contest import step_times

import mdwidget as md

sys.path.append(str(Path(__file__).parents[1] / "tests"))
KELVIN, SKINS, MOST_BYTES = 1600.0, (0.3, 0.6, 1.0), 1000  # the skins are in angstrom
TRIAL, ROUNDS = 50, 5


class Work(NamedTuple):
    lattice: str
    constant: float
    element: str
    dt: float
    file: str
    style: str


COPPER = Work("fcc", 0.3615, "Cu", 0.005, "Cu_mishin1.eam.alloy", "eam/alloy/opt")
TERSOFF = Work("diamond", 0.5431, "Si", 0.001, "SiC.tersoff", "tersoff")
WEBER = Work("diamond", 0.5431, "Si", 0.001, "Si.sw", "sw")
# The cells along a side, and the floor.
ON_ONE_CORE = {
    "Copper, EAM": (COPPER, 10, 3),
    "Silicon, Stillinger-Weber": (WEBER, 8, 2),
    "Silicon, Tersoff": (TERSOFF, 8, 2),
}
# With GPUMD 5.6's atom-steps a second on an H100. Its Tersoff is in double precision.
ON_A_GPU = [
    ("Copper, EAM", COPPER, 16, 5.6e7, 3),
    ("Copper, EAM", COPPER, 64, 2.9e8, 3),
    ("Silicon, Tersoff", TERSOFF, 16, 2.6e8, 2),
    ("Silicon, Tersoff", TERSOFF, 50, 7.3e8, 2),
]


def ours(work: Work, cells: int, backend: str, folder: Path, precision: str = "single") -> md.Simulation:
    crystal = md.build.lattice(work.lattice, cells, constant=work.constant, elements=work.element)
    terms = md.read_potential(folder / work.file)
    sim = md.Simulation(crystal, terms, md.VelocityVerlet(work.dt), backend, precision, seed=1)
    sim.set_temperature(KELVIN)
    return sim


def theirs(work: Work, sim: md.Simulation, skin: float, folder: Path) -> Any:
    """It checks at every step whether its list is still safe, as we do."""
    from support import lammps

    start = sim.system.replace(positions=sim.positions, velocities=sim.velocities)
    engine = lammps.loaded(start, work.style, f"* * {folder / work.file} {work.element}")
    settings = [f"neighbor {skin} bin", "neigh_modify delay 0 every 1 check yes", f"timestep {work.dt}"]
    engine.commands_list([*settings, "fix 1 all nve", "run 0 post no"])
    return engine


def on_one_core(name: str, folder: Path) -> bool:
    work, cells, floor = ON_ONE_CORE[name]
    sims = [ours(work, cells, "cpu", folder, precision) for precision in ("single", "double")]
    for sim in sims:
        sim.run(1500, progress=False)
    peers = [theirs(work, sims[0], skin, folder) for skin in SKINS]
    runs: list[Callable[[int], object]] = [lambda n, sim=sim: sim.run(n, progress=False) for sim in sims]
    runs += [lambda n, peer=peer: peer.command(f"run {n} pre no post no") for peer in peers]
    single, double, *others = (
        1 / each for each in step_times(runs, 0.3, TRIAL, ROUNDS, clock=time.process_time)
    )
    ratio = single / max(others)
    rates = f"{max(others):,.0f} | {single:,.0f} | {ratio:.1f} | {floor} | {double:,.0f}"
    print(f"| {name} | {sims[0].system.n_atoms:,} | {rates} |", flush=True)
    return ratio >= floor


def on_a_gpu(name: str, work: Work, cells: int, peer: float, floor: float, folder: Path) -> bool:
    import cupy

    pool, process = cupy.get_default_memory_pool(), psutil.Process()
    ours(work, 8, "cuda", folder).run(20, progress=False)  # so that the compiler's memory is not counted
    pool.free_all_blocks()
    before = cupy.cuda.runtime.memGetInfo()[0], process.memory_info().rss
    sim = ours(work, cells, "cuda", folder)
    sim.run(1500, progress=False)
    n, (seconds,) = (
        sim.system.n_atoms,
        step_times([lambda n: sim.run(n, progress=False)], 0.5, TRIAL, ROUNDS),
    )
    device, host = (
        (before[0] - cupy.cuda.runtime.memGetInfo()[0]) / n,
        (process.memory_info().rss - before[1]) / n,
    )
    memory = f"{device:.0f} and {host:.0f} bytes" if n >= 10**6 else ""
    rates = f"{peer:.2g} | {n / seconds:.2g} | {n / seconds / peer:.1f} | {floor}"
    print(f"| {name} | {n:,} | {rates} | {memory} |", flush=True)
    return n / seconds >= floor * peer and (n < 10**6 or device < MOST_BYTES)


if __name__ == "__main__":
    backend, *given = sys.argv[1:] or ["cpu"]
    if not given:
        from support import lammps
    folder = Path(given[0]) if given else lammps.potential("")
    if backend == "cpu":
        met = [on_one_core(name, folder) for name in ON_ONE_CORE]
    else:
        met = [on_a_gpu(*case, folder) for case in ON_A_GPU]
    sys.exit(not all(met))
