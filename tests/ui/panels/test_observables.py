"""The pages of what a run observes."""

import warnings

import numpy as np
import pytest
from ui.driver import eventually
from ui.pages import PHI, PSI, choose, download, fork, open_page, pane, pane_when, pentane, press

import mdwidget as md
from mdwidget.ui.transport.maps import BLANK


@pytest.fixture
def sim(backend):
    sim = pentane(backend)
    sim.observe("phi", PHI, every=10)
    sim.observe("psi", PSI, every=10)
    sim.run(2000)
    return sim


def test_it_opens_on_the_first_observable_with_its_histogram_and_mean(drive, sim):
    ui = drive(sim)
    assert ui.stage.opening["header"]["extras"]["plots"]["data"]["page"] == "observable:phi"
    ui.show().pause()
    page, series = pane(ui), sim.observables["phi"]
    assert page.own == [["observable:phi", "phi"], ["observable:psi", "psi"]]
    assert page.results[0].startswith(f"Mean {series.mean} rad")
    (chart,) = page.charts
    count, bins = chart["layers"][0]["count"], chart["histograms"][0]["count"]
    np.testing.assert_allclose(page.values[count : 2 * count], series.values, atol=1e-6)
    assert page.values[-bins:].sum() * 2 * np.pi / bins == pytest.approx(1, rel=1e-5)

    data = ui.explorer.data("phi")
    np.testing.assert_array_equal(data["value"], series.values)
    assert len(data["histogram_density"]) == bins and len(ui.explorer.figure("phi").axes) == 2
    name, content = download(ui, "CSV")
    assert name == "mdwidget-phi.csv" and content.decode("utf-8-sig").startswith("Time (ps),phi (rad),")


def test_a_long_series_is_thinned(drive, sim):
    sim.observe("phi", PHI, every=1)
    sim.run(20_000)
    ui = drive(sim).show().pause()
    assert open_page(ui, "observable:phi").values.nbytes < 6000
    assert len(ui.explorer.data("phi")["time"]) > 20_000


def test_two_make_a_map(drive, sim):
    ui = drive(sim).show().pause()
    open_page(ui, "observable:psi")
    page = choose(ui, "view", "against:phi")
    (layer,), data = page.map["layers"], ui.explorer.data("psi", against="phi")
    assert (page.map["xLabel"], page.map["yLabel"]) == ("phi (rad)", "psi (rad)")
    assert layer["latest"] == [sim.observables[name].values[-1] for name in ("phi", "psi")]
    np.testing.assert_array_equal(page.shades.reshape(layer["shape"]) == BLANK, data["z"] == 0)
    assert download(ui, "CSV")[0] == "mdwidget-psi-against-phi.csv"
    assert "data(&quot;psi&quot;, against=&quot;phi&quot;)" in ui.markup
    with pytest.raises(ValueError, match="only an observable"):
        ui.explorer.data("speeds", against="phi")
    sim.observables["phi"].close()
    pane_when(ui, lambda page: page.charts and not page.map)


def test_a_cell_adds_and_removes_one_whatever_its_name(drive, backend):
    ui = drive(pentane(backend)).show()
    ui.open("Export")
    series = ui.sim.observe("energy", lambda sim: {"<b>": sim.time, "$x$": 1.0}, every=5)
    pane_when(ui, lambda page: page.page == "observable:energy" and page.charts)
    assert choose(ui, "entry", "energy[$x$]").results[0].startswith("Mean 1")
    assert "kinetic" in ui.explorer.data("energy") and "<b>" in ui.explorer.data("observable:energy")
    assert download(ui, "Figure")[0] == "mdwidget-energy-x.png"
    assert [action["name"] for action in pane(ui).actions] == ["remove"]
    series.close()
    pane_when(ui, lambda page: page.page == "energy" and not page.own)
    assert not ui.alert


def test_restart_rewind_and_reset_take_the_samples_back(drive, sim):
    ui, series = drive(sim).show(), sim.observables["phi"]
    eventually(lambda: len(ui.session.checkpoints) > 3)
    count = len(ui.pause().sim.observables["phi"])
    ui.open("Rewind")
    ui["Go back"].value = ui["Go back"].min
    pane_when(ui, lambda page: len(series) < count and page.averaged == f"{len(series)} samples")
    ui.say(type="plot-restart")
    pane_when(ui, lambda page: not page.charts)
    assert len(sim.observables["psi"])
    ui["Reset"].click()
    eventually(lambda: not len(sim.observables["psi"]))
    assert not ui.alert


def test_b_observes_what_is_added_after_the_fork_and_can_be_kept(drive, sim):
    ui = drive(sim).show()
    branch = fork(ui, "periodic_torsion")
    series = sim.observe("ends", md.cv.distance(0, 4), every=5)
    eventually(lambda: len(series) > 20)
    page = pane(ui.pause())
    assert page.page == "observable:ends"
    assert len(page.charts[0]["layers"]) == len(page.charts[0]["histograms"]) == 2
    assert [layer["branch"] for layer in choose(ui, "view", "against:phi").map["layers"]] == ["A", "B"]
    sim.observables["psi"].close()
    eventually(lambda: "psi" not in branch.observables)
    of_b = ui.pause().explorer.data("ends")["value_b"]
    ui["Keep B"].click()
    ui.settle()
    np.testing.assert_array_equal(series.values, of_b)


def test_an_error_shows_once_as_text_and_raises_no_warning(drive, backend):
    sim = pentane(backend)

    def failing(sim):
        if sim.step:
            raise KeyError("<b>gone</b>")
        return 1.0

    sim.observe("mine", failing, every=5)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        ui = drive(sim).show()
        assert "KeyError: '<b>gone</b>'" in eventually(lambda: ui.notice)
        assert "<b>gone" not in ui.markup
        ui["Play"].click()
        ui.wait_for_motion()
        warnings.warn("a cell's own", stacklevel=1)
    assert [str(warning.message) for warning in caught] == ["a cell's own"]
    assert not ui.notice and not ui.alert
    pane_when(ui, lambda page: "KeyError" in page.note)


def test_controls_hide_each_new_thing(drive, sim):
    ui = drive(sim, ["plots"]).show()
    assert (pane(ui).page, pane(ui).own, pane(ui).more) == ("energy", [], [])
    ui.explorer.close()
    ui = drive(sim, ["plots", "observables"]).show()
    for atom in (0, 4):
        ui.say(type="pick", atom=atom)
    press(ui, "restrain")
    press(ui, "remove")
    assert not pane(ui).actions and list(sim.observables) == ["phi", "psi"] and len(sim.interactions) == 3
