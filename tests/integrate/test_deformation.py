"""A box that is stretched or sheared at a steady rate."""

import numpy as np
import pytest
from support.straining import afresh, fluid, rigid_water, springs, volume
from support.systems import argon, state

import mdwidget as md

RATES = {"xx": 0.02, "yy": -0.01, "zz": 0.03, "xy": 0.05, "xz": -0.04, "yz": 0.06}
GRADIENT = np.array([[0.02, 0, 0], [0.05, -0.01, 0], [-0.04, 0.06, 0.03]])  # acts on rows


def assert_same_lattice(box, other):
    steps = box @ np.linalg.inv(other)
    np.testing.assert_allclose(steps, np.rint(steps), atol=1e-8)
    assert abs(np.linalg.det(steps)) == pytest.approx(1)


def assert_as_good_as_new(sim, tolerance):
    fresh = afresh(sim)
    assert sim.energies() == pytest.approx(fresh.energies(), rel=tolerance)
    for found, expected in [(sim.forces(), fresh.forces()), (sim.pressure_tensor(), fresh.pressure_tensor())]:
        assert np.abs(found - expected).max() < 10 * tolerance * np.abs(expected).max()


def test_the_box_and_atoms_at_rest_follow_the_engineering_strain(backend, precision):
    sim = md.Simulation(argon(27, temperature=0.0), (), md.VelocityVerlet(0.01), backend, precision)
    sim.run(7)
    sim.deformation = md.Deformation(**RATES)
    sim.run(300)
    stretch = np.eye(3) + 3.0 * GRADIENT
    np.testing.assert_allclose(sim.box, sim.system.box @ stretch, atol=1e-12)
    np.testing.assert_allclose(sim.positions, sim.system.positions @ stretch, atol=2e-5)
    sim.deformation = md.Deformation(xx=-0.1)  # a new one starts from the present box
    sim.run(100)
    sim.deformation = None
    sim.run(10)
    np.testing.assert_allclose(sim.box, sim.system.box @ stretch * [0.9, 1, 1], atol=1e-12)


def test_free_atoms_fly_straight_through_the_shear(backend):
    """The SLLOD equations are Newton's, for the velocity plus the flow."""
    sim = md.Simulation(argon(27), (), md.VelocityVerlet(0.001), backend, "double")
    sim.deformation = md.Deformation(xy=0.8)
    sim.run(2000)
    start, flow = sim.system, np.array([[0, 0, 0], [0.8, 0, 0], [0, 0, 0]])
    whole = start.velocities + start.positions @ flow
    np.testing.assert_allclose(sim.positions, start.positions + 2.0 * whole, atol=1e-3)
    np.testing.assert_allclose(sim.velocities + sim.positions @ flow, whole, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dimensions", "rates"),
    [(3, {"xy": 1.0}), (3, {"xz": -1.0}), (3, {"yz": 1.0, "xy": 0.3}), (2, {"xy": -1.0})],
    ids=["xy", "xz", "two", "plane"],
)
def test_shear_goes_on_through_many_flips(dimensions, rates, backend, precision):
    sim = fluid(backend, md.VelocityRescaling(0.005, 120.0, 0.05), precision, dimensions)
    sim.deformation, start = md.Deformation(**rates), sim.box
    flow = np.zeros((3, 3))
    for (a, b), rate in rates.items():
        flow["xyz".index(b), "xyz".index(a)] = rate
    for _ in range(5):
        sim.run(330)
        assert_same_lattice(sim.box, start + sim.time * start @ flow)
        assert np.abs(np.tril(sim.box, -1)).max() < 0.56 * start[0, 0]
        assert_as_good_as_new(sim, 1e-10 if precision == "double" else 2e-4)
    ledger = sim.ledger()
    assert abs(ledger["error"]) < 0.01 * ledger["box"]


@pytest.mark.slow
def test_shear_of_rigid_water_with_a_mesh(backend):
    sim = rigid_water(backend)
    sim.deformation, before = md.Deformation(xy=5.0), sim.ledger()
    for _ in range(3):
        sim.run(170)
        assert_as_good_as_new(sim, 1e-3)
    i, j, lengths = sim.system.constraints.T
    x = np.array(sim.positions)
    np.testing.assert_allclose(np.linalg.norm(x[i.astype(int)] - x[j.astype(int)], axis=1), lengths, 1e-6)
    work, error = (sim.ledger()[key] - before[key] for key in ("box", "error"))
    assert abs(error) < 0.02 * work


@pytest.mark.slow
def test_a_gas_cools_along_its_adiabat(backend):
    sim = md.Simulation(argon(27), (), md.VelocityVerlet(0.01), backend, "double")
    sim.deformation, before = md.Deformation(xx=0.5, yy=0.5, zz=0.5), sim.temperature()
    sim.run(400)
    assert sim.temperature() == pytest.approx(before / 9, rel=1e-10)
    assert sim.ledger()["box"] == pytest.approx(-8 * sim.kinetic_energy(), rel=1e-10)


@pytest.mark.slow
def test_a_tensile_test_gives_youngs_modulus_and_poissons_ratio(backend):
    sim, modulus = springs(backend, md.Barostat((None, 0.0, 0.0), 0.04, coupling="anisotropic"))
    sim.integrator = md.Langevin(0.002, 0.0, 20.0)
    sim.deformation = md.Deformation(xx=5e-4)
    sim.run(3000)
    strains = np.diag(sim.box) / np.diag(sim.system.box) - 1
    assert strains[0] == pytest.approx(0.003)
    assert -strains[1:] / strains[0] == pytest.approx(1 / 3, rel=0.04)
    assert -sim.pressure_tensor()[0, 0] / strains[0] == pytest.approx(4 / 3 * modulus, rel=0.02)
    assert sim.ledger()["box"] == pytest.approx(2 / 3 * modulus * 0.003**2 * volume(sim), rel=0.03)


def test_a_box_squeezed_too_far_stops_the_run_in_a_sound_state(backend):
    sim = fluid(backend)
    sim.deformation = md.Deformation(xx=-0.2, yy=0.3)
    with pytest.raises(md.UnstableError, match=r"twice the cutoff.*sim\.deformation = None"):
        sim.run(1000)
    assert 1.6 <= sim.box[0, 0] < 1.65
    assert_as_good_as_new(sim, 1e-10)
    sim.deformation = None
    sim.run(10)


REFUSALS = [
    ({}, "sim.deformation = 0.1", TypeError, r"such as md\.Deformation"),
    ({}, "md.Deformation(xy=float('inf'))", ValueError, "xy.*finite"),
    ({"box": None}, "sim.deformation = md.Deformation(xx=1)", ValueError, "give the System a box"),
    ({"fixed": [0]}, "sim.deformation = md.Deformation(xx=1)", ValueError, "free them"),
]


@pytest.mark.parametrize(("changes", "statement", "error", "message"), REFUSALS)
def test_refused_and_nothing_changes(changes, statement, error, message, backend):
    sim = md.Simulation(argon(8).replace(**changes), backend=backend)
    before = state(sim)
    with pytest.raises(error, match=message):
        exec(statement)
    assert state(sim) == before and sim.deformation is None


@pytest.mark.parametrize(
    ("barostat", "rates", "remedy"),
    [
        (md.Barostat(1.0), {"yy": 0.1}, r"md\.Barostat\(\(p, None, p\)\)"),
        (md.Barostat(1.0, coupling="full"), {"xz": 0.1}, "change xz: use another coupling"),
    ],
)
def test_a_barostat_and_a_deformation_cannot_share_a_strain(barostat, rates, remedy):
    settings = {"barostat": barostat, "deformation": md.Deformation(**rates)}
    for first, second in (settings, reversed(settings)):
        sim = md.Simulation(argon(8), backend="cpu")
        setattr(sim, first, settings[first])
        with pytest.raises(ValueError, match=remedy):
            setattr(sim, second, settings[second])
        assert getattr(sim, second) is None


def test_a_plane_has_no_z_to_deform():
    with pytest.raises(ValueError, match="leave out zz and yz"):
        fluid("cpu", dimensions=2).deformation = md.Deformation(xy=1, zz=1, yz=1)


@pytest.mark.parametrize("case", ["tethered", "left-handed"])
def test_shear_goes_on_in_a_box_that_does_not_flip(case):
    system = md.System([[0, 0, 0], [1, 1, 1]], (3, 3, 3))
    if case == "tethered":
        sim = md.Simulation(system, md.Tether([0]), md.VelocityVerlet(0.002), "cpu", "double")
    else:
        sim = md.Simulation(system.replace(box=system.box[[1, 0, 2]]), (), backend="cpu", precision="double")
    start, sim.deformation = sim.box, md.Deformation(xy=50.0)
    sim.run(1200)
    assert sim.box == pytest.approx(start @ [[1, 0, 0], [120, 1, 0], [0, 0, 1]])


def test_a_rate_per_second_is_refused():
    sim = fluid("cpu")
    with pytest.raises(ValueError, match=r"xy=1e\+09 is a strain of 5e\+06 in one step.*per ps"):
        sim.deformation = md.Deformation(xy=1e9)
    assert sim.deformation is None


def test_a_box_that_is_pressed_through_itself_blames_no_constraint():
    sim = md.Simulation(argon(27, temperature=0.0), (), md.VelocityVerlet(0.01), "cpu", "double")
    sim.deformation = md.Deformation(xx=-70.0)
    with pytest.raises(md.UnstableError, match="deformation has crushed"):
        sim.run(10)
