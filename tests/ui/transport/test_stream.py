"""Frames go out only while a view is there and keeps up."""

import time

import numpy as np
import pytest
from ui.driver import QUIET, eventually, widget_threads

from mdwidget.ui.jupyter.host import cell_is_running


def test_nothing_runs_before_a_view_says_hello(drive):
    ui = drive()
    time.sleep(QUIET)
    assert (ui.sim.step, ui.frames, widget_threads()) == (0, [], [])


@pytest.mark.slow
def test_a_hidden_view_stops_the_clock_and_a_new_one_gets_the_whole_plot(drive):
    ui = drive().show()
    ui.tick("attraction", False)
    ui.wait_for_motion()
    ui.hide()
    eventually(lambda: not widget_threads())
    rows, markers = ui.plotted()
    count = len(ui.frames)
    ui.show("reloaded").wait_for_motion()
    assert ui.frames[count].fresh
    np.testing.assert_array_equal(ui.frames[count].rows[: len(rows)], rows)
    assert ui.plotted()[1] == markers == [("attraction", False)]


@pytest.mark.slow
def test_one_of_two_views_is_enough(drive):
    ui = drive().show("first").show("second")
    ui.hide("first")
    ui.wait_for_motion(frames=25)


@pytest.mark.slow
def test_a_view_that_vanishes_without_a_word_stops_the_stream(drive):
    ui = drive()
    ui.acknowledging = False
    ui.show()
    eventually(lambda: not widget_threads())
    assert len(ui.frames) == 2 or sum(frame.positions.nbytes for frame in ui.frames) <= 128_000
    ui.acknowledging = True
    ui.show("reloaded").wait_for_motion(frames=25)


@pytest.mark.slow
def test_frames_go_on_while_a_cell_holds_up_the_acknowledgements(drive):
    ui = drive()
    ui.acknowledging = False
    cell_is_running().set()
    try:
        ui.show()
        eventually(lambda: len(ui.frames) > 2 * ui.frames[-1].batch + 3)
    finally:
        cell_is_running().clear()
    eventually(lambda: not widget_threads())
