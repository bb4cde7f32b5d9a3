"""The pages behind the plot pane's More menu."""

import numpy as np
import pytest
from ui.driver import eventually
from ui.pages import choose, open_page, pane, pane_when, pentane

import mdwidget as md
from mdwidget.ui.physics.analyses import ANALYSES


def samples(ui):
    """Of each of these analyses that has been made."""
    with ui.sim.lock:
        samplers = ui.feature("plots")._runs[0]._samplers.items()
        return {key: one.analysis.samples for key, one in samplers if key.split()[0] in ANALYSES}


@pytest.mark.slow
def test_each_has_curves_and_samples_only_while_it_is_on_show(drive):
    ui = drive("argon").show()
    ui.wait_for_motion()
    assert [name for name, _, _ in pane(ui).more] == list(ANALYSES) and not samples(ui)
    for name in ANALYSES:
        open_page(ui, name)
        pane_when(ui, lambda page: page.charts and page.charts[0]["layers"][0]["count"] > 1)
        assert ui.explorer.data(name) and ui.feature("plots").csv(name)
    open_page(ui, "energy")
    before = samples(ui)
    ui.wait_for_motion()
    assert samples(ui) == before and not ui.alert


def test_a_correlation_is_sampled_at_exact_steps_which_resolve_the_motion(drive, backend, monkeypatch):
    sim, steps, sample = pentane(backend), [], md.analysis.VelocityAutocorrelation.sample
    sim.integrator = md.Langevin(0.004, 300.0, friction=1.0)
    monkeypatch.setattr(
        md.analysis.VelocityAutocorrelation, "sample", lambda self: (steps.append(sim.step), sample(self))
    )
    ui = drive(sim).show()
    open_page(ui, "spectrum")
    page = pane_when(ui, lambda page: "peak" in page.results[0] and page.note != "Sampled every 5 steps.")
    every, count = ui.feature("plots")._runs[0].interval("vacf"), len(steps)
    eventually(lambda: len(steps) > count + 30)
    assert every < 5 and set(np.diff(steps[count : count + 30])) == {every}, page.note


def test_menus_choose_the_axis_and_the_element(drive):
    ui = drive("salt").show().pause()
    assert open_page(ui, "density_profile").charts[0]["xLabel"] == "z (nm)"
    both = ui.explorer.data("density_profile")["density"].mean()
    assert choose(ui, "axis", "x").charts[0]["xLabel"] == "x (nm)"
    choose(ui, "element", "Na")
    assert ui.explorer.data("density_profile")["density"].mean() == pytest.approx(both / 2)


def test_one_that_does_not_apply_says_why_in_the_widgets_words(drive, backend):
    ui = drive(pentane(backend)).show()
    assert open_page(ui, "structure_factor").results == ["Open space has no wave vectors."]
    ui.sim.integrator = md.Brownian(temperature=300.0, friction=500.0, dt=0.0005)
    assert "choose another thermostat" in open_page(ui, "vacf").results[0]
    ui.wait_for_motion()
    assert not ui.alert
