"""Picking atoms to plot their distance, angle or torsion."""

from ui.driver import eventually
from ui.pages import PHI, open_page, pane, pane_when, pentane, press

import mdwidget as md


def pick(ui, *atoms):
    for atom in atoms:
        ui.say(type="pick", atom=atom)
    ui.settle()
    return list(ui.sim.observables)


def marks(ui):
    return ui.frames[-1].extras["measure"].data


def test_each_atom_replaces_the_plot_and_undo_goes_back(drive, backend):
    ui = drive(pentane(backend)).show()
    open_page(ui, "speeds")
    assert pick(ui, 0, -1, 99) == []
    assert pick(ui, 1) == ["distance 0-1"]
    assert pick(ui, 2) == ["angle 0-1-2"]
    assert pick(ui, 3) == ["torsion 0-1-2-3"] and ui.sim.observables["torsion 0-1-2-3"].variable == PHI
    pane_when(ui, lambda page: page.page == "observable:torsion 0-1-2-3" and page.charts)
    assert marks(ui)["picked"] == [0, 1, 2, 3]
    ui.say(type="pick-undo")
    assert pick(ui) == ["angle 0-1-2"]
    assert pick(ui, 1) == ["distance 0-2"]  # a second click lets go
    ui.say(type="pick-undo")
    assert pick(ui) == []
    pane_when(ui, lambda page: page.page == "speeds")


def test_done_keeps_the_plot_and_remove_ends_it(drive, backend):
    ui = drive(pentane(backend)).show().pause()
    pick(ui, 0, 4)
    ui.say(type="pick-done")
    eventually(lambda: marks(ui)["plotted"] == [[0, 4]] and marks(ui)["picked"] is None)
    assert pick(ui, 1, 3) == ["distance 0-4", "distance 1-3"]
    pane_when(ui, lambda page: page.page == "observable:distance 1-3")
    press(ui, "remove")
    eventually(lambda: marks(ui)["picked"] is None and pane(ui).page == "observable:distance 0-4")
    open_page(ui, "energy")
    assert marks(ui)["plotted"] == []


def test_what_is_observed_already_is_shown_and_never_lost(drive, backend):
    sim = pentane(backend)
    sim.observe("bond", md.cv.distance(0, 1))
    ui = drive(sim).show()
    assert pick(ui, 1, 0) == ["bond"]
    assert pick(ui, 2) == ["bond", "angle 1-0-2"]


def test_a_plane_has_no_torsion(drive):
    ui = drive("gas-2d").show()
    assert pick(ui, 0, 1, 2, 3)[-1] == "angle 0-1-2"
    eventually(lambda: marks(ui)["picked"] == [3])


def test_a_restraint_ends_the_picking_and_keeps_its_plot(drive):
    ui = drive(pentane("cpu")).show()
    pick(ui, 0, 4)
    pane_when(ui, lambda page: page.page == "observable:distance 0-4")
    press(ui, "restrain")
    assert pick(ui, 2) == ["distance 0-4"]
    pane_when(ui, lambda page: page.note == "Biased by Restraint on distance 0-4.")
