"""The integrators: against OpenMM, against conservation laws, and against themselves."""

import functools

import numpy as np
import pytest
from support.oracle import TOLERANCE, verlet
from support.systems import KB, THREE, argon, argon_simulation, mixture, three_terms, total_energy

import mdwidget as md

INTEGRATORS = {"verlet": md.VelocityVerlet(0.005), "langevin": md.Langevin(0.005, 400.0, 2.0)}


@pytest.fixture(params=INTEGRATORS)
def hot(request, backend, precision):
    """Makes simulations whose atoms cross faces and outrun any skin within sixty steps."""
    system = argon(temperature=600.0)
    system = system.replace(velocities=system.velocities + np.array([2.0, -1.0, 0.5]))
    return functools.partial(
        argon_simulation, backend, INTEGRATORS[request.param], system, precision=precision
    )


def bits(sim):
    return np.asarray(sim.positions).tobytes(), np.asarray(sim.velocities).tobytes(), sim.energies()


@pytest.mark.parametrize("box", ["periodic", "open"])
def test_velocity_verlet_follows_openmm(box, backend, precision):
    system = mixture(temperature=500.0)
    system = system if box == "periodic" else system.replace(box=None)
    # With a plain cutoff the force jumps, and a pair that rounding puts on its other side moves visibly.
    steps = 80 if precision == "double" else 5
    sim = md.Simulation(system, three_terms(), md.VelocityVerlet(0.003), backend, precision)
    sim.run(steps)
    positions, velocities = verlet(system, THREE, 0.8, 0.003, steps)
    travelled = np.abs(positions - system.positions).max()
    assert np.abs(sim.positions - positions).max() < TOLERANCE[precision] * travelled
    assert np.abs(sim.velocities - velocities).max() < TOLERANCE[precision] * np.abs(velocities).max()
    assert (sim.step, sim.time) == (steps, pytest.approx(0.003 * steps))


def test_sixty_single_steps_equal_one_run_of_sixty(hot):
    whole, pieces = hot(), hot()
    whole.run(60)
    for _ in range(60):
        pieces.run(1)
    assert bits(pieces) == bits(whole)
    side = whole.box[0, 0]
    assert (np.asarray(whole.positions) // side != 0).any(axis=1).sum() > 10
    moves = whole.positions - whole.system.positions
    assert np.linalg.norm(moves - moves.mean(axis=0), axis=1).max() > 0.15


def test_reading_changes_nothing(hot):
    whole, watched = hot(), hot()
    whole.run(400)
    for steps in (0, 1, 2, 23, 24, 25, 49, 7, 269):
        watched.run(steps)
        bits(watched), watched.forces(), watched.pressure()
    assert bits(watched) == bits(whole)


def test_the_same_seed_and_calls_give_the_same_bits(hot):
    def story(sim):
        sim.run(70)
        sim.toggle("lennard_jones", False)
        sim.run(1)
        sim.toggle("lennard_jones", True)
        sim.velocities[5] = 0.0
        sim.run(130)
        return bits(sim)

    assert story(hot(seed=7)) == story(hot(seed=7))


def test_reset_repeats_the_run(hot):
    sim = hot()
    sim.run(90)
    first = bits(sim)
    sim.reset()
    assert (sim.step, sim.time) == (0, 0.0)
    assert np.array_equal(sim.positions, sim.system.positions)
    sim.run(90)
    assert bits(sim) == first


def test_seeds_give_different_noise(backend):
    ends = set()
    for seed in (0, 1, 2**32, 2**63):
        sim = argon_simulation(backend, INTEGRATORS["langevin"], seed=seed)
        sim.run(5)
        ends.add(bits(sim)[1])
    assert len(ends) == 4


def test_every_backend_and_precision_sees_the_same_noise(backend, precision):
    sims = [
        argon_simulation(where, INTEGRATORS["langevin"], precision=digits, seed=2**40 + 3)
        for where, digits in ((backend, precision), ("cpu", "double"))
    ]
    for sim in sims:
        sim.run(20)
    np.testing.assert_allclose(sims[0].velocities, sims[1].velocities, rtol=0, atol=1e-3)


def test_energy_and_momentum_are_conserved(backend, precision):
    sim = argon_simulation(backend, precision=precision)
    sim.run(200)
    start, kinetic, errors = total_energy(sim), sim.kinetic_energy(), []
    for _ in range(20):
        sim.run(150)
        errors.append(abs(total_energy(sim) - start))
    assert max(errors) < 2e-3 * kinetic
    assert np.abs(np.mean(sim.velocities, axis=0)).max() < {"single": 1e-5, "double": 1e-13}[precision]


def test_the_energy_error_falls_with_the_square_of_the_step(backend):
    errors = []
    for dt, steps in ((0.004, 25), (0.002, 50)):
        sim = md.Simulation(mixture(), three_terms(0.8, "switched"), md.VelocityVerlet(dt), backend, "double")
        start = total_energy(sim)
        sim.run(steps)
        errors.append(total_energy(sim) - start)
    assert errors[0] / errors[1] == pytest.approx(4, rel=0.05)


def test_reversed_velocities_retrace_the_path(backend):
    sim = argon_simulation(backend, precision="double")
    sim.run(150)
    sim.velocities *= -1
    sim.run(150)
    np.testing.assert_allclose(sim.positions, sim.system.positions, rtol=0, atol=1e-9)


def test_langevin_holds_light_and_heavy_atoms_at_the_temperature(backend, precision):
    mass = np.resize([10.0, 160.0], 216)
    integrator = md.Langevin(dt=0.004, temperature=150.0, friction=10.0)
    sim = argon_simulation(backend, integrator, argon(temperature=0.0, mass=mass), precision=precision)
    sim.run(400)
    squares, reported = [], []
    for _ in range(100):
        sim.run(25)
        squares.append(mass[:, None] * np.asarray(sim.velocities) ** 2 / KB)
        reported.append(sim.temperature())
    assert np.mean(squares, axis=(0, 2)).reshape(-1, 2).mean(axis=0) == pytest.approx([150, 150], rel=0.03)
    assert np.mean(reported) == pytest.approx(np.mean(squares), rel=1e-5)
    assert np.std(reported) == pytest.approx(150 * np.sqrt(2 / (3 * 216)), rel=0.25)


def test_free_atoms_diffuse_as_ornstein_and_uhlenbeck_say(backend):
    system = argon(2000, temperature=200.0)
    sim = md.Simulation(system, (), md.Langevin(dt=0.01, temperature=200.0, friction=2.0), backend)
    sim.run(300)
    moves = sim.positions - system.positions
    expected = 2 * KB * 200 / (39.95 * 2.0) * (3.0 - (1 - np.exp(-6.0)) / 2.0)
    assert np.mean(moves**2) == pytest.approx(expected, rel=0.06)
    assert np.abs(np.corrcoef(moves.T) - np.eye(3)).max() < 0.08


def test_langevin_without_friction_is_velocity_verlet(backend):
    sims = argon_simulation(backend), argon_simulation(backend, md.Langevin(0.005, 300.0, friction=0.0))
    for sim in sims:
        sim.run(40)
    assert bits(sims[0]) == bits(sims[1])


def test_a_free_atom_flies_straight_through_many_boxes(backend, precision):
    system = md.System([[0.5, 0.5, 0.5]], (2, 2, 2), velocities=[[3.0, -7.0, 0.0]])
    sim = argon_simulation(backend, system=system, precision=precision)
    sim.run(2000)
    np.testing.assert_allclose(sim.positions, [[30.5, -69.5, 0.5]], rtol=TOLERANCE[precision])


def test_a_new_time_step_keeps_the_clock(backend):
    sim = argon_simulation(backend)
    sim.run(10)
    sim.integrator = md.Langevin(dt=0.001, temperature=50.0)
    sim.run(30)
    assert (sim.step, sim.time) == (40, pytest.approx(0.08))


@pytest.mark.parametrize("start", [0.0, 120.0], ids=["from_rest", "moving"])
@pytest.mark.parametrize("name", INTEGRATORS)
def test_set_temperature(name, start, backend):
    sim = argon_simulation(backend, INTEGRATORS[name], argon(temperature=start))
    sim.set_temperature(77.0)
    assert sim.temperature() == pytest.approx(77.0, rel=1e-5)
    assert sim.integrator.temperature == (77.0 if name == "langevin" else None)
