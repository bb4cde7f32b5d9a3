"""mdwidget's entries in speed.py."""

import os
import time

import melt
import numpy as np
import peer_openmm
import works
from contest import Runner, once, timed

import mdwidget as md

TOLERANCES = np.geomspace(1e-2, 1e-4, 21)


def _runner(sim: md.Simulation, clock=time.perf_counter, **facts) -> Runner:
    return Runner(
        timed(lambda steps: sim.run(steps, progress=False), clock),
        lambda: (sim.potential_energy() + sim.kinetic_energy()) / sim.system.n_atoms,
        facts,
    )


def _liquid(kind: str, n_atoms: int, backend: str, precision: str = "single") -> md.Simulation:
    system = works.mixed("three" if kind == "by hand" else kind, n_atoms, backend).system
    return md.Simulation(system, works.TERMS[kind](), md.VelocityVerlet(melt.DT), backend, precision)


def gpu(kind: str, n_atoms: int) -> Runner:
    return _runner(_liquid(kind, n_atoms, "cuda"))


def portable(n_atoms: int) -> Runner:
    liquid = works.mixed("melt", n_atoms, "cuda").system
    os.environ["MDWIDGET_GPU_PLAN"] = "portable"
    return _runner(md.Simulation(liquid, works.TERMS["melt"](), md.VelocityVerlet(melt.DT), "cuda"))


def one_thread(n_atoms: int, precision: str = "single", clock=time.process_time) -> Runner:
    os.environ["MDWIDGET_THREADS"] = "1"
    return _runner(_liquid("melt", n_atoms, "cpu", precision), clock)


def threaded(n_atoms: int, share: float) -> Runner:
    """On this share of the cores that the engine would take."""
    from loky import cpu_count

    threads = max(1, int(share * cpu_count()))
    os.environ["MDWIDGET_THREADS"] = str(threads)
    return _runner(_liquid("melt", n_atoms, "cpu"), threads=threads)


def preset(name: str) -> Runner:
    """A thermostat makes the paths differ, so the energy is the potential one at the start."""
    os.environ["MDWIDGET_THREADS"] = "1"
    sim = md.presets.load(name, backend="cpu")
    energy = sim.potential_energy() / sim.system.n_atoms
    return Runner(_runner(sim, time.process_time).run, lambda: energy)


def water(repeats: int, backend: str = "cuda") -> Runner:
    """With the loosest tolerance whose forces are no worse than OpenMM's."""
    sim = works.water(works.mixed_water(backend), repeats, backend)
    sim.forces()  # compiles, while other processes make the references
    theirs = once(f"water-error-{repeats}", lambda: peer_openmm.water(repeats, backend).facts["force_error"])
    for tolerance in TOLERANCES:
        sim.update("ewald", tolerance=tolerance)
        if (error := peer_openmm.force_error(sim.forces(), backend)) <= theirs:
            return _runner(sim, tolerance=float(tolerance), force_error=error)
    raise RuntimeError(f"no tolerance gives OpenMM's force error of {theirs:.2g}")


def large(n_atoms: int, repeats: tuple[int, int, int]) -> Runner:
    """Copies of the melt side by side, with the device memory that they take."""
    import cupy

    system = works.mixed("melt", n_atoms, "cuda").system.replicate(*repeats)
    pool = cupy.get_default_memory_pool()
    pool.free_all_blocks()
    sim = md.Simulation(system, works.TERMS["melt"](), md.VelocityVerlet(melt.DT), "cuda")
    sim.run(50, progress=False)
    return _runner(sim, atoms=system.n_atoms, bytes_per_atom=pool.total_bytes() / system.n_atoms)


def copying(n_bytes: int) -> Runner:
    """A step is a copy on the device, which reads and writes so many bytes in all."""
    import cupy

    source, target = cupy.zeros((2, n_bytes // 8), "float32")

    def run(steps: int) -> None:
        for _ in range(steps):
            target.data.copy_from_device(source.data, source.nbytes)
        cupy.cuda.Device().synchronize()

    return Runner(timed(run, time.perf_counter), lambda: 0.0, {"bytes": n_bytes})
