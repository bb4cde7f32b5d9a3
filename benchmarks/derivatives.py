"""What second derivatives cost on the GPU, for the Lennard-Jones liquid in single precision.

    python benchmarks/derivatives.py        # needs jax with CUDA

A force evaluation is the kernel of `sim.forces()`, launched and waited for. Its result stays on the GPU, as
the derivatives' results are. One time step inside a long run is shown beside it.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import cupy
import jax
import jax.numpy as jnp
import melt
import numpy as np

MOST_FOR_JVP, MOST_FOR_SPARSE, LEAST_AGAINST_JAX = 3, 30, 10


def seconds(work: Callable[[], object], repeats: int = 30) -> float:
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        cupy.cuda.runtime.deviceSynchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def against_forces(n_atoms: int) -> bool:
    sim = melt.simulation(n_atoms, "cuda")
    sim.run(1000)
    step = seconds(lambda: sim.run(1000), 3) / 1000
    direction = cupy.asarray(np.random.default_rng(0).normal(size=(n_atoms, 3)), np.float32)
    force = seconds(sim.context.engine.evaluate)
    jvp = seconds(lambda: sim.jvp(direction))
    sparse = seconds(lambda: sim.hessian(sparse=True, device=True))
    costs = " | ".join(f"{cost * 1e6:,.0f} us ({cost / force:.1f})" for cost in (jvp, sparse))
    print(f"| {n_atoms:,} | {step * 1e6:,.0f} us | {force * 1e6:,.0f} us | {costs} |")
    return jvp <= MOST_FOR_JVP * force and (n_atoms != 32_000 or sparse <= MOST_FOR_SPARSE * force)


def against_jax(n_atoms: int = 2048) -> bool:
    sim = melt.simulation(n_atoms, "cuda")
    sim.run(1000)
    side = float(sim.box[0, 0])
    positions = jnp.asarray(np.asarray(sim.positions) % side, jnp.float32)
    # JAX gets the list of pairs too: over all pairs it would need hundreds of gigabytes.
    d = np.asarray(positions)[:, None] - np.asarray(positions)
    near = np.linalg.norm(d - side * np.rint(d / side), axis=2) < melt.CUTOFF
    i, j = map(jnp.asarray, np.nonzero(np.triu(near, 1)))

    def energy(x: jax.Array) -> jax.Array:
        d = x[i] - x[j]
        inverse6 = jnp.sum((d - side * jnp.round(d / side)) ** 2, axis=1) ** -3
        return jnp.sum(4 * inverse6 * (inverse6 - 1))

    compiled = jax.jit(jax.hessian(energy))
    theirs = seconds(lambda: compiled(positions).block_until_ready(), 10)
    ours = seconds(lambda: sim.hessian(device=True), 10)
    expected = np.asarray(compiled(positions)).reshape(3 * n_atoms, -1)
    error = np.abs(sim.hessian() - expected).max() / np.abs(expected).max()
    print(f"\nDense Hessian of {n_atoms:,} atoms: {ours * 1e3:.2f} ms; jax.hessian {theirs * 1e3:.1f} ms")
    print(f"{theirs / ours:.1f} times faster; they differ by {error:.1g} of the largest entry")
    return bool(theirs >= LEAST_AGAINST_JAX * ours and error < 5e-4)


if __name__ == "__main__":
    print("| Atoms | Time step | Force evaluation | jvp | Sparse Hessian |\n" + "|---" * 5 + "|")
    results = [against_forces(n_atoms) for n_atoms in (4_000, 32_000, 256_000)]
    sys.exit(0 if all([*results, against_jax()]) else 1)
