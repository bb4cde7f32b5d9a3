"""Groups of atoms that move at a set velocity."""

import numpy as np
import pytest
from support import lammps

import mdwidget as md

GRIP, SPEED, DT = "x > 2.6 nm", np.array([0.05, 0.01, 0.0]), 0.004
TERM = md.LennardJones(cutoff=0.8, truncation="shifted")
INTEGRATORS = {
    "verlet": md.VelocityVerlet(DT),
    "langevin": md.Langevin(DT, 20.0, 5.0),
    "rescaling": md.VelocityRescaling(DT, 20.0, 0.1),
    "nose-hoover": md.NoseHoover(DT, 20.0, 0.2),
    "brownian": md.Brownian(DT, 20.0, 200.0),
}


def bar(cells=(6, 2, 2), box=(5, 2.5, 2.5), **options):
    system = md.build.lattice("fcc", cells, constant=0.53, **options)
    return md.build.maxwell_boltzmann(system.replace(box=box, fixed=f"x < 0.5 nm or {GRIP}"), 20)


def pulled(backend, integrator="verlet", precision="double", system=None, terms=TERM):
    sim = md.Simulation(system or bar(), terms, INTEGRATORS[integrator], backend, precision, seed=1)
    sim.move(GRIP, SPEED)
    return sim


def travel(sim, atoms=GRIP):
    return (sim.positions - sim.system.positions)[sim.system.select(atoms)]


def assert_travelled(sim, distance, atoms=GRIP, atol=1e-9):
    np.testing.assert_allclose(travel(sim, atoms) - distance, 0, atol=atol)


@pytest.mark.slow
def test_the_run_is_that_of_lammps_fix_move_linear(backend):
    sim, oracle = (
        pulled(backend),
        lammps.module().lammps(cmdargs=["-log", "none", "-screen", "none", "-nocite"]),
    )
    system, n = sim.system, sim.system.n_atoms
    # Our units are consistent, as its reduced ones are.
    oracle.commands_string(
        "units lj\natom_modify map yes\nregion box block 0 5 0 2.5 0 2.5\ncreate_box 1 box"
    )
    oracle.create_atoms(
        n,
        list(range(1, n + 1)),
        [1] * n,
        system.positions.ravel().tolist(),
        system.velocities.ravel().tolist(),
    )
    oracle.commands_string(f"""
        mass 1 {system.mass[0]}
        pair_style lj/cut 0.8
        pair_coeff 1 1 {system.epsilon[0]} {system.sigma[0]}
        neigh_modify every 1 delay 0
        region right block 2.6 INF INF INF INF INF
        region middle block 0.5 2.6 INF INF INF INF
        group grip region right
        group free region middle
        fix free free nve
        fix grip grip move linear {" ".join(map(str, SPEED))}
        timestep {DT}
        run 300
        fix grip grip move linear -0.02 0 0.03
        run 200
    """)
    sim.run(300)
    sim.move(GRIP, (-0.02, 0, 0.03))
    sim.run(200)
    positions, forces = (np.reshape(oracle.gather_atoms(name, 1, 3), (n, 3)) for name in "xf")
    oracle.close()
    np.testing.assert_allclose(sim.context.cell.nearest_image(sim.positions - positions), 0, atol=1e-8)
    np.testing.assert_allclose(sim.force_on(GRIP), forces[system.select(GRIP)].sum(axis=0), atol=1e-5)


@pytest.mark.parametrize("name", INTEGRATORS)
def test_no_thermostat_touches_a_group_and_the_ledger_has_its_work(name, backend):
    sim = pulled(backend, name)
    force = sim.observe("force", lambda sim: sim.force_on(GRIP) @ SPEED, every=5)
    sim.run(600)
    assert_travelled(sim, SPEED * sim.time)
    assert not travel(sim, "x < 0.5 nm").any() and not sim.velocities[sim.system.fixed].any()
    kinetic = np.sum(sim.system.mass[:, None] * np.asarray(sim.velocities) ** 2) / 2
    assert sim.temperature() == pytest.approx(2 * kinetic / (3 * 64 * md.units.kB))
    ledger, power = sim.ledger(), np.asarray(force.values)
    assert ledger["work"] == pytest.approx(-(power[1:] + power[:-1]).sum() * 2.5 * DT, rel=0.02)
    assert abs(ledger["error"]) < (0.2 if name == "brownian" else 0.01) * abs(ledger["work"])


@pytest.mark.parametrize("speed", [1e-5, 0.013, 5.0])
@pytest.mark.parametrize("box", [None, (9, 9, 9)], ids=["open", "periodic"])
def test_single_precision_keeps_any_speed(speed, box, backend):
    system = md.System([(0, 0, 0), (0.1, 0.2, 0.3), (3.9, 3, 3), (4.2, 4, 4)], box, fixed=range(4))
    sim = md.Simulation(system, (), md.VelocityVerlet(0.002), backend)
    sim.move([2, 3], (speed, 0, -speed))
    sim.run(5000)
    assert_travelled(sim, np.array([10, 0, -10]) * speed, "index 2 3", atol=1e-6 * (2 + 10 * speed))


def large():
    return bar((6, 15, 15), (5, 7.95, 7.95)), TERM


def charged():
    return bar(charge=[0.05, -0.05] * 48), (TERM, md.Ewald(cutoff=0.8))


def with_constraints_and_a_site():
    system = bar()
    system += md.System([(3.0, 1.6, 0.5)], mass=1.0)
    held = [
        (i, j, np.linalg.norm(system.positions[i] - system.positions[j])) for i, j in [(40, 41), (94, 95)]
    ]
    return system.replace(
        constraints=held, mass=None, virtual_sites=[(96, 93, 94, 95, -1.0, 3.0)], epsilon=1.0
    ), TERM


def with_passes():
    return bar(box=None, charge=[0.05, -0.05] * 48), (TERM, md.molecular.GeneralizedBorn(0.15, 0.8))


@pytest.mark.slow
@pytest.mark.parametrize(
    "case", [lambda: (bar(), TERM), large, charged, with_constraints_and_a_site, with_passes]
)
def test_runs_repeat_bit_for_bit_however_they_are_divided(case, backend, tmp_path):
    system, terms = case()
    whole, pieces = (pulled(backend, "langevin", "single", system, terms) for _ in range(2))
    whole.run(150)
    for steps in (1, 7, 42):
        pieces.run(steps)
        pieces.force_on(GRIP)
    pieces.save(tmp_path / "pull.npz")
    resumed = md.load(tmp_path / "pull.npz", backend)
    for sim in (pieces, resumed):
        sim.run(100)
        np.testing.assert_array_equal(sim.positions[:], whole.positions[:])
        assert sim.ledger()["work"] == pytest.approx(whole.ledger()["work"], rel=1e-6)
    assert_travelled(whole, SPEED * whole.time, atol=3e-6)
    assert abs(whole.ledger()["error"]) < 0.05 * abs(whole.ledger()["work"])


def test_the_motion_is_forked_rewound_reset_scripted_and_replicated(backend):
    sim = pulled(backend)
    sim.run(20)
    checkpoint, fork, larger = sim.stepper.checkpoint(), sim.fork(), sim.replicate(1, 2, 1)
    exec(sim.to_python(), scope := {})
    sim.move(GRIP, 0)
    sim.run(20)
    assert_travelled(sim, SPEED * 20 * DT)
    sim.stepper.restore(checkpoint)
    for each in (sim, fork, larger, scope["sim"]):
        each.run(10)
        assert_travelled(each, SPEED * each.time)
    assert len(travel(larger)) == 2 * len(travel(sim))
    sim.reset()
    assert not travel(sim).any()
    sim.integrator = md.VelocityVerlet(DT / 2)
    sim.run(10)
    assert_travelled(sim, SPEED * 5 * DT)


def test_the_minimiser_leaves_a_group_and_recordings_follow_it(backend, tmp_path):
    sim = pulled(backend)
    with sim.record(tmp_path / "pull.xyz", every=10):
        sim.run(20)
    assert md.read(tmp_path / "pull.xyz", frame=1).positions[95] == pytest.approx(
        sim.system.positions[95] + SPEED * 10 * DT, abs=1e-5
    )
    sim.minimize(1.0)
    assert_travelled(sim, SPEED * 20 * DT)
    sim.run(5)
    assert_travelled(sim, SPEED * 25 * DT)


def test_atoms_leave_their_group_for_a_new_one(backend):
    system = md.System([(0, 0), (1, 0), (2, 0)], dimensions=2, fixed="all")
    sim = md.Simulation(system, (), backend=backend, precision="double")
    sim.move("all", (1, 0))
    sim.move([1], (0, 2))
    sim.move([True, False, True], (3, 0))
    found = [(group.atoms.tolist(), group.velocity) for group in sim.moving_groups]
    assert found == [([0, 2], (3, 0, 0)), ([1], (0, 2, 0))]
    sim.run(50)
    np.testing.assert_allclose(travel(sim, "all"), [(0.3, 0, 0), (0, 0.2, 0), (0.3, 0, 0)], atol=1e-12)


@pytest.mark.parametrize(
    "atoms, velocity, message",
    [
        ([0, 3], (1, 0, 0), "free, such as atom 3"),
        ([1], (1, 0, 0), "joined by a constraint"),
        ([], (1, 0, 0), "no atom to move"),
        ("element Cu", (1, 0, 0), "matches no atom"),
        ([0], 0.01, "give one vector"),
        ([0], (np.nan, 0, 0), "velocity"),
        ([0], (100, 0, 0), "1 m/s is 0.001"),
    ],
)
def test_a_bad_motion_is_refused(atoms, velocity, message):
    system = md.System(np.eye(4, 3), fixed=[0, 1, 2], constraints=[(1, 2, 2**0.5)])
    sim = md.Simulation(system, backend="cpu")
    with pytest.raises(ValueError, match=message):
        sim.move(atoms, velocity)
    assert sim.moving_groups == ()
