"""Umbrella sampling, against analytic profiles and against metadynamics."""

import itertools
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from ase.calculators.lj import LennardJones
from support.dipeptide import PHI, PSI, basins, dipeptide
from support.steering import alternating, dimer, dimer_profile, pull

import mdwidget as md
from mdwidget.analysis import umbrella, umbrella_window, umbrella_windows
from mdwidget.analysis.umbrella_sampling import mbar
from mdwidget.sweeps.values import from_json, on_host, to_json

APART, TWIST, BEND = md.cv.distance(0, 1), md.cv.torsion(0, 1, 2, 3), md.cv.angle(0, 1, 2)
CENTRES, K = np.linspace(0.28, 0.72, 12), 4000.0
KT = 300 * md.units.kB


@md.torsion
def lopsided(phi):
    return 8 * (1 + md.math.cos(3 * phi)) + 5 * md.math.sin(phi)


def chain():
    """Four atoms. The torsion's free energy is its energy, and the angle's is its own less kT ln sin."""
    system = md.System([(0.2, 0.14, 0), (0.15, 0, 0), (0, 0, 0), (-0.05, -0.14, 0)], mass=14.0)
    bonds = md.HarmonicBond([(0, 1), (1, 2), (2, 3)], r0=0.15, k=2e4)
    angles = md.HarmonicAngle([(0, 1, 2), (1, 2, 3)], theta0=1.9, k=200.0)
    terms = bonds, angles, lopsided([(0, 1, 2, 3)])
    return md.Simulation(system, terms, md.Langevin(0.002, 300, 10.0), "cpu", seed=1)


def misses(profile, exact):
    """The exact values are measured from the same point as the profile's."""
    expected = exact(*np.meshgrid(*profile.grid, indexing="ij"))
    return profile.values - expected + expected.flat[np.nanargmin(profile.values)]


def in_errors(profile, exact):
    known = profile.errors > 0
    return misses(profile, exact)[known] / profile.errors[known]


def restrained(s0, seed=1):
    return dimer("cpu", md.Restraint(APART, K, s0), seed=seed)


@pytest.fixture(scope="module")
def windows():
    return umbrella_windows(dimer("cpu"), APART, CENTRES, K, 100_000)


@pytest.mark.slow
def test_it_recovers_the_profile_of_a_distance(windows):
    profile = umbrella(windows)
    assert profile.labels == ("distance(0, 1) (nm)",) and profile.values.min() == 0
    assert profile.grid[0][0] < 0.3 and profile.grid[0][-1] > 0.7
    assert np.abs(misses(profile, dimer_profile)).max() < 0.5 and profile.errors.max() < 0.3


@pytest.mark.slow
def test_coarse_bins_give_the_value_at_their_centres(windows):
    profile = umbrella(windows, bins=12, bounds=(0.28, 0.72))
    assert np.abs(misses(profile, dimer_profile)).max() < 0.5
    points = profile.grid[0][:, None] + np.linspace(-0.5, 0.5, 101) * 0.44 / 12
    averaged = -KT * np.log(np.exp(-dimer_profile(points) / KT).mean(axis=1))
    assert np.ptp(averaged - dimer_profile(profile.grid[0])) > 1.5  # what a plain histogram would miss by


@pytest.mark.slow
def test_it_recovers_the_profile_of_a_torsion():
    centres = np.radians(np.arange(0, 360, 15))  # half of them beyond pi
    made = umbrella_windows(chain(), TWIST, centres, 150.0, 40_000)
    profile = umbrella(made)
    assert np.abs(misses(profile, lopsided.function)).max() < 0.75
    assert np.abs(in_errors(profile, lopsided.function)).max() < 4
    turned = umbrella(made, bounds=(0, 2 * np.pi))
    np.testing.assert_allclose(turned.values, np.roll(profile.values, 36), atol=1e-6)


@pytest.mark.slow
def test_it_recovers_a_surface_over_a_torsion_and_an_angle():
    def exact(phi, theta):
        return lopsided.function(phi) + 100 * (theta - 1.9) ** 2 - KT * np.log(np.sin(theta))

    centres = itertools.product(np.radians(np.arange(-180, 180, 20)), (1.6, 1.9, 2.2))
    surface = umbrella(umbrella_windows(chain(), [TWIST, BEND], centres, (100, 200), 15_000), bins=(36, 10))
    assert surface.values.shape == surface.errors.shape == (36, 10)
    assert np.std(misses(surface, exact)) < 0.5 and np.abs(in_errors(surface, exact)).max() < 4.5
    assert surface.chart().title == "Free energy"


@pytest.mark.slow
def test_it_agrees_with_metadynamics_on_the_dipeptides_two_lowest_basins():
    """C7ax lies beyond a high barrier, and takes the minutes of benchmarks/free_energy.py."""
    sim, centres = dipeptide(seed=0), itertools.product(range(-170, -50, 22), range(10, 200, 30))
    made = umbrella_windows(sim, [PHI, PSI], np.radians(list(centres)), (60, 40), 8000, every=20)
    sim.add(md.Metadynamics([PHI, PSI], height=0.5, width=0.25, bias_factor=3, every=100))
    sim.run(400_000)
    by_windows, by_hills = (basins(each, ["C7eq", "C5"]) for each in (umbrella(made), sim.free_energy()))
    assert by_windows == pytest.approx(by_hills, abs=1.0) and by_windows["C5"] > 1.5


@pytest.mark.slow
def test_any_bias_will_do_and_those_that_are_not_named_stay_in_the_profile():
    @md.bias
    def flatten(s, part=1.0):
        return -part * 15 * (((s - 0.5) / 0.15) ** 2 - 1) ** 2

    @md.bias
    def tilt(s):
        return 20 * s

    sim, made = dimer("cpu", flatten(APART), tilt(APART)), []
    for part in (0.5, 0.9):
        sim.update("flatten", part=part)
        made.append(umbrella_window(sim, 1_000_000, every=100, biases="flatten"))
    for chosen in (made, made[1:]):
        profile = umbrella(chosen, bins=30, bounds=(0.3, 0.7))
        assert np.abs(misses(profile, lambda r: dimer_profile(r) + 20 * r)).max() < 0.75


@pytest.mark.slow
@pytest.mark.parametrize("noise", ["independent", "shared"])
def test_the_errors_cover_the_truth_as_often_as_they_should(noise):
    """The samples are strongly correlated. With one seed, as is likely in a sweep, so are the windows."""
    found = []
    for seed in range(24):
        start, made = restrained(0.3, seed), []
        start.run(50_000)  # a young run stops often for its history, which is slow
        for centre in CENTRES:
            sim = start.fork() if noise == "shared" else start
            sim.update("restraint", s0=centre)
            made.append(umbrella_window(sim, 6000, every=5))
        found += [*in_errors(umbrella(made, bins=20), dimer_profile)]
    assert 0.55 < np.mean(np.abs(found) < 1) < 0.8 and np.mean(np.abs(found) < 2) > 0.89


@pytest.mark.slow
def test_samples_that_do_not_fit_pymbar_at_once_give_the_same(windows, monkeypatch):
    whole = umbrella(windows)
    monkeypatch.setattr(mbar, "_MOST_ENERGIES", 10_000)
    parted = umbrella(windows)
    np.testing.assert_allclose([parted.values, parted.errors], [whole.values, whole.errors], atol=0.005)


def test_bins_with_no_samples_are_unknown(windows):
    profile = umbrella(windows, bins=50, bounds=(0, 1))
    empty = np.histogram([each["samples"] for each in windows], 50, (0, 1))[0] == 0
    assert empty.sum() > 20 and (np.isnan(profile.values) == empty).all()
    assert (np.isnan(profile.errors) == empty).all()


def test_windows_are_plain_data(windows):
    profile = umbrella(windows[:3])
    for copies in (
        pickle.loads(pickle.dumps(windows[:3])),
        [from_json(to_json(on_host(w))) for w in windows[:3]],
    ):
        np.testing.assert_array_equal(umbrella(copies).values, profile.values)


@pytest.mark.slow
def test_a_sweep_makes_windows_and_its_store_keeps_them(tmp_path):
    def make_simulation(s0):
        system = md.System([(0, 0, 0), (0.35, 0, 0)], mass=12.0)
        terms = md.HarmonicBond([(0, 1)], r0=0.4, k=500.0), md.Restraint(md.cv.distance(0, 1), 2000.0, s0)
        return md.Simulation(system, terms, md.Langevin(0.005, 300, 5.0), "cpu")

    def sweep(centres):
        return md.sweep(make_simulation, {"s0": centres}, measure, store=tmp_path / "w.sqlite", workers=1)

    def measure(sim):
        return md.analysis.umbrella_window(sim, 30_000) | {"pid": os.getpid()}

    table = sweep([0.3, 0.4, "far", 0.5])
    with pytest.raises(
        ValueError, match=r"1 of the sweep's 4 points failed, first row 2 with TypeError.*isna"
    ):
        umbrella(table)
    profile, again = umbrella(table[table.error.isna()]), sweep([0.3, 0.4, 0.5])
    assert set(again.pid) == set(table.pid.dropna())
    np.testing.assert_array_equal(umbrella(again).values, profile.values)
    assert np.abs(in_errors(profile, lambda r: 250 * (r - 0.4) ** 2 - 2 * KT * np.log(r))).max() < 4


def test_the_windows_come_in_the_order_given_and_leave_the_simulation_alone():
    sim, centres = dimer("cpu"), [0.7, 0.3, 0.5]
    series = sim.observe("r", APART)
    made = umbrella_windows(sim, APART, centres, 1e5, 200, every=1, equilibration=100)
    for window, centre in zip(made, centres, strict=True):  # a jump would leave it ringing
        assert np.abs(window["samples"] - centre).max() < 0.025
    assert (sim.step, sim.enabled, len(series)) == (0, ("double_well",), 1)
    assert made[0]["conditions"]["variables"][0][0] == "r (nm)"


def test_a_window_has_only_its_own_samples():
    sim = restrained(0.3)
    sim.observe("r", APART, every=10)
    sim.run(500)
    sim.update("restraint", s0=0.7)
    window = umbrella_window(sim, 1000, equilibration=500)
    assert list(sim.observables) == ["r"]
    np.testing.assert_array_equal(window["samples"], sim.observables["r"].values[100:])
    sim.observe("meddling", lambda sim: sim.update("restraint", s0=sim.time / 100) or 0, every=500)
    with pytest.raises(RuntimeError, match="changed while the window ran"):
        umbrella_window(sim, 1000)


def test_a_gap_is_named(windows):
    both = (
        r"windows 3 \(k=4000, s0=0.4\) and 4 \(k=4000, s0=0.6\) do not overlap.*Add a window near 0\.(5|49)"
    )
    with pytest.raises(ValueError, match=both):
        umbrella([each | {"samples": each["samples"][:2000]} for each in windows[:4] + windows[8:]])


def test_a_gap_across_pi_is_named():
    made = umbrella_windows(chain(), TWIST, [2.3, 2.5, -2.5, -2.3], 1000.0, 3000)
    with pytest.raises(ValueError, match=r"windows 1 .* and 2 .* do not overlap.*near -?3\.1"):
        umbrella(made)


def test_a_window_that_is_too_short_is_warned_of():
    with pytest.warns(RuntimeWarning, match="independent samples, so the errors may be too small"):
        umbrella([umbrella_window(restrained(0.35), 40, every=1)])


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda sim: sim.set_temperature(350), "ran at 300 K and 350 K"),
        (lambda sim: sim.update("double_well", height=5.0), "differ in more than their biases.*double_well"),
        (
            lambda sim: sim.update("restraint", variables=md.cv.gyration([0, 1]), s0=0.2),
            "bias different variables",
        ),
    ],
    ids=["temperature", "term", "variable"],
)
def test_windows_of_different_conditions_are_refused(change, complaint):
    sim = restrained(0.35)
    first = umbrella_window(sim, 200)
    change(sim)
    with pytest.raises(ValueError, match=complaint):
        umbrella([first, umbrella_window(sim, 200)])


def lennard_jones_of_ase(epsilon):
    return md.Calculator(LennardJones(sigma=3.4, epsilon=epsilon / 100))


@pytest.mark.parametrize(
    "model",
    [
        lambda x: ({"epsilon": x}, md.LennardJones()),
        lambda x: ({}, lennard_jones_of_ase(x)),
        lambda x: ({}, md.Restraint(md.cv.coordination(0, 1, 0.2 * x), 1, 0, name="other")),
        lambda x: ({}, md.pair(lambda r: x / r)()),
    ],
    ids=["atoms", "calculator", "variable of a bias", "energy"],
)
def test_windows_of_models_that_print_alike_are_told_apart(model):
    def window(x):
        changes, term = model(x)
        system, terms = md.System([(0, 0, 0), (0.4, 0, 0)], **changes), [term, md.Restraint(APART, K, 0.4)]
        return umbrella_window(
            md.Simulation(system, terms, md.Langevin(0.005, 300), "cpu"), 200, biases="restraint"
        )

    assert window(1.0)["conditions"]["system"] == window(1.0)["conditions"]["system"]
    with pytest.raises(ValueError, match="differ in more than their biases"):
        umbrella([window(1.0), window(2.0)])


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda sim: setattr(sim, "integrator", md.VelocityVerlet(0.005)), "needs a thermostat"),
        (lambda sim: sim.add(pull(APART)), r"pull changes with time.*toggle\('pull', False\)"),
        (lambda sim: sim.add(alternating()), "alternating changes with time"),
        (lambda sim: sim.add(md.Metadynamics(APART, width=0.02)), "metadynamics changes with time"),
        (lambda sim: sim.toggle("restraint"), "needs a bias that is on"),
    ],
    ids=["no thermostat", "moving bias", "alternating field", "metadynamics", "no bias"],
)
def test_a_run_that_is_no_window_is_refused_before_it_starts(change, complaint):
    change(sim := restrained(0.35))
    with pytest.raises(ValueError, match=complaint):
        umbrella_window(sim, 1000)
    assert sim.step == 0


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda w: umbrella([]), "there are no windows"),
        (lambda w: umbrella(w[0]), "give a list of windows"),
        (lambda w: umbrella([w[0]["samples"]]), "window 0 has no samples and conditions"),
        (lambda w: umbrella(w, bins=1), "bins is 1"),
        (lambda w: umbrella(w, bounds=(0.7, 0.3)), r"give \(low, high\)"),
        (lambda w: umbrella(w, bounds=(3, 7)), "no sample is within the bounds"),
        (lambda w: umbrella_window(restrained(0.3), 50), "50 steps give 5 samples"),
        (lambda w: umbrella_window(restrained(0.3), 500, biases="restrain"), "did you mean 'restraint'"),
        (lambda w: umbrella_windows(chain(), TWIST, range(-180, 180, 10), 100, 500), "give radians"),
        (lambda w: umbrella_windows(chain(), [TWIST, BEND], [1, 2], 100, 500), "give a pair"),
        (lambda w: umbrella_windows(chain(), TWIST, [1, 2], 0, 500), "k is 0"),
    ],
    ids=["none", "one", "array", "bins", "reversed", "outside", "short", "name", "degrees", "pairs", "k"],
)
def test_bad_input(call, complaint, windows):
    with pytest.raises((TypeError, ValueError), match=complaint):
        call(windows)


@pytest.mark.slow
def test_pymbar_loads_late_and_silently_and_leaves_the_global_generator_alone(windows, tmp_path):
    (tmp_path / "windows").write_bytes(pickle.dumps(windows[:2]))
    script = """
import pickle, sys, numpy as np, mdwidget as md
assert "pymbar" not in sys.modules
np.random.seed(1)
md.analysis.umbrella(pickle.load(open(sys.argv[1], "rb")))
assert "pymbar" in sys.modules and np.random.rand() == np.random.RandomState(1).rand()
"""
    run = subprocess.run([sys.executable, "-c", script, tmp_path / "windows"], capture_output=True, text=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, "", "")
