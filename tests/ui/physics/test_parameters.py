"""The sliders' ranges for the catalogue's terms."""

import pytest
from support.catalogue import CATALOGUE, example, simulation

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
