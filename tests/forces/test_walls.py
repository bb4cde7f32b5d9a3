"""Walls, traps and tethers in a periodic box: where they act, and what they do to the pressure."""

import math

import numpy as np
import pytest
from support.systems import KB, argon_simulation, now, thermal

import mdwidget as md

SLAB = md.SoftWalls(z_min=3.0, z_max=7.0)


@md.external
def bowl(x, y, z, k=0.5, centre=1.11):
    return k * ((x - centre) ** 2 + (y - centre) ** 2 + (z - centre) ** 2)


def wandered(backend="cpu"):
    """A liquid whose atoms are some boxes away from where they are seen."""
    sim = argon_simulation(backend, precision="double")
    sim.run(100)
    sim.positions += np.random.default_rng(0).integers(-3, 4, (216, 3)) @ sim.box
    sim.run(100)
    return sim


def faces(sim):
    return md.SoftWalls(
        **{f"{axis}_{end}": sim.box[0, 0] * (end == "max") for axis in "xyz" for end in ("min", "max")}
    )


def seen(sim):
    return np.array(sim.positions) % sim.box[0, 0]


@pytest.mark.parametrize("kind", ["walls", "tether"])
def test_a_new_term_acts_where_the_atoms_are_seen(kind, backend):
    sim = wandered(backend)
    term, before, temperature = (
        faces(sim) if kind == "walls" else md.Tether(),
        np.array(sim.positions),
        sim.temperature(),
    )
    start = seen(sim)
    sim.add(term)
    assert sim.energies()[term.name] < 1e-9 and np.array_equal(sim.positions, before)
    sim.run(2000)
    assert 0.5 < sim.temperature() / temperature < 1.2  # springs take up some of the heat
    inside = start + np.array(sim.positions) - before
    assert inside.min() > -0.2 and inside.max() < sim.box[0, 0] + 0.2


def test_a_users_own_field_sees_the_box_as_it_is_drawn():
    sim = wandered()
    sim.add(bowl())
    expected = 0.5 * np.sum((seen(sim) - 1.11) ** 2)
    assert sim.energies()["bowl"] == pytest.approx(expected)
    assert sim.parameter_gradient("bowl")["k"] == pytest.approx(expected / 0.5)
    assert md.Simulation(now(sim), bowl(), precision="double").potential_energy() == pytest.approx(expected)


def test_walls_that_were_off_find_the_atoms_again():
    sim = md.Simulation(
        md.System([(1.0, 1.0, 1.95)], (2, 2, 2), velocities=[(0, 0, 1.0)]), md.SoftWalls(z_min=0, z_max=2)
    )
    sim.run(60)
    pressed = sim.potential_energy()
    sim.toggle("soft_walls")
    sim.toggle("soft_walls")
    assert sim.potential_energy() == pressed > 1
    sim.toggle("soft_walls")
    sim.run(5000)
    sim.toggle("soft_walls")
    assert sim.positions[0, 2] > 6 and sim.potential_energy() == 0


@pytest.mark.parametrize("term", [md.Tether(k=5.0), bowl()], ids=["tether", "bowl"])
def test_wrapping_saving_and_forking_change_no_energy(term, tmp_path):
    sim = wandered()
    sim.add(term)
    sim.run(10)
    sim.save(tmp_path / "state.npz")
    energies = sim.energies()
    assert md.load(tmp_path / "state.npz").energies() == pytest.approx(energies)
    assert sim.fork().energies() == pytest.approx(energies)
    sim.positions = seen(sim)
    assert sim.energies() == pytest.approx(energies, rel=1e-2)


def test_anchors_stay_through_updates_and_go_back_at_a_reset():
    sim = wandered()
    sim.add(md.Tether(k=5.0))
    sim.run(50)
    energy = sim.energies()["tether"]
    sim.update("tether", k=10.0)
    sim.toggle("tether")
    sim.toggle("tether")
    sim.add(md.Tether(k=10.0))
    assert sim.energies()["tether"] == pytest.approx(2 * energy) and energy > 0.1
    sim.reset()
    assert sim.energies()["tether"] < 1e-20


def test_a_given_anchor_pulls_on_the_nearest_image():
    sim = wandered()
    x, y, z = seen(sim)[7]
    sim.add(md.Tether([7], k=100.0, x0=x + 0.1, y0=y, z0=z))
    assert sim.energies()["tether"] == pytest.approx(0.5)


def ideal_gas(term, low, high, backend="cpu", count=400):
    positions = np.random.default_rng(0).uniform(low, high, (count, 3))
    system = md.System(positions, (10, 10, 10), velocities=thermal(count, 39.95, 300.0))
    return md.Simulation(system, term, md.Langevin(0.02, 300.0, 0.2), backend)


@md.external
def smooth_walls(x, y, z):
    return KB * 300 * (md.math.exp((3 - z) / 0.2) + md.math.exp((z - 7) / 0.2))


@md.external
def thin_walls(x, y, z):
    return KB * 300 * ((0.3 / (z - 3)) ** 12 + (0.3 / (7 - z)) ** 12)


@md.external
def ripples(x, y, z):
    return KB * 300 * md.math.cos(2 * np.pi * x)


@pytest.mark.parametrize(
    ("term", "volume"),
    [
        (SLAB, 400),
        (md.SoftWalls(z_min=-2.0, z_max=2.0, x_min=0.0, x_max=5.0, k=1e4), 200),
        (md.SoftWalls(z_min=0.0, z_max=10.0), 1000),
        (md.SphericalContainer(radius=3.0, cx=5, cy=5, cz=5, k=1e4), 4 / 3 * np.pi * 27),
        (md.SphericalContainer(radius=0.6, k=1e6), 4 / 3 * np.pi * 0.6**3),
        (smooth_walls(), 100 * (4 - 2 * 0.2 * np.euler_gamma)),
        (md.SoftWalls(range(200), z_min=3.0, z_max=7.0), 1000),
        (thin_walls(), 100 * (4 - 0.6 * math.gamma(11 / 12))),
        (md.SoftWalls(z_min=3.0, z_max=7.0, k=10.0), 100 * (4 + np.sqrt(2 * np.pi * KB * 30))),
        (md.SoftWalls(z_min=3.0, z_max=7.0, k=np.linspace(1000, 2000, 400)), 400),
        ([SLAB.replace(indices=range(200)), md.SoftWalls(range(200, 399), z_min=3, z_max=7, name="b")], 400),
        (ripples(), 1000),
        (md.UniformField(gz=-0.01), 1000),
    ],
    ids=[
        "slab",
        "about-the-origin",
        "faces",
        "sphere",
        "small-sphere",
        "smooth",
        "membrane",
        "thin",
        "soft",
        "by-atom",
        "by-species",
        "ripples",
        "gravity",
    ],
)
def test_the_pressure_is_that_in_the_room_that_walls_leave(term, volume):
    sim = ideal_gas(term, 4, 6)
    assert sim.pressure() == pytest.approx(400 * KB * sim.temperature() / volume, rel=4e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    "term", [SLAB, md.SphericalContainer(radius=3.0, cx=5, cy=5, cz=5)], ids=["slab", "sphere"]
)
def test_an_ideal_gas_within_walls_has_no_structure(term, backend):
    sim = ideal_gas(term, 3.3, 6.7, backend)
    sim.run(5000)
    rdf = md.analysis.RadialDistribution(sim, r_max=3.0, bins=6)
    md.analysis.collect(sim, rdf, steps=60_000, every=300)
    assert rdf.arrays()["g"] == pytest.approx(1, abs=0.03)


def test_a_barostat_is_refused_with_walls_whichever_comes_first():
    barostat = md.Barostat(41.4 * md.units.bar)
    sim = ideal_gas(SLAB, 4, 6)
    with pytest.raises(ValueError, match=r"barostat.*soft_walls"):
        sim.barostat = barostat
    with pytest.raises(ValueError, match=r"barostat.*soft_walls"):
        md.Simulation(sim.system, SLAB, barostat=barostat)
    sim.toggle("soft_walls")
    sim.barostat = barostat
    with pytest.raises(ValueError, match=r"barostat.*soft_walls"):
        sim.toggle("soft_walls")
    assert sim.enabled == () and sim.barostat == barostat


@pytest.mark.slow
def test_a_barostat_samples_the_volume_of_a_partly_tethered_gas():
    """The tethered atoms cannot use more room, so only the N free ones count: <V> = (N + 1) kT / P."""
    sim = ideal_gas(md.Tether(range(30), k=5.0), 0, 1, count=60)
    sim.integrator = md.Langevin(0.05, 300.0, 0.5)
    sim.barostat = md.Barostat(31 * KB * 300 / 1000, tau=2.0)
    volumes = []
    for _ in range(700):
        sim.run(40)
        volumes.append(np.linalg.det(sim.box))
    assert np.mean(volumes[50:]) == pytest.approx(1000, rel=0.08)


@pytest.mark.parametrize("change", ["wrap", "toggle", "add", "replicate"])
def test_atoms_pressed_into_a_wall_on_a_face_stay_on_their_side(change):
    sim = ideal_gas(md.SoftWalls(z_min=0.0, z_max=4.0), 0, 4)
    sim.run(2000)
    energy, (walls,) = sim.potential_energy(), sim.interactions
    assert sim.positions[:, 2].min() < 0
    if change == "wrap":
        sim.positions %= 10
    elif change == "toggle":
        sim.toggle("soft_walls")
        sim.run(1)
        sim.toggle("soft_walls")
    elif change == "add":
        sim.remove("soft_walls")
        sim.add(walls)
    after = sim.replicate(2, 1, 1).potential_energy() / 2 if change == "replicate" else sim.potential_energy()
    assert after == pytest.approx(energy, rel=0.2 if change == "toggle" else 1e-3)


@pytest.mark.parametrize("term", [md.SphericalContainer(radius=2.0), thin_walls()], ids=["container", "thin"])
def test_a_cluster_about_the_origin_stays_together(term):
    system = md.System([(-0.5, 0, -0.2), (0.5, 0, 0), (0, 0.5, 0.1), (0, 0, 0.5)], box=(10, 10, 10))
    sim = md.Simulation(system)
    sim.run(1)
    sim.add(term)
    assert sim.potential_energy() == pytest.approx(md.Simulation(system, term).potential_energy())


def test_an_anchor_that_is_moved_far_pulls_the_whole_way():
    sim = md.Simulation(md.System([(1, 1, 1)], (3, 3, 3)), md.Tether([0], x0=1.0, y0=1.0, z0=1.0, k=10.0))
    sim.run(1)
    sim.update("tether", x0=3.0)
    assert sim.forces()[0, 0] == pytest.approx(20)
