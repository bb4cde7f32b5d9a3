"""The plot pane's pages, as a view is sent them."""

from types import SimpleNamespace

import numpy as np
import pytest
from ui.driver import eventually

import mdwidget as md
from mdwidget.plotting.charts import Chart, Series
from mdwidget.ui.physics.measurements import PANELS, Measurements
from mdwidget.ui.transport.charts import encode

MEASURED = [panel for panel in PANELS if panel != "energy"]


def decoded(specs, values):
    """For each chart and branch, its numbers by the curve's label."""
    numbers = iter(np.frombuffer(values, "<f4"))
    charts = []
    for spec in specs:
        charts.append([])
        for layer in spec["layers"]:
            keys = ["x"]
            for curve in layer["curves"]:
                keys += [curve["label"], "error"][: 1 + curve["band"]]
            charts[-1].append({key: np.array([next(numbers) for _ in range(layer["count"])]) for key in keys})
    assert next(numbers, None) is None
    return charts


def latest(driver):
    extra = next(frame.extras["plots"] for frame in reversed(driver.frames[:]) if "plots" in frame.extras)
    samples = int((extra.data["averaged"] or "0").split()[0].replace(",", ""))
    return SimpleNamespace(**extra.data, numbers=decoded(extra.data["charts"], extra.values), samples=samples)


def open_page(driver, page):
    driver.say(type="plot-page", page=page)
    eventually(lambda: latest(driver).page == page)
    return latest(driver)


def measurements(sim):
    return Measurements(sim, (sim.system.elements[0],) * 2)


def test_samples_that_a_compilation_holds_up_leave_no_gap_in_a_hidden_page(monkeypatch):
    sim = md.presets.load("argon", backend="cpu", seed=1)
    clock = SimpleNamespace(now=1.0, cost=3e-4)
    sample = md.analysis.PressureTensor.sample

    def timed(self):
        clock.now += clock.cost
        sample(self)

    monkeypatch.setattr(
        "mdwidget.ui.physics.measurements.time", SimpleNamespace(perf_counter=lambda: clock.now)
    )
    monkeypatch.setattr(md.analysis.PressureTensor, "sample", timed)
    measured = measurements(sim)
    for frame in range(20):
        clock.now, clock.cost = clock.now + 0.2, 0.01 if 5 <= frame < 15 else 3e-4
        sim.run(1)
        measured.sample("stress")
    assert np.diff(measured.arrays("tensor")["time"]) == pytest.approx([sim.integrator.dt] * 19)


def test_the_potentials_are_the_terms_own_in_their_colours_over_g_of_r(drive):
    driver = drive("argon").show().pause()
    page = open_page(driver, "structure")
    (potential,), (structure,) = page.numbers
    near = (potential["x"] > 0.34) & (potential["x"] < 0.8)
    x, epsilon = 0.34 / potential["x"][near], driver.sim.system.epsilon[0]
    # Up to the shift that makes the energy end at zero.
    assert np.ptp(potential["Sum"][near] - 4 * epsilon * (x**12 - x**6)) < 1e-4
    assert structure["x"][np.argmax(structure[""])] == pytest.approx(0.37, abs=0.025)
    assert page.charts[0]["xRange"] == page.charts[1]["xRange"]
    colours = {curve["label"]: curve["colour"] for curve in page.charts[0]["layers"][0]["curves"]}
    assert all(colours[term["label"]] == term["colour"] for term in driver.frames[-1].terms)

    driver.tick("attraction", False)
    eventually(lambda: "Attraction" not in latest(driver).numbers[0][0])


@pytest.mark.slow
def test_averages_grow_and_restart_on_the_button_and_on_every_change(drive):
    driver = drive("argon").show()
    open_page(driver, "thermodynamics")
    changes = [
        lambda: driver.say(type="plot-restart"),
        lambda: driver.tick("attraction", False),
        lambda: driver.sim.update("repulsion", epsilon=1.1),
        lambda: driver.sim.set_temperature(120),
        driver["Reset"].click,
    ]
    for change in changes:
        driver["Play"].click()
        eventually(lambda: latest(driver).samples > 3 and driver.frames[-1].playing)
        driver.pause()
        change()
        eventually(lambda: latest(driver).samples == 1)


@pytest.mark.slow
def test_a_pair_of_elements_can_be_chosen(drive):
    driver = drive("salt").show().pause()
    unlike = open_page(driver, "structure")
    assert unlike.pairs[unlike.pair] == "Na–Cl"
    driver.say(type="plot-pair", pair=unlike.pairs.index("Na–Na"))
    eventually(lambda: latest(driver).pair != unlike.pair)
    for page, sign, peak in ((unlike, -1, 0.26), (latest(driver), 1, 0.4)):
        (potential,), (structure,) = page.numbers
        assert np.sign(np.interp(0.5, potential["x"], potential["Sum"])) == sign
        assert structure["x"][np.argmax(structure[""])] == pytest.approx(peak, rel=0.2)


@pytest.mark.slow
def test_a_new_view_gets_the_page_and_nonsense_changes_nothing(drive):
    driver = drive("salt").show().pause()
    open_page(driver, "speeds")
    for message in ({"type": "plot-page", "page": "none"}, {"type": "plot-pair", "pair": 99}):
        driver.say(**message)
    driver.show("second")
    assert driver.frames[-1].extras["plots"].data["page"] == "speeds"
    assert not driver.alert


@pytest.mark.slow
def test_both_branches_are_on_every_page_until_one_is_kept(drive):
    driver = drive("argon").show()
    driver.sim.deformation = md.Deformation(xy=0.01)  # for the page of the stress
    driver.open("Compare")
    driver["Fork"].click()
    eventually(lambda: "compare" in driver.frames[-1].extras)
    for panel in MEASURED:
        open_page(driver, panel)
        eventually(lambda: {len(chart) for chart in latest(driver).numbers} == {2})
        assert [result[:2] for result in latest(driver).results] == ["A:", "B:"]
    data = driver.explorer.data("thermodynamics")
    assert data["pressure_b"][-1] > 2 * data["pressure"][-1]  # B has lost its attraction
    driver["Keep A"].click()
    eventually(lambda: len(latest(driver).results) == 1)


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda sim: sim.toggle("attraction"), id="terms"),
        pytest.param(lambda sim: sim.update("attraction", epsilon=2.0), id="parameter"),
        pytest.param(lambda sim: sim.set_temperature(120), id="temperature"),
        pytest.param(lambda sim: setattr(sim, "box", 1.02 * sim.box), id="density"),
    ],
)
def test_a_published_value_shows_only_at_its_conditions(backend, change):
    sim = md.presets.load("argon", backend=backend)
    before = measurements(sim).page("structure")
    assert "published 0.37" in before.result
    assert [rule.value for rule in before.charts[1].rules if rule.axis == "x"] == [0.37]
    change(sim)
    after = measurements(sim).page("structure")
    assert "published" not in after.result and "94.4 K" in after.note
    assert not [rule for rule in after.charts[1].rules if rule.axis == "x"]


def test_the_published_diffusion_is_for_a_run_with_no_friction(backend):
    sim = md.presets.load("argon", backend=backend)
    page = measurements(sim).page("diffusion")
    assert "published" not in page.result and "thermostat off" in page.note
    sim.integrator = md.VelocityVerlet(dt=0.008)
    assert "published 2.43" in measurements(sim).page("diffusion").result


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["dimer", "water", "gas-2d", "crystal-2d"])
def test_every_page_of_an_unusual_system_has_finite_curves(backend, preset):
    sim = md.presets.load(preset, backend=backend)
    sim.deformation = None if sim.box is None else md.Deformation(xy=0.05)
    run = measurements(sim)
    for _ in range(12):
        sim.run(5)
        for panel in set(MEASURED) - {"ledger"}:
            run._sample(panel, np.inf)
    for panel in MEASURED:
        if sim.box is None and panel in ("tensor", "stress"):
            assert run.page(panel).result.startswith("Open space has no volume")
            continue
        specs, values = encode([run.page(panel).charts])
        assert specs and all(np.isfinite([spec["xRange"], spec["yRange"]]).all() for spec in specs)
        for (curves,) in decoded(specs, values):
            # A fit and an error need more samples than these.
            assert all(np.isfinite(curves[key]).all() for key in curves.keys() - {"Fit", "error"})
            assert len(curves["x"]) > 1
        assert len(values) < 8000
    assert ("no pressure" in run.page("thermodynamics").note) == (sim.box is None)


def test_a_page_that_does_not_apply_says_why(drive, backend):
    system = md.System([(0, 0, 0), (0.4, 0, 0)], sigma=0.34, epsilon=1.0, fixed=[0, 1])
    driver = drive(md.Simulation(system, md.LennardJones(cutoff=None), backend=backend)).show()
    page = open_page(driver, "diffusion")
    assert not page.charts and "Every atom is fixed" in page.results[0]
    with pytest.raises(ValueError, match="Every atom is fixed"):
        driver.explorer.data("speeds")
    assert not driver.alert


def test_a_long_curve_is_thinned_evenly_and_keeps_its_ends():
    x = np.concatenate([np.arange(0.0, 1000), 1000 + np.arange(3000) / 100])
    ((curves,),) = decoded(*encode([[Chart("", "time", "t", "y", x, (Series("y", "y", 2 * x, "#000"),))]]))
    assert len(curves["x"]) <= 300 and np.diff(curves["x"]).max() < 5
    np.testing.assert_allclose(curves[""][[0, -1]], 2 * x[[0, -1]])


def averaged(ui, panel):
    with ui.sim.lock:
        return ui.feature("plots")._runs[0].page(panel).averaged


def samples(ui, panel):
    return int(averaged(ui, panel).split()[0].replace(",", ""))


@pytest.mark.slow
def test_averages_go_back_with_the_run_and_return_with_it(drive):
    ui = drive("salt").show()
    ui.say(type="plot-page", page="structure")
    panels = "thermodynamics", "structure", "speeds", "diffusion"
    eventually(lambda: len(ui.session.checkpoints) > 15 and samples(ui, "structure") > 6)
    ui.pause().open("Rewind")
    with ui.sim.lock:
        ui.session.timeline.keep_the_present()
    ui["Go back"].value = 70
    ui.settle()
    ui["Go back"].value = 100
    ui.settle()
    latest = [averaged(ui, panel) for panel in panels], ui.explorer.data("structure")["g"]
    count = samples(ui, "structure")
    ui["Go back"].value = 70
    ui.settle()
    assert 1 < samples(ui, "structure") < count
    assert len(times := ui.explorer.data("thermodynamics")["time"]) > 1 and times[-1] <= ui.sim.time
    ui["Go back"].value = 100
    ui.say(type="plot-pair", pair=0)
    ui.settle()
    assert samples(ui, "structure") == 1
    ui.say(type="plot-pair", pair=1)
    ui.settle()
    assert [averaged(ui, panel) for panel in panels] == latest[0]
    np.testing.assert_array_equal(ui.explorer.data("structure")["g"], latest[1])
    ui["Play"].click()
    eventually(lambda: samples(ui, "structure") > count)
    assert not ui.alert


@pytest.mark.slow
def test_b_is_kept_with_its_averages(drive):
    ui = drive().show()
    ui.say(type="plot-page", page="thermodynamics")
    ui.pause().open("Compare")
    ui["Switch in B"].value = "attraction"
    ui["Fork"].click()
    eventually(lambda: ui.session.branch and samples(ui, "thermodynamics") > 10)
    ui.pause()["Keep B"].click()
    ui.settle()
    assert ui.sim.enabled == ("repulsion",) and samples(ui, "thermodynamics") > 5
