"""Forks, going back to a checkpoint, and taking a term away."""

import numpy as np
import pytest

import mdwidget as md

INTEGRATORS = {
    "verlet": md.VelocityVerlet(dt=0.004),
    "langevin": md.Langevin(dt=0.004, temperature=120.0, friction=5.0),
    "rescaling": md.VelocityRescaling(dt=0.004, temperature=120.0),
    "nose-hoover": md.NoseHoover(dt=0.004, temperature=120.0),
}


def liquid(backend, integrator=INTEGRATORS["langevin"], barostat=None):
    positions = np.indices((6, 6, 6)).reshape(3, -1).T * 0.37
    velocities = np.random.default_rng(0).normal(scale=0.15, size=positions.shape)
    system = md.System(positions, box=(2.22,) * 3, velocities=velocities)
    terms = md.Repulsion(cutoff=0.85), md.Attraction(cutoff=0.85)
    return md.Simulation(system, terms, integrator, backend, "double", seed=3, barostat=barostat)


@pytest.mark.parametrize("barostat", [None, md.Barostat(pressure=20.0)], ids=["volume", "pressure"])
@pytest.mark.parametrize("integrator", INTEGRATORS)
def test_a_fork_follows_the_same_trajectory(backend, integrator, barostat):
    sim = liquid(backend, INTEGRATORS[integrator], barostat)
    sim.run(53)
    other = sim.fork()
    assert (other.step, other.time, other.history.samples) == (sim.step, sim.time, sim.history.samples)
    sim.run(100)
    other.run(100)
    np.testing.assert_allclose(other.positions, sim.positions, atol=1e-8)
    np.testing.assert_allclose(other.box, sim.box, atol=1e-9)
    assert other.ledger() == pytest.approx(sim.ledger(), abs=1e-6)


def test_a_fork_and_its_parent_leave_each_other_alone(backend):
    sim, control = liquid(backend), liquid(backend)
    sim.run(20)
    other = sim.fork()
    other.toggle("attraction", False)
    other.run(50)
    sim.run(30)
    control.run(50)
    np.testing.assert_array_equal(sim.positions, control.positions)
    assert sim.enabled == ("repulsion", "attraction")
    assert not sim.history.events


def test_a_fork_keeps_terms_that_are_off_and_a_cutoff_that_needs_the_grown_box(backend):
    sim = liquid(backend)
    sim.toggle("attraction", False)
    sim.box = (3.0, 3.0, 3.0)
    sim.update("repulsion", cutoff=1.4)
    other = sim.fork()
    assert other.enabled == ("repulsion",)
    other.toggle("attraction", True)
    sim.toggle("attraction", True)
    assert other.energies() == pytest.approx(sim.energies())


def test_going_back_undoes_everything_and_going_forward_redoes_it(backend):
    sim = liquid(backend)
    sim.run(40)
    earlier, energies, ledger, samples = (
        sim.stepper.checkpoint(),
        sim.energies(),
        sim.ledger(),
        len(sim.history.samples),
    )
    sim.run(25)
    expected = np.array(sim.positions)
    sim.toggle("attraction", False)
    sim.integrator = md.VelocityVerlet(dt=0.002)
    sim.box = (2.4, 2.4, 2.4)
    sim.run(30)
    later, time = sim.stepper.checkpoint(), sim.time

    sim.stepper.restore(earlier)
    assert (sim.step, sim.integrator, sim.ledger()) == (40, INTEGRATORS["langevin"], ledger)
    assert sim.energies() == pytest.approx(energies)
    assert (len(sim.history.samples), sim.history.events) == (samples, [])
    sim.run(25)
    np.testing.assert_allclose(sim.positions, expected, atol=1e-9)

    sim.stepper.restore(later)
    assert (sim.time, sim.enabled, sim.box[0, 0]) == (time, ("repulsion",), 2.4)
    assert [event.name for event in sim.history.events] == ["attraction"]


def test_a_removed_term_is_gone_and_the_ledger_still_adds_up(backend):
    sim = liquid(backend)
    start = sim.potential_energy() + sim.kinetic_energy()
    sim.run(10)
    sim.remove("attraction")
    sim.run(10)
    assert [term.name for term in sim.interactions] == list(sim.energies()) == ["repulsion"]
    assert sum(sim.ledger().values()) == pytest.approx(sim.potential_energy() + sim.kinetic_energy() - start)
    with pytest.raises(ValueError, match="attraction"):
        sim.remove("attraction")
