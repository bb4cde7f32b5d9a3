"""Every kernel compiles for NVIDIA, which needs no GPU."""

import re

import pytest
from support.kernels import STATIC_KERNELS, kernels_in, linked, material, parts_and_system, program, steered

import mdwidget as md
from mdwidget.backends.gpu.machine_code import build, to_cubin, to_ptx
from mdwidget.compiler.hessian import curvature

T4, H100 = (7, 5), (9, 0)
slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def compiler():
    pytest.importorskip("numba_cuda", reason="numba-cuda has no build for this platform")


TUPLES = {
    "empty": (),
    "force-field": (
        md.Ewald(cutoff=1.0),
        md.LennardJones(cutoff=1.0, sigma={("Ar", "Ar"): 0.3}),
        md.HarmonicBond([(0, 1)], r0=[0.1], k=1.0),
        md.HarmonicAngle([(0, 1, 2)], theta0=2.0, k=[1.0]),
        md.PeriodicTorsion([(0, 1, 2, 3)], periodicity=3, k=1.0),
        md.Tether(),
    ),
    "six-terms": (
        md.LennardJones(cutoff=1.0, truncation="switched"),
        md.Coulomb(cutoff=1.0, truncation="plain"),
        md.SoftSphere(cutoff=0.8),
        md.Repulsion(cutoff=1.0),
        md.Attraction(cutoff=1.0),
        md.DampedCoulomb(cutoff=1.2),
    ),
}


def assembled(kernel, precision, capability=T4, tilted=False):
    """The PTX, once the assembler has accepted it."""
    ptx = to_ptx(kernel, precision, capability, tilted)
    assert to_cubin(ptx, capability)[:4] == b"\x7fELF"
    assert "unit_" not in ptx, "every device function should be inlined"
    return ptx


def doubles_in(ptx):
    """On a T4 or a laptop, double precision is 32 to 64 times slower."""
    return re.findall(r"\S*\.f64\S*", ptx)


# Each tuple and each kernel comes in both precisions, and each tuple in each kernel.
@pytest.mark.parametrize(
    "terms, name, precision",
    [
        ("empty", "measuring.measure", "single"),
        pytest.param("empty", "fused.step", "double", marks=slow),
        pytest.param("empty", "resident.run", "double", marks=slow),
        pytest.param("force-field", "measuring.measure", "single", marks=slow),
        pytest.param("force-field", "fused.step", "double", marks=slow),
        pytest.param("force-field", "resident.run", "single", marks=slow),
        pytest.param("six-terms", "measuring.measure", "double", marks=slow),
    ],
)
def test_tuple_compiles_to_machine_code(terms, name, precision):
    kernel = linked(name, program(*TUPLES[terms]), precision)
    assert build(kernel, precision, H100 if name == "fused.step" else T4)[:4] == b"\x7fELF"


@slow
@pytest.mark.parametrize("name", ["fused.step", "resident.run"])
def test_single_precision_steps_use_no_double(name):
    ptx = assembled(linked(name, program(*TUPLES["six-terms"]), "single"), "single")
    assert doubles_in(ptx) == []
    assert "v4." in ptx, "rows of four should be read in one load"


@slow
def test_constrained_step_compiles_for_a_tilted_box():
    kernel = linked("fused.step", program(*TUPLES["force-field"]), "single", constrained=True)
    assembled(kernel, "single", tilted=True)


@slow
@pytest.mark.parametrize("name", ["fused.step", "measuring.impulses", "measuring.external_forces"])
def test_kernels_for_a_box_that_changes_compile(name):
    assembled(linked(name, program(*TUPLES["force-field"]), "single", coupled=True), "single")


@slow
@pytest.mark.parametrize("name", ["resident.run", "fused.step", "measuring.measure", "stages.measure"])
def test_kernels_with_stages_compile(name):
    assembled(linked(name, steered(), "single", coupled=name == "fused.step"), "single")


@slow
@pytest.mark.parametrize("name, precision", [("rattle.move_small", "single"), ("mesh.finish", "double")])
def test_kernels_that_finish_a_step_compile_with_a_moving_group(name, precision):
    assert doubles_in(assembled(linked(name, precision, coupled=True), precision))


@slow
def test_a_whole_operation_compiles_as_one_kernel():
    assembled(linked("coupling.whole_operation"), "single", tilted=True)


@slow
@pytest.mark.parametrize("name", ["many_body.fill_columns", "fused.step"])
def test_kernels_with_arrays_of_atoms_and_triplets_compile_with_no_double(name):
    bend = md.triplet(lambda rij, rik, c: c**2 * rij * rik)(cutoff=0.5)
    terms = md.LennardJones(cutoff=1.0), md.molecular.GeneralizedBorn(0.15, 0.8, cutoff=1.0), bend
    terms += (md.molecular.CustomCompoundBond("distance(p1,p3)*angle(p1,p2,p3)", [(0, 1, 2)]),)
    assert doubles_in(assembled(linked(name, program(*terms), "single"), "single")) == []


@slow
@pytest.mark.parametrize("name", ["triplets.run_arms", "measuring.measure"])
def test_kernels_with_tables_and_bond_orders_compile_with_no_double(name):
    ptx = assembled(linked(name, material(), "single"), "single")
    assert name == "measuring.measure" or doubles_in(ptx) == []


@slow
def test_the_half_lists_kernels_compile():
    for name in kernels_in("half_pairs"):
        kernel = linked(name, program(*TUPLES["force-field"]), "single", coupled=True, constrained=True)
        assembled(kernel, "single")
    for name in (*kernels_in("half_list"), *kernels_in("whole_sort"), *kernels_in("force_sums")):
        assembled(linked(name, "single"), "single", tilted=True)


@slow
def test_the_tiles_compile():
    terms = md.Coulomb(cutoff=1.0), md.molecular.GeneralizedBorn(0.15, 0.8, cutoff=1.0)
    assembled(linked("tiles.run", program(*terms), "single"), "single")
    assembled(linked("tiles.list_all"), "single")


def test_each_kernel_has_a_name_of_its_own():
    assert ".entry mdwidget_motion_fold(" in to_ptx(linked("motion.fold"), "single", T4)


@slow
@pytest.mark.parametrize("name", STATIC_KERNELS)
def test_static_kernel_compiles_in_both_precisions(name):
    """Those whose code depends most on the box compile for a tilted one too, with no double."""
    tilted = name in (
        "sorting.count_cells",
        "neighbours.build_from_cells",
        "mesh.gather",
        "rattle.move_small",
    )
    assembled(linked(name, "double"), "double")
    ptx = assembled(linked(name, "single"), "single", tilted=tilted)
    assert not (tilted and doubles_in(ptx))


@slow
def test_a_kernel_can_cap_its_registers(monkeypatch):
    from mdwidget.backends.gpu.kernels import mesh

    free = assembled(linked("mesh.finish", "single"), "single")
    monkeypatch.setattr(mesh.finish, "max_registers", 32, raising=False)
    capped = assembled(linked("mesh.finish", "single"), "single")
    assert ".maxnreg 32" in capped and ".maxnreg" not in free
    assert to_cubin(capped, T4) != to_cubin(free, T4)


def test_the_assembler_says_what_it_refuses():
    ptx = to_ptx(linked("motion.fold"), "single", T4)
    with pytest.raises(Exception, match="nonsense"):
        to_cubin(ptx.replace("ret;", "nonsense;"), T4)


@slow
@pytest.mark.parametrize(
    "terms, precision", [("empty", "single"), ("force-field", "single"), ("six-terms", "double")]
)
def test_derivative_kernels_compile(terms, precision):
    second = curvature(*parts_and_system(*TUPLES[terms]), precision)
    # The other two kernels call no generated code.
    for name in kernels_in("tangents") if terms != "force-field" else ("tangents.jvp", "tangents.hessian"):
        assembled(linked(name, second, precision), precision)


@slow
@pytest.mark.parametrize(
    "name, precision",
    [
        ("fused.step", "single"),
        ("neighbours.build_from_cells", "double"),
        ("spreading.spread", "single"),
        ("rattle.move_large", "double"),
    ],
)
def test_portable_primitives_compile(name, precision):
    arguments = (program(*TUPLES["force-field"][1:]), precision) if name == "fused.step" else (precision,)
    assembled(linked(name, *arguments, portable=True), precision)
