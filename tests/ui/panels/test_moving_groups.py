"""The speed sliders of moving groups, in the Conditions drawer."""

import pytest

import mdwidget as md


def test_a_slider_follows_a_cell_and_sets_the_speed(drive):
    system = md.System([(0, 0, 0), (0.4, 0, 0), (0.8, 0, 0)], fixed=[0, 2])
    sim = md.Simulation(system, md.LennardJones(), backend="cpu")
    sim.move([2], (0, -0.01, 0))
    driver = drive(sim)
    driver.open("Conditions")
    slider = driver["Group −y"]
    assert (slider.value, slider.min, slider.max) == (10, -40, 40)
    for speed in (0, -20):
        slider.set_state({"value": speed})
        driver.settle()
        assert sim.moving_groups[0].velocity == pytest.approx((0, -speed / 1000, 0))
    driver["Reverse time"].click()
    driver.settle()
    assert sim.moving_groups[0].velocity == pytest.approx((0, -0.02, 0)) and slider.value == 20
    sim.move([0], (0.003, 0.004, 0))
    driver.settle()
    assert driver["Group 2"].value == 5 and slider.description == "Group 1 −y"
