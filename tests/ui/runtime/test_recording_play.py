"""A recording follows the widget's play."""

import MDAnalysis
import numpy as np
import pytest

import mdwidget as md


def test_play_is_recorded(drive, tmp_path, monkeypatch):
    sim = md.presets.load("argon", backend="cpu")
    monkeypatch.chdir(tmp_path)  # on Windows, MDAnalysis opens only paths that are all ASCII
    path = "run.xtc"
    sim.record(path, every=7)
    ui = drive(sim).show()
    ui.wait_for_motion(frames=10)
    ui.pause()
    ui.wait_for_rest()
    times = [ts.time for ts in MDAnalysis.Universe(path, to_guess=()).trajectory]
    assert len(times) > 1
    assert times == pytest.approx(sim.integrator.dt * np.arange(0, sim.step + 1, 7))
