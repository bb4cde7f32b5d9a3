"""`update` keeps what has not changed, and gives the forces of a simulation that is made afresh."""

import numpy as np
import pytest

import mdwidget as md

PAIRS = np.arange(64).reshape(-1, 2)
RNG = np.random.default_rng(0)
UPDATES = [
    ("harmonic_bond", {"k": RNG.uniform(100, 200, 32)}),
    ("harmonic_angle", {"k": 7.0}),
    ("harmonic_angle", {"theta0": RNG.uniform(1, 2, 16)}),
    ("lennard_jones", {"epsilon": {("A", "A"): 0.5, ("A", "B"): 0.2, ("B", "B"): 0.9}}),
    ("ewald", {"tolerance": 1.001e-3}),
    ("ewald", {"tolerance": 1e-4}),
    ("harmonic_bond", {"indices": (PAIRS + 4) % 64}),
]


def molecules(backend):
    sites = np.indices((4, 4, 4)).reshape(3, -1).T * 0.4 + np.random.default_rng(1).normal(0, 0.02, (64, 3))
    system = md.System(sites, (1.6,) * 3, elements=["A", "B"] * 32, charge=[0.2, -0.2] * 32, exclusions=PAIRS)
    terms = (
        md.HarmonicBond(PAIRS, r0=0.4, k=np.full(32, 100.0)),
        md.HarmonicAngle([(i, i + 1, (i + 5) % 64) for i in range(0, 64, 4)], theta0=np.full(16, 1.5), k=5.0),
        md.LennardJones(
            cutoff=0.7, sigma=0.3, epsilon=dict.fromkeys([("A", "A"), ("A", "B"), ("B", "B")], 0.4)
        ),
        md.Ewald(cutoff=0.7, tolerance=1e-3),
    )
    return md.Simulation(system, terms, md.VelocityVerlet(0.001), backend, "double")


def test_each_update_gives_the_forces_and_steps_of_a_fresh_simulation(backend):
    sim = molecules(backend)
    start = sim.potential_energy()
    for name, settings in UPDATES:
        sim.update(name, **settings)
        now = sim.system.replace(positions=sim.positions, velocities=sim.velocities)
        fresh = md.Simulation(now, sim.interactions, sim.integrator, backend, "double")
        assert sim.energies() == pytest.approx(fresh.energies(), rel=1e-9)
        sim.run(3), fresh.run(3)
        np.testing.assert_allclose(sim.velocities, fresh.velocities, rtol=0, atol=1e-10)
    assert sum(sim.ledger().values()) == pytest.approx(sim.potential_energy() + sim.kinetic_energy() - start)


def test_a_drag_keeps_the_rows_the_mesh_and_the_list_and_measures_nothing(backend, monkeypatch):
    sim = molecules(backend)
    sim.run(3)
    engine, before = sim.context.engine, sim.potential_energy()

    def kept():
        if backend == "cpu":
            return [engine._field.packed[-1].values, engine._field.meshes[0][1], engine._arrays["columns"]]
        return [engine._field.rows, engine._meshes[0], engine._field.table, engine._field.values]

    earlier, sorts = kept(), engine._state.sorts if backend == "cpu" else None
    with monkeypatch.context() as patch:
        patch.setattr(engine, "measure", lambda: pytest.fail("it measured"))
        for k in (6.0, 7.0, 8.0):
            sim.update("harmonic_angle", k=k)
    assert all(one is other for one, other in zip(earlier, kept(), strict=True))
    assert engine._state.sorts == sorts if backend == "cpu" else not engine.plan.stale
    assert sim.ledger()["parameters"] == pytest.approx(sim.potential_energy() - before)
