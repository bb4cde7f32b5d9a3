"""A kernel is compiled once: for this process, and for the next."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.systems import argon_simulation, mixture, three_terms

import mdwidget as md
from mdwidget.compiler.cache import cache_directory

SCRIPT = """
import json, sys
import mdwidget as md

system = md.System([[0, 0, 0], [0.4, 0, 0]], (2, 2, 2))
terms = md.SoftSphere(cutoff=0.9, truncation="switched"), md.Attraction(cutoff=0.8, truncation="plain")
sim = md.Simulation(system, terms, backend=sys.argv[1])
sim.run(3)
print(json.dumps([sim.compilation.cached, sim.potential_energy(), sim.kernel_source]))
"""


def test_a_tuple_seen_before_is_cached_whatever_the_order(backend):
    first = md.Simulation(mixture(), three_terms(), backend=backend)
    second = md.Simulation(mixture(64, seed=5), three_terms(0.6)[::-1], backend=backend)
    assert second.compilation.cached and second.kernel_source == first.kernel_source


def test_kernels_that_differ_do_not_share_an_entry(backend):
    """The same name with another energy, and the same source in another precision."""
    system = md.System([[0, 0, 0], [0.4, 0, 0]], (2, 2, 2))
    x = (0.34 / 0.4) ** 6
    for kind, precision, energy, tolerance in [
        (md.LennardJones, "single", x * x - x, 1e-5),
        (md.SoftSphere, "single", x * x, 1e-5),
        (md.SoftSphere, "double", x * x, 1e-13),
    ]:
        term = kind(cutoff=0.9, truncation="plain", name="lennard_jones")
        sim = md.Simulation(system, term, backend=backend, precision=precision)
        assert sim.potential_energy() == pytest.approx(4 * 0.996 * energy, rel=tolerance)


@pytest.mark.slow
def test_the_next_process_finds_the_kernel_and_mends_a_damaged_one(backend, tmp_path):
    def in_new_process(hash_seed):
        environment = {**os.environ, "MDWIDGET_CACHE": str(tmp_path), "PYTHONHASHSEED": hash_seed}
        command = [sys.executable, "-c", SCRIPT, backend]
        done = subprocess.run(command, env=environment, cwd=Path(md.__file__).parents[1], capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        cached, *results = json.loads(done.stdout)
        return cached, results

    def entries():
        return {path for path in tmp_path.rglob("*") if path.is_file()}

    # Start from the kernels that no tuple changes. No other test runs the script's tuple.
    argon_simulation(backend).run(1)
    shutil.copytree(
        cache_directory(), tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*.partial")
    )
    common = entries()
    cached, results = in_new_process("1")
    assert not cached
    assert in_new_process("2") == (True, results)
    for path in entries() - common:
        path.write_bytes(path.read_bytes()[:-20])
    assert in_new_process("3") == (False, results)
