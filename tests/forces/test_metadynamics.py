"""Well-tempered metadynamics: its hills, its free energy, and their life with the run."""

import csv
import threading

import numpy as np
import pytest
from support.steering import chain_in_a_corner, dimer, dimer_profile
from support.systems import total_energy

import mdwidget as md

APART = md.cv.distance(0, 1)
KT = 300 * md.units.kB


def filling(backend, every=50):
    return dimer(backend, md.Metadynamics([APART], height=1.0, width=0.025, bias_factor=6, every=every))


def sum_of_hills(hills, point, periodic):
    apart = np.asarray(point) - hills.centres
    apart = np.where(periodic, (apart + np.pi) % (2 * np.pi) - np.pi, apart)
    return np.sum(hills.heights * np.exp(-np.sum((apart / hills.widths) ** 2, axis=1) / 2))


@pytest.mark.slow
def test_it_recovers_an_analytic_profile(backend):
    sim = dimer(backend, md.Metadynamics([APART], height=0.5, width=0.025, bias_factor=5, every=100))
    sim.run(900_000)
    profile = sim.free_energy("metadynamics")
    (r,), exact = profile.grid, dimer_profile(profile.grid[0])
    off = (profile.values - exact)[(r > 0.32) & (r < 0.69)]
    assert profile.values.min() == 0 and np.abs(off - off.mean()).max() < 1.0


def test_the_bias_and_its_forces_are_those_of_the_tempered_hills(backend):
    system = chain_in_a_corner()[0].replace(mass=5.0)
    phi, apart = md.cv.torsion(0, 1, 2, 3), md.cv.distance([4, 5], 6)
    term = md.Metadynamics([phi, apart], 2.0, (0.4, 0.05), 5, every=7)
    bonds = md.HarmonicBond(system.bonds, r0=0.15, k=500.0)
    sim = md.Simulation(system, [term, bonds], md.Langevin(0.004, 300.0), backend, "double", 1)
    values = sim.observe("phi", phi, 7), sim.observe("r", apart, 7)
    sim.run(700)
    hills, periodic = sim.free_energy().hills, [True, False]
    np.testing.assert_allclose(hills.centres.T, [each.values[1:] for each in values], atol=1e-12)
    np.testing.assert_allclose(hills.times, values[0].times[1:])
    earlier = type(hills)(hills.rows[:-1], *list(vars(hills).values())[1:])
    tempered = 2.0 * np.exp(-sum_of_hills(earlier, hills.centres[-1], periodic) / (4 * KT))
    assert (
        hills.heights[0] == 2.0 and hills.heights[-1] == pytest.approx(tempered, rel=1e-4) and tempered < 1.9
    )

    def exact(positions):
        moved = system.replace(positions=positions)
        return sum_of_hills(hills, (phi(moved), apart(moved)), periodic)

    sim.run(3)
    sim.toggle("harmonic_bond", False)
    x, direction = np.array(sim.positions), np.random.default_rng(0).normal(size=(70, 3))
    assert sim.potential_energy() == pytest.approx(exact(x), rel=1e-4)
    slope = (exact(x + 1e-7 * direction) - exact(x - 1e-7 * direction)) / 2e-7
    assert -np.sum(sim.forces() * direction) == pytest.approx(slope, rel=2e-3)


@pytest.mark.parametrize("width", [0.1, 0.35, 2.5])
def test_hills_wrap_round_a_torsion(width):
    term = md.Metadynamics(md.cv.torsion(0, 1, 2, 3), width=width)
    (phi,), bias = term.no_hills().plus(0.0, 1.0, np.array([3.0]), term.widths).on_grid()
    images = phi - 3.0 + 2 * np.pi * np.arange(-4, 5)[:, None]
    assert phi[[0, -1]] == pytest.approx([-np.pi, np.pi])
    np.testing.assert_allclose(bias, np.exp(-(images**2) / (2 * width**2)).sum(axis=0), atol=1e-5)


def test_the_hills_work_is_in_the_ledger(backend):
    sim = filling(backend)
    start = total_energy(sim)
    sim.run(2000)
    ledger = sim.ledger()
    assert ledger["work"] == pytest.approx(sim.free_energy().hills.heights.sum(), rel=1e-4)
    assert sum(ledger.values()) == pytest.approx(total_energy(sim) - start) and abs(ledger["error"]) < 0.5


def test_hills_are_saved_forked_and_rewound(backend, tmp_path):
    sim, once = filling(backend), filling(backend)
    sim.run(520)
    sim.save(tmp_path / "run.npz")
    checkpoint, fork, loaded = sim.stepper.checkpoint(), sim.fork(), md.load(tmp_path / "run.npz", backend)
    before = sim.free_energy().values
    for each in (sim, loaded):
        each.run(500)
    once.run(1020)
    assert len(fork.free_energy().hills) == 10 and np.array_equal(fork.free_energy().values, before)
    for other in (loaded, once):
        assert np.array_equal(other.positions, sim.positions)
        assert np.array_equal(other.free_energy().values, sim.free_energy().values)
    sim.stepper.restore(checkpoint)
    assert np.array_equal(sim.free_energy().values, before) and sim.energies() == pytest.approx(
        fork.energies(), abs=1e-4
    )
    sim.reset()
    assert sim.energies()["metadynamics"] == 0


def test_hills_outlast_toggles_sliders_and_edits_but_not_a_new_term():
    sim = filling("cpu")
    sim.run(500)
    energy = sim.energies()["metadynamics"]
    sim.toggle("metadynamics", False)
    sim.update("metadynamics", width=0.004, height=0.5)
    sim.toggle("metadynamics", True)
    assert sim.energies()["metadynamics"] == pytest.approx(energy)
    sim.toggle("metadynamics", False)
    sim.run(500)
    sim.toggle("metadynamics", True)
    sim.positions = sim.positions + 1
    sim.run(50)
    hills = sim.free_energy().hills
    assert len(hills) == 11 and sim.potential_energy() - sim.energies()["double_well"] == pytest.approx(
        sum_of_hills(hills, [APART(sim)], False), rel=1e-4
    )
    sim.add(md.Metadynamics([APART], width=0.02))
    with pytest.raises(ValueError, match="no hill yet: run at least 500 steps"):
        sim.free_energy()


def test_a_toggle_from_another_thread_loses_no_hill():
    sim = filling("cpu", every=5)
    runner = threading.Thread(target=sim.run, args=(5000,))
    runner.start()
    while runner.is_alive():
        sim.update("double_well", height=14.0)
    assert len(sim.free_energy().hills) == 1000


def test_the_free_energy_is_plotted_and_written(tmp_path):
    system = chain_in_a_corner(box=None)[0]
    phi, psi = md.cv.torsion(0, 1, 2, 3), md.cv.torsion(1, 2, 3, 4)
    sim = md.Simulation(system, md.Metadynamics([phi, psi], every=10), md.Langevin(0.002), "cpu", seed=1)
    sim.observe("=phi", phi)
    sim.run(50)
    surface = sim.free_energy()
    surface.to_csv(tmp_path / "f.csv")
    heading, *rows = csv.reader((tmp_path / "f.csv").read_text("utf-8-sig").splitlines())
    assert heading == ["'=phi (rad)", "torsion(1, 2, 3, 4) (rad)", "Free energy (kJ/mol)"]
    np.testing.assert_allclose(np.array(rows, float)[:, 2], surface.values.ravel(), atol=1e-12)
    assert (
        surface.values.shape == tuple(map(len, surface.grid))
        and surface.plot().axes[0].get_xlabel() == "=phi (rad)"
    )


def test_a_grid_past_its_limit_is_refused_and_the_run_is_whole():
    flying = md.System([(0, 0, 0), (1, 0, 0), (0, 1, 0)], velocities=[(0, 0, 0), (50, 0, 0), (0, 50, 0)])
    term = md.Metadynamics([APART, md.cv.distance(0, 2)], 0.0, 0.001, every=10)
    sim = md.Simulation(flying, term, md.Langevin(0.002, 300.0, 0.0), "cpu")
    with pytest.raises(ValueError, match="make them wider"):
        sim.run(100)
    assert sim.step == 10 and len(sim.free_energy().hills) == 1


BAD = {
    "three variables": ({"variables": [APART] * 3}, "one or two"),
    "no width": ({"width": None}, "needs a value for width"),
    "two widths": ({"width": [0.1, 0.2]}, "2 values for 1 variables"),
    "no tempering": ({"bias_factor": 1}, "above 1"),
    "never": ({"every": 0}, "at least 1"),
    "pits": ({"height": -1}, "at least 0"),
    "degrees": ({"variables": md.cv.torsion(0, 1, 2, 3), "width": 20}, "give radians"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_is_named(case):
    with pytest.raises((TypeError, ValueError), match=BAD[case][1]):
        md.Metadynamics(**{"variables": [APART], "width": 0.1} | BAD[case][0])


def test_a_new_bias_factor_keeps_the_free_energy():
    sim = filling("cpu")
    sim.run(5000)
    before, energy = sim.free_energy().values, sim.energies()["metadynamics"]
    sim.update("metadynamics", bias_factor=2)
    np.testing.assert_allclose(sim.free_energy().values, before, atol=1e-12)
    assert sim.energies()["metadynamics"] == pytest.approx(energy * (1 / 2) / (5 / 6), rel=1e-5)
    sim.integrator = md.VelocityVerlet(0.002)
    with pytest.raises(ValueError, match="with no thermostat"):
        sim.free_energy()
