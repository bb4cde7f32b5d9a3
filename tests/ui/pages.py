"""Works the plot pane through a driver, and builds small runs to observe and steer."""

from types import SimpleNamespace

import numpy as np
from ui.driver import eventually

import mdwidget as md

PHI, PSI = md.cv.torsion(0, 1, 2, 3), md.cv.torsion(1, 2, 3, 4)


def pentane(backend):
    """Five beads, with two torsions."""
    system = md.System([[0.126 * i, 0.088 * (i % 2), 0.0] for i in range(5)], mass=14.0, elements="C")
    terms = [
        md.HarmonicBond([[i, i + 1] for i in range(4)], r0=0.154, k=1e5),
        md.HarmonicAngle([[i, i + 1, i + 2] for i in range(3)], theta0=1.91, k=500.0),
        md.PeriodicTorsion([[0, 1, 2, 3], [1, 2, 3, 4]], periodicity=3, k=5.0),
    ]
    return md.Simulation(system, terms, md.Langevin(0.002, 300.0, friction=5.0), backend, seed=1)


def pane(ui):
    """What the view was last told of the plot pane."""
    extra = next(frame.extras["plots"] for frame in reversed(ui.frames[:]) if "plots" in frame.extras)
    values, shades = np.frombuffer(extra.values, "<f4"), np.frombuffer(extra.shades, np.uint8)
    return SimpleNamespace(**extra.data, values=values, shades=shades)


def pane_when(ui, condition):
    return eventually(lambda: condition(state := pane(ui)) and state)


def open_page(ui, page):
    ui.say(type="plot-page", page=page)
    return pane_when(ui, lambda state: state.page == page)


def choose(ui, menu, value):
    ui.say(type="plot-choice", page=pane(ui).page, menu=menu, value=value)
    return pane_when(ui, lambda state: {each["name"]: each["value"] for each in state.menus}[menu] == value)


def press(ui, action):
    ui.say(type="plot-action", page=pane(ui).page, action=action)
    ui.settle()


def fork(ui, switching=""):
    ui.open("Compare")
    ui.settle()
    ui["Switch in B"].value = switching
    ui["Fork"].click()
    return eventually(lambda: ui.session.branch)


def download(ui, label):
    """The name and the content of the file that a button of Export sends."""
    ui.open("Export")
    ui.settle()
    sent = []
    ui.feature("export")._downloader.send = lambda message, buffers=(): sent.append((message, buffers))
    ui[label].click()
    ((message, buffers),) = eventually(lambda: sent)
    assert message["type"] == "file", ui.markup
    return message["name"], buffers[0]
