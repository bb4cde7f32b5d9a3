"""The processes that compile a GPU's kernels. They need no GPU."""

import subprocess
import time

import pytest

import mdwidget as md
from mdwidget.compiler.bind import assemble

pytest.importorskip("numba_cuda", reason="numba-cuda is not installed")

from mdwidget.backends.gpu import helpers


def job(name):
    system = md.System([[0, 0, 0], [0.4, 0, 0]], sigma=0.3, epsilon=1.0)
    program, _ = assemble({"core": md.SoftSphere(cutoff=1.0).parts_in(system, None)}, system)
    return helpers.Job(helpers.Fused(name, (program, "single")), "single", (7, 5), False)


def test_a_helper_compiles_and_what_it_cannot_is_left_to_its_parent(monkeypatch):
    children, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: children.append(popen(*a, **k)) or children[-1])
    monkeypatch.setattr(helpers, "COUNT", 1)
    monkeypatch.setattr(helpers.Job, "compile", lambda self: b"here")
    pool = helpers.Helpers()
    assert pool.compile(job("measure")) == b"here"
    pool.start([])
    pool.start([])
    deadline = time.monotonic() + 60
    while not pool.ready and time.monotonic() < deadline:
        time.sleep(0.02)
    (child,) = children
    try:
        assert pool.compile(job("no_such_kernel")) == b"here"
        assert pool.compile(job("measure")).startswith(b"\x7fELF")
    finally:
        child.kill()
        child.wait()
    assert pool.compile(job("measure")) == b"here"
    assert pool.compile(job("measure")) == b"here"


def test_a_pair_terms_toggle_reuses_the_bonds_function_and_no_other_is_mistaken_for_it():
    system = md.System([[0, 0, 0], [0.4, 0, 0]], sigma=0.3, epsilon=1.0)
    bond = md.HarmonicBond([(0, 1)], r0=0.4, k=100.0)

    def row(*terms, precision="single"):
        program, _ = assemble({term.name: term.parts_in(system, None) for term in terms}, system)
        return helpers.toolchain.bind(program, precision).listed_row.py_func.__globals__["harmonic_bond_row"]

    assert row(bond) is row(bond, md.SoftSphere(cutoff=1.0))
    assert row(bond) is not row(bond, precision="double")
    assert row(bond) is not row(other_bond())


def other_bond():
    @md.bond
    def harmonic_bond(r, r0=0.4, k=100.0):
        return k * (r - r0) ** 4

    return harmonic_bond([(0, 1)])
