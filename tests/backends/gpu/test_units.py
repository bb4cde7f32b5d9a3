"""Separate compilation: what is reused, and that nothing else is."""

import gc
import pickle
import sys
import threading
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from types import FunctionType

import numpy as np
import pytest
from support.kernels import linked, program

import mdwidget as md
from mdwidget.compiler.cache import KernelCache

pytest.importorskip("numba_cuda", reason="numba-cuda has no build for this platform")
from numba.cuda import types

from mdwidget.backends.gpu import machine_code, numba_cuda_internals, units
from mdwidget.backends.gpu.intrinsics.primitives import device, intrinsic

T4, FLOATS = (7, 5), types.CPointer(types.float32)
CALLER = "def kernel(out): out[0] = inner(out[1]) * out[2]"


def forget(monkeypatch):
    """As in a new process."""
    monkeypatch.setattr(units, "_UNITS", KernelCache("cuda-ir", pickle.loads))


@pytest.fixture(autouse=True)
def lowered(monkeypatch, tmp_path):
    """The names of the functions that have been compiled, from an empty cache."""
    names, lower = [], numba_cuda_internals.lower
    monkeypatch.setenv("MDWIDGET_CACHE", str(tmp_path))
    forget(monkeypatch)
    monkeypatch.setattr(
        numba_cuda_internals, "lower", lambda each, *more: names.append(each.__name__) or lower(each, *more)
    )
    return names


def ptx_of(*sources, signature=(FLOATS,), **scope):
    """The sources define `kernel`, and the device functions that it calls."""
    exec("\n".join(sources), scope)
    scope |= {
        name: device(value)
        for name, value in scope.items()
        if isinstance(value, FunctionType) and name != "kernel"
    }
    return numba_cuda_internals.to_ptx(units.modules_of(scope["kernel"], signature, "entry"), T4)


def test_a_callee_with_another_body_is_all_that_compiles(lowered):
    assert "add.f32" in ptx_of(CALLER, "def inner(x): return x + x")
    assert "abs.f32" in ptx_of(CALLER, "def inner(x): return abs(x)")
    assert lowered == ["kernel", "inner", "inner"]


def test_a_callee_with_another_result_compiles_its_caller_too(lowered):
    assert "mul.f64" not in ptx_of(CALLER, "def inner(x): return x + x")
    assert "mul.f64" in ptx_of(CALLER, "def inner(x): return x + 0.1")
    assert lowered.count("kernel") == 2


def test_one_function_can_call_two_others_in_one_kernel():
    def calling(inner):
        return device(lambda x: inner(x))

    first, second = calling(device(lambda x: abs(x))), calling(device(lambda x: x / x))
    ptx = ptx_of(
        "def kernel(out): out[0], out[1] = first(out[2]), second(out[3])", first=first, second=second
    )
    assert "abs.f32" in ptx and "div.rn.f32" in ptx


def adding(number):
    return intrinsic(
        lambda _, x: (x(x), lambda c, builder, _, args: builder.fadd(args[0], args[0].type(number)))
    )


@pytest.mark.parametrize(
    "use, values",
    [
        pytest.param("x * K", (3, 3.5, np.float32(3.5)), id="numbers"),
        pytest.param("x + K", (0.0, -0.0), id="zeros"),
        pytest.param("x * K[1]", ((1.0, 3.0), (1.0, 5.0)), id="tuples"),
        pytest.param("abs(x) if K else x", (True, False), id="branches"),
        pytest.param("K(x)", (types.int32, types.float64), id="types"),
        pytest.param("K(x)", (adding(1.0), adding(2.0)), id="intrinsics"),
    ],
)
def test_each_value_of_a_global_has_its_own_entry(use, values, lowered, monkeypatch):
    sources = CALLER, f"def inner(x): return {use}"
    first = [ptx_of(*sources, K=value) for value in values]
    assert len(set(first)) == len(values)
    forget(monkeypatch)
    lowered.clear()
    assert [ptx_of(*sources, K=value) for value in values[::-1]] == first[::-1]
    assert lowered == []


def test_a_global_in_a_branch_that_is_ruled_out_does_not_count(lowered):
    for value in (3.0, 5.0):
        ptx_of("def kernel(out):\n if ON:\n  out[0] = K", ON=False, K=value)
    assert lowered == ["kernel"]


def test_records_of_one_name_are_told_apart_by_their_fields():
    records = [types.NamedUniTuple(FLOATS, 2, namedtuple("Two", fields)) for fields in ("a b", "b a")]
    assert len({ptx_of("def kernel(two): two.a[0] = 1", signature=(each,)) for each in records}) == 2


def test_a_device_function_is_no_argument():
    with pytest.raises(Exception, match="apply is given a function"):
        ptx_of("def kernel(out): apply(inner, out)", "def apply(f, out): f(out)", "def inner(out): pass")


def test_an_error_names_its_line_and_leaves_the_interpreter_as_it_was():
    before = sys.getswitchinterval(), gc.isenabled()
    with pytest.raises(Exception, match=r"(?s)missing.*line 2"):
        ptx_of(CALLER, "def inner(x): return x.missing")
    assert (sys.getswitchinterval(), gc.isenabled()) == (pytest.approx(before[0], abs=1e-6), before[1])
    ptx_of(CALLER, "def inner(x): return x")


@pytest.mark.slow
def test_a_new_tuple_compiles_no_skeleton_and_threads_share_one(lowered):
    def compiled(term):
        kernel = linked("fused.step", program(term), "single")
        together.wait()
        return machine_code.to_ptx(kernel, "single", T4)

    together = threading.Barrier(2)
    with ThreadPoolExecutor(2) as threads:
        one, other = threads.map(compiled, (md.Repulsion(cutoff=1.0), md.Attraction(cutoff=1.0)))
    assert one != other and lowered.count("sum_pairs") == 1
    lowered.clear()
    machine_code.to_ptx(linked("fused.step", program(md.Morse(cutoff=1.0)), "single"), "single", T4)
    assert "pair_force" in lowered and not {"step", "sum_forces", "sum_pairs", "force_over_r"} & {*lowered}
