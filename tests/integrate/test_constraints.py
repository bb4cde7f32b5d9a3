"""Distances that are held fixed."""

import itertools

import numpy as np
import pytest
from support.systems import KB, total_energy

import mdwidget as md
from mdwidget.model.box import minimum_image

OH, HH = 0.09572, 0.15139
SHAPE = np.array(
    [[0, 0, 0], [HH / 2, np.sqrt(OH**2 - HH**2 / 4), 0], [-HH / 2, np.sqrt(OH**2 - HH**2 / 4), 0]]
)
CUBE = 1.28 * np.eye(3)
TILTED = 1.28 * np.array([[1, 0, 0], [0.25, 1, 0], [-0.25, 0.25, 1]])
CLOSE = {"single": 3e-5, "double": 1e-7}  # of a distance


def water(box=CUBE, **changes):
    """64 molecules of TIP3P on a lattice, turned at random."""
    turns = np.linalg.qr(np.random.default_rng(1).normal(size=(64, 3, 3)))[0]
    positions = (np.indices((4, 4, 4)).reshape(3, -1).T / 4 @ box)[:, None] + SHAPE @ turns
    rows = [(o + i, o + j, d) for o in range(0, 192, 3) for i, j, d in [(0, 1, OH), (0, 2, OH), (1, 2, HH)]]
    return md.System(
        positions.reshape(-1, 3),
        box,
        mass=[15.999, 1.008, 1.008] * 64,
        charge=[-0.834, 0.417, 0.417] * 64,
        sigma=[0.315, 0.1, 0.1] * 64,
        epsilon=[0.636, 0, 0] * 64,
        exclusions=[row[:2] for row in rows],
        constraints=rows,
    ).replace(**changes)


def liquid(backend, precision="single", integrator=None, system=None, ewald=False):
    smooth = {"cutoff": 0.55, "truncation": "force-shifted"}
    terms = [md.LennardJones(**smooth), md.Ewald(cutoff=0.55) if ewald else md.Coulomb(**smooth)]
    sim = md.Simulation(system or water(), terms, integrator or md.VelocityVerlet(0.002), backend, precision)
    sim.set_temperature(300.0)
    return sim


def separations(sim, values):
    i, j = sim.system.constraints[:, :2].astype(int).T
    return np.asarray(values)[i] - np.asarray(values)[j]


def miss(sim):
    distances = np.linalg.norm(minimum_image(separations(sim, sim.positions), sim.box), axis=1)
    return np.abs(distances / sim.system.constraints[:, 2] - 1).max()


def stretching(sim):
    """In nm/ps."""
    along = minimum_image(separations(sim, sim.positions), sim.box) / sim.system.constraints[:, 2:]
    return np.abs((along * separations(sim, sim.velocities)).sum(axis=1)).max()


def holding(positions, pairs, **keywords):
    positions = np.array(positions, float)
    rows = [(i, j, np.linalg.norm(positions[i] - positions[j])) for i, j in pairs]
    return md.System(positions, constraints=rows, **keywords)


def rotor(**changes):
    """It turns at 10 radians per ps about the origin."""
    positions, velocities = [[0.15, 0, 0], [-0.05, 0, 0]], [[0, 1.5, 0], [0, -0.5, 0]]
    return holding(positions, [(0, 1)], mass=[1.0, 3.0], velocities=velocities).replace(**changes)


def plain_rattle(system, forces_at, dt, steps):
    """Andersen's algorithm, one constraint at a time."""
    x, v, w = np.array(system.positions), np.array(system.velocities), system.inverse_mass[:, None]
    rows = [(int(i), int(j), d) for i, j, d in system.constraints]
    for _ in range(steps):
        old = x.copy()
        x += dt * (v + dt / 2 * w * forces_at(x))
        for _, (i, j, d) in itertools.product(range(40), rows):
            now, before = x[i] - x[j], old[i] - old[j]
            pull = before * (d**2 - now @ now) / (2 * (w[i] + w[j]) * (now @ before))
            x[i], x[j] = x[i] + w[i] * pull, x[j] - w[j] * pull
        v = (x - old) / dt + dt / 2 * w * forces_at(x)
        for _, (i, j, d) in itertools.product(range(40), rows):
            pull = -(x[i] - x[j]) * ((x[i] - x[j]) @ (v[i] - v[j])) / ((w[i] + w[j]) * d**2)
            v[i], v[j] = v[i] + w[i] * pull, v[j] - w[j] * pull
    return x, v


# Steps


@pytest.mark.slow
@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_rotor_turns_evenly(dimensions, backend, precision):
    sim = md.Simulation(rotor(dimensions=dimensions), (), md.VelocityVerlet(0.002), backend, precision)
    sim.run(500)
    angle = 500 * np.arcsin(10 * 0.002)  # RATTLE's chord; 10.0007 for the exact 10
    expected = np.outer([0.15, -0.05], [np.cos(angle), np.sin(angle), 0])
    assert np.array(sim.positions) == pytest.approx(expected, abs=30 * CLOSE[precision])
    assert sim.kinetic_energy() == pytest.approx(1.5, rel=100 * CLOSE[precision])
    assert sim.virial() == pytest.approx(-2 * sim.kinetic_energy(), rel=1e-4)
    assert sim.temperature() == pytest.approx(2 * sim.kinetic_energy() / ((dimensions - 1) * KB))


ZIGZAG = [[0.12 * k, 0.08 * (k % 2), 0.03 * (k % 3)] for k in range(12)]
RING = [[0.15 * np.cos(k * np.pi / 3), 0.15 * np.sin(k * np.pi / 3), 0.025 * (-1) ** k] for k in range(6)]
METHANE = 0.063 * np.array([[0, 0, 0], [1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
MOLECULES = {  # with their degrees of freedom
    "water": (holding(SHAPE, [(0, 1), (0, 2), (1, 2)], mass=[16, 1, 1]), 6),
    "methyl and a free atom": (holding(METHANE, [(0, 1), (0, 2), (0, 4)], mass=[12, 1, 1, 5, 1]), 12),
    "one constraint too many": (holding(METHANE, itertools.combinations(range(5), 2), mass=4.0), 6),
    "chain": (holding(ZIGZAG, itertools.pairwise(range(12)), mass=np.arange(8, 20)), 25),
    "ring": (holding(RING, [(k, (k + 1) % 6) for k in range(6)], mass=12.0), 12),
    "double pendulum": (holding(ZIGZAG[:3], [(0, 1), (1, 2)], mass=5.0, fixed=[0]), 4),
    "flat chain": (holding(np.array(ZIGZAG)[:4, :2], itertools.pairwise(range(4)), dimensions=2), 5),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", MOLECULES)
def test_the_steps_are_those_of_plain_rattle(name, backend, precision):
    system, freedom = MOLECULES[name]
    sim = md.Simulation(system, md.Tether(k=2000.0), md.VelocityVerlet(0.004), backend, precision)
    sim.set_temperature(600.0)
    assert sim.kinetic_energy() == pytest.approx(freedom * KB * 300, rel=1e-5)
    start = system.replace(velocities=sim.velocities)
    positions, velocities = plain_rattle(start, lambda x: 2000 * (system.positions - x), 0.004, 10)
    sim.run(10)
    assert np.array(sim.positions) == pytest.approx(positions, abs=CLOSE[precision])
    assert np.array(sim.velocities) == pytest.approx(velocities, abs=100 * CLOSE[precision])


@pytest.mark.slow
@pytest.mark.parametrize("box, ewald", [(CUBE, False), (TILTED, True)], ids=["cube", "tilted with Ewald"])
def test_rigid_water_keeps_its_shape_and_energy_at_two_femtoseconds(box, ewald, backend, precision):
    sim = liquid(backend, precision, system=water(box), ewald=ewald)
    start = total_energy(sim)
    sim.run(300)
    assert miss(sim) < CLOSE[precision] and stretching(sim) < 100 * CLOSE[precision]
    assert abs(total_energy(sim) - start) < 0.02 * sim.kinetic_energy()
    assert sim.temperature() == pytest.approx(2 * sim.kinetic_energy() / ((6 * 64 - 3) * KB))


@pytest.mark.slow
def test_the_error_falls_as_the_square_of_the_step(backend):
    errors = []
    for steps in (20, 40):
        sim = liquid(backend, "double", md.VelocityVerlet(0.02 / steps))
        sim.run(steps)
        errors.append(sim.ledger()["error"])
    assert errors[0] / errors[1] == pytest.approx(4, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("box", [CUBE, TILTED], ids=["cube", "tilted"])
def test_molecules_may_be_split_across_faces(box, backend):
    whole = water(box)
    split = whole.replace(positions=(whole.positions @ np.linalg.inv(box) % 1) @ box)
    a, b = (liquid(backend, "double", system=system) for system in (whole, split))
    for sim in (a, b):
        sim.run(20)
    assert np.array(b.positions) - split.positions == pytest.approx(a.positions - whole.positions, abs=1e-7)
    assert b.pressure() == pytest.approx(a.pressure(), rel=1e-5)


@pytest.mark.slow
def test_a_constraint_between_fixed_atoms_is_ignored(backend):
    sim = liquid(backend, system=water(fixed=[0, 1, 2, 3]))
    sim.positions[1] += 0.001
    held = np.array(sim.positions[:4])
    sim.run(20)
    assert np.array_equal(sim.positions[:4], held)
    assert np.linalg.norm(sim.positions[4] - held[3]) == pytest.approx(OH, rel=CLOSE["single"])
    assert sim.temperature() == pytest.approx(2 * sim.kinetic_energy() / ((6 * 62 + 3) * KB))


@pytest.mark.slow
@pytest.mark.parametrize("barostat", [None, md.Barostat(0.06)], ids=["volume", "pressure"])
def test_many_short_runs_equal_one_long_one(barostat, backend):
    long, short = (liquid(backend, integrator=md.Langevin(0.002, 300.0, 5.0)) for _ in range(2))
    long.barostat = short.barostat = barostat
    long.run(45)
    for steps in (1, 6, 13, 25):
        short.run(steps)
        short.pressure()
    assert np.array_equal(long.positions, short.positions)
    assert np.array_equal(long.velocities, short.velocities)


@pytest.mark.slow
def test_a_fork_projects_only_what_its_parent_would(backend):
    sim = liquid(backend, "double")
    sim.velocities += np.random.default_rng(0).normal(size=(192, 3))
    for _ in ("after an edit", "after a step"):
        fork = sim.fork()
        before = fork.ledger()["edits"], sim.ledger()["edits"]
        for each in (sim, fork):
            each.run(10)
        assert np.array(fork.positions) == pytest.approx(np.array(sim.positions), abs=1e-9)
    assert (fork.ledger()["edits"], sim.ledger()["edits"]) == before


# Temperature and pressure


@pytest.mark.slow
@pytest.mark.parametrize(
    "thermostat, freedom",
    [(md.Langevin(0.002, 300.0, 50.0), 384), (md.VelocityRescaling(0.002, 300.0, 0.02), 381)],
    ids=["Langevin", "rescaling"],
)
def test_a_gas_of_rigid_molecules_is_ideal(thermostat, freedom, backend):
    sim = md.Simulation(water(), (), thermostat, backend)
    sim.run(100)
    samples = []
    for _ in range(100):
        sim.run(20)
        samples.append((sim.kinetic_energy(), sim.pressure()))
    kinetic, pressure = np.mean(samples, axis=0)
    assert kinetic == pytest.approx(freedom * KB * 150, rel=0.025)
    if isinstance(thermostat, md.Langevin):  # one factor cannot share energy between flight and spin
        assert pressure == pytest.approx(64 * KB * 300 / 1.28**3, rel=0.04)
    assert miss(sim) < CLOSE["single"]


@pytest.mark.slow
def test_under_friction_too_the_error_falls_as_the_square_of_the_step(backend):
    errors = []
    for steps in (500, 1000):
        sim = md.Simulation(water(), (), md.Langevin(1 / steps, 300.0, 50.0), backend, "double")
        sim.run(steps)
        errors.append(sim.ledger()["error"])
    assert errors[0] / errors[1] == pytest.approx(4, rel=0.2)
    assert abs(errors[1]) < 0.01 * sim.ledger()["heat"]


@pytest.mark.slow
def test_the_pressure_is_that_of_moving_whole_molecules(backend):
    sim = liquid(backend, "double", system=water(TILTED))
    mass = sim.system.mass.reshape(64, 3, 1)
    momenta = (mass * np.reshape(sim.velocities, (64, 3, 3))).sum(axis=1)
    pressure, energies = sim.pressure(), []
    for factor in (1 + 1e-6, 1 - 1e-6):
        sim.box = factor * TILTED
        energies.append(sim.potential_energy())
    virial = (energies[1] - energies[0]) / 2e-6
    assert pressure == pytest.approx(((momenta**2).sum() / mass[0].sum() + virial) / (3 * 1.28**3), rel=1e-5)


@pytest.mark.slow
def test_a_new_box_and_the_barostat_leave_molecules_in_shape(backend):
    sim = md.Simulation(water(), (), md.Langevin(0.002, 300.0, 50.0), backend)
    sim.box = 2 * TILTED
    assert miss(sim) < 1e-9
    sim.box = 1.8 * CUBE
    sim.barostat = md.Barostat(64 * KB * 300 / 10.0, tau=0.1)
    sim.run(200)
    volumes = []
    for _ in range(40):
        sim.run(20)
        volumes.append(np.linalg.det(sim.box))
    assert np.mean(volumes) == pytest.approx(10.0, rel=0.1)
    assert miss(sim) < 3 * CLOSE["single"] and sim.ledger()["edits"] == pytest.approx(0, abs=1e-6)


# Edits


@pytest.mark.slow
def test_what_is_written_stays_until_the_first_step(backend):
    rough = np.round(water().positions, 3)
    sim, free = (liquid(backend, system=water(positions=rough, **more)) for more in ({}, {"constraints": ()}))
    assert sim.energies() == pytest.approx(free.energies(), rel=1e-5)
    sim.velocities = free.velocities
    sim.pressure()
    assert np.array_equal(sim.positions, rough) and np.array_equal(sim.velocities, free.velocities)
    before, start = sim.ledger(), total_energy(sim)
    sim.run(1)
    assert miss(sim) < CLOSE["single"] and abs(sim.ledger()["error"]) < 2
    assert sim.ledger()["edits"] - before["edits"] == pytest.approx(-192 * KB * 150, rel=0.3)
    assert sum(sim.ledger().values()) - sum(before.values()) == pytest.approx(total_energy(sim) - start)


def test_minimize_finds_the_lowest_point_that_the_constraints_allow(backend):
    system = MOLECULES["double pendulum"][0].replace(mass=[1, 12, 1])
    sim = md.Simulation(system, md.UniformField(gy=-10.0), backend=backend, precision="double")
    assert sim.minimize(1e-6) <= 1e-6
    hanging = np.outer(np.cumsum([0, *system.constraints[:, 2]]), [0, -1, 0])
    assert np.array(sim.positions) == pytest.approx(hanging, abs=1e-6)


@pytest.mark.slow
def test_minimize_and_relax_keep_water_rigid(backend):
    sim = liquid(backend, integrator=md.Langevin(0.002, 300.0, 20.0))
    start = sim.potential_energy()
    assert sim.minimize(5.0) <= 5.0
    assert miss(sim) < 1e-9 and sim.potential_energy() < start - 1000
    sim.run(200)
    healthy, names = np.array(sim.positions), sim.enabled
    sim.select(names[:1])
    sim.select(names, relax=True)
    assert np.array_equal(sim.positions, healthy)
    sim.select([])
    sim.run(200)
    sim.toggle(names[0], True, relax=True)
    assert miss(sim) < 1e-9
    sim.run(100)
    assert sim.temperature() < 600


# Refusals


@pytest.mark.parametrize(
    "system, message",
    [
        (md.System(SHAPE, constraints=[(0, 1, 0.1), (0, 2, 0.1), (1, 2, 0.3)]), "cannot be met"),
        (md.System(SHAPE, constraints=[(0, 1, 0.05), (0, 2, 0.05)], fixed=[1, 2]), "cannot be met"),
        (md.System(SHAPE, (1, 1, 1), constraints=[(0, 1, 0.6)]), "atoms 0 and 1 is half the box"),
    ],
    ids=["no such triangle", "out of reach", "too long"],
)
def test_impossible_constraints_are_named_and_nothing_moves(system, message):
    sim = md.Simulation(system, backend="cpu")
    for action in (lambda: sim.run(1), sim.minimize):
        with pytest.raises(ValueError, match=message):
            action()
        assert np.array_equal(sim.positions, system.positions) and sim.step == 0


@pytest.mark.slow
def test_a_constraint_that_turns_too_fast_is_named(backend):
    sim = md.Simulation(rotor(), (), md.VelocityVerlet(0.2), backend)
    with pytest.raises(md.UnstableError, match="between atoms 0 and 1, which turns by 2 radians"):
        sim.run(5)
    sim.integrator = md.VelocityVerlet(0.002)
    sim.run(5)
    assert miss(sim) < CLOSE["single"]


def test_a_sensitivity_that_would_ignore_the_constraints_is_refused():
    sim = md.Simulation(rotor(), md.Tether(k=1.0), backend="cpu")
    with pytest.raises(ValueError, match="cannot take constraints"):
        sim.sensitivity(sim.enabled[0], "k", 1)


def test_langevin_middle_has_its_temperature_at_a_long_step(backend):
    """At whole steps a third of the spring's kinetic energy would be missing, which is 4% of all."""
    count, dt = 100, 0.004
    first = 3 * np.arange(count)
    positions = np.tile([[0, 0, 0], [0.15, 0, 0], [0.15, 0.3, 0]], (count, 1))
    rigid = np.column_stack([first, first + 1, np.full(count, 0.15)])
    system = md.System(positions, mass=12.0, bonds=np.column_stack([first + 1, first + 2]), constraints=rigid)
    spring = md.HarmonicBond(system.bonds, k=6.0 * (1.15 / dt) ** 2, r0=0.3)
    sim = md.Simulation(system, [spring], md.LangevinMiddle(dt, 300.0, 20.0), backend=backend, seed=1)
    sim.run(200)
    kelvin = sim.observe("T", md.Simulation.temperature, 20)
    sim.run(4000)
    assert kelvin.values.mean() == pytest.approx(300, rel=0.012)
