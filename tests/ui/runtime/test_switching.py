"""The checkboxes: what a click changes, what it keeps, and what happens when it goes wrong."""

import random
import threading

import numpy as np
import pytest
from ui.driver import eventually

import mdwidget as md
from mdwidget.forces.decorators import pair
from mdwidget.ui.runtime import switcher


@pytest.fixture
def slow_compiler(monkeypatch):
    """Makes a simulation's toggles wait for the returned event, and lists them."""
    go = threading.Event()

    def hold(sim):
        asked, toggle = [], sim.toggle
        monkeypatch.setattr(switcher, "_REST", 1e3)

        def toggle_later(name, on, relax):
            asked.append(name)
            go.wait()
            toggle(name, on, relax=relax)

        monkeypatch.setattr(sim, "toggle", toggle_later)
        return go, asked

    yield hold
    go.set()


@pytest.mark.slow
def test_a_toggle_keeps_positions_velocities_and_plots(drive):
    ui = drive("salt").show()
    ui.wait_for_motion()
    ui.pause().wait_for_rest()
    positions, velocities = np.array(ui.sim.positions), np.array(ui.sim.velocities)
    before, _ = ui.plotted()
    for on in (False, True):
        ui.tick("attraction", on)
        eventually(lambda on=on: ui.frames[-1].terms[1]["on"] == on)
        assert np.isfinite(ui.plotted()[0][-1]).tolist() == [True, True, True, on, True]
    np.testing.assert_array_equal(np.asarray(ui.sim.positions), positions)
    np.testing.assert_array_equal(np.asarray(ui.sim.velocities), velocities)
    rows, markers = ui.plotted()
    np.testing.assert_array_equal(rows[: len(before)], before)
    assert markers == [("attraction", False), ("attraction", True)]


@pytest.mark.slow
def test_the_status_and_the_source_follow_the_tuple(drive):
    ui = drive("salt").show()
    ui.open("Kernel source")
    assert ui.sim.kernel_source.strip() in ui.text("mdw-source")
    ui.tick("attraction", False)
    eventually(lambda: "(repulsion, damped_coulomb)" in ui.status)
    assert ("cached" if ui.sim.compilation.cached else "compiled in") in ui.status
    eventually(lambda: ui.sim.kernel_source.strip() in ui.text("mdw-source"))
    assert "attraction" not in ui.text("mdw-source").lower()
    ui.tick("attraction", True)
    eventually(lambda: "(repulsion, attraction, damped_coulomb)cached" in ui.status)


@pytest.mark.slow
def test_the_old_kernel_runs_while_the_new_one_compiles(drive, slow_compiler):
    ui = drive()
    go, _ = slow_compiler(ui.sim)
    ui.show()["Attraction"].value = False
    eventually(lambda: "compiling" in ui.status)
    ui.wait_for_motion()
    assert ui.sim.enabled == ("repulsion", "attraction")
    assert not ui["Attraction"].value
    go.set()
    eventually(lambda: ui.sim.enabled == ("repulsion",))
    ui.wait_for_motion()


@pytest.mark.slow
def test_clicks_made_during_a_compilation_merge(drive, slow_compiler):
    ui = drive("salt")
    go, asked = slow_compiler(ui.sim)
    ui.show()["Attraction"].value = False
    eventually(lambda: asked)
    ui["Repulsion"].value = False
    ui["Repulsion"].value = True
    ui["Attraction"].value = True
    go.set()
    eventually(lambda: len(ui.sim.history.events) == 2 and "compiling" not in ui.status)
    assert [event.name for event in ui.sim.history.events] == ["attraction", "attraction"]
    assert ui.sim.enabled == ("repulsion", "attraction", "damped_coulomb")


def test_a_tick_of_a_term_that_is_being_removed_is_dropped():
    sim, errors, go = md.presets.load("dimer", backend="cpu"), [], threading.Event()
    nothing = dict.fromkeys(["may_prepare", "on_switch", "after_command"], lambda: None)
    compiler = switcher.Switcher(sim, **nothing, on_error=errors.append)
    sim.toggle("attraction", False)
    compiler.submit(lambda: go.wait() and sim.remove("attraction"), errors.append)
    compiler.request({"attraction": True})
    go.set()
    eventually(lambda: not compiler.busy)
    compiler.close()
    assert errors == [] and "attraction" not in [term.name for term in sim.interactions]


@pytest.mark.slow
def test_a_new_tuple_shows_its_compile_time(drive, monkeypatch):
    monkeypatch.setattr(switcher, "_REST", 1e3)
    ui = drive()
    power = 2 + random.random()  # unseeded, so that no cache can hold this kernel

    @pair
    def novel(r):
        return 1e-6 * r**power

    ui.sim.add(novel(cutoff=0.8))
    ui.show().tick("attraction", False)
    eventually(lambda: "(repulsion, novel)compiled in" in ui.status)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_ten_quick_clicks_end_in_the_right_state(drive, seed):
    ui = drive("three-terms").show()
    names = ui.sim.enabled
    wanted = dict.fromkeys(names, True)
    rng = np.random.default_rng(seed)
    for name in rng.choice(names, 10).tolist():
        wanted[name] = not wanted[name]
        assert ui.checkbox(name).value != wanted[name]
        ui.checkbox(name).value = wanted[name]
        threading.Event().wait(rng.uniform(0, 0.03))
    expected = tuple(name for name in names if wanted[name])
    eventually(lambda: ui.sim.enabled == expected and "compiling" not in ui.status)
    eventually(lambda: {term["name"]: term["on"] for term in ui.frames[-1].terms} == wanted)
    assert {name: ui.checkbox(name).value for name in names} == wanted
    assert tuple(ui.sim.energies()) == expected


def test_tuples_one_click_away_are_compiled_when_idle(drive, monkeypatch):
    monkeypatch.setattr(switcher, "_REST", 0.01)
    ui = drive()
    prepared, prepare = [], ui.sim.prepare
    monkeypatch.setattr(ui.sim, "prepare", lambda names: (prepare(names), prepared.append(names)))
    ui.show()
    eventually(lambda: prepared == [("attraction",), ("repulsion",)])
    assert ui.sim.enabled == ("repulsion", "attraction")
    ui.tick("attraction", False)
    assert ui.sim.compilation.cached


@pytest.mark.slow
def test_repulsion_returns_safely_to_atoms_that_overlap(drive):
    ui = drive().show()
    ui.tick("attraction", False)
    ui.tick("repulsion", False)
    ui.sim.run(500)
    ui.tick("repulsion", True)
    ui.wait_for_motion(frames=15)
    assert not ui.alert


@pytest.mark.slow
@pytest.mark.parametrize("remedy", ["tick", "reset"])
def test_a_blow_up_pauses_and_says_why_until_it_is_mended(drive, remedy):
    ui = drive("salt").show()
    ui.tick("repulsion", False)
    eventually(lambda: ui.alert and "paused" in ui.status)
    assert "repuls" in ui.alert.lower()
    assert "relax=" not in ui.alert
    history = ui.explorer.simulation.history
    assert history.samples[-1].step > history.events[-1].step + 4  # the collapse itself was shown
    ui.wait_for_rest()
    assert np.isfinite(ui.frames[-1].positions).all()
    if remedy == "tick":
        ui["Repulsion"].value = True
    else:
        ui["Reset"].click()
    ui.wait_for_motion(frames=30)
    assert not ui.alert
    assert ui["Repulsion"].value
    assert ui.sim.temperature() < 3 * ui["Temperature"].value


@pytest.mark.slow
def test_a_failed_compilation_is_shown_and_the_tick_goes_back(drive, monkeypatch):
    ui = drive().show()
    monkeypatch.setattr(ui.sim, "toggle", lambda name, on, relax: 1 / 0)
    ui["Attraction"].value = False
    eventually(lambda: "ZeroDivisionError" in ui.alert and ui["Attraction"].value)
    ui.wait_for_motion()
    assert ui.sim.enabled == ("repulsion", "attraction")


@pytest.mark.slow
def test_changes_from_another_cell_show_while_paused(drive):
    ui = drive().show().pause()
    ui.sim.toggle("attraction", False)
    eventually(lambda: not ui["Attraction"].value and "(repulsion)" in ui.status)
    assert ui.plotted()[1] == [("attraction", False)]

    moved = ui.frames[-1].positions[3, 0] + 0.001
    ui.sim.positions[3, 0] += 0.001
    eventually(lambda: ui.frames[-1].positions[3, 0] == pytest.approx(moved, abs=1e-5))

    count = len(ui.plotted()[0])
    ui.sim.add(md.SoftSphere(cutoff=0.8))
    eventually(lambda: "(repulsion, soft_sphere)" in ui.status)
    rows, _ = ui.plotted()
    assert np.isnan(rows[:count, -1]).all() and np.isfinite(rows[-1, -1])
    ui.tick("soft_sphere", False)
    assert ui.sim.enabled == ("repulsion",)


@pytest.mark.slow
def test_a_label_stays_text(drive):
    ui = drive().show().pause()
    label = "<img src=x onerror=alert(1)>"
    ui.sim.add(md.SoftSphere(cutoff=0.8, name=label))
    eventually(lambda: label in ui.status)
    assert not ui[label].description_allow_html
    assert "<img" not in ui.markup
