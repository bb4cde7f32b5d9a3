"""Explosions are noticed and explained, healthy runs are left alone, and overlaps can be eased."""

import itertools

import numpy as np
import pytest
from support.systems import argon, argon_simulation, mixture, state, three_terms, total_energy

import mdwidget as md

CORES = {"argon": {"repulsion"}, "salt": {"repulsion"}, "three-terms": {"lennard_jones", "soft_sphere"}}


def explode(sim, steps, cause):
    with pytest.raises(md.UnstableError, match=cause) as caught:
        sim.run(steps)
    assert f"back at step {sim.step}," in str(caught.value)
    assert np.isfinite(sim.positions).all() and np.isfinite(sim.velocities).all()


def after_a_while_without_cores(backend, **options):
    sim = argon_simulation(backend, **options)
    sim.toggle("lennard_jones", False)
    sim.run(400)
    return sim


def test_overlap(backend, precision):
    sim = after_a_while_without_cores(backend, precision=precision)
    sim.toggle("lennard_jones", True)
    before = state(sim)[0][:2], sim.step
    for _ in range(2):
        explode(sim, 100, r"Atoms \d+ and \d+ overlap.*'lennard_jones', True, relax=True")
        assert (state(sim)[0][:2], sim.step) == before
    sim.toggle("lennard_jones", True, relax=True)
    sim.run(300)
    assert sim.temperature() < 240


@pytest.mark.parametrize("gap", [0.0, 1e-6, 0.1])
def test_two_atoms_on_one_spot(gap, backend, precision):
    sim = argon_simulation(backend, precision=precision)
    sim.positions[17] = sim.positions[4] + [gap, 0, 0]
    explode(sim, 50, "Atoms 4 and 17 overlap")
    sim.toggle("lennard_jones", True, relax=True)
    sim.run(200)
    assert sim.temperature() < 200


@pytest.mark.parametrize("dt", [0.08, 2.0, 1e6])
@pytest.mark.parametrize("integrator", [md.VelocityVerlet, md.Langevin])
def test_a_long_time_step(integrator, dt, backend):
    sim = argon_simulation(backend, integrator(dt))
    explode(sim, 2000, "time step .* too long")
    assert sim.temperature() < 1000
    sim.integrator = integrator(0.004)
    sim.run(100)


@pytest.mark.parametrize("name", ["positions", "velocities"])
def test_absurd_numbers_neither_crash_nor_stick(name, backend, precision):
    sim = argon_simulation(backend, precision=precision)
    getattr(sim, name)[0] = 1e300
    with pytest.raises(md.UnstableError):
        sim.velocities[1] = 1e12
        sim.run(20)
    sim.reset()
    fresh = argon_simulation(backend, precision=precision)
    for each in (sim, fresh):
        each.run(20)
    assert state(sim) == state(fresh)


def test_runaway_energy_is_noticed_long_before_nan(backend):
    sim = argon_simulation(backend, md.VelocityVerlet(0.06), precision="double")
    start, kinetic = total_energy(sim), sim.kinetic_energy()
    explode(sim, 5000, "time step")
    assert abs(total_energy(sim) - start) < 5 * kinetic
    assert sim.history.samples[-1].step == sim.step
    twin = argon_simulation(backend, md.VelocityVerlet(0.06), precision="double")
    twin.run(sim.step)
    assert np.array_equal(twin.positions, sim.positions)


@pytest.mark.slow
@pytest.mark.parametrize("stride", [1, 1000], ids=["step_by_step", "in_one_run"])
@pytest.mark.parametrize("thermostat", [True, False], ids=["langevin", "verlet"])
def test_salt_collapses_without_repulsion_and_recovers_with_it(thermostat, stride, backend):
    sim = md.presets.load("salt", backend=backend)
    healthy = sim.potential_energy()
    if not thermostat:
        sim.integrator = md.VelocityVerlet(sim.integrator.dt)
    sim.toggle("repulsion", False)
    with pytest.raises(md.UnstableError, match=r"falling into each other: damped_coulomb.*repulsive term"):
        for _ in range(1000):
            sim.run(stride)
    sim.toggle("repulsion", True, relax=True)
    sim.run(600)
    assert sim.temperature() < 2000
    assert sim.potential_energy() == pytest.approx(healthy, rel=0.02)


@pytest.mark.parametrize("dt", [0.0005, 0.002, 0.01])
def test_relax_lets_lennard_jones_return_to_a_liquid(dt, backend):
    sim = after_a_while_without_cores(backend)
    sim.integrator = md.VelocityVerlet(dt)
    velocities = np.array(sim.velocities)
    sim.toggle("lennard_jones", True, relax=True)
    assert sim.step == 400 and np.array_equal(sim.velocities, velocities)
    sim.run(500)
    assert sim.temperature() < 240 and sim.potential_energy() < -3.5 * 216


def test_a_relax_that_cannot_succeed_changes_nothing(backend):
    sim = md.Simulation(argon(27, spacing=0.1), md.LennardJones(cutoff=0.15), backend=backend)
    sim.toggle("lennard_jones", False)
    sim.positions += np.random.default_rng(0).uniform(-0.02, 0.02, (27, 3))
    before = state(sim)
    with pytest.raises(ValueError, match="still too strong"):
        sim.toggle("lennard_jones", True, relax=True)
    assert state(sim) == before


@pytest.mark.slow
@pytest.mark.parametrize(("preset", "name"), [("salt", "damped_coulomb"), ("three-terms", "coulomb")])
def test_relax_does_not_refuse_charges_without_cores(preset, name, backend):
    sim = md.presets.load(preset, backend=backend)
    sim.select([])
    sim.run(300)
    positions = np.array(sim.positions)
    sim.toggle(name, True, relax=True)
    assert sim.enabled == (name,) and np.array_equal(sim.positions, positions)
    explode(sim, 1000, "falling into each other")


def test_reset_eases_an_overlapping_start_only_when_asked(backend):
    start = np.random.default_rng(0).uniform(0, 2.2, (216, 3))
    sim = argon_simulation(backend, system=argon(positions=start))
    sim.reset(relax=True)
    sim.run(200)
    sim.reset()
    assert np.array_equal(sim.positions, start)
    explode(sim, 100, "overlap")


@pytest.mark.slow
@pytest.mark.parametrize("preset", CORES)
def test_relax_leaves_a_healthy_fluid_alone(preset, backend):
    sim = md.presets.load(preset, backend=backend)
    sim.set_temperature(1.5 * sim.integrator.temperature)
    for _ in range(10):
        sim.run(30)
        positions, velocities = np.array(sim.positions), np.array(sim.velocities)
        sim.select(sim.enabled, relax=True)
        assert np.array_equal(sim.positions, positions) and np.array_equal(sim.velocities, velocities)


@pytest.mark.slow
@pytest.mark.parametrize("preset", CORES)
def test_no_alarm_for_any_harmless_subset_or_the_way_back(preset, backend):
    sim = md.presets.load(preset, backend=backend)
    names, target = sim.enabled, sim.integrator.temperature
    for subset in (subset for size in range(len(names)) for subset in itertools.combinations(names, size)):
        if any("coulomb" in name for name in subset) and not CORES[preset].intersection(subset):
            continue
        sim.reset()
        sim.select(subset)
        sim.run(500)
        sim.select(names, relax=True)
        sim.run(700)
        assert sim.temperature() == pytest.approx(target, rel=0.25), subset


@pytest.mark.slow
@pytest.mark.parametrize("preset", CORES)
def test_no_alarm_on_quenching_and_heating(preset, backend):
    sim = md.presets.load(preset, backend=backend)
    dt, start = sim.integrator.dt, sim.integrator.temperature
    for factor in (0.0, 3.0, 0.01):
        sim.integrator = md.Langevin(dt, factor * start, friction=20.0)
        sim.run(300)
        assert sim.temperature() == pytest.approx(factor * start, abs=0.05 * start, rel=0.2)
    sim.set_temperature(4 * start)
    sim.run(200)
    sim.set_temperature(0.0)
    sim.run(200)


HEALTHY = {
    "from_rest": lambda: (argon(temperature=0.0), md.LennardJones(cutoff=0.85)),
    "compressed_from_rest": lambda: (argon(spacing=0.29, temperature=0.0), md.LennardJones(cutoff=0.85)),
    "plain_coulomb": lambda: (mixture(), three_terms()),
    "plain_coulomb_of_ions": lambda: (mixture(charge=np.resize([1.0, -1.0], 150)), three_terms()),
    "cluster_that_evaporates": lambda: (mixture(temperature=2000.0).replace(box=None), three_terms(None)),
    "thin_gas": lambda: (argon(27, spacing=1.5, temperature=300.0), md.LennardJones(cutoff=0.85)),
    "one_atom_at_rest": lambda: (md.System([[0, 0, 0]], (2, 2, 2)), md.LennardJones(cutoff=0.85)),
    "dimer_from_rest": lambda: (md.System([[0, 0, 0], [0.27, 0, 0]]), md.LennardJones(cutoff=0.85)),
}


@pytest.mark.parametrize("integrator", [md.VelocityVerlet(), md.Langevin()], ids=["verlet", "langevin"])
@pytest.mark.parametrize("name", HEALTHY)
def test_no_alarm(name, integrator, backend):
    sim = md.Simulation(*HEALTHY[name](), integrator, backend)
    sim.run(2500)
    assert sim.step == 2500 and np.isfinite(total_energy(sim))


def test_an_undefined_energy_is_named():
    sim = md.Simulation(
        md.System([[0, 0, 0], [0.4, 0, 0]]), md.Formula("log(r - 1)", name="mine"), backend="cpu"
    )
    with pytest.raises(md.UnstableError, match="energy of mine is not a number"):
        sim.run(1)


def test_buckingham_is_blamed_only_for_a_pair_behind_its_wall(backend):
    sim = md.Simulation(argon(), md.Buckingham(cutoff=0.85), md.VelocityVerlet(0.2), backend)
    with pytest.raises(md.UnstableError, match="time step"):
        sim.run(1000)
    sim.reset()
    sim.integrator = md.VelocityVerlet(0.002)
    sim.positions[1] = sim.positions[0] + [0.05, 0, 0]
    with pytest.raises(md.UnstableError, match="falling into each other: buckingham"):
        sim.run(1000)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("off", "remedy"),
    [
        (["harmonic_angle"], r"fold up without their angles.*toggle\('harmonic_angle', True"),
        (["harmonic_angle", "periodic_torsion"], r"toggle\('harmonic_angle', True"),
        (["lennard_jones"], "Switch on a repulsive term"),
    ],
)
def test_a_protein_is_told_which_term_it_lacks(off, remedy):
    pytest.importorskip("openmm")
    sim = md.presets.load("protein", backend="cpu", seed=1)
    for name in off:
        sim.toggle(name, False, relax=True)
    explode(sim, 1000, remedy)
