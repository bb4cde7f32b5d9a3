"""What shows at first, what `controls=` leaves out, and what the widget leaves behind."""

import ipywidgets
import pytest
from test_layers import PATHS, own_imports
from ui.driver import eventually

import mdwidget as md
from mdwidget.ui.explorer import CONTROLS
from mdwidget.ui.jupyter.widgets import open_widgets

DRAWERS = ["Terms", "Conditions", "View", "Rewind", "Compare", "Export", "Kernel source", "Your molecule"]


def tabs(ui):
    return [tab for tab in ui.all(ipywidgets.Button) if "mdw-tab" in tab._dom_classes]


@pytest.mark.slow
def test_drawers_are_built_when_opened_and_one_shows_at_a_time(drive):
    ui = drive().show()
    assert [tab.description for tab in tabs(ui)] == DRAWERS
    assert md.presets.about("argon").caption in ui.text("mdw-about")
    assert not ui.text("mdw-source")
    boxes = [ui.open(title) for title in DRAWERS]
    assert [box for box in boxes if "mdw-open" in box._dom_classes] == boxes[-1:]
    assert ui.open("Terms") is boxes[0]
    tabs(ui)[0].click()
    assert not any("mdw-open" in box._dom_classes for box in boxes)
    ui.wait_for_motion()
    assert not ui.alert


@pytest.mark.slow
def test_only_the_chosen_controls_show(drive):
    ui = drive(controls=["play", "checkboxes", "compare"]).show()
    assert {tab.description for tab in tabs(ui)} == {"Compare"}
    assert {box.description for box in ui.all(ipywidgets.Checkbox)} == {"Repulsion", "Attraction"}
    assert not ui.all((ipywidgets.FloatSlider, ipywidgets.SelectionSlider))
    assert not ui.status + ui.text("mdw-about")
    ui["Pause"].click()
    ui.wait_for_rest()


def test_it_plays_with_no_controls_at_all(drive):
    ui = drive(controls=[]).show()
    ui.wait_for_motion()
    assert (ui.stage.opening["controls"], ui.all(ipywidgets.Checkbox), tabs(ui)) == ([], [], [])


def test_unknown_controls_are_refused_with_the_known_ones():
    with pytest.raises(ValueError, match=r"'temprature'.*did you mean 'temperature'.*'rewind'"):
        md.explore("argon", controls=["play", "temprature"])
    with pytest.raises(TypeError, match="list of names"):
        md.explore("argon", controls="play")


def test_the_manual_lists_every_control(request):
    manual = (request.config.rootpath / "docs/widget.md").read_text(encoding="utf-8")
    assert [name for name in CONTROLS if f'`"{name}"`' not in manual] == []


def test_a_failing_part_is_reported_and_the_atoms_move_on(drive, monkeypatch):
    ui = drive().show()
    monkeypatch.setattr(ui.feature("rewind"), "extend", lambda frame, fresh: 1 / 0)
    eventually(lambda: "ZeroDivisionError" in ui.alert)
    ui.wait_for_motion()


@pytest.mark.slow
@pytest.mark.parametrize("title", ["Rewind", "Compare", "Kernel source"])
def test_playing_sends_no_widget_state_but_the_rate(drive, monkeypatch, title):
    ui = drive().show()
    ui.open(title)
    ui.wait_for_motion()
    sent = []
    monkeypatch.setattr(ipywidgets.Widget, "_send", lambda widget, *_, **__: sent.append(widget))
    ui.wait_for_motion(frames=20)
    assert [widget for widget in sent if "mdw-status-line" not in widget._dom_classes] == []


@pytest.mark.slow
def test_no_widget_outlives_a_removed_term_or_the_explorer(drive):
    before = set(open_widgets())
    ui = drive().show()
    for title in DRAWERS:
        ui.open(title)
    built, boxes = len(open_widgets()), len(ui.all(ipywidgets.Checkbox))
    ui.sim.add(md.SoftSphere(cutoff=0.8))
    eventually(lambda: len(ui.all(ipywidgets.Checkbox)) > boxes)
    ui.sim.remove("soft_sphere")
    eventually(lambda: len(open_widgets()) == built)
    ui.explorer.close()
    assert [type(open_widgets()[key]).__name__ for key in set(open_widgets()) - before] == []


@pytest.mark.slow
def test_explore_names_what_it_accepts():
    with pytest.raises(ValueError, match="salt"):
        md.explore("slat")
    with pytest.raises(TypeError, match=r"Simulation or a preset.*not int"):
        md.explore(3)
    with pytest.raises(TypeError, match=r"seed.*presets only"):
        md.explore(md.presets.load("dimer", backend="cpu"), seed=1)


def test_the_widgets_packages_import_one_way():
    order = ["jupyter", "physics", "transport", "runtime", "controls", "panels", "explorer"]
    packages = {name: name.split(".")[2] for name in PATHS if name.startswith("mdwidget.ui.")}
    ranks = {name: order.index("panels" if own == "page" else own) for name, own in packages.items()}
    for module, rank in ranks.items():
        assert [other for other in own_imports(module) if ranks.get(other, 0) > rank] == [], module
