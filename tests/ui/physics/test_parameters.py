"""The sliders' ranges for the catalogue's terms."""

import numpy as np
import pytest
from support.catalogue import CATALOGUE, example, simulation

import mdwidget as md
from mdwidget.ui.physics import parameters

CASES = [pytest.param(name, marks=() if name == "LennardJones" else pytest.mark.slow) for name in CATALOGUE]


@pytest.mark.parametrize("name", CASES)
def test_every_slider_of_the_catalogue_gives_back_its_setting(name):
    term = example(name)
    sim = simulation([term], "cpu")
    values, found = parameters.settings(term, sim.system), parameters.slider_specs(term, sim.system)
    assert found
    for spec in found:
        number = spec.number(values[spec.key])
        assert spec.low <= number <= spec.high
        sim.update(term.name, **{spec.key: spec.setting(number)})
    assert sim.energies() == pytest.approx(simulation([term], "cpu").energies(), rel=1e-9)


def test_a_slider_scales_phases_of_0_and_pi_and_keeps_them_apart():
    system = md.System(np.random.default_rng(1).random((5, 3)))
    term = md.PeriodicTorsion([[0, 1, 2, 3], [1, 2, 3, 4]], k=1.0, periodicity=2, phase=[0.0, np.pi])
    (spec,) = (each for each in parameters.slider_specs(term, system) if each.key == "phase")
    assert spec.is_factor and spec.number(term.phase) == 1
    assert spec.setting(1.2) == pytest.approx([0, 1.2 * np.pi])
