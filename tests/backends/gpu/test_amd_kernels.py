"""Every kernel of the portable plan compiles for AMD. It needs numba-hip and a ROCm compiler, but no GPU.

Precisions, boxes and architectures take turns, since their product would repeat itself. These tests also
fail when something that numba_hip_internals.py uses has moved.
"""

import math
import re
import struct
import sys
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from support import amd
from support.catalogue import CATALOGUE, example
from support.kernels import STATIC_KERNELS, kernels_in, linked, material, parts_and_system, program, steered
from support.molecules import helices

import mdwidget as md
from mdwidget.backends.gpu import machine_code
from mdwidget.compiler.bind import assemble
from mdwidget.compiler.hessian import curvature
from mdwidget.expr import evaluate
from mdwidget.forces import listed

pytestmark = pytest.mark.hip

# The number in the ELF header's flags, and the threads in a wavefront.
ARCHITECTURES = {"gfx90a": (0x3F, 64), "gfx942": (0x4C, 64), "gfx1100": (0x41, 32)}
EM_AMDGPU = 224
FOR_EITHER_BOX = {
    "mesh.convolve", "mesh.finish", "mesh.gather", "spreading.spread", "neighbours.build_from_cells",
    "rattle.move_large", "rattle.move_small", "sorting.count_cells", "sorting.fill_cells",
    "sorting.find_starts", "sorting.reorder",
}  # fmt: skip


@pytest.fixture(autouse=True)
def without_scipy(monkeypatch):
    """It only works out a launch's arguments, and a toolchain's Python may have no more than Numba needs."""
    for name in ("erf", "erfc"):
        monkeypatch.setitem(evaluate.NUMERIC, name, np.vectorize(getattr(math, name)))
    monkeypatch.setitem(sys.modules, "scipy.fft", SimpleNamespace(next_fast_len=lambda n, real=True: n))


@pytest.fixture
def compiled(monkeypatch):
    """Compiles a kernel for some architectures, checks the code objects, and gives their assembly."""
    from rocm import comgr

    def for_one(kernel, precision, tilted, name):
        amd.plug_in(name, monkeypatch)
        code = machine_code.build(kernel, precision, name, tilted)
        number, wavefront = ARCHITECTURES[name]
        assert struct.unpack_from("<4s14xH28xB", code) == (b"\x7fELF", EM_AMDGPU, number)
        # The metadata is MessagePack. comgr's reader of it takes longer than the compiler.
        assert b".wavefront_size" + bytes([wavefront]) in code and b".uses_dynamic_stack\xc2" in code
        assert b".max_flat_workgroup_size\xcd\x02\x00" in code
        taken = re.findall(rb"\.size(.)\xab\.value_kind.(?:by_value|global_buffer)", code, re.DOTALL)
        assert [*map(ord, taken)] == amd.argument_bytes(kernel, precision, tilted)
        symbols = comgr.parse_code_symbols(code, len(code))
        assert symbols[machine_code.entry_of(kernel)]["type"] == "FUNC"
        assert [name for name, symbol in symbols.items() if name and symbol["is_undefined"]] == []
        isa = f"amdgcn-amd-amdhsa--{name}"
        return partial(comgr.disassemble_code_obj_function, code, isa, machine_code.entry_of(kernel))

    def for_all(kernel, precision, tilted=False, names=ARCHITECTURES):
        return {name: for_one(kernel, precision, tilted, name) for name in names}

    return for_all


def portable(name, *arguments):
    return linked(name, *arguments, portable=True)


def target(turn):
    """A precision and one architecture. Six turns give every pair."""
    return ("single", "double")[turn % 2], [[*ARCHITECTURES][turn % 3]]


@pytest.mark.parametrize("name", STATIC_KERNELS)
def test_static_kernel(compiled, name):
    for tilted in (False, True):
        precision, architecture = target(STATIC_KERNELS.index(name) + tilted)
        compiled(portable(name, precision), precision, tilted and name in FOR_EITHER_BOX, architecture)


def is_listed(name):
    return issubclass(
        CATALOGUE[name].decorator.kind, listed.Bond | listed.Angle | listed.Torsion | listed.External
    )


def of_helices(terms):
    system = helices()
    return {term.name: term.parts_in(system, system.box) for term in terms}, system


@md.pair
def every_function(r, a=1.5):
    """A user's term with all of md.math in it."""
    unary = set(md.math.__all__) - {"pi", "atan2", "maximum", "minimum", "where"}
    total = sum(getattr(md.math, name)(r / a) for name in sorted(unary)) + r**a
    return md.math.where(r < a, md.math.atan2(total, r), md.math.maximum(r, md.math.minimum(total, a)))


def users_terms():
    truncations = "plain", "shifted", "force-shifted", "switched"
    return parts_and_system(
        every_function(cutoff=1.0),
        md.Formula("where(r < 1 and r > 0.2 or r > 2, D*r^-3, 0)", cutoff=1.0, D=1.0),
        md.LennardJones(cutoff=1.0, sigma={("Ar", "Ar"): 0.3}, name="table"),
        md.molecular.LennardJones(cutoff=1.0, exceptions=[(0, 1, 0.3, 0.5)]),
        md.molecular.Ewald(cutoff=1.0, exceptions=[(0, 1, -0.5)]),
        *(md.SoftSphere(cutoff=1.0, truncation=kind, name=kind) for kind in truncations),
    )


# Each with its kind of box, and whether it has constraints.
TUPLES = {
    "empty": (parts_and_system, False, False),
    "pair-catalogue": (lambda: of_helices(example(n) for n in CATALOGUE if not is_listed(n)), False, False),
    "listed-catalogue": (lambda: of_helices(example(n) for n in CATALOGUE if is_listed(n)), True, False),
    "users-terms": (users_terms, True, True),
}


@pytest.mark.parametrize("terms", TUPLES)
def test_forces_and_energies(compiled, terms):
    make, tilted, constrained = TUPLES[terms]
    names = ["measuring.measure", "fused.step"]
    for turn, name in enumerate(names, [*TUPLES].index(terms)):
        precision, architecture = target(turn)
        compiled(
            portable(name, assemble(*make())[0], precision, constrained), precision, tilted, architecture
        )


def test_triplets(compiled):
    for name in ("measuring.measure", "triplets.run_arms"):
        compiled(portable(name, material(), "single"), "single", False, ["gfx942"])


def test_a_pass_over_arrays_of_atoms(compiled):
    solvent = program(md.molecular.GeneralizedBorn(0.15, 0.8, cutoff=1.0))
    compiled(portable("many_body.fill_columns", solvent, "single"), "single", False, ["gfx942"])


@pytest.mark.parametrize("name", ["stages.before_step", "stages.measure", "fused.step"])
def test_kernels_with_stages(compiled, name):
    compiled(portable(name, steered(), "single"), "single", False, ["gfx90a"])


@pytest.mark.parametrize("name", ["fused.step", "measuring.impulses", "measuring.external_forces"])
def test_kernels_for_a_box_that_changes(compiled, name):
    terms = program(md.LennardJones(cutoff=1.0, truncation="plain"), md.Tether())
    compiled(linked(name, terms, "single", coupled=True, portable=True), "single", True, ["gfx90a"])


@pytest.mark.parametrize("terms", TUPLES)
def test_second_derivatives(compiled, terms):
    make, tilted, _ = TUPLES[terms]
    names = kernels_in("tangents") if terms == "empty" else ("tangents.jvp", "tangents.hessian")
    for turn, name in enumerate(names, [*TUPLES].index(terms)):
        for precision, architecture in map(target, (turn, turn + 1)[: 1 + (terms == "empty")]):
            compiled(
                portable(name, curvature(*make(), precision), precision), precision, tilted, architecture
            )


@pytest.mark.parametrize("first_turn", [0, 3])
def test_stencils(compiled, first_turn):
    traced = md.stencil(lambda u, i: md.math.exp(u[i + 1]) * u[i] - md.math.sqrt(u[i - 1])).trace({})
    for turn, name in enumerate(kernels_in("stencil"), first_turn):
        formulas = traced.jvp() if name == "stencil.apply" else traced.slopes(9)
        precision, architecture = target(turn)
        compiled(portable(name, formulas.source(), precision), precision, names=architecture)


def usual_step(precision):
    terms = (
        md.LennardJones(cutoff=1.0),
        md.Yukawa(cutoff=1.0),
        md.PeriodicTorsion([(0, 1, 2, 3)], periodicity=3, k=1.0),
    )
    return portable("fused.step", program(*terms), precision)


def test_a_single_precision_step_uses_no_double_and_calls_nothing(compiled):
    for assembly in compiled(usual_step("single"), "single").values():
        assert re.findall(r"\w*_f64\w*|s_swappc\w*", assembly()) == []
        assert re.search(r"_load_(dwordx4|b128)", assembly()), "rows of four should be read in one load"


def test_a_sum_over_a_warp_takes_in_the_whole_wavefront(compiled):
    """Two doubles, each in two halves, change lanes once for each doubling."""
    for name, assembly in compiled(portable("motion.sum_motion"), "single").items():
        assert 2 ** (assembly().count("ds_bpermute") / 4) == ARCHITECTURES[name][1]


def test_charges_are_spread_by_the_hardwares_own_atomic_addition(compiled):
    for assembly in compiled(portable("spreading.spread"), "single").values():
        assert re.search(r"_atomic_add_(x2|u64)", assembly()) and "cmpswap" not in assembly()


def test_every_function_reaches_the_optimiser_marked_convergent(monkeypatch):
    from numba.hip.util import comgrutils

    given = []
    amd.plug_in("gfx90a", monkeypatch)
    monkeypatch.setattr(comgrutils, "compile_bc", lambda text, *_, **__: given.append(text) or [b""])
    machine_code.build(portable("sorting.find_starts"), "single", "gfx90a")
    definitions = re.findall(rb"^define .*", given[0], re.MULTILINE)
    assert any(b"exchange" in line for line in definitions)
    assert all(b" convergent " in line for line in definitions)


def test_a_double_precision_step_keeps_to_its_registers(monkeypatch):
    amd.plug_in("gfx90a", monkeypatch)
    assert b".vgpr_spill_count\x00" in machine_code.build(usual_step("double"), "double", "gfx90a")


def test_a_second_architecture_in_one_process_is_refused(monkeypatch):
    amd.plug_in("gfx90a", monkeypatch)
    machine_code.build(portable("motion.fold"), "single", "gfx90a")
    with pytest.raises(RuntimeError, match=r"gfx90a.*gfx1100.*HIP_VISIBLE_DEVICES"):
        machine_code.build(portable("motion.fold"), "single", "gfx1100")
