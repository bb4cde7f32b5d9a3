"""Derivatives by parameters, against central differences and the harmonic oscillator."""

import numpy as np
import pytest
from support.catalogue import CATALOGUE, example, simulation
from support.molecules import helices, rows

import mdwidget as md

SPECIES = np.resize(["A", "B", "B"], 52)
VERLET, LANGEVIN = md.VelocityVerlet(1e-3), md.Langevin(1e-3, 200.0, 30.0)


def by_species(aa, ab, bb):
    return {("A", "A"): aa, ("A", "B"): ab, ("B", "B"): bb}


def central(function, step):
    """Of fourth order, so that a step long enough to beat rounding is good to 1e-6."""
    return (8 * (function(step) - function(-step)) - (function(2 * step) - function(-2 * step))) / (12 * step)


def shifted(value, by):
    return {pair: v + by for pair, v in value.items()} if isinstance(value, dict) else value + by


def energy_slope(sim, term, key, changed, step):
    def energy(by):
        sim.add(term.replace(**{key: changed(by)}))
        return sim.energies()[term.name]

    slope = central(energy, step)
    sim.add(term)
    return slope


def check_gradient(sim, term, skip=()):
    for key, found in sim.parameter_gradient(term.name).items():
        if key in skip:
            continue
        value = getattr(term, key)
        if isinstance(value, dict):
            assert found.keys() == value.keys()
            cases = [(found[p], v, lambda by, p=p, d=value: d | {p: d[p] + by}) for p, v in value.items()]
        elif np.ndim(value):
            assert found.shape == value.shape
            cases = [
                (found[k], value[k], lambda by, k=k, v=value: v + by * np.eye(len(v))[k]) for k in (0, -1)
            ]
        else:
            assert type(found) is float
            cases = [(found, value, lambda by, v=value: v + by)]
        for slope, size, changed in cases:
            expected = energy_slope(sim, term, key, changed, 1e-5 * (abs(size) or 1))
            assert slope == pytest.approx(expected, rel=1e-6, abs=1e-7 / (abs(size) or 1)), key


def check_sensitivity(make, term, key, steps=12):
    """`make` builds a simulation around the term, which changes only once that is ready."""
    value = getattr(term, key)
    size = np.max(np.abs(list(value.values()) if isinstance(value, dict) else value)) or 1

    def final(by):
        sim = make(term)
        sim.update(term.name, **{key: shifted(value, by)})
        sim.run(steps)
        return np.array(sim.positions)

    sim = make(term)
    sim.update(term.name, **{key: value})
    found, expected = sim.sensitivity(term.name, key, steps), central(final, 2e-5 * size)
    assert np.abs(expected).max() * size > 1e-6
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-6 * np.abs(expected).max() + 1e-10 / size)
    return found


def with_own_sizes(term):
    """Sigma and epsilon can be changed only where they are given."""
    sizes = {"sigma": 0.48, "epsilon": 0.8}
    return term.replace(**{key: sizes[key] for key in sizes.keys() & term.traced.energy.symbols})


@pytest.mark.slow
@pytest.mark.parametrize("name", CATALOGUE)
def test_gradient_of_the_catalogue(name):
    term = with_own_sizes(example(name))
    sim = simulation([term], "cpu")
    expected = {*term.parameters, *({"sigma", "epsilon"} & term.traced.energy.symbols)} - {"tolerance"}
    assert sim.parameter_gradient(term.name).keys() == expected
    check_gradient(sim, term, skip=["periodicity"])


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in CATALOGUE if name not in ("Coulomb", "Ewald")])
def test_sensitivity_of_the_catalogue(name):
    term = with_own_sizes(example(name))
    slopes = simulation([term], "cpu").parameter_gradient(term.name)
    key = next(key for key in slopes if slopes[key] and key != "periodicity")

    def make(term):
        sim = simulation([term], "cpu")
        sim.integrator = md.VelocityVerlet(5e-4 if "Bond" in name else 2e-3)
        return sim

    check_sensitivity(make, term, key, steps=6)


@md.torsion
def twist(phi, turns=2.3, area=1.5):
    return area * md.math.cos(turns * phi)


TERMS = {
    "tail": md.Mie(cutoff=0.9, sigma=0.4, epsilon=0.7, n=11, m=5.5, tail=True, truncation="switched"),
    "species": md.LennardJones(
        cutoff=by_species(0.9, 0.8, 0.7),
        sigma=by_species(0.4, 0.38, 0.42) | {("A", "absent"): 0.3},
        epsilon=0.7,
        tail=True,
        special_scale=0.5,
    ),
    "self-energy": md.DampedCoulomb(cutoff=0.9, alpha=by_species(2.0, 2.5, 3.0)),
    "rows": md.HarmonicAngle(rows(3), theta0=np.linspace(1.2, 2.0, len(rows(3))), k=300.0),
    "formula": md.Formula("D*exp(-r^2/w^2) + c", cutoff=0.9, truncation="plain", D=2.0, w=0.4, c=0.1),
    "own": twist(rows(4)),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", TERMS)
def test_gradient_in_a_tuple(case, backend):
    terms = TERMS[case], md.Gaussian(cutoff=0.9)
    sim = md.Simulation(helices(elements=SPECIES), terms, VERLET, backend, "double")
    sim.run(5)
    sim.box = sim.box * 1.02
    check_gradient(sim, TERMS[case])


@pytest.mark.slow
@pytest.mark.parametrize("truncation", ["plain", "shifted", "switched"])
def test_gradient_counts_the_self_energy(truncation):
    term = md.DampedCoulomb(cutoff=0.9, truncation=truncation)
    check_gradient(simulation([term], "cpu"), term)


@pytest.mark.slow
def test_mixed_sigma_and_epsilon_shift_alike_for_every_pair():
    sizes, depths = np.where(SPECIES == "A", 0.36, 0.44), np.where(SPECIES == "A", 0.25, 1.0)
    system, options = helices(elements=SPECIES, sigma=sizes, epsilon=depths), {"cutoff": 0.9, "tail": True}
    tables = {"sigma": by_species(0.36, 0.4, 0.44), "epsilon": by_species(0.25, 0.5, 1.0)}
    mixed, given = (
        md.Simulation(system, md.LennardJones(**options, **more), VERLET, "cpu", "double")
        for more in ({}, tables)
    )
    for key, slopes in given.parameter_gradient("lennard_jones").items():
        assert mixed.parameter_gradient("lennard_jones")[key] == pytest.approx(sum(slopes.values()), rel=1e-9)
        np.testing.assert_allclose(
            *(sim.sensitivity("lennard_jones", key, 5) for sim in (mixed, given)), 1e-8
        )


def test_a_constant_counts_each_pair_once_in_open_space():
    system = md.System(np.random.default_rng(0).uniform(0, 1, (5, 3)))
    sim = md.Simulation(system, md.Formula("c + b*r", c=1.0, b=1.0), backend="cpu")
    assert sim.parameter_gradient("formula")["c"] == pytest.approx(10)
    assert not sim.sensitivity("formula", "c", 3).any()


def molecules(integrator, backend, precision="double", others=(), **changes):
    def make(term):
        terms = term, md.HarmonicBond(rows(2), r0=0.38, k=2e3), *others
        sim = md.Simulation(
            helices(elements=SPECIES, **changes), terms, integrator, backend, precision, seed=3
        )
        sim.run(7)  # the noise and the thermostat go by step number
        return sim

    return make


MORSE = md.Morse(cutoff=0.9, truncation="force-shifted", special_scale=0.5, a=8.0)
RUNS = {
    "verlet": (VERLET, MORSE, "D", {}),
    "langevin": (LANGEVIN, MORSE, "r0", {}),
    "ewald": (LANGEVIN, TERMS["rows"], "theta0", {"others": [md.Ewald(cutoff=0.9, tolerance=1e-5)]}),
    "fixed": (LANGEVIN, MORSE.replace(D=by_species(1.0, 2.0, 3.0)), "D", {"fixed": [0, 5, 20]}),
    "brownian": (md.Brownian(1e-3, 200.0, 100.0), MORSE, "r0", {"fixed": [5]}),
    "rescaling": (md.VelocityRescaling(1e-3, 200.0, 0.03), MORSE, "r0", {}),
    "nose-hoover": (md.NoseHoover(1e-3, 10.0, 0.004), MORSE, "r0", {}),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", RUNS)
def test_sensitivity_follows_the_integrator(case, backend):
    integrator, term, key, changes = RUNS[case]
    found = check_sensitivity(molecules(integrator, backend, **changes), term, key)
    assert not found[changes.get("fixed", [])].any()


@pytest.mark.slow
def test_sensitivity_in_a_plane():
    points = np.indices((5, 5)).reshape(2, -1).T * 0.4 + np.random.default_rng(2).normal(0, 0.02, (25, 2))
    system = md.System(points, (2.0, 2.0), dimensions=2)

    def make(term):
        return md.Simulation(system, (term, md.UniformField(gz=5.0)), LANGEVIN, "cpu", "double")

    term = md.LennardJones(cutoff=0.9, sigma=0.34, epsilon=1.0, truncation="switched", tail=True)
    assert not check_sensitivity(make, term, "sigma")[:, 2].any()
    check_gradient(make(term), term)


@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-9), ("single", 1e-4)])
def test_harmonic_oscillator(backend, precision, tolerance):
    """From rest, Verlet gives exactly x = A cos(n theta), where cos(theta) = 1 - k dt^2 / 2m."""
    k, mass, dt, steps, amplitude = 500.0, 12.0, 0.01, 60, np.array([0.1, -0.2, 0.05])
    sim = md.Simulation(
        md.System([[0, 0, 0]], mass=mass), md.Tether(k=k), md.VelocityVerlet(dt), backend, precision
    )
    sim.positions = [amplitude]
    assert sim.parameter_gradient("tether") == {"k": pytest.approx(amplitude @ amplitude / 2)}
    theta = np.arccos(1 - k * dt**2 / (2 * mass))
    expected = -amplitude * steps * np.sin(steps * theta) * dt**2 / (2 * mass * np.sin(theta))
    np.testing.assert_allclose(sim.sensitivity("tether", "k", steps), [expected], tolerance)
    assert not sim.sensitivity("tether", "k", 0).any()


@pytest.mark.parametrize("case", ["langevin", "nose-hoover"])
def test_the_simulation_and_its_future_stay_as_they_were(case, backend):
    asked, left = (molecules(RUNS[case][0], backend, "single")(MORSE) for _ in range(2))
    asked.parameter_gradient("morse")
    asked.sensitivity("morse", "D", 10)
    for _ in range(2):
        assert (asked.step, asked.revision, asked.ledger()) == (left.step, left.revision, left.ledger())
        assert len(asked.history.samples) == len(left.history.samples)
        np.testing.assert_array_equal(asked.positions, left.positions)
        np.testing.assert_array_equal(asked.velocities, left.velocities)
        asked.run(100)
        left.run(100)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (("mors", "D", 5), ValueError, "morse"),
        (("morse", "r_0", 5), ValueError, "parameter of morse 'r_0'.*r0"),
        (("morse", ["D"], 5), ValueError, "parameter of morse"),
        (("morse", "cutoff", 5), ValueError, "an option"),
        (("morse", "D", -1), ValueError, "at least 0"),
        (("morse", "D", 2.5), TypeError, "whole number"),
        (("ewald", "tolerance", 5), ValueError, "no physical parameter"),
    ],
    ids=["name", "parameter", "list", "option", "negative", "fraction", "tolerance"],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        simulation([MORSE, md.Ewald(cutoff=0.9)], "cpu").sensitivity(*arguments)


def test_refusals_name_the_remedy():
    sim = molecules(VERLET, "cpu")(MORSE)
    sim.barostat = md.Barostat(0.06)
    with pytest.raises(ValueError, match=r"sim\.barostat = None"):
        sim.sensitivity("morse", "D", 5)
    sim.barostat, sim.deformation = None, md.Deformation(xy=0.1)
    with pytest.raises(ValueError, match=r"sim\.deformation = None"):
        sim.sensitivity("morse", "D", 5)
    sim.deformation, sim.integrator, before = None, md.VelocityVerlet(0.5), np.array(sim.positions)
    with pytest.raises(md.UnstableError, match="unchanged"):
        sim.sensitivity("morse", "D", 50)
    np.testing.assert_array_equal(sim.positions, before)
    sim.toggle("morse", False)
    for ask in (sim.parameter_gradient, lambda name: sim.sensitivity(name, "D", 5)):
        with pytest.raises(ValueError, match=r"is off.*toggle"):
            ask("morse")


def test_a_derivative_that_is_not_finite_is_refused():
    sim = simulation([md.Formula("sqrt(A)*r", cutoff=0.9, A=0.0)], "cpu")
    with pytest.raises(ValueError, match="not finite"):
        sim.sensitivity("formula", "A", 3)
