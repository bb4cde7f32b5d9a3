import numpy as np
import pytest
from support.systems import argon

import mdwidget as md
from mdwidget.backends.choice import Choice

TERMS = {
    "argon": ("repulsion", "attraction"),
    "salt": ("repulsion", "attraction", "damped_coulomb"),
    "three-terms": ("lennard_jones", "coulomb", "soft_sphere"),
}
every_preset = pytest.mark.parametrize("name", TERMS)


def strongest_bragg_peak(sim):
    """The largest structure factor per atom: near 1 for a crystal, near 0 for a liquid."""
    waves = np.exp(2j * np.pi * np.arange(-20, 21)[:, None, None] * (sim.positions / sim.box[0, 0]))
    x, y, z = waves.transpose(2, 0, 1)
    peaks = np.array([np.abs((row * y) @ z.T / len(sim.system)) ** 2 for row in x])
    peaks[20, 20, 20] = 0
    return peaks.max()


def assert_is_a_settled_lively_liquid(sim):
    target, start, first = sim.integrator.temperature, np.array(sim.positions), sim.potential_energy()
    assert sim.temperature() == pytest.approx(target, rel=1e-5)
    assert strongest_bragg_peak(sim) < 0.08
    samples = []
    for _ in range(20):
        sim.run(50)
        samples.append((sim.temperature(), sim.potential_energy(), sim.pressure()))
    temperature, energy, pressure = np.mean(samples, axis=0)
    assert temperature == pytest.approx(target, rel=0.05)
    assert abs(energy - first) < 0.15 * sim.kinetic_energy()
    assert energy < 0 < pressure  # bound, and not tearing open
    assert strongest_bragg_peak(sim) < 0.08
    # In a crystal, the mean square displacement levels off near 0.01 nm^2.
    assert np.mean(np.sum((sim.positions - start) ** 2, axis=1)) > 0.05


def test_names():
    assert md.presets.names() == tuple(TERMS)
    with pytest.raises(ValueError, match="did you mean 'three-terms'"):
        md.presets.load("three_terms")


@every_preset
def test_a_preset_is_a_settled_lively_liquid(name, backend):
    sim = md.presets.load(name, backend=backend)
    assert (sim.enabled, sim.backend, sim.step) == (TERMS[name], backend, 0)
    assert len(sim.system) in {"cpu": (500, 512), "cuda": (4000, 4096)}[backend]
    assert sim.system.charge.sum() == 0
    assert_is_a_settled_lively_liquid(sim)


@every_preset
def test_the_size_for_a_gpu_is_the_same_liquid_and_its_copies_part_ways(name, monkeypatch):
    small = md.presets.load(name, backend="cpu")
    monkeypatch.setattr(md.presets, "choose", lambda backend: Choice("cuda", "pretended"))
    large, n = md.presets.load(name, backend="cpu"), len(small.system)
    assert len(large.system) == 8 * n and np.array_equal(large.box, 2 * small.box)
    assert large.energies() == pytest.approx({k: 8 * v for k, v in small.energies().items()}, rel=1e-4)
    assert_is_a_settled_lively_liquid(large)
    moves = large.positions - large.system.positions
    assert np.corrcoef(moves[:n].ravel(), moves[-n:].ravel())[0, 1] < 0.2


def test_seed_and_precision_are_passed_on():
    first, again, other = (
        md.presets.load("argon", backend="cpu", precision="double", seed=s) for s in (1, 1, 2)
    )
    for sim in (first, again, other):
        sim.run(10)
    assert first.precision == "double" and first.energies() == again.energies() != other.energies()


def test_the_measure_of_order_sees_a_crystal():
    assert strongest_bragg_peak(md.Simulation(argon(512), backend="cpu")) > 0.9
