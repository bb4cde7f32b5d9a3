"""Energies that depend on the time, and their work in the ledger."""

import numpy as np
import pytest
from support.steering import alternating, pull, steered_fluid
from support.systems import total_energy

import mdwidget as md


def charge(backend, precision="double", dt=0.001):
    system = md.System([(0.0, 0, 0), (0, 1, 0)], mass=10.0, charge=[1.0, 0.0])
    return md.Simulation(system, alternating(), md.VelocityVerlet(dt), backend, precision)


def test_a_charge_follows_an_alternating_field(backend, precision):
    sim = charge(backend, precision)
    sim.run(5000)  # more steps than one timetable has
    assert sim.positions[0, 0] == pytest.approx(20 * (1 - np.cos(45)) / 81, abs=2e-5)
    assert sim.forces()[0, 0] == pytest.approx(200 * np.cos(45), rel=1e-6)
    assert sim.ledger()["work"] == pytest.approx(total_energy(sim), abs=5e-3) and abs(total_energy(sim)) > 1


def test_single_precision_keeps_the_phase_after_a_microsecond(backend):
    sim = charge(backend, "single", dt=1e6 + 0.3)
    sim.toggle("alternating", False)
    sim.run(1)
    sim.integrator = md.VelocityVerlet(0.001)
    sim.toggle("alternating", True)
    sim.run(7)
    assert sim.forces()[0, 0] == pytest.approx(200 * np.cos(9 * sim.time), rel=1e-6)


@pytest.mark.parametrize("places", [(0, 2), ([0, 1], [2, 3])], ids=["a row", "stages"])
def test_the_work_of_a_pull_on_fixed_atoms_is_its_energy(backend, places):
    system = md.System([(0, 0, 0), (0, 0, 0), (0.5, 0, 0), (0.5, 0, 0), (9, 9, 9)], fixed=range(4))
    sim = md.Simulation(system, pull(md.cv.distance(*places)), md.VelocityVerlet(0.01), backend, "double")
    sim.run(137)
    sim.integrator = md.VelocityVerlet(0.003)
    sim.run(100)
    assert sim.time == pytest.approx(1.67)
    assert (
        sim.ledger()["work"] == pytest.approx(250 * (0.05 * 1.67) ** 2, rel=1e-12) == sim.potential_energy()
    )


def test_a_field_that_comes_on_at_once_does_work_and_is_no_error():
    @md.external
    def pulse(x, y, z, t=0.0):
        return md.math.where(t > 0.1005, 500 * (x - 1) ** 2, 0)

    sim = md.Simulation(md.System([(0.0, 0, 0)], mass=100.0), pulse(), md.VelocityVerlet(0.001), "cpu")
    sim.run(400)
    assert sim.ledger()["work"] == pytest.approx(500, rel=1e-4) and abs(sim.ledger()["error"]) < 0.05


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"integrator": md.Langevin(0.002, 150.0)},
        {"integrator": md.NoseHoover(0.002, 150.0), "barostat": md.Barostat(50.0)},
    ],
    ids=["isolated", "Langevin", "barostat"],
)
def test_the_ledger_closes_with_little_error(backend, options):
    sim = steered_fluid(backend, **options)
    start = total_energy(sim)
    sim.run(600)
    ledger = sim.ledger()
    assert sum(ledger.values()) == pytest.approx(total_energy(sim) - start, abs=1e-8)
    assert abs(ledger["error"]) < 0.02 * abs(ledger["work"]) and abs(ledger["work"]) > 3


def test_the_time_goes_back_with_the_run(backend, tmp_path):
    sim = steered_fluid(backend, md.Langevin(0.002, 150.0))
    start = sim.energies()
    sim.run(75)
    checkpoint, fork, energies = sim.stepper.checkpoint(), sim.fork(), sim.energies()
    sim.save(tmp_path / "run.npz")
    loaded = md.load(tmp_path / "run.npz", backend)
    assert loaded.ledger() == sim.ledger() and loaded.history.samples == sim.history.samples
    for each in (sim, fork, loaded):
        assert each.energies() == pytest.approx(energies)
        each.run(40)
    assert np.array_equal(loaded.positions, sim.positions)
    np.testing.assert_allclose(fork.positions, sim.positions, atol=1e-9)
    sim.stepper.restore(checkpoint)
    assert sim.energies() == pytest.approx(energies)
    sim.reset()
    assert sim.energies() == pytest.approx(start) and "work" not in sim.ledger()


def test_the_time_stands_still_for_the_minimiser(backend):
    system, apart = (
        md.System([(0, 0, 0), (0, 0.1, 0), (0.4, 0, 0), (0.4, 0, 0.1)]),
        md.cv.distance([0, 1], [2, 3]),
    )
    sim = md.Simulation(system, pull(apart), md.Langevin(0.01, 10.0), backend, "double", 1)
    sim.run(200)
    work = sim.ledger()["work"]
    sim.minimize()
    assert apart(sim) == pytest.approx(0.6, abs=1e-5) and sim.ledger()["work"] == work
    sim.run(1)
    assert sim.ledger()["work"] == pytest.approx(work, abs=1e-3)


def test_a_moving_wall_sets_the_volume_of_the_pressure():
    @md.external
    def pistons(x, y, z, t):
        return 1e5 * md.math.maximum(abs(x - 2) - (1.5 - 0.1 * t), 0) ** 2

    rng = np.random.default_rng(0)
    gas = md.System(rng.uniform(1.5, 2.5, (50, 3)), (4, 4, 4))
    sim = md.Simulation(gas, pistons(), md.Langevin(0.005, 100.0), "cpu", seed=1)
    sim.run(1000)
    assert sim.pressure() == pytest.approx(2 * sim.kinetic_energy() / (3 * 2 * 16), rel=0.02)


def test_a_script_builds_the_same_steered_run():
    sim = steered_fluid("cpu")
    sim.add(md.Restraint(md.cv.rmsd(range(5), sim), 50.0, 0.1, speed=0.01))
    sim.add(md.Metadynamics([md.cv.distance(0, 1), md.cv.angle(0, 1, 2)], width=(0.05, 0.2), every=10))
    sim.observe("size", md.cv.gyration(range(4)), every=5)
    exec(sim.to_python(), names := {})
    assert names["sim"].energies() == pytest.approx(sim.energies()) and list(names["sim"].observables) == [
        "size"
    ]
    assert [repr(term.settings) for term in names["sim"].interactions] == [
        repr(term.settings) for term in sim.interactions
    ]
