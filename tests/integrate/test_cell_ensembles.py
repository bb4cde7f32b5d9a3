"""Each coupling of the barostat samples the volumes and the shapes of its ensemble."""

import numpy as np
import pytest
from support.ensembles import block_average, series
from support.straining import rigid_waters, springs, volume
from support.systems import KB, argon, state

import mdwidget as md

T, COUNT = 300.0, 27
KT = KB * T


def assert_mean(values, expected, precision):
    """Within five standard errors, each of which is at most this share of it."""
    mean, error = block_average(values, 30)
    assert (np.abs(mean - expected) < 5 * error).all() and (error < precision * np.abs(expected)).all()


GASES = {
    "isotropic": (argon(COUNT, 1.0), md.Barostat(KT, 0.2)),
    "along z": (argon(COUNT, 1.0), md.Barostat((None, None, KT), 0.2)),
    "lateral": (argon(COUNT, 1.0), md.Barostat((KT, KT, None), 0.2, coupling="semi-isotropic")),
    "rigid molecules": (rigid_waters(3, 1.0), md.Barostat(KT, 0.08)),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", GASES)
def test_an_ideal_gas_has_the_gamma_distributions_of_volume_and_kinetic_energy(case, backend):
    """With N molecules the volume's weight is V^N exp(-P V / kT)."""
    system, barostat = GASES[case]
    sim = md.Simulation(
        system, (), md.Langevin(barostat.tau / 20, T, 20.0), backend, seed=1, barostat=barostat
    )
    sim.run(300)
    samples = series(sim, lambda: (volume(sim), sim.kinetic_energy() / KT), 1200, 30)
    shapes = np.array([COUNT + 1, (3 * system.n_atoms - len(system.constraints)) / 2])
    assert_mean(samples, shapes, 0.025)
    assert_mean((samples - shapes) ** 2, shapes, 0.17)


@pytest.mark.slow
@pytest.mark.parametrize("coupling", ["semi-isotropic", "anisotropic", "full"])
def test_so_has_its_volume_while_its_shape_wanders(coupling, backend):
    """Nothing holds a gas's shape, so each sample starts from a cube of the last one's volume."""
    barostat = md.Barostat(KT, 0.2, coupling=coupling)
    sim = md.Simulation(argon(COUNT, 1.0), (), md.Langevin(0.01, T, 20.0), backend, seed=1, barostat=barostat)

    def measure():
        sim.box = (np.cbrt(volume(sim)),) * 3
        return volume(sim)

    volumes = series(sim, measure, 610, 40)[10:]
    assert_mean(volumes, COUNT + 1, 0.02)
    assert_mean((volumes - COUNT - 1) ** 2, COUNT + 1, 0.15)


def strains(sim):
    stretch = np.linalg.solve(sim.system.box, sim.box) - np.eye(3)
    return stretch[[0, 1, 2, 1, 2, 2], [0, 1, 2, 0, 0, 1]]


@pytest.mark.slow
def test_a_crystals_shape_fluctuates_as_its_compliance_says(backend):
    """The covariance of the strains is kT / V times the compliance."""
    sim, modulus = springs(backend, md.Barostat(0.0, 0.1, coupling="full"))
    sim.run(1000)
    samples = series(sim, lambda: strains(sim), 900, 100)
    x, y, z, *shears = (samples - samples.mean(axis=0)).T * np.sqrt(modulus * volume(sim) / (KB * 10.0))
    squares = [(x + y + z) ** 2, (x - y) ** 2, (x + y - 2 * z) ** 2, *np.square(shears)]
    assert_mean(np.transpose(squares), [3 / 4, 2, 6, 1, 1, 1], 0.13)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"pressure": (20.0, 0.0, -20.0), "coupling": "anisotropic"}, [-20, 0, 20]),
        ({"pressure": 0.0, "coupling": "semi-isotropic", "surface_tension": 30.0}, [10, 10, -10]),
        (
            {"pressure": 0.0, "coupling": "anisotropic", "surface_tension": 30.0, "constant_volume": True},
            [20 / 3, 20 / 3, -40 / 3],
        ),
    ],
    ids=["a pressure for each axis", "surface tension", "constant volume"],
)
def test_a_crystal_yields_to_a_stress_by_hookes_law(options, expected, backend):
    sim, modulus = springs(backend, md.Barostat(tau=0.1, **options))
    sim.integrator = md.Langevin(0.005, 0.0, 20.0)
    sim.run(2500)
    np.testing.assert_allclose(modulus * strains(sim)[:3], expected, atol=0.1)


REFUSALS = {
    "md.Barostat((1, 2, 3))": "coupling='anisotropic'",
    "md.Barostat((1, 2, 3), coupling='semi-isotropic')": r"give \(lateral, lateral, normal\)",
    "md.Barostat(1, coupling='semiisotropic')": "semi-isotropic",
    "md.Barostat((None, None, None))": "sim.barostat = None",
    "md.Barostat((1, 1, 1, 1))": "one for each axis",
    "md.Barostat((1, 1))": "give one, or 3",
    "md.Barostat(1, surface_tension=2)": "coupling='semi-isotropic'",
    "md.Barostat((1, 1, None), coupling='anisotropic', constant_volume=True)": "all three axes",
}
IN_A_PLANE = {
    "md.Barostat((1, 1, 1))": "give one, or 2",
    "md.Barostat(1, coupling='semi-isotropic')": "a plane has no z axis",
    "md.Barostat(1, coupling='anisotropic', constant_volume=True)": "a plane has no z axis",
}


@pytest.mark.parametrize("text", REFUSALS | IN_A_PLANE)
def test_refused_and_nothing_changes(text):
    system = md.System([[0, 0], [1, 1]], (3, 3), dimensions=2) if text in IN_A_PLANE else argon(8)
    sim = md.Simulation(system, backend="cpu")
    before = state(sim)
    with pytest.raises(ValueError, match=(REFUSALS | IN_A_PLANE)[text]):
        sim.barostat = eval(text)
    assert state(sim) == before and sim.barostat is None
