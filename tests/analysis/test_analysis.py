"""The analyses against brute force, lattices, ideal gases, free diffusion, SciPy and liquid argon."""

import itertools
import math
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import signal, stats
from scipy.spatial import KDTree

import mdwidget as md
from mdwidget import analysis
from mdwidget.backends.observer import Pairs
from mdwidget.base.constants import BAR, BOLTZMANN
from mdwidget.observing.blocks import Blocks

KINDS = (
    analysis.RadialDistribution,
    analysis.MeanSquareDisplacement,
    analysis.SpeedDistribution,
    analysis.Thermodynamics,
)


@pytest.fixture
def backend(backend, monkeypatch):
    """A GPU would leave systems as small as these to the host."""
    if backend != "cpu":
        monkeypatch.setattr("mdwidget.backends.gpu.observer.GpuObserver.MOST_ON_HOST", 0)
    return backend


def gas(n=400, dimensions=3, side=3.0, backend="cpu", friction=5.0, dt=0.01, seed=0, **atoms):
    rng = np.random.default_rng(seed)
    system = md.System(
        rng.random((n, dimensions)) * side, [side] * dimensions, dimensions=dimensions, **atoms
    )
    sim = md.Simulation(system, (), md.Langevin(dt, 300.0, friction), backend, seed=seed)
    sim.set_temperature(300.0)
    return sim


def shells(r, dimensions):
    half = (r[1] - r[0]) / 2
    return np.pi * (4 / 3 if dimensions == 3 else 1) * ((r + half) ** dimensions - (r - half) ** dimensions)


# Error bars


def autoregressive(rng, phi, n):
    return signal.lfilter([1], [1, -phi], rng.normal(size=n + 2000))[2000:]


@pytest.mark.parametrize("phi, n", [(0.0, 500), (0.5, 500), (0.9, 3000), (0.99, 8000)])
def test_block_errors_of_an_autoregressive_series(phi, n):
    rng = np.random.default_rng(0)
    means, errors = np.transpose([analysis.block_average(autoregressive(rng, phi, n)) for _ in range(200)])
    assert np.median(errors) == pytest.approx(1 / (1 - phi) / math.sqrt(n), rel=0.12)
    assert 0.88 <= np.mean(np.abs(means) < 2 * errors) <= 0.99


def test_running_blocks_agree_with_the_whole_series():
    series, blocks = autoregressive(np.random.default_rng(1), 0.9, 4096), Blocks()
    for value in series:
        blocks.add(value)
    assert (blocks.mean(), blocks.error()) == pytest.approx(analysis.block_average(series))


def test_too_few_values_have_no_error():
    mean, error = analysis.block_average([1.0, 2.0, 6.0])
    assert mean == 3 and math.isnan(error)


@pytest.mark.parametrize(
    "value, error, text",
    [
        (2.4321, 0.061, "2.43 ± 0.06"),
        (94.4, 0.16, "94.40 ± 0.16"),
        (-4040.2, 52, "-4040 ± 50"),
        (1.5, 0, "1.5"),
    ],
)
def test_an_estimate_prints_its_sure_digits(value, error, text):
    assert f"{analysis.Estimate(value, error)}" == text


# g(r)

CLOUDS = {  # atoms, sides, whether periodic, r_max
    "one-cell": (301, (2.0, 2.5, 3.0), True, 1.0),
    "cells": (1500, (2.4, 2.5, 3.3), True, 0.6),
    "slab": (1200, (1.1, 1.6, 9.0), True, 0.5),
    "plane": (1300, (7.0, 9.0), True, 1.1),
    "open": (1100, (3.0, 3.0, 3.0), False, 0.7),
    "open-plane": (200, (3.0, 3.0), False, 2.0),
}


@pytest.mark.slow
@pytest.mark.parametrize("pair", [None, ("A", "B"), ("B", "B")], ids=["all", "unlike", "like"])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_pairs_are_counted_as_by_brute_force(backend, cloud, pair):
    (n, sides, periodic, r_max), rng = CLOUDS[cloud], np.random.default_rng(2)
    d = len(sides)
    positions = rng.random((n, d)) * sides
    positions[1:100:2] = positions[:100:2] + rng.normal(0, 0.1, (50, d))
    if periodic:
        positions += rng.integers(-3, 4, (n, d)) * np.array(sides)
        positions[-1] = sides
    else:
        positions[-1] = 300.0  # one has evaporated
    elements, bonds = rng.choice(["A", "B", "C"], n), np.arange(100).reshape(50, 2)
    system = md.System(
        positions,
        sides if periodic else None,
        dimensions=d,
        elements=elements,
        exclusions=bonds[:30],
        special=bonds[30:],
    )
    sim = md.Simulation(system, md.Gaussian(cutoff=0.4), backend=backend, precision="double")
    sim.forces()  # the engine sorts the atoms
    rdf = analysis.RadialDistribution(sim, pair, r_max=r_max, bins=40)
    rdf.sample()

    i, j = np.triu_indices(n, 1)
    keep = ~((i < 100) & (i % 2 == 0) & (j == i + 1))
    if pair:
        a, b = (elements == name for name in pair)
        keep &= a[i] & b[j] | b[i] & a[j]
    separations = positions[i[keep]] - positions[j[keep]]
    separations -= periodic * np.rint(separations / sides) * sides
    expected = np.histogram(np.linalg.norm(separations, axis=1), 40, (0, r_max))[0]
    data = rdf.arrays()
    counts = data["g"] * shells(data["r"], d) * keep.sum() / np.prod(sides)
    if not periodic:
        counts *= expected.sum() / counts.sum()
    # Rounding may put a pair on the other side of a bin's edge.
    np.testing.assert_allclose(np.cumsum(counts), np.cumsum(expected), atol=2.01)


@pytest.mark.parametrize("n", [200, 2000])
def test_pairs_in_a_skewed_box(backend, n):
    box = np.array([[3.0, 0, 0], [1.2, 3.0, 0], [-0.9, 1.1, 3.2]])
    positions = np.random.default_rng(3).random((n, 3)) @ box
    observer = md.Simulation(
        md.System(positions), backend=backend, precision="double"
    ).context.engine.observer()
    with observer.on_device():
        zeros = observer.xp.zeros(n + 1, np.int32)
        counts = observer.count_pairs(
            Pairs(observer.xp.arange(n), zeros[:n], False, zeros, zeros[:0]), box, 3, 0.6, 12
        )

    images = (np.array(list(itertools.product((-1, 0, 1), repeat=3))) @ box)[:, None] + positions
    within = KDTree(positions).count_neighbors(KDTree(images.reshape(-1, 3)), np.linspace(0.05, 0.6, 12))
    np.testing.assert_allclose(np.cumsum(counts), (within - n) / 2, atol=2)


@pytest.mark.slow
@pytest.mark.parametrize("cells", [4, 12])
def test_the_shells_of_a_face_centred_lattice(backend, cells):
    basis = np.array([[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]) / 2
    sites = (np.indices((cells,) * 3).reshape(3, -1).T[:, None] + basis).reshape(-1, 3) * 0.5
    rdf = analysis.RadialDistribution(
        md.Simulation(md.System(sites, [cells / 2] * 3), backend=backend), r_max=0.83
    )
    rdf.sample()
    data = rdf.arrays()
    neighbours = data["g"] * shells(data["r"], 3) * (len(sites) - 1) / (cells / 2) ** 3
    assert neighbours[neighbours > 0] == pytest.approx([12, 6, 24, 12, 24])
    assert rdf.peak.value == pytest.approx(0.5 / math.sqrt(2), abs=0.83 / 300)  # though not the only hill


@pytest.mark.slow
@pytest.mark.parametrize("dimensions", [2, 3])
def test_an_ideal_gas_has_no_structure_within_the_error_bars(dimensions):
    sim = gas(60, dimensions, mass=1.0)  # light, so that they cross the box many times
    rdf = analysis.RadialDistribution(sim)
    analysis.collect(sim, rdf, steps=8000, every=10)  # so close that samples are correlated
    data = rdf.arrays()
    deviations = (data["g"][15:] - 1) / data["g_error"][15:]
    assert data["g"][50:].mean() == pytest.approx(1, abs=0.008)
    assert 0.7 < np.sqrt(np.mean(deviations**2)) < 1.3


def test_in_open_space_a_uniform_ball_starts_at_one(backend):
    points = np.random.default_rng(4).uniform(-2, 2, (6000, 3))
    sim = md.Simulation(
        md.System([*points[np.linalg.norm(points, axis=1) < 2], (900, 0, 0)]), backend=backend
    )
    rdf = analysis.RadialDistribution(sim, r_max=1.0, bins=5)
    rdf.sample()
    data = rdf.arrays()
    x = data["r"] / 2
    assert data["g"] == pytest.approx(1 - 3 * x / 4 + x**3 / 16, rel=0.1)  # the overlap of two balls


def test_distances_beyond_half_a_shrunken_box_are_not_known():
    sim = gas(200)
    rdf = analysis.RadialDistribution(sim)
    sim.box = (2.0, 2.0, 2.0)
    rdf.sample()
    data = rdf.arrays()
    assert np.isnan(data["g"][data["r"] > 1]).all() and np.isfinite(data["g"][data["r"] < 0.99]).all()
    rdf.clear()
    rdf.sample()
    assert rdf.arrays()["g"][-30:].mean() == pytest.approx(1, abs=0.05)


# Diffusion


@pytest.mark.slow
@pytest.mark.parametrize("spacing", ["even", "irregular"])
@pytest.mark.parametrize("dimensions", [2, 3])
def test_free_langevin_particles_diffuse_as_einstein_says(backend, dimensions, spacing):
    sim = gas(500, dimensions, backend=backend, mass=np.resize([20.0, 80.0], 500), elements=["A", "B"] * 250)
    light, rng = analysis.MeanSquareDisplacement(sim, "A"), np.random.default_rng(5)
    for _ in range(400):
        sim.run(25 if spacing == "even" else int(rng.integers(1, 50)))
        light.sample()
    expected = BOLTZMANN * 300 / (20 * 5)
    assert light.diffusive
    assert abs(light.diffusion.value - expected) < 3.5 * light.diffusion.error < 0.2 * expected
    data = light.arrays()
    exact = 2 * dimensions * expected * (data["lag"] + np.expm1(-5 * data["lag"]) / 5)
    np.testing.assert_allclose(data["msd"][data["lag"] < 3], exact[data["lag"] < 3], rtol=0.12)


@pytest.mark.slow
def test_the_error_of_d_is_the_scatter_between_runs():
    sim, found = gas(40, dt=0.04), []
    for _ in range(30):
        msd = analysis.MeanSquareDisplacement(sim)
        analysis.collect(sim, msd, steps=2000, every=16)
        found.append(msd.diffusion)
    values, errors = np.transpose(found)
    assert 0.65 < np.median(errors) / values.std(ddof=1) < 1.5


def test_flight_is_not_diffusion_and_drift_is_left_out(backend):
    velocities = np.array([[1.0, 0, 0], [-0.5, 0, 0]]) + np.array([3.0, 4.0, 5.0])
    system = md.System(np.eye(3)[:2], (2, 2, 2), mass=[1, 2], velocities=velocities)
    sim = md.Simulation(system, (), md.VelocityVerlet(0.01), backend, "double")
    msd = analysis.MeanSquareDisplacement(sim)
    analysis.collect(sim, msd, steps=320, every=10)
    data = msd.arrays()
    assert data["msd"] == pytest.approx((1 + 0.25) / 2 * data["lag"] ** 2)
    assert not msd.diffusive and "Not diffusive" in msd.charts()[0].caption


def test_tethered_atoms_do_not_diffuse_though_they_seem_to_at_first():
    system = gas(200).system
    sim = md.Simulation(system, md.Tether(k=400.0), md.Langevin(0.005, 300.0, 50.0), "cpu")
    msd = analysis.MeanSquareDisplacement(sim)
    analysis.collect(sim, msd, steps=12000, every=20)
    data = msd.arrays()
    assert np.interp(0.8, data["lag"], data["msd"]) / data["msd"][1] == pytest.approx(4, rel=0.1)
    assert not msd.diffusive


def test_a_stretched_box_and_a_reset_move_no_atom(backend):
    sim = md.Simulation(gas(20).system, backend=backend, precision="double")
    msd = analysis.MeanSquareDisplacement(sim)
    for _ in range(2):
        for _ in range(10):
            sim.box = sim.box * 1.05
            analysis.collect(sim, msd, steps=2, every=1)
        sim.reset()
        sim.run(100)
    assert len(msd.arrays()["msd"]) > 3 and msd.arrays()["msd"].max() < 1e-20


def test_a_given_range_is_the_one_fitted():
    sim = gas(50)
    msd = analysis.MeanSquareDisplacement(sim, fit=(1, 2))
    analysis.collect(sim, msd, steps=1000, every=20)
    data = msd.arrays()
    inside = np.abs(data["lag"] - 1.5) < 0.501
    assert np.array_equal(np.isfinite(data["fit"]), inside)
    assert msd.diffusion.value == pytest.approx(
        np.polyfit(data["lag"][inside], data["msd"][inside], 1)[0] / 6
    )


# Speeds, temperature and pressure


@pytest.mark.parametrize("dimensions, law", [(3, stats.maxwell), (2, stats.rayleigh)], ids=["space", "plane"])
def test_speeds_of_a_mixture_with_fixed_atoms(backend, dimensions, law):
    sim = gas(
        400, dimensions, backend=backend, mass=np.resize([10.0, 80.0, 80.0, 1.0], 400), fixed=range(3, 400, 4)
    )
    speeds = analysis.SpeedDistribution(sim)
    analysis.collect(sim, speeds, steps=3000, every=20)
    data, temperature = speeds.arrays(), speeds.temperature
    assert abs(temperature.value - 300) < 4 * temperature.error < 12
    width = 2 * data["speed"][0]
    edges = np.append(0, data["speed"] + width / 2)
    light, heavy = (
        np.diff(law.cdf(edges, scale=math.sqrt(BOLTZMANN * temperature.value / m))) for m in (10, 80)
    )
    expected = (light + 2 * heavy) / 3 / width
    np.testing.assert_allclose(data["maxwell_boltzmann"], expected, rtol=1e-8)
    deviations = (data["density"] - expected)[expected > 0.02] / data["density_error"][expected > 0.02]
    assert 0.5 < np.sqrt(np.mean(deviations**2)) < 1.6


def test_speeds_keep_every_atom_as_their_range_grows():
    system = gas(300).system.replace(velocities=None, charge=np.random.default_rng(0).normal(size=300))
    sim = md.Simulation(system, md.UniformField(Ex=100.0), backend="cpu", precision="double")
    speeds, seen = analysis.SpeedDistribution(sim), []
    for steps in (0, 10, 80):
        sim.run(steps)
        speeds.sample()
        seen += np.linalg.norm(sim.velocities, axis=1).tolist()
    data = speeds.arrays()
    width = 2 * data["speed"][0]
    counts = np.histogram(seen, np.append(0, data["speed"] + width / 2))[0]
    assert counts.sum() >= 899 and data["density"] * width * 900 == pytest.approx(counts)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_the_ideal_gas_law(backend, dimensions):
    sim = gas(100, dimensions, backend=backend)
    expected = 100 * BOLTZMANN * 300 / 3.0**dimensions
    state = analysis.Thermodynamics(sim, published_pressure=expected)
    analysis.collect(sim, state, steps=4000, every=5)
    assert abs(state.pressure.value - expected) < 3.5 * state.pressure.error
    # The kinetic energy forgets itself at twice the friction.
    error = 300 * math.sqrt(2 / (100 * dimensions) / (5 * 40))
    assert state.temperature.error == pytest.approx(error, rel=0.45)
    assert state.arrays()["pressure"].mean() == pytest.approx(state.pressure.value)
    assert f"published {expected / (BAR if dimensions == 3 else 1):.4g}" in state.charts()[1].caption


# All of them


@pytest.mark.slow
def test_liquid_argon_as_published(backend):
    sim = md.presets.load("argon", backend=backend)
    sim.integrator = md.VelocityRescaling(dt=0.008, temperature=94.4, tau=0.5)
    rdf, msd = analysis.RadialDistribution(sim), analysis.MeanSquareDisplacement(sim, published=2.43e-3)
    analysis.collect(sim, rdf, msd, steps=8000, every=40)
    assert rdf.peak.value == pytest.approx(0.37, abs=0.005)
    assert msd.diffusive and msd.diffusion.value == pytest.approx(2.43e-3, rel=0.15)
    assert re.fullmatch(r"D = 2\.\d+ ± 0\.\d+ × 10⁻⁵ cm²/s \(published 2\.43\)", msd.charts()[0].caption)


def test_sampling_changes_nothing(backend):
    watched, alone = (md.presets.load("argon", backend=backend) for _ in range(2))
    analysis.collect(watched, *(kind(watched) for kind in KINDS), steps=65, every=10)
    alone.run(65)
    assert np.array_equal(watched.positions, alone.positions)
    assert np.array_equal(watched.velocities, alone.velocities)


@pytest.mark.gpu
def test_no_positions_leave_the_gpu(monkeypatch):
    from mdwidget.backends.gpu.device import Device

    sim, sizes, read = gas(100_000, side=17.0, backend="cuda"), [], Device.read
    analyses = [kind(sim) for kind in KINDS]
    monkeypatch.setattr(Device, "read", lambda self, array: sizes.append(array.size) or read(self, array))
    for _ in range(3):
        sim.run(5)
        sizes.clear()
        for each in analyses:
            each.sample()
        assert 0 < sum(sizes) < 1000
    assert analyses[0].arrays()["g"][45:] == pytest.approx(1, abs=0.04)


@pytest.mark.slow
def test_memory_stops_growing(monkeypatch):
    monkeypatch.setattr(analysis.diffusion, "_LEVELS", 5)  # the limits, made small enough to reach quickly
    monkeypatch.setattr(analysis.trace, "_MOST_ROWS", 100)
    sim = gas(30)
    analyses, sizes = [kind(sim) for kind in KINDS], []
    for _ in range(2):
        analysis.collect(sim, *analyses, steps=512, every=1)
        kept = [
            {k: v for k, v in vars(a).items() if k not in ("_sim", "_observer", "_last")} for a in analyses
        ]
        sizes.append([len(pickle.dumps(state)) for state in kept])
    assert sizes[1] == pytest.approx(sizes[0], abs=100)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("positions", [[[0, 0, 0]], [[0, 0, 0], [0, 0, 0]]], ids=["alone", "coincident"])
def test_atoms_at_rest_from_no_samples_to_many(kind, positions):
    sim = md.Simulation(md.System(positions), backend="cpu")
    each = kind(sim)
    for count in range(20):
        assert each.samples == count and "nan" not in repr(each)
        assert len({len(values) for values in each.arrays().values()}) == 1
        sim.run(1)
        each.sample()
        each.sample()  # the same state counts once
    each.clear()
    assert repr(each) == repr(kind(sim))


MISTAKES = {
    "no simulation": (lambda sim: analysis.Thermodynamics("argon"), "give a Simulation"),
    "element": (lambda sim: analysis.RadialDistribution(sim, ("Ar", "Kr")), "unknown element 'Kr'"),
    "pair": (lambda sim: analysis.RadialDistribution(sim, "Ar"), "give two elements"),
    "reach": (lambda sim: analysis.RadialDistribution(sim, r_max=2), "at most 1.5 nm"),
    "fit": (lambda sim: analysis.MeanSquareDisplacement(sim, fit=(3, 1)), "shortest and the longest"),
    "fixed": (lambda sim: analysis.SpeedDistribution(gas(2, fixed=[0, 1])), "every atom is fixed"),
    "class": (lambda sim: analysis.collect(sim, analysis.Thermodynamics, steps=10), "is no analysis"),
    "other": (
        lambda sim: analysis.collect(sim, analysis.Thermodynamics(gas(2)), steps=10),
        "another simulation",
    ),
    "every": (lambda sim: analysis.collect(sim, steps=5, every=10), "no sample"),
    "empty": (lambda sim: analysis.block_average([]), "one number per sample"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_explained(mistake):
    sim, (call, message) = gas(4), MISTAKES[mistake]
    with pytest.raises((TypeError, ValueError), match=message):
        call(sim)
    assert sim.step == 0


def test_the_page_names_everything():
    page = (Path(__file__).parents[2] / "docs" / "analysis.md").read_text(encoding="utf-8")
    members = {name for kind in KINDS for name in dir(kind) if not name.startswith("_")}
    members -= {"attach", "copy", "restart", "resumed"}  # which are for the widget
    assert [name for name in (*analysis.__all__, *members) if f"`{name}" not in page] == []


def test_a_tumbling_cluster_is_given_no_diffusion_coefficient():
    sim = md.presets.load("cluster", backend="cpu")
    msd = analysis.MeanSquareDisplacement(sim)
    analysis.collect(sim, msd, steps=2000, every=20)
    assert msd._charts()[0].caption.startswith("No D")
