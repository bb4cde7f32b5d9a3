"""Restraints, metadynamics and energies that depend on the time, as terms in the widget."""

import ipywidgets
import numpy as np
import pytest
from ui.driver import descendants, eventually
from ui.pages import PHI, PSI, choose, download, fork, open_page, pane, pane_when, pentane, press

import mdwidget as md
from mdwidget.core.stability import UnstableError
from mdwidget.ui.physics import parameters
from mdwidget.ui.physics.atom_values import left_out
from mdwidget.ui.physics.diagnosis import in_plain_words

ENDS = md.cv.distance(0, 4)


@md.bias
def umbrella(s, k=100.0, s0=0.0):
    return k * (s - s0) ** 2 / 2


@md.external
def shaking(x, y, z, t, force=1.0, omega=3.0):
    return force * x * md.math.cos(omega * t)


def card(ui, label):
    """The labels of its sliders, and its text."""
    drawer = ui.open("Terms")
    ui.settle()
    next(w for w in descendants(drawer) if getattr(w, "description", "") == label).click()
    ui.settle()
    sliders = [w.description for w in descendants(drawer) if isinstance(w, ipywidgets.FloatSlider)]
    return sliders, ui.text("mdw-note")


def hills(sim):
    return sum(map(len, sim.context.forcefield.hills.values()))


def test_a_button_restrains_a_variable_where_it_is(drive, backend):
    sim = pentane(backend)
    sim.observe("ends", ENDS, every=10)
    ui = drive(sim).show().pause()
    press(ui, "restrain")
    press(ui, "restrain")
    (term,) = sim.interactions[3:]
    assert ui["Restraint on ends"].value and term.s0 == pytest.approx(ENDS(sim), abs=1e-3)
    sliders, text = card(ui, "Restraint on ends")
    assert sliders == ["k", "s₀"] and "s is ends (nm)" in text
    ui.type_over("s₀", "0.3")
    sim.run(5000)
    assert np.mean(sim.observables["ends"].values[-300:]) < 0.45
    ui["Remove"].click()
    pane_when(ui, lambda page: len(sim.interactions) == 3 and page.actions[0]["name"] == "restrain")


def test_a_button_starts_metadynamics_on_a_pair_and_all_else_goes_on(drive, backend):
    sim = pentane(backend)
    sim.observe("phi", PHI, every=10)
    sim.observe("ends", ENDS, every=10)
    ui, name = drive(sim).show(), "Metadynamics on ends and phi"
    choose(ui, "view", "against:ends")
    press(ui, "metadynamics")
    page = pane_when(ui, lambda page: page.page == f"free_energy:{name}" and page.map and hills(sim) > 3)
    assert (page.map["xLabel"], page.map["zLabel"]) == ("ends (nm)", "Free energy (kJ/mol)")
    assert card(ui, name)[0] == ["height", "width", "bias_factor"]
    before = sim.interactions[-1].width
    ui.type_over("width", "2")
    np.testing.assert_allclose(sim.interactions[-1].width, 2 * before)

    ui.open("View")
    ui["Colour by"].value = "Energy"
    eventually(lambda: f"less {name}" in ui.frames[-1].extras["view"].data.get("bar", {}).get("title", ""))
    for title in ("Conditions", "Kernel source"):
        ui.open(title)
    count = hills(ui.pause().sim)
    np.testing.assert_array_equal(ui.explorer.data("free_energy")["z"], sim.free_energy().values)
    assert download(ui, "CSV")[1].decode("utf-8-sig").startswith("ends (nm),phi (rad),Free energy")
    ui.open("Rewind")
    ui["Go back"].value = ui["Go back"].min
    pane_when(
        ui, lambda page: hills(sim) < count and (not page.map or f"{hills(sim)} hill" in page.results[0])
    )
    assert not ui.alert


def test_it_opens_on_a_free_energy_which_each_branch_fills(drive, backend):
    sim = pentane(backend)
    sim.observe("psi", PSI)
    sim.add(md.Metadynamics([PHI], every=20))
    ui = drive(sim).show()
    page = pane_when(ui, lambda page: page.charts)
    assert page.page == "free_energy:metadynamics" and page.charts[0]["rules"][0]["label"] == "Now"
    assert page.charts[0]["xRange"] == pytest.approx([-np.pi, np.pi])
    branch = fork(ui, "metadynamics")
    pane_when(ui, lambda page: len(page.charts[0]["layers"]) == 2 and hills(sim) > hills(branch))
    ui.pause()["Reset"].click()
    pane_when(ui, lambda page: "No hills yet" in page.results[0])
    open_page(ui, "ledger")
    assert not ui.alert and pane(ui).page == "ledger"


def test_a_free_energy_of_b_alone_is_drawn_as_bs(drive, backend):
    sim = pentane(backend)
    sim.add(md.Metadynamics([PHI], every=20))
    sim.toggle("metadynamics", False)
    ui = drive(sim).show()
    assert (
        pane(ui).page == "energy"
        and "Tick Metadynamics" in open_page(ui, "free_energy:metadynamics").results[0]
    )
    fork(ui, "metadynamics")
    assert pane_when(ui, lambda page: page.charts).charts[0]["onlyB"]
    assert set(ui.explorer.data("free_energy")) == {"s_b", "free_energy_b"}


def test_sliders_span_the_variable_and_the_time_has_none(backend):
    system = pentane(backend).system

    def specs(term):
        return {spec.key: spec for spec in parameters.slider_specs(term, system)}

    own = specs(umbrella(ENDS))
    assert (own["k"].unit, own["s0"].unit, own["s0"].low) == ("kJ/mol/nm^2", "nm", 0) and own["s0"].high > 1
    near_zero = specs(md.Restraint(PHI, 50.0, 0.01))["s0"]
    assert (near_zero.low, near_zero.high) == (-np.pi, np.pi)
    assert list(specs(md.Restraint(ENDS, 50.0, 0.4, speed=0.01))) == ["k", "s0", "speed"]
    assert {key: spec.unit for key, spec in specs(shaking()).items()} == {"force": "", "omega": ""}


@pytest.mark.slow
def test_cards_colours_and_modes_with_terms_that_depend_on_the_time(drive, backend):
    sim = pentane(backend)
    for term in (shaking(), md.Restraint(ENDS, 50.0, 0.4, speed=0.001), md.Metadynamics([PHI], every=20)):
        sim.add(term)
    ui = drive(sim).show()
    sliders, text = card(ui, sim.interactions[3].label)
    assert len(sliders) == 2 and "t is the time" in text
    ui.open("View")
    ui["Colour by"].value = "Energy"
    eventually(lambda: "low" in ui.frames[-1].extras["view"].data.get("bar", {}))
    ui["Modes"].click()
    eventually(lambda: ui.stage.spectrum.get("busy") is False)
    assert ui.stage.spectrum.get("wavenumbers"), ui.stage.spectrum["caution"]
    assert "leave out" in ui.stage.spectrum["summary"] and not ui.alert


def test_a_bias_that_blows_up_is_blamed_and_unticking_it_goes_on(drive, backend):
    sim = pentane(backend)
    sim.add(md.Metadynamics([PHI], every=20))
    ui = drive(sim).show()
    eventually(lambda: len(ui.session.checkpoints) > 11)
    sim.add(md.Restraint(ENDS, 1e9, 0.3))
    assert "you added Restraint" in eventually(lambda: ui.alert)
    count = hills(sim)
    ui.tick("restraint", False)
    eventually(lambda: ui.session.playing and hills(sim) > count and not ui.alert)


def test_a_group_that_spreads_round_the_box_is_explained(backend):
    sim = md.presets.load("argon", backend=backend)
    sim.add(umbrella(md.cv.gyration(range(0, sim.system.n_atoms, 2)), name="Squeeze"))
    words = in_plain_words(UnstableError(md.core.stability.spread_group(sim.context)), sim)
    assert words.startswith("The atoms that Squeeze acts on have spread") and "md." not in words


def test_triplets_and_implicit_water_have_cards_and_count_in_the_colours(drive, backend):
    @md.triplet(label="Bend")
    def bend(rij, rik, cos_theta, cutoff, k=50.0):
        return k * cos_theta**2 * (cutoff - rij) ** 2 * (cutoff - rik) ** 2

    sim = pentane(backend)
    sim.add(bend(cutoff=0.6)), sim.add(md.molecular.GeneralizedBorn(0.17, 0.72))
    ui = drive(sim).show().pause()
    sliders, text = card(ui, "Bend")
    assert sliders == ["k", "cutoff"] and "each two of its neighbours" in text
    sliders, text = card(ui, "Solvent")
    assert len(sliders) == 3 and "pays for its open surface" in text
    assert left_out(sim) == []


def test_a_preset_that_has_metadynamics_is_offered_no_second_one(drive):
    ui = drive("butene").show()
    assert [each["name"] for each in open_page(ui, "observable:Torsion").actions] == ["restrain"]
    press(ui, "metadynamics"), press(ui, "restrain")
    assert [term.name for term in ui.sim.interactions[-2:]] == ["metadynamics", "Restraint on Torsion"]
    ui.tick("metadynamics", True)
    open_page(ui, "free_energy:metadynamics")
    (said,) = pane_when(ui, lambda page: page.charts).results
    assert "none has reached; it includes the bias of Restraint on Torsion" in said
