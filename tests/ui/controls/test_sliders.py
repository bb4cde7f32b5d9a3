"""Sliders, and numbers typed over their read-outs."""

import pytest

import mdwidget as md
from mdwidget.ui.controls.readouts import read_number


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("2.5", 2.5),
        ("2,5", 2.5),
        (" 1 500 K", 1500),
        ("1,500.0", 1500),
        ("0,125", 0.125),
        ("\u22121e2", -100),
    ],
)
def test_numbers_are_read_as_people_type_them(text, number):
    assert read_number(text, "K") == number


@pytest.mark.parametrize("text", ["1,500", "2 ps", "", "nan", "1e999", "1_0", "3/4", "1" * 500, "<b>"])
def test_other_text_is_refused(text):
    with pytest.raises(ValueError, match="“"):
        read_number(text, "K")


@pytest.mark.slow
def test_what_is_typed_runs_and_is_shown_or_gets_a_reason(drive):
    ui = drive("salt")
    ui.open("Conditions")
    assert ui.type_over("Time step", "2.5") == "2.5" and ui.sim.integrator.dt == 0.0025
    assert ui.type_over("Time step", "99") == "2.5" and "to 24 fs" in ui.text("mdw-refusal")
    assert ui.type_over("Density", "1.2345") == "1.2345" and not ui.text("mdw-refusal")
    assert ui.type_over("Temperature", "5000") == "5000" and ui.sim.integrator.temperature == 5000
    assert ui.type_over("Temperature", "1,500") == "5000" and "1500 or 1.5" in ui.notice
    assert ui.type_over("Temperature", "1e9") == "5000" and "26,000 K" in ui.notice
    assert ui.type_over("Temperature", "1073.15") == "1073.15" and not ui.notice


def test_a_value_between_two_stops_is_shown_as_it_is(drive):
    ui = drive()
    ui.open("Conditions")
    assert ui["Time step"].step == 1 and ui.type_over("Time step", "2.5") == "2.5"
    ui.sim.integrator = md.VelocityVerlet(0.00125)
    ui.settle()
    assert (ui["Time step"].value, ui["Time step"].readout_format) == (1.25, ".2f")


def test_the_temperature_follows_the_atoms_with_no_thermostat_unless_it_is_held(drive):
    ui = drive()
    ui["Pause"].click()
    ui.sim.integrator = md.VelocityVerlet(0.008)
    ui.sim.set_temperature(300)
    ui.sim.run(300)
    ui.settle()
    assert ui["Temperature"].value == pytest.approx(ui.sim.temperature(), abs=0.6) != 300
    key = ui.slider_key("Temperature")
    ui.say(type="slider-held", slider=key, held=True)
    ui.sim.set_temperature(50)
    ui.settle()
    assert ui["Temperature"].value > 100
    ui.say(type="slider-held", slider=key, held=False)
    ui.settle()
    assert ui["Temperature"].value == 50


@pytest.mark.slow
def test_a_slider_shows_a_value_of_any_size(drive):
    ui = drive()
    ui.open("Conditions")
    ui["Barostat"].value = True
    assert float(ui.type_over("Pressure", "1e8")) == 1e8 and not ui.alert
