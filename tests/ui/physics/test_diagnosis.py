"""The causes of a blow-up, in words."""

import re

import numpy as np
import pytest

import mdwidget as md
from mdwidget.ui.physics.diagnosis import in_plain_words


def overlap():
    sim = md.presets.load("argon", backend="cpu")
    sim.positions[0] = np.asarray(sim.positions)[1] + 0.02
    return sim


def water(dt=0.0005, stretch=0.0):
    sim = md.Simulation(*md.build.water(1, periodic=False), md.VelocityVerlet(dt), "cpu", seed=0)
    sim.positions[1, 0] += stretch
    sim.set_temperature(300)
    return sim


def torsion_with_no_angles():
    positions = [[0.15, 0, 0], [0, 0, 0], [0, 0, 0.15], [0, 0.15, 0.15]]
    system = md.System(positions, mass=12.0, epsilon=0.0)
    bonds = md.HarmonicBond([[0, 1], [1, 2], [2, 3]], r0=0.15, k=1e5)
    torsion = md.PeriodicTorsion([[0, 1, 2, 3]], periodicity=2, k=40.0)
    return md.Simulation(system, [bonds, torsion], md.Langevin(0.002, 300.0), "cpu", seed=1)


def root_of_a_negative():
    sim = md.presets.load("argon", backend="cpu")
    sim.add(md.Formula("sqrt(r - 0.5)", name="mine", cutoff=0.8))
    return sim


def squeezed():
    sim = md.presets.load("argon", backend="cpu")
    sim.select([])
    sim.barostat = md.Barostat(pressure=5000)
    return sim


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (overlap, "overlap, and Repulsion"),
        pytest.param(lambda: water(dt=0.01), "vibrates too fast", marks=pytest.mark.slow),
        pytest.param(lambda: water(dt=0.0012, stretch=3), "stretched far", marks=pytest.mark.slow),
        pytest.param(torsion_with_no_angles, "untick Torsions first", marks=pytest.mark.slow),
        pytest.param(root_of_a_negative, "mine has no value", marks=pytest.mark.slow),
        pytest.param(squeezed, "squeezed the box", marks=pytest.mark.slow),
    ],
    ids=["overlap", "stiff bond", "stretched bond", "straight torsion", "formula", "barostat"],
)
def test_each_cause_is_told_without_python(make, words):
    sim = make()
    with pytest.raises(md.UnstableError) as caught:
        sim.run(20_000)
    text = in_plain_words(caught.value, sim)
    assert words.lower() in text.lower()
    assert not re.search(r"sim\.|[_=()]", text)
