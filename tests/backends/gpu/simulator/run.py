"""Run one GPU launch plan in the CUDA simulator beside the CPU engine. It needs a process of its own."""

import os
import sys
from types import SimpleNamespace

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"

import numpy as np
import primitives
from numba import cuda

import mdwidget as md
from mdwidget.backends import choice
from mdwidget.backends.gpu import records

# The tilted box's least height is twice the cutoff, so a list reaches beyond the images that are sure.
BOXES = {
    "periodic": (1.5, 3.0, 1.3),
    "open": None,
    "tilted-rigid": [(1.5, 0, 0), (0.6, 3.0, 0), (-0.7, 1.1, 1.2001)],
}
HELD = [(0, 1), (0, 2), (1, 2), (4, 5), (6, 7), (6, 8), (8, 9), (8, 10)]  # a triangle, a pair and a tree


class HostDevice:
    precision = "double"
    warp = block = primitives.WARP
    processors, threads, architecture, real = 1, 64, (9, 0), np.float64
    most_threads = 64
    portable = True  # so that the linker leaves this folder's primitives in place
    cooperative = sys.argv[1] == "resident"

    def kernel(self, key, link, tilted=False):
        return SimpleNamespace(function=cuda.jit(link()), most_threads=self.most_threads, cached=False)

    def launcher(self, kernel, threads, *args, block=0, cooperative=False):
        block = block or self.block
        return lambda: kernel.function[-(-threads // block), block](*map(as_device_value, args))

    def capture(self, launches):
        return lambda: [launch() for launch in launches]

    def leave_shared_memory(self, kernel):
        pass

    def beside(self, launches, others):
        return [*others, *launches]

    def transforms(self, values, spectrum, shape):
        points, waves = (
            np.asarray(values).reshape(shape),
            np.asarray(spectrum).view(complex).reshape(*shape[:2], -1),
        )
        return (
            lambda: np.copyto(waves, np.fft.rfftn(points)),
            lambda: np.copyto(points, np.fft.irfftn(waves, shape, (0, 1, 2), "forward")),
        )

    def free_memory(self):
        return 2**30

    def zeros(self, size, dtype):
        return np.zeros(max(size, 1), dtype).view(Pointer)

    def upload(self, values, dtype):
        array = self.zeros(values.size, dtype)
        self.write(array, values)
        return array

    def write(self, array, values):
        array[: values.size] = values.ravel()

    def read(self, array):
        return np.array(array)

    def wait(self):
        pass

    copy, start_read = write, read


class Pointer(np.ndarray):
    """Refuses the negative index that NumPy would wrap and a GPU would not."""

    def __getitem__(self, index):
        assert not isinstance(index, int | np.integer) or index >= 0
        return super().__getitem__(index)


def as_device_value(value):
    if isinstance(value, tuple):
        items = map(as_device_value, value)
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    return np.float64(value) if isinstance(value, float) else value


def switch_on():
    """Make backend="cuda" mean the simulator. Call it before anything imports the kernels."""
    sys.setswitchinterval(1e-5)  # the simulator spins for one interval at every barrier
    sys.modules["mdwidget.backends.gpu.intrinsics.primitives"] = primitives
    records.CELL_GROUP = 16  # each four cells cost several barriers, and a few atoms now fill several groups
    from mdwidget.backends.gpu import engine, plans

    engine.open_device = lambda precision: HostDevice()
    choice._automatic = lambda: choice.Choice("cuda", "Running in the simulator.")
    plans.Graph.LAUNCHES_PER_GRAPH = 8


def main():
    switch_on()
    from mdwidget.backends.gpu import plans, state
    from mdwidget.backends.gpu.kernels import neighbours

    plans.Resident.FEWEST_SORTED, plans.Resident.FIRST_SORT = 0, 3
    state.Sums.MOST_ROWS, neighbours._NOTES, neighbours._MARKS = 3, 4, 4  # so that a few atoms exceed them
    rng = np.random.default_rng(0)
    sites = np.indices((3, 3, 2)).reshape(3, -1).T[:17] * 0.36
    positions = sites + rng.normal(0, 0.01, sites.shape) + [0.7, -3.0, 0.0]
    held = HELD if sys.argv[2] == "tilted-rigid" else []
    system = md.System(
        positions,
        BOXES[sys.argv[2]],
        constraints=[(i, j, np.linalg.norm(positions[i] - positions[j])) for i, j in held],
        charge=rng.uniform(-0.3, 0.3, 17),
        sigma=rng.uniform(0.25, 0.3, 17),
        velocities=rng.normal(0, 2.0, sites.shape),
        exclusions=[(0, 1), (0, 6), (3, 16)],
        special=[(0, 2), (4, 5)],
    )
    terms = md.LennardJones(cutoff=0.6, special_scale=0.5), md.Coulomb(cutoff=0.55, truncation="plain")
    results = []
    for backend in ("cpu", "cuda"):
        sim = md.Simulation(system, terms, md.Langevin(0.004, 300.0, 5.0), backend, "double", seed=3)
        sim.run(1)
        sim.run(4)
        results.append(
            [sim.positions, sim.velocities, sim.forces(), [*sim.energies().values(), sim.virial()]]
        )
    assert type(sim.context.engine.plan).__name__.lower() == sys.argv[1]
    for on_cpu, simulated in zip(*results, strict=True):
        np.testing.assert_allclose(simulated, on_cpu, rtol=1e-8, atol=1e-8)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
