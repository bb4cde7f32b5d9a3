"""No sequence of clicks ends in NaN or a dead widget. MDWIDGET_MONKEY_SEED picks other sequences."""

import os
import threading
import traceback

import numpy as np
import pytest
from ipywidgets import CallbackDispatcher
from ui.driver import eventually
from ui.monkey import Monkey

import mdwidget as md
from mdwidget.ui.runtime.alert import Alert

pytestmark = pytest.mark.slow

ACTIONS = 500
# With few drawers, the barostat and the deformation get enough clicks to meet each other, Rewind and Compare.
OF_THE_BOX = ["play", "reset", "speed", "drag", "plots", "conditions", "rewind", "compare", "status"]
# They have the kinds of terms of "wire", "silicon", "salt" and "dimer".
ALIKE = "copper", "mw-water", "argon", "mixture", "three-terms", "cluster"
SEED = os.environ.get("MDWIDGET_MONKEY_SEED", "0")


@pytest.fixture
def errors(monkeypatch):
    """Every error that the widget shows with a traceback, or that ends a thread or a click's handler."""
    found, show_error = [], Alert.show_error

    def note(error):
        found.append("".join(traceback.format_exception(error)))

    monkeypatch.setattr(Alert, "show_error", lambda *args: (note(args[-1]), show_error(*args)))
    monkeypatch.setattr(threading, "excepthook", lambda args: note(args.exc_value))
    # ipywidgets would only log what a handler raises.
    monkeypatch.setattr(CallbackDispatcher, "__call__", lambda d, *a: [call(*a) for call in d.callbacks])
    return found


@pytest.mark.parametrize(
    ("preset", "controls"),
    [
        *(pytest.param(name, None, id=name) for name in md.presets.names() if name not in ALIKE),
        pytest.param("crystal-2d", OF_THE_BOX, id="deformed"),
    ],
)
def test_random_actions_end_finite_and_responsive(drive, errors, preset, controls):
    driver = drive(preset, controls).show()
    monkey = Monkey(driver, f"{preset} {SEED}")
    session, sim = monkey.session, driver.sim
    for _ in range(ACTIONS):
        monkey.act()
        assert not errors, f"{errors[0]}\nafter {monkey.log[-15:]}"
    assert len(monkey.drawers) >= len(monkey.tabs) - 2

    driver.say(type="release")
    eventually(lambda: not session.switcher.busy)
    driver.wait_for_runner()
    assert monkey.is_finite(), monkey.log[-15:]
    assert all(np.isfinite(frame.positions).all() for frame in driver.frames)

    # What is left may well blow up again. Then Reset alone must lead back to a run.
    driver["Speed"].index = len(driver["Speed"].options) - 1
    driver["Play"].click()
    for _ in range(4):
        driver.wait_for_runner()
        start = sim.step
        eventually(lambda start=start: not session.playing or sim.step > start + 100)
        if session.playing:
            break
        driver.wait_for_runner()  # it stops playing before it has found the cause
        assert "blew up" in driver.alert
        driver["Reset"].click()
    assert session.playing, driver.alert
    eventually(lambda: driver.frames[-1].playing)  # the steps come before their frame
    count = len(driver.frames)
    driver.pause()
    assert len(driver.frames) > count and driver.frames[-1].step == sim.step
    assert monkey.is_finite() and not errors, errors[:1]
