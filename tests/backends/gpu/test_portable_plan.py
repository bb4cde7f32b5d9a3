"""What is particular to the portable plan. The engine's own tests run on it as `cuda-portable`."""

import inspect
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mdwidget as md
from mdwidget.backends.gpu.installed import compiles_for_amd
from mdwidget.backends.gpu.records import Reals

pytestmark = pytest.mark.gpu


@pytest.fixture
def portable(monkeypatch):
    monkeypatch.setenv("MDWIDGET_GPU_PLAN", "portable")


def test_a_small_system_needs_no_cooperative_launch(portable):
    sim = md.presets.load("argon", backend="gpu")
    engine = sim.context.engine
    assert engine._device.portable and type(engine.plan).__name__ == "Graph"
    assert sim.backend_reason.endswith("with the portable plan.")


@pytest.mark.parametrize("precision", ["single", "double"])
def test_the_primitives_agree_with_numpy(precision):
    from mdwidget.backends.gpu.device import Device
    from mdwidget.backends.gpu.intrinsics import primitives
    from mdwidget.backends.gpu.kernels import space

    nearest, floor_index, lowest_bit = primitives.nearest, primitives.floor_index, primitives.lowest_bit
    load4, like, rsqrt, warp_size = primitives.load4, primitives.like, primitives.rsqrt, primitives.warp_size
    thread_index, block_vote = primitives.thread_index, primitives.block_vote
    dot, sum_over_lanes = space.dot, space.sum_over_lanes

    def kernel(given: Reals, out: Reals):
        i = thread_index()
        x = load4(given, i)
        out[6 * i], out[6 * i + 1] = nearest(dot(x, x), like(x[0], 1)), floor_index(x[3])
        out[6 * i + 2], out[6 * i + 3] = lowest_bit(i + 1), rsqrt(abs(x[0]))
        out[6 * i + 4], out[6 * i + 5] = sum_over_lanes(i, warp_size()), block_vote(i == 300)

    device, i = Device(precision), np.arange(512)
    rows = np.random.default_rng(0).uniform(-3, 3, (512, 4)).astype(device.real)
    rows[:3, 3] = -1, 1e30, -np.inf
    out = device.zeros(6 * 512, device.real)
    compiled = device.kernel(inspect.getsource(kernel), lambda: kernel)
    device.launcher(compiled, 512, device.upload(rows, device.real), out)()
    expected = (
        np.rint((rows[:, :3] ** 2).sum(axis=1)),
        np.clip(np.floor(rows[:, 3]), -(2**30), 2**30),
        np.log2((i + 1) & -(i + 1)),
        np.abs(rows[:, 0]) ** -0.5,
        np.repeat(i.reshape(-1, device.warp).sum(axis=1), device.warp),
        i // device.block == 1,
    )
    np.testing.assert_allclose(
        device.read(out).reshape(-1, 6).T, expected, rtol=4 * np.finfo(device.real).eps
    )


def test_an_interrupt_waits_for_the_last_launch_of_a_round():
    from mdwidget.backends.gpu.device import Device

    done = []
    launches = [lambda: done.append(1), lambda: signal.raise_signal(signal.SIGINT), lambda: done.append(2)]
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            Device().capture(launches)()
        assert done == [1, 2] and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("name", ["argon", "water"])
def test_a_run_saved_by_the_default_plan_goes_on_in_the_portable_one(name, tmp_path, monkeypatch):
    sim = md.presets.load(name, backend="gpu", precision="double")
    sim.run(20)
    sim.save(tmp_path / "run.npz")
    monkeypatch.setenv("MDWIDGET_GPU_PLAN", "portable")
    other = md.load(tmp_path / "run.npz", backend="gpu")
    for each in (sim, other):
        each.run(20)
    np.testing.assert_allclose(other.positions, sim.positions, atol=1e-9)


if not compiles_for_amd():

    @pytest.mark.slow
    def test_nothing_takes_a_warp_to_have_32_threads():
        """Runs the engine's tests of lists, meshes, constraints and derivatives at 64."""
        names = (
            "backends/test_lists",
            "forces/test_ewald",
            "integrate/test_constraints",
            "derivatives/test_hessian",
        )
        files = [f"tests/{name}.py" for name in names]
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-p",
            "backends.gpu.wide_warp",
            "-m",
            "gpu",
            "-qn4",
            *files,
        ]
        result = subprocess.run(command, cwd=Path(__file__).parents[3], capture_output=True, text=True)
        assert result.returncode == 0, result.stdout[-3000:]
