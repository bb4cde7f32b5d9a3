"""A system that is too large is refused before it takes the memory."""

import tracemalloc

import numpy as np
import pytest

import mdwidget as md
from mdwidget.base import memory

TOO_MANY = {
    "fcc": (lambda: md.build.lattice("fcc", 500, constant=0.5), "500,000,000 atoms, and 20,000,000"),
    "sheet": (lambda: md.build.lattice("square", (10**30, 2), constant=0.5), "atoms, and 20,000,000"),
    "past-64-bits": (lambda: md.build.lattice("sc", np.int64(2**22), constant=1), "atoms, and 20,000,000"),
    "water": (lambda: md.build.water(10**8), "300,000,000 atoms, and 20,000,000"),
    "droplet": (lambda: md.build.water(10**400, periodic=False), "atoms, and 20,000,000"),
    "random": (lambda: md.build.random(1e9, (1e4, 1e4, 1e4)), "1,000,000,000 atoms, and 20,000,000"),
    "long-chain": (lambda: md.build.chains(1, 10**10), "atoms, and 20,000,000"),
    "many-chains": (lambda: md.build.chains(10**10, 2), "atoms, and 20,000,000"),
    "exclusions": (
        lambda: md.build.chains(1, 10**5, exclude=10**9),
        "pairs, and 50,000,000.*smaller exclude",
    ),
}


def refused_at_once(make, error, words):
    tracemalloc.start()
    try:
        with pytest.raises(error, match=words):
            make()
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", TOO_MANY)
def test_builders_state_their_limit(name):
    make, words = TOO_MANY[name]
    refused_at_once(make, ValueError, words)


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Sets the limit of a control group of version 2 in which nothing is used."""
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    (tmp_path / "own").write_text("0::/\n")
    (tmp_path / "memory.current").write_text("0\n")
    (tmp_path / "memory.stat").write_text("anon 0\n")
    return lambda limit: (tmp_path / "memory.max").write_text(f"{limit}\n")


def test_a_containers_limit_counts_and_its_cached_files_do_not(container, tmp_path):
    container("max")
    assert memory.free_bytes() > 10_000
    container(5000)
    (tmp_path / "own").write_text("0::/job/step\n")
    (tmp_path / "memory.current").write_text("4000\n")
    (tmp_path / "memory.stat").write_text("anon 3300\nactive_file 200\ninactive_file 500\n")
    assert memory.free_bytes() == 1700

    group = tmp_path / "memory" / "job"
    group.mkdir(parents=True)
    (tmp_path / "own").write_text("5:cpu,cpuacct:/\n4:memory:/job\n")
    (group / "memory.limit_in_bytes").write_text("900\n")
    (group / "memory.usage_in_bytes").write_text("600\n")
    (group / "memory.stat").write_text("inactive_file 1\ntotal_inactive_file 100\n")
    assert memory.free_bytes() == 400


def test_a_builder_heeds_the_free_memory(container):
    container(200_000_000)
    refused_at_once(
        lambda: md.build.water(10**6), MemoryError, r"0\.2 GB of memory are free, enough for about"
    )


def test_the_cpu_counts_the_atoms_and_their_neighbours(container):
    crystal = md.build.lattice("fcc", 25, constant=0.58)
    container(100_000_000)
    long = md.LennardJones(cutoff=3.0)
    refused_at_once(
        lambda: md.Simulation(crystal, long, backend="cpu"), MemoryError, "neighbours.*shorter cutoff"
    )
    container(20_000_000)
    refused_at_once(lambda: md.Simulation(crystal, backend="cpu"), MemoryError, r"62,500 atoms .* 0\.02 GB")


@pytest.mark.slow
def test_a_term_that_would_not_fit_leaves_the_simulation_as_it_was(container):
    container(30_000_000)
    cluster = md.System(md.build.lattice("fcc", 11, constant=0.58).positions)
    with pytest.raises(MemoryError, match="neighbours"):
        md.Simulation(cluster, md.LennardJones(), backend="cpu")
    sim = md.Simulation(cluster, md.LennardJones(cutoff=0.9), backend="cpu")
    forces = sim.forces().copy()
    with pytest.raises(MemoryError, match="shorter cutoff"):
        sim.add(md.LennardJones(name="all_pairs"))
    assert [term.name for term in sim.interactions] == ["lennard_jones"]
    np.testing.assert_array_equal(sim.forces(), forces)


@pytest.mark.slow
def test_the_cpu_counts_the_mesh(container):
    container(100_000_000)
    ions = md.System([[0, 0, 0], [1, 0, 0]], box=(20, 20, 20), charge=[1, -1])
    with pytest.raises(MemoryError, match=r"Ewald mesh.*looser Ewald tolerance"):
        md.Simulation(ions, md.Ewald(cutoff=0.9), backend="cpu")
