"""The inline elementary functions against NumPy and SciPy."""

import ctypes
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from backends.cpu.rig import PRECISIONS, Writer
from scipy import special

from mdwidget.backends.cpu import native
from mdwidget.backends.cpu.simd.lanes import Kernel
from mdwidget.backends.cpu.simd.printer import OPERATIONS, sharing_gaussians
from mdwidget.backends.cpu.state import LANES, KernelState

DTYPES = {"single": np.float32, "double": np.float64}
REFERENCES = {
    **{name: getattr(np, name) for name in ("exp", "log", "sin", "cos", "tanh", "sqrt", "reciprocal")},
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": special.erf,
    "erfc": special.erfc,
    "atan2": np.arctan2,
    "pow": np.power,
}
BINARY = ("atan2", "pow")


@cache
def compiled(op, precision):
    kernel = Kernel(precision)
    arrays = [kernel.array(name) for name in ("home", "moved")[: 1 + (op in BINARY)]]
    with kernel.loop(kernel.count, LANES) as at:
        kernel.array("force").store(at, OPERATIONS[op](*(array.load(at) for array in arrays)))
    return native.Function(native.object_code(kernel.finish()))


def ours_and_theirs(op, precision, *arguments):
    size = -(-len(arguments[0]) // LANES) * LANES
    arrays = [np.resize(np.asarray(x, DTYPES[precision]), size) for x in arguments]
    result = np.empty_like(arrays[0])
    state = KernelState(home=arrays[0].ctypes.data, moved=arrays[-1].ctypes.data, force=result.ctypes.data)
    compiled(op, precision).call(ctypes.addressof(state), 0, size)
    with np.errstate(all="ignore"):
        return result, REFERENCES[op](*(x.astype(float) for x in arrays)), arrays


def sample(op, precision):
    rng = np.random.default_rng(0)
    single = precision == "single"

    def spread(low, high, signed=True):
        sizes = np.concatenate([np.geomspace(low, high, 20_000), rng.uniform(0, min(high, 10), 20_000)])
        return rng.permutation(sizes * rng.choice([-1, 1], sizes.size) if signed else sizes)

    if op == "atan2":
        return spread(1e-10, 1e10), spread(1e-10, 1e10)
    if op == "pow":
        return rng.uniform(0.05, 20, 40_000), rng.uniform(-14, 14, 40_000)
    if op in ("log", "sqrt"):
        return (spread(*((1e-44, 1e38) if single else (1e-320, 1e308)), signed=False),)
    limits = {"exp": 86 if single else 707, "erfc": 8.9 if single else 26, "sin": 5000, "cos": 5000}
    return (spread(1e-30, limits.get(op, 1e30), signed=op != "rsqrt"),)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("op", REFERENCES)
def test_good_to_a_few_units_in_the_last_place(op, precision):
    ours, theirs, (x, *_) = ours_and_theirs(op, precision, *sample(op, precision))
    allowed = 4 * np.finfo(ours.dtype).eps * np.abs(theirs)
    if op == "erfc":  # the condition number: rounding x itself changes the result as much
        allowed *= 1.5 + np.maximum(x, 0) ** 2 / 2
    if op == "pow":
        allowed *= 1 + np.abs(np.log(theirs)) / 2
    if op in ("sin", "cos"):
        allowed += np.finfo(ours.dtype).eps * np.abs(x) * 1e-6
    assert (np.abs(ours - theirs) / allowed).max() <= 1


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("op", REFERENCES)
def test_special_values_are_those_of_c(op, precision):
    values = np.array([0.0, -0.0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 1000, -1000, np.inf, -np.inf, np.nan])
    arguments = [grid.ravel() for grid in np.meshgrid(values, values)] if op in BINARY else [values]
    ours, theirs, _ = ours_and_theirs(op, precision, *arguments)
    with np.errstate(over="ignore"):
        np.testing.assert_allclose(
            ours, theirs.astype(ours.dtype), rtol=1e-5 if precision == "single" else 1e-12
        )


@pytest.mark.parametrize("order", [("erfc", "exp"), ("exp", "erfc")], ids="-".join)
def test_erfc_and_its_slope_share_a_gaussian_whichever_comes_first(order):
    w, kernel = Writer(), Kernel("double")
    x = w("input", data="home")
    operands = {"erfc": x, "exp": w("neg", w("mul", x, x))}
    steps = {op: w(op, operands[op]) for op in order}
    routine = replace(
        w.routine(force=steps["erfc"], noise=steps["exp"]), gaussians=((steps["erfc"], steps["exp"]),)
    )
    outputs = sharing_gaussians(routine).run(OPERATIONS | {"input": lambda name: kernel.array(name).load(0)})
    for name, value in outputs.items():
        kernel.array(name).store(0, value)
    given, tail, gaussian = np.linspace(-2, 5, LANES), np.empty(LANES), np.empty(LANES)
    state = KernelState(home=given.ctypes.data, force=tail.ctypes.data, noise=gaussian.ctypes.data)
    function = native.Function(native.object_code(kernel.finish()))
    function.call(ctypes.addressof(state), 0, 0)
    np.testing.assert_allclose([tail, gaussian], [special.erfc(given), np.exp(-(given**2))], rtol=1e-14)
