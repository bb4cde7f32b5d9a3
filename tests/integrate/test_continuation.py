"""However a run is divided, saved, forked or rolled back, it goes on as if it had never stopped."""

import numpy as np
import pytest
from support.straining import fluid, rigid_water
from support.systems import state, total_energy

import mdwidget as md

STEPS = 260


def sheared(backend):
    """It flips after 73 steps, and again after 207."""
    sim = fluid(backend, md.NoseHoover(0.005, 120.0, 0.1), "single")
    sim.deformation = md.Deformation(xy=1.5)
    return sim


def stretched(backend):
    """The mesh is fitted anew every 100 steps or so."""
    sim = rigid_water(
        backend, "single", barostat=md.Barostat((None, 0.06, 0.06), 0.05, coupling="anisotropic")
    )
    sim.deformation = md.Deformation(xx=0.2)
    return sim


def membrane(backend):
    options = {
        "coupling": "semi-isotropic",
        "surface_tension": 5.0,
        "constant_volume": True,
        "impulsive": True,
    }
    return fluid(backend, precision="single", barostat=md.Barostat(30.0, 0.5, **options))


def flexible(backend):
    barostat = md.Barostat(30.0, 0.5, coupling="full")
    return fluid(backend, md.Langevin(0.005, 120.0), "single", barostat=barostat, remove_drift=True)


def brownian(backend):
    return fluid(backend, md.Brownian(0.002, 120.0, 40.0), "single", barostat=md.Barostat(30.0))


CASES = pytest.mark.parametrize("make", [sheared, stretched, membrane, flexible, brownian])


def whole_state(sim):
    return state(sim), sim.box.tobytes(), sim.barostat, sim.deformation


@pytest.mark.slow
@CASES
def test_short_runs_and_a_saved_run_equal_a_long_one(make, backend, tmp_path):
    whole, pieces = make(backend), make(backend)
    field = whole.context.forcefield
    whole.run(STEPS)
    assert (whole.context.forcefield is not field) or not whole.deformation  # a flip or a new mesh
    for steps in [1] * 80 + [7] * 10:
        pieces.run(steps)
        pieces.pressure_tensor()
    pieces.save(tmp_path / "state.npz")
    for sim in (pieces, md.load(tmp_path / "state.npz", backend)):
        sim.run(STEPS - 150)
        assert whole_state(sim) == whole_state(whole)
        assert sim.ledger() == pytest.approx(whole.ledger(), abs=0.05)


@pytest.mark.slow
@CASES
def test_a_chunk_that_fails_leaves_no_trace(make, backend, monkeypatch):
    sim, twin = make(backend), make(backend)
    for each in (sim, twin):
        each.run(60)
    advance = type(sim.stepper.coupling).advance

    def fail_after_a_flip(coupling, context, step, steps, *others):
        advance(coupling, context, step, 170, *others)
        raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(type(sim.stepper.coupling), "advance", fail_after_a_flip)
        sim.run(100)
    assert whole_state(sim) == whole_state(twin)
    for each in (sim, twin):
        each.run(200)
    assert whole_state(sim) == whole_state(twin)


@pytest.mark.slow
@CASES
def test_the_ledger_closes(make, backend):
    sim = make(backend)
    before, energy = sim.ledger(), total_energy(sim)
    sim.run(STEPS)
    change = {key: value - before[key] for key, value in sim.ledger().items()}
    assert sum(change.values()) == pytest.approx(total_energy(sim) - energy, abs=1e-6)
    assert change["heat"] != 0 != change["box"] and abs(change["error"]) < 0.02 * sim.kinetic_energy()


@pytest.mark.slow
@CASES
def test_a_fork_a_reset_and_a_script_go_the_same_way(make, backend):
    sim = make(backend)
    sim.reset()
    exec(sim.to_python(), scope := {})
    assert (scope["sim"].integrator, scope["sim"].barostat) == (sim.integrator, sim.barostat)
    assert scope["sim"].deformation == sim.deformation
    sim.run(60)
    fork = sim.fork()
    for each in (sim, fork):
        each.run(40)
    np.testing.assert_allclose(fork.box, sim.box, atol=1e-4)
    np.testing.assert_allclose(fork.positions, sim.positions, atol=1e-3)
    first = whole_state(sim)
    sim.reset()
    sim.run(100)
    assert whole_state(sim) == first


@pytest.mark.slow
@CASES
def test_a_supercell_keeps_the_settings_and_the_pressure(make, backend):
    sim = make(backend)
    sim.run(90)
    larger = sim.replicate(1, 2, 1)
    assert (larger.integrator, larger.barostat) == (sim.integrator, sim.barostat)
    np.testing.assert_allclose(larger.pressure_tensor(), sim.pressure_tensor(), atol=0.5)
    larger.run(40)
    assert larger.deformation == sim.deformation and not np.array_equal(larger.box, larger.system.box)


def test_recentring_keeps_the_centre_and_moves_no_atom_against_another(backend):
    system = md.System([(0.1, 0.1, 0.1), (0.5, 0.1, 1.9)], [(2, 0, 0), (0.5, 2, 0), (0, 0, 2)], mass=1.0)
    held, free = (
        md.Simulation(
            system, md.Gaussian(cutoff=0.9), md.Langevin(0.005), backend, "double", 1, remove_drift=on
        )
        for on in (True, False)
    )
    held.run(400), free.run(400)
    np.testing.assert_allclose(np.mean(held.positions, axis=0), system.positions.mean(axis=0), atol=1e-12)
    np.testing.assert_allclose(np.diff(held.positions, axis=0), np.diff(free.positions, axis=0), atol=1e-9)
