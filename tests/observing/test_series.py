"""Observables and callbacks: their schedule, their samples, and what they leave alone."""

import csv
import gc
import operator
import warnings
import weakref

import numpy as np
import pytest
from support.steering import dimer
from support.systems import argon, argon_simulation

import mdwidget as md
from mdwidget.backends import engine
from mdwidget.core import samples

APART, BEND = md.cv.distance(0, 100), md.cv.angle([0, 1], 7, 50)
HEATED = md.Langevin(0.005, 120.0)
NEAREST = np.argsort(np.linalg.norm(argon().positions - argon().positions[0], axis=1))[1]
SET_UPS = {
    "plain": {},
    "thermostat": {"integrator": md.NoseHoover(0.005, 120.0)},
    "barostat": {"barostat": md.Barostat(30.0)},
    "constraints": {"system": argon(constraints=[(0, NEAREST, 0.37)], fixed=[50])},
    "recentred": {"remove_drift": True},
}


def liquid(backend="cpu", **options):
    return argon_simulation(backend, **{"integrator": HEATED, "seed": 1} | options)


@pytest.mark.parametrize("set_up", SET_UPS)
def test_samples_are_the_values_at_their_steps_and_change_no_bit(backend, set_up, tmp_path):
    plain, sim = (liquid(backend, **SET_UPS[set_up]) for _ in range(2))
    plain.run(13), sim.run(13)
    apart, bend = sim.observe("r", APART, every=20), sim.observe("theta", BEND, every=30)
    sim.run(287)
    both = sim.observe("both", lambda sim: {"r": APART(sim), "T": sim.temperature()}, every=7)
    with sim.record(tmp_path / "run.dcd", every=11):
        sim.run(60, callback=lambda sim: sim.forces(), every=13)
    seen = {}
    plain.run(347, callback=lambda sim: seen.update({sim.step: (APART(sim), BEND(sim))}), every=1)
    assert np.array_equal(sim.positions, plain.positions) and np.array_equal(sim.velocities, plain.velocities)
    assert apart.steps.tolist() == list(range(20, 361, 20)) and both.steps.tolist() == list(
        range(301, 361, 7)
    )
    np.testing.assert_allclose(apart.times, apart.steps * 0.005)
    for series, values, k in ((apart, apart.values, 0), (bend, bend.values, 1), (both, both.values["r"], 0)):
        np.testing.assert_allclose(values, [seen[step][k] for step in series.steps], atol=1e-6)


def test_a_watch_with_little_room_loses_no_sample(backend, monkeypatch):
    sim, roomy = liquid(backend), liquid(backend)
    expected = roomy.observe("r", APART, every=1)
    roomy.run(5000)
    monkeypatch.setattr(engine, "_MOST_WATCHED", 2 * 37)
    series = sim.observe("r", APART, every=1)
    sim.run(5000)
    assert len(series) == 5001 and np.array_equal(series.values, expected.values)


def test_a_callback_comes_after_every_so_many_of_the_runs_steps():
    sim, steps = liquid(), []
    sim.run(7)
    sim.run(250, callback=lambda sim: steps.append(sim.step), every=100)
    assert steps == [107, 207] and sim.step == 257


def test_a_callback_may_change_the_run_and_its_error_stops_it_on_a_whole_step():
    sim = liquid()
    sim.run(30, callback=lambda sim: sim.toggle("lennard_jones", relax=True), every=10)
    assert len(sim.history.events) == 3
    series = sim.observe("r", APART, every=10)
    with pytest.raises(ZeroDivisionError):
        sim.run(100, callback=lambda sim: 1 / (sim.step - 70), every=20)
    assert sim.step == 70 and series.steps[-1] == 70


def test_an_error_in_a_function_is_shown_once_and_loses_nothing():
    sim, plain = liquid(), liquid()
    good = sim.observe("r", APART, 10)
    sim.run(1)
    bad = sim.observe("bad", lambda sim: 1 / (sim.step % 30), 10)
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        sim.run(99), plain.run(100)
    (warning,) = shown
    assert "'bad' failed at step 30" in str(warning.message) and isinstance(bad.error, ZeroDivisionError)
    assert bad.steps.tolist() == [10, 20, 40, 50, 70, 80, 100] and len(good) == 11
    assert np.array_equal(sim.positions, plain.positions)


RESULTS = {
    "nothing": (lambda sim: None, "gives nothing"),
    "an array": (lambda sim: sim.forces(), "gives a ndarray"),
    "text": (lambda sim: {"a": "hot"}, "a str for 'a'"),
    "numbers as keys": (lambda sim: {1: 1.0}, "use names"),
    "too many": (lambda sim: {f"k{k}": k for k in range(101)}, "more than 100"),
    "a run": (lambda sim: sim.run(1) or 0, "do that in a callback"),
}


@pytest.mark.parametrize("case", RESULTS)
def test_a_result_that_is_no_number_is_named(case):
    with pytest.warns(RuntimeWarning, match=RESULTS[case][1]):
        series = liquid().observe("x", RESULTS[case][0])
    assert not len(series) and np.isnan(series.mean.value) and series.plot()


BAD = {
    "no name": (lambda sim: sim.observe(APART, 10), "a name first"),
    "a number": (lambda sim: sim.observe("T", sim.temperature()), "a float cannot be observed"),
    "a method": (lambda sim: sim.observe("T", sim.temperature), "lambda sim: sim.temperature"),
    "never": (lambda sim: sim.observe("r", APART, every=0), "at least 1"),
    "no such atom": (lambda sim: sim.observe("r", md.cv.distance(0, 999)), "index 999"),
    "a callback": (lambda sim: sim.run(10, callback=3), "give a function"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_is_named_and_keeps_what_is_observed(case):
    sim = liquid()
    sim.observe("r", APART)
    with pytest.raises((TypeError, ValueError), match=BAD[case][1]):
        BAD[case][0](sim)
    assert list(sim.observables) == ["r"] and len(sim.observables["r"]) == 1


def test_the_mean_has_an_honest_error_and_starts_afresh_with_new_conditions():
    sim = dimer("cpu", md.Restraint(md.cv.distance(0, 1), 2000.0, 0.4))
    sim.toggle("double_well", False)
    series = sim.observe("r", md.cv.distance(0, 1), every=10)
    for s0 in (0.4, 0.7):
        sim.update("restraint", s0=s0)
        sim.run(40_000)
        r = np.linspace(0.1, 1, 999)
        exact = np.average(r, weights=r**2 * np.exp(-1000 * (r - s0) ** 2 / (300 * md.units.kB)))
        assert abs(series.mean.value - exact) < 3 * series.mean.error < 0.005
    histogram = series.histogram().arrays()
    assert len(series) == 8001 and "since 200" in series.chart().caption
    assert np.trapezoid(histogram["density"], histogram["value"]) == pytest.approx(1, abs=0.01)


def test_a_torsion_about_pi_has_a_circular_mean_and_a_ramachandran_plot():
    chain = md.build.chains(1, 6)
    phi, psi = md.cv.torsion(0, 1, 2, 3), md.cv.torsion(2, 3, 4, 5)
    terms = md.HarmonicBond(chain.bonds, r0=0.153, k=1e4), md.HarmonicAngle(chain.angles, theta0=1.9, k=500.0)
    springs = md.Restraint(phi, 200.0, np.pi), md.Restraint(psi, 200.0, -1.0, name="other")
    sim = md.Simulation(chain.system, [*terms, *springs], md.Langevin(0.002, 300.0, 5.0), "cpu", seed=1)
    sim.minimize(1.0)
    first, second = sim.observe("phi", phi, 20), sim.observe("psi", psi, 40)
    sim.run(8000)
    assert np.ptp(first.values) > 6 and abs(first.mean.value) > 3.1 and first.mean.error < 0.02
    plot = second.against(first)
    i, j = np.unravel_index(plot.z.argmax(), plot.z.shape)
    assert abs(plot.x[i]) > 2.9 and plot.y[j] == pytest.approx(-1, abs=0.2) and plot.caption == "201 samples"
    assert plot.plot().axes[0].get_xlabel() == "phi (rad)"


def test_memory_is_bounded_and_samples_stay_even(monkeypatch):
    monkeypatch.setattr(samples, "MOST_SAMPLES", 64)
    sim = dimer("cpu")
    both = sim.observe("r", md.cv.distance(0, 1), 3), sim.observe("step", lambda sim: sim.step, 3)
    for _ in range(20):
        sim.run(100)
        assert all(len(series) <= 64 for series in both)
    for series in both:
        assert series.every == 48 and series.steps.tolist() == list(range(0, 2001, 48))


def test_samples_are_rewound_forked_saved_and_reset_with_the_run(tmp_path):
    sim = liquid()
    apart, heat = sim.observe("r", APART, 10), sim.observe("T", lambda sim: sim.temperature(), 10)
    sim.run(50)
    checkpoint, fork, early = sim.stepper.checkpoint(), sim.fork(seed=2), apart.values
    sim.save(tmp_path / "run.npz")
    loaded = md.load(tmp_path / "run.npz", "cpu")
    for each in (sim, fork, loaded):
        each.run(50)
    assert (
        np.array_equal(loaded.observables["r"].values, apart.values)
        and loaded.observables["r"].mean == apart.mean
    )
    assert np.array_equal(loaded.observables["T"].values, heat.values[:6]), "a function's samples stay"
    assert np.array_equal(fork.observables["r"].values[:6], early) and len(fork.observables["T"]) == 11
    assert fork.observables["r"].values[-1] != apart.values[-1]
    sim.stepper.restore(checkpoint)
    assert np.array_equal(apart.values, early)
    sim.run(20)
    assert apart.steps.tolist() == heat.steps.tolist() == list(range(0, 71, 10))
    assert apart.mean.value == pytest.approx(apart.values.mean())
    sim.reset()
    sim.run(10)
    assert apart.steps.tolist() == heat.steps.tolist() == [0, 10]


def test_a_chunk_that_explodes_leaves_no_sample(backend):
    sim = liquid(backend)
    series = sim.observe("r", APART, 1)
    sim.run(20)
    sim.integrator = md.VelocityVerlet(0.2)
    with pytest.raises(md.UnstableError):
        sim.run(500)
    assert series.steps.tolist() == list(range(sim.step + 1)) and np.isfinite(series.values).all()


def test_a_series_that_is_replaced_or_closed_keeps_its_samples():
    sim = liquid()
    old = sim.observe("x", APART, 10)
    sim.run(30)
    new = sim.observe("x", lambda sim: sim.step, 10)
    sim.run(20)
    new.close()
    sim.run(20)
    assert len(old) == 4 and new.values.tolist() == [30, 40, 50] and not sim.observables


def test_a_dict_is_written_with_its_keys_as_text(tmp_path):
    sim = liquid()
    series = sim.observe("x", lambda sim: {"=a": 1, **({"b": np.float32(2)} if sim.step else {})}, 10)
    sim.run(10)
    series.to_csv(tmp_path / "x.csv")
    rows = list(csv.reader((tmp_path / "x.csv").read_text("utf-8-sig").splitlines()))
    assert rows == [["Time (ps)", "'=a: x", "b: x"], ["0", "1", ""], ["0.05", "1", "2"]]
    assert series.mean["b"].value == series["b"].mean.value == 2


def test_observing_makes_no_cycle_that_would_keep_an_engine():
    sim = liquid()
    sim.observe("r", APART), sim.observe("T", lambda sim: sim.temperature())
    sim.run(100)
    alive = weakref.ref(sim.context.engine)
    gc.disable()
    try:
        del sim
        assert alive() is None
    finally:
        gc.enable()


@pytest.mark.parametrize("how", ["fork", "load", "restore"])
def test_a_change_just_before_a_checkpoint_starts_the_mean_afresh(how, tmp_path):
    apart = md.cv.distance(0, 1)
    sim = dimer("cpu", md.Restraint(apart, 5e4, 0.4))
    sim.observe("r", apart, 10)
    sim.run(3000)
    sim.update("restraint", s0=0.6)
    if how == "restore":
        moment = sim.stepper.checkpoint()
        sim.run(100)
        sim.stepper.restore(moment)
    sim.save(tmp_path / "run.npz")
    later = {"fork": sim.fork, "load": lambda: md.load(tmp_path / "run.npz", "cpu")}.get(how, lambda: sim)()
    later.run(3000)
    series = later.observables["r"]
    assert len(series) == 601 and series.mean.value == pytest.approx(series.values[301:].mean())


def test_a_job_that_observes_again_after_each_restart_keeps_its_samples(tmp_path):
    sim = liquid()
    for _ in range(3):
        heat, apart = sim.observe("T", operator.methodcaller("temperature"), 20), sim.observe("r", APART, 20)
        sim.run(100)
        sim.save(tmp_path / "run.npz")
        sim = md.load(tmp_path / "run.npz", "cpu")
    assert heat.steps.tolist() == apart.steps.tolist() == list(range(0, 301, 20))
    assert len(sim.observe("r", BEND, 20)) == 1
    with pytest.raises(TypeError, match=r"series.values\[-1\]"):
        heat[-1]


def test_a_mean_in_si_units_has_a_power_of_ten_and_counts_its_own_samples():
    assert str(md.analysis.Estimate(1.6512e-21, 4.2e-23)) == "1.65e-21 ± 0.04e-21"
    sim = liquid()
    series = sim.observe("r", APART, 10)
    sim.run(100)
    sim.set_temperature(50.0)
    sim.run(30)
    assert (len(series), series.averaged) == (14, 3)
