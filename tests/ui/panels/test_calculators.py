"""A calculator as a term in the widget: it may have no stress, fail, or be slow."""

import threading
import time

import numpy as np
import pytest
from ase.calculators.calculator import Calculator, all_changes
from ui.driver import PATIENCE, eventually
from ui.pages import download, fork, open_page, pane_when

import mdwidget as md


class Trap(Calculator):
    """A weak harmonic well, with no stress."""

    implemented_properties = ("energy", "forces")

    def __init__(self):
        super().__init__()
        self.before = lambda: None

    def calculate(self, atoms=None, properties=None, system_changes=all_changes):
        self.before()
        super().calculate(atoms, properties, system_changes)
        self.results = {"energy": 1e-4 * np.sum(atoms.positions**2), "forces": -2e-4 * atoms.positions}


@pytest.fixture
def trap():
    return Trap()


@pytest.fixture
def sim(backend, trap):
    system = md.System(
        [(0.2, 0.2, 0.2), (0.6, 0.2, 0.2), (0.2, 0.6, 0.2)],
        box=(3, 3, 3),
        elements="Ar",
        sigma=0.34,
        epsilon=1.0,
    )
    terms = [md.LennardJones(cutoff=1.0), md.Calculator(trap)]
    return md.Simulation(system, terms, md.Langevin(0.004, 90.0), backend, seed=1)


def opened(ui, title):
    """A drawer is built between two steps."""
    next(w for w in ui._labelled(title) if "mdw-tab" in w._dom_classes).click()
    ui.settle()
    return ui.open(title)


def test_every_drawer_and_page_bears_one_with_no_stress(drive, sim, tmp_path):
    ui = drive(sim).show()
    page = open_page(ui, "thermodynamics")
    assert [chart["yLabel"] for chart in page.charts] == ["Temperature (K)"] and "no stress" in page.note
    for name in ("tensor", "viscosity"):
        assert "stress" in open_page(ui, name).results[0]
    for name in ("structure", "ledger", "chemical_potential", "heat_capacity"):
        open_page(ui, name)
    for title in ("Conditions", "Kernel source", "View", "Export", "Terms"):
        opened(ui, title)
    ui["Colour by"].value = "Energy"
    eventually(lambda: "less Trap" in ui.frames[-1].extras["view"].data.get("bar", {}).get("title", ""))
    next(w for w in ui._labelled("Trap") if hasattr(w, "click")).click()
    eventually(lambda: "no formula" in ui.text("mdw-note"))
    ui.choose(barostat=True)
    assert sim.barostat is None and "stress" in ui.text("mdw-refusal")

    (tmp_path / "run.npz").write_bytes(download(ui, "Save run")[1])
    eventually(lambda: "leaves out the calculator trap" in ui.markup)
    with pytest.warns(Warning, match="trap"):
        assert md.load(tmp_path / "run.npz", sim.backend).enabled == ("lennard_jones",)
    ui["Modes"].click()
    eventually(lambda: "Untick Trap" in ui.stage.spectrum.get("caution", ""))
    ui["Play"].click()
    open_page(ui, "thermodynamics")
    ui.session.switcher.request({"trap": False})
    pane_when(ui, lambda page: len(page.charts) == 2)
    assert not ui.alert


@pytest.mark.parametrize("comparing", [False, True], ids=["alone", "comparing"])
def test_an_exception_pauses_shows_once_and_loses_nothing(drive, sim, trap, comparing, monkeypatch):
    ui, shown = drive(sim).show(), []
    if comparing:
        opened(ui, "Compare")
        fork(ui)
    ui.wait_for_motion()
    show_error = ui.session.alert.show_error
    monkeypatch.setattr(ui.session.alert, "show_error", lambda *args: (shown.append(args), show_error(*args)))

    def fail():
        raise RuntimeError("SCF <b>did not converge")

    trap.before = fail
    assert "SCF <b>did not converge" in eventually(lambda: ui.alert) and "'trap'" in ui.alert
    ui.wait_for_rest()
    assert len(shown) == 1 and not ui.frames[-1].playing and ui.frames[-1].step == sim.step
    assert (ui.session.branch is not None) == comparing and ui.session.checkpoints
    if comparing:
        trap.before = lambda: None
    else:
        ui.tick("trap", False)
    ui["Play"].click()
    ui.wait_for_motion()
    assert not ui.alert and (ui.session.branch is not None) == comparing


def test_a_failure_within_as_steps_keeps_the_comparison(drive, sim, trap):
    ui = drive(sim).show()
    opened(ui, "Compare")
    branch = fork(ui)
    ui.wait_for_motion()

    def fail():
        raise RuntimeError("no SCF")

    def fail_within_a(each, steps):
        run(each, 1 if each is sim else steps)
        if each is sim:
            ui.session.run = run
            trap.before = fail
            run(sim, 1)

    run = ui.session.run
    ui.session.run = fail_within_a
    assert "no SCF" in eventually(lambda: ui.alert)
    ui.wait_for_rest()
    assert "no SCF" in ui.alert and ui.session.branch is branch and branch.step < sim.step
    trap.before = lambda: None
    ui["Play"].click()
    ui.wait_for_motion()
    ui.pause()
    assert ui.session.branch is branch and branch.step == sim.step


def test_clicks_do_not_wait_for_a_slow_step(drive, sim, trap):
    sim.toggle("trap", False)
    ui = drive(sim).show()
    ui["Speed"].index = len(ui["Speed"].options) - 1
    ui.wait_for_motion()
    trap.before = lambda: time.sleep(0.04)
    ui.tick("trap", True)
    start = sim.step
    eventually(lambda: ui.frames[-1].step > start + 2)
    assert set(np.diff([frame.step for frame in ui.frames if frame.step >= start])) <= {0, 1}

    inside, release = threading.Event(), threading.Event()
    trap.before = lambda: (inside.set(), release.wait(PATIENCE))
    assert inside.wait(PATIENCE)
    started = time.monotonic()
    next(w for w in ui._labelled("Terms")).click()
    ui["Pause"].click()
    ui.say(type="pick", atom=0)
    assert time.monotonic() - started < PATIENCE / 2 and "mdw-current" in ui["Pause"]._dom_classes
    release.set()
    ui.settle()
    assert ui.feature("terms").is_open


def test_a_slow_calculator_that_a_cell_adds_gets_none_of_the_fast_steps(drive, sim, trap):
    sim.remove("trap")
    ui = drive(sim).show()
    ui["Speed"].index = len(ui["Speed"].options) - 1
    eventually(lambda: len(ui.frames) > 2 and ui.frames[-1].step - ui.frames[-2].step > 500)
    trap.before = lambda: time.sleep(0.04)
    with sim.lock:
        sim.add(md.Calculator(trap, name="trap"))
        start = sim.step
    eventually(lambda: ui.frames[-1].step > start + 2)
    assert set(np.diff([start, *(frame.step for frame in ui.frames if frame.step >= start)])) <= {0, 1}
