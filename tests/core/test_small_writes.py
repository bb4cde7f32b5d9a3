"""A write to a few atoms sends only those, and does what a write of all atoms does."""

import contextlib

import numpy as np
import pytest

import mdwidget as md

CUBE, TILTED = np.eye(3) * 1.95, np.array([[1.95, 0, 0], [0.39, 1.95, 0], [-0.39, 0.78, 1.95]])
SITES = np.indices((5, 5, 5)).reshape(3, -1).T * 0.39
# The System's keywords, and the barostat.
KINDS = {
    "periodic": ({"box": CUBE}, None),
    "open": ({}, None),
    "tilted": ({"box": TILTED}, None),
    "strained": ({"box": CUBE}, md.Barostat(30.0)),
    "fixed": ({"box": CUBE, "fixed": [3, 60]}, None),
    "constrained": ({"box": CUBE, "constraints": [(3, 4, 0.39), (7, 8, 0.39)]}, None),
}
WRITES = [
    "s.positions[3, 0] += 0.01",
    "s.positions[-1] = s.positions[-1] + 0.005",
    "s.positions[[20, 90]] = s.positions[[90, 20]]",
    "s.positions[5:9, 1:] -= 0.004",
    "s.positions[[30, 30, -95], [0, 0, 1]] += 0.003",
    "s.positions[np.arange(125) == 11] += 0.002",
    "s.positions[40][2] += 3 * (1.95 if s.box is None else s.box[2, 2]) * (s.box is None or not s.box[2, 0])",
    "s.velocities[3] = (0.1, 0.2, 0.3)",
    "s.velocities[8:5:-1] *= -1",
]


def liquid(backend, kind="periodic", precision="double", terms=(), seed=1):
    keywords, barostat = KINDS[kind]
    rng = np.random.default_rng(0)
    system = md.System(
        SITES, velocities=rng.normal(0, 0.1, SITES.shape), charge=rng.normal(0, 0.02, 125), **keywords
    )
    terms = md.LennardJones(cutoff=0.7), md.DampedCoulomb(cutoff=0.7), *terms
    return md.Simulation(system, terms, md.Langevin(0.004, 80.0), backend, precision, seed, barostat=barostat)


def write(subject):
    for line in WRITES:
        exec(line, {"s": subject, "np": np})


class Arrays:
    def __init__(self, sim):
        self.positions, self.velocities, self.box = np.array(sim.positions), np.array(sim.velocities), sim.box


@contextlib.contextmanager
def no_whole_transfer(sim):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("load", "array"):
            patch.setattr(sim.context, name, lambda *_: pytest.fail("it took all the atoms"))
        yield


@pytest.mark.parametrize("kind", KINDS)
def test_it_does_what_a_write_of_all_atoms_does(backend, precision, kind):
    sim, twin = (liquid(backend, kind, precision) for _ in range(2))
    sim.run(53), twin.run(53)
    with no_whole_transfer(sim):
        write(sim)
    write(plain := Arrays(twin))
    twin.positions, twin.velocities = plain.positions, plain.velocities
    assert np.array_equal(sim.positions, twin.positions) and np.array_equal(sim.velocities, twin.velocities)
    close = 1e-9 if precision == "double" else 1e-4
    np.testing.assert_allclose(sim.forces(), twin.forces(), rtol=0, atol=200 * close)
    assert sim.ledger() == pytest.approx(twin.ledger(), abs=100 * close)
    np.testing.assert_allclose(
        sim.stepper.displacements.total(), twin.stepper.displacements.total(), atol=1e-12
    )
    sim.run(20), twin.run(20)
    np.testing.assert_allclose(sim.positions, twin.positions, rtol=0, atol=close)


@pytest.mark.parametrize("kind", KINDS)
def test_reading_or_saving_in_between_changes_no_bit(backend, kind, tmp_path):
    sim, watched = (liquid(backend, kind, "single") for _ in range(2))
    sim.run(53), watched.run(53)
    write(sim)
    for line in WRITES:
        exec(line, {"s": watched, "np": np})
        watched.forces(), watched.energies(), np.array(watched.positions), np.array(watched.velocities)
    watched.save(tmp_path / "run.npz")
    sims = sim, watched, md.load(tmp_path / "run.npz", backend)
    for each in sims:
        each.run(40)
    assert all(np.array_equal(each.positions, sim.positions) for each in sims)


def test_in_a_system_large_enough_for_threads_and_sorting(backend):
    sites = np.indices((18, 18, 18)).reshape(3, -1).T * 0.39
    system, terms = md.System(sites, (7.02,) * 3), md.LennardJones(cutoff=0.7)
    sim = md.Simulation(system, terms, md.Langevin(0.004, 80.0), backend, "double", seed=1)
    sim.run(20)
    for line in "x[5000] += 0.01", "x[[7, 4000]] = x[[4000, 7]]", "x[5831] -= 0.03":
        exec(line, {"x": sim.positions})
        fresh = md.Simulation(
            system.replace(positions=sim.positions), terms, backend=backend, precision="double"
        )
        np.testing.assert_allclose(sim.forces(), fresh.forces(), rtol=0, atol=1e-7)


def test_a_seed_that_was_left_out_follows_the_write(backend):
    sim, twin, untouched = (liquid(backend, seed=None) for _ in range(3))
    sim.ledger()
    with no_whole_transfer(sim):
        sim.positions[3, 0] = 0.01
    twin.positions = np.array(sim.positions)
    sim.run(5), twin.run(5)
    assert sim.stepper.seed == twin.stepper.seed != untouched.stepper.seed


@pytest.mark.parametrize(
    ("line", "error", "words"),
    [
        pytest.param("s.positions[7, 1] = np.nan", ValueError, r"positions\[7, 1\] is NaN", id="nan"),
        pytest.param(
            "s.velocities[[2, 7]] = [[0], [np.inf]]", ValueError, r"velocities\[7, 0\]", id="infinite"
        ),
        pytest.param("s.positions[[3, 125]] = 0", IndexError, "125", id="atom"),
        pytest.param("s.positions[3, 3] = 0", IndexError, "axis 1", id="axis"),
        pytest.param("s.positions[3:5] = [1, 2]", ValueError, "broadcast", id="shape"),
    ],
)
def test_bad_input_changes_nothing(backend, line, error, words):
    sim, twin = liquid(backend), liquid(backend)
    sim.run(5), twin.run(10)
    revision = sim.revision
    with pytest.raises(error, match=words):
        exec(line, {"s": sim, "np": np})
    sim.run(5)
    assert sim.revision == revision and np.array_equal(sim.positions, twin.positions)


def test_a_plane_stays_one(backend):
    sim = md.Simulation(md.System(SITES[::5, :2], dimensions=2), backend=backend)
    with pytest.raises(ValueError, match="z of atom 7"):
        sim.positions[7, 2] = 0.1


def test_an_absurd_position_can_be_put_right(backend):
    sim = liquid(backend, precision="single")
    sim.run(5)
    before, energy = np.array(sim.positions), sim.potential_energy()
    sim.positions[5, 0] = 1e30
    sim.positions[9, 0] += 0.0
    sim.positions[5] = before[5]
    assert np.array_equal(sim.positions, before) and sim.potential_energy() == pytest.approx(energy, rel=1e-5)


def test_a_tether_follows_an_atom_that_is_moved_by_a_box(backend):
    sim = liquid(backend, terms=[md.Tether([3, 4], k=100.0)])
    sim.run(5)
    energies = sim.energies()
    sim.positions[3, 0] += 1.95
    assert sim.energies() == pytest.approx(energies)


def test_a_loop_over_the_atoms_fetches_them_once(backend, monkeypatch):
    sim, fetches = liquid(backend), []
    sim.run(5)
    rows = sim.context.engine.rows
    monkeypatch.setattr(sim.context.engine, "rows", lambda *args: fetches.append(1) or rows(*args))
    assert np.array_equal([sim.positions[atom] for atom in range(125)], sim.context.engine.positions())
    assert 0 < len(fetches) < 20
