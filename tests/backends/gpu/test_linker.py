"""Linking kernels against generated functions and primitives. Nothing here is compiled."""

import pytest
from support.kernels import linked, program

import mdwidget as md

pytest.importorskip("numba_cuda", reason="numba-cuda has no build for this platform")
from mdwidget.backends.gpu import linker
from mdwidget.backends.gpu.intrinsics import nvidia, primitives
from mdwidget.backends.gpu.kernels import externals, fused, measuring, space
from mdwidget.backends.gpu.records import FIRST_CONSTANTS


def reached(function, *names):
    """The global of a global of ... a linked function."""
    for name in names:
        function = getattr(function, "py_func", function).__globals__[name]
    return function


def test_primitives_are_replaced_at_any_depth_and_no_module_changes():
    path = "separation", "nearest_image", "nearest"
    assert reached(linked("measuring.measure", program(), "single"), *path) is nvidia.nearest
    portable = reached(linked("measuring.measure", program(), "single", portable=True), *path)
    assert portable.py_func.__code__ == primitives.nearest.py_func.__code__
    assert space.nearest is primitives.nearest and fused.real is externals.real


def test_every_nvidia_function_with_a_primitives_name_replaces_it():
    own = {name for name in vars(nvidia).keys() & vars(primitives).keys() if not name.startswith("_")}
    pairs = {getattr(primitives, name): getattr(nvidia, name) for name in own - {"types", "intrinsic"}}
    assert {old: new for old, new in pairs.items() if old is not new} == nvidia.REPLACEMENTS


def test_an_external_with_no_definition_is_named():
    with pytest.raises(LookupError, match=r"measure uses (real|TERMS)"):
        linker.link(measuring.measure, {})
    with pytest.raises(LookupError, match=r"run uses (grid_vote|prefetch|converge|count_bits)"):
        linked("resident.run", program(), "single", portable=True)


def test_a_pair_terms_toggle_reuses_the_bonds_function_and_no_other_is_mistaken_for_it():
    @md.bond
    def harmonic_bond(r, r0=0.4, k=100.0):
        return k * (r - r0) ** 4

    def row(*terms, precision="single"):
        return reached(
            linked("measuring.measure", program(*terms), precision), "listed_row", "harmonic_bond_row"
        )

    bond = md.HarmonicBond([(0, 1)], r0=0.4, k=100.0)
    assert row(bond) is row(bond, md.SoftSphere(cutoff=1.0))
    assert row(bond) is not row(bond, precision="double")
    assert row(bond) is not row(harmonic_bond([(0, 1)]))


@pytest.mark.parametrize("count", [1, 12])
def test_few_constants_are_passed_as_arguments(count):
    terms = program(*(md.Morse(cutoff=1.0, name=f"morse{k}") for k in range(count)))
    few = reached(
        linked("fused.step", terms, "single"),
        "advance_atom",
        "sum_forces",
        "sum_pairs",
        "force_over_r",
        "pair_constants",
        "FEW_CONSTANTS",
    )
    assert few == (count == 1) == (len(terms.constants) <= FIRST_CONSTANTS)
