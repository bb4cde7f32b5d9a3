"""S(k) against its definition, Bragg's peaks and the ideal gas."""

import itertools

import numpy as np
import pytest

import mdwidget as md
from mdwidget import analysis


def measured(system, backend="cpu", **options):
    found = analysis.StructureFactor(md.Simulation(system, (), backend=backend), **options)
    found.sample()
    return found


@pytest.mark.parametrize(
    "box",
    [
        np.diag([2.0, 2.5, 3.0]),
        [[2, 0, 0], [2.7, 2.2, 0], [-0.5, 0.8, 2.4]],
        [[3, 0, 0], [1.1, 2.5, 0], [0, 0, 1]],
    ],
    ids=["rectangular", "tilted", "plane"],
)
def test_it_is_the_sum_over_atoms_at_every_wave_vector(backend, box):
    d = 2 if box[2][2] == 1 else 3
    positions = np.random.default_rng(0).uniform(-4, 7, (80, 3)) * (np.arange(3) < d)
    system = md.System(positions, box, dimensions=d, elements=["Ar"] * 50 + ["Kr"] * 30)
    found = measured(system, backend, element="Ar", k_max=15.0, bins=12).arrays()
    orders = np.array(list(itertools.product(range(-10, 11), repeat=d)))
    waves = 2 * np.pi * orders @ np.linalg.inv(np.array(box)[:d, :d]).T
    k = np.linalg.norm(waves, axis=1)
    waves, k = waves[(k > 0) & (k < 15)], k[(k > 0) & (k < 15)]
    s, bins = np.abs(np.exp(1j * waves @ positions[:50, :d].T).sum(axis=1)) ** 2 / 50, k // 1.25
    assert found["k"] == pytest.approx([k[bins == b].mean() for b in np.unique(bins)])
    assert found["s"] == pytest.approx([s[bins == b].mean() for b in np.unique(bins)], rel=0.005)


def test_a_crystal_scatters_only_at_its_bragg_peaks():
    found = measured(md.build.lattice("fcc", 3, constant=0.5), k_max=45.0, bins=2000)
    k, s = found.arrays()["k"], found.arrays()["s"]
    assert (k[s > 1e-3] * 0.5 / (2 * np.pi)) ** 2 == pytest.approx([3, 4, 8, 11, 12])
    assert s[s > 1e-3][0] == pytest.approx(108 * 8 / 32, rel=0.005)  # 8 of the box's 32 waves of that length
    assert measured(md.build.lattice("fcc", 3, constant=0.5)).peak.value == pytest.approx(
        2 * np.pi * np.sqrt(3) / 0.5, rel=1e-4
    )


def test_an_ideal_gas_has_no_structure_even_while_it_shears():
    system = md.System(np.random.default_rng(0).uniform(0, 3, (200, 3)), (3, 3, 3))
    sim = md.Simulation(md.build.maxwell_boltzmann(system, 300), (), md.Langevin(0.05), "cpu", seed=1)
    sim.deformation = md.Deformation(xy=0.05)
    found = analysis.StructureFactor(sim, k_max=12.0, bins=6)
    analysis.collect(sim, found, steps=12_800, every=100)
    s, error = found.arrays()["s"][1:], found.arrays()["s_error"][1:]
    assert (np.abs(s - 1) < 3.5 * error).all() and error.max() < 0.05


def test_argon_has_its_peak_where_neutrons_find_it():
    sim = md.presets.load("argon", backend="cpu")
    found = analysis.StructureFactor(sim)
    analysis.collect(sim, found, steps=800, every=50)
    assert found.peak.value == pytest.approx(20.0, abs=0.4)  # the commonly quoted 2.0 per angstrom
    assert 0 < found.peak.error < 0.2


@pytest.mark.parametrize(("k_max", "remedy"), [(1e4, "use at most"), (0.5, "use more than")])
def test_a_range_that_the_box_cannot_give_is_refused(k_max, remedy):
    with pytest.raises(ValueError, match=remedy):
        measured(md.build.lattice("fcc", 3, constant=0.5), k_max=k_max)
