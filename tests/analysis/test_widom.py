"""Widom's insertion against direct sums, the second virial coefficient and an equation of state."""

import numpy as np
import pytest
from scipy.integrate import quad

import mdwidget as md
from mdwidget import analysis
from mdwidget.analysis.insertion import Insertion
from mdwidget.forces.interaction import Interaction
from mdwidget.forces.parts import Parts

KB = md.units.kB
REDUCED = {"mass": 1.0, "sigma": 1.0, "epsilon": 1.0}
TILTED = np.array([[2.4, 0, 0], [1.9, 2.4, 0], [-0.5, 0.6, 2.4]])


def mixture(extra=(), dimensions=3):
    """With any extra atoms like its last one."""
    box = TILTED if dimensions == 3 else [*TILTED[:2], [0, 0, 1]]
    positions = np.random.default_rng(0).uniform(-2, 5, (20, 3)) * (np.arange(3) < dimensions)
    kinds = np.array([0] * 12 + [1] * (8 + len(extra)))
    elements, charge = np.array(["Ar", "Kr"])[kinds], np.array([-0.2, 0.3])[kinds]
    return md.System([*positions, *extra], box, elements=elements, charge=charge, dimensions=dimensions)


def fluid(density, temperature, cells=4, **options):
    system = md.build.lattice("fcc", cells, density=density, **REDUCED)
    bath = md.Langevin(0.005, temperature / KB, 2.0)
    sim = md.Simulation(system, md.LennardJones(cutoff=3.0, tail=True), bath, "cpu", seed=1, **options)
    sim.run(1500)
    return sim


@pytest.mark.parametrize(("dimensions", "truncation"), [(3, "plain"), (3, "switched"), (2, "shifted")])
def test_the_energy_is_a_direct_sum_over_atoms_and_images(backend, dimensions, truncation):
    system = mixture(dimensions=dimensions)
    sim = md.Simulation(
        system, md.LennardJones(cutoff=0.9, truncation=truncation), backend=backend, precision="double"
    )
    points = np.random.default_rng(1).uniform(0, 2, (40, 3)) * (np.arange(3) < dimensions)
    shifts = (np.indices((11,) * dimensions).reshape(dimensions, -1).T - 5) @ system.box[:dimensions]
    r = np.linalg.norm(points[:, None, None] + shifts[:, None] - system.positions, axis=-1)
    sigma, epsilon = (system.sigma + system.sigma[-1]) / 2, np.sqrt(system.epsilon * system.epsilon[-1])
    u, at_cutoff = (4 * epsilon * ((sigma / x) ** 12 - (sigma / x) ** 6) for x in (r, 0.9))
    x = np.clip((r - 0.81) / 0.09, 0, 1)
    u = {"plain": u, "shifted": u - at_cutoff, "switched": u * (1 - 10 * x**3 + 15 * x**4 - 6 * x**5)}[
        truncation
    ]
    observer = sim.context.engine.observer()
    with observer.on_device():
        found = Insertion(sim, "Kr").pair_energies(points, observer, sim.context.cell, sim.context.volume)
    assert found == pytest.approx((u * (r < 0.9)).sum(axis=(1, 2)), rel=1e-8, abs=1e-10)


def test_the_energy_is_what_one_more_atom_adds_to_a_simulation():
    depths = {("Ar", "Ar"): 1.0, ("Ar", "Kr"): 0.4, ("Kr", "Kr"): 2.0}
    terms = md.LennardJones(cutoff=0.9, tail=True, epsilon=depths), md.DampedCoulomb(cutoff=1.0)
    point = np.array([[1.0, 0.7, 0.4]])
    sim, larger = (
        md.Simulation(mixture(extra), terms, backend="cpu", precision="double") for extra in ((), point)
    )
    found = Insertion(sim, 19).pair_energies(
        point, sim.context.engine.observer(), sim.context.cell, sim.context.volume
    )
    assert found[0] == pytest.approx(larger.potential_energy() - sim.potential_energy(), rel=1e-7)


def test_a_thin_gas_gives_the_second_virial_coefficient(backend):
    """Between atoms that are far apart, the mean Boltzmann factor is 1 - 2 B N / V."""
    system = md.build.lattice("sc", 2, constant=6.5, **REDUCED)
    sim = md.Simulation(
        system, md.LennardJones(cutoff=3.0, tail=True), md.Langevin(1e-6, 1 / KB), backend, seed=1
    )
    widom = analysis.WidomInsertion(sim, insertions=20_000)
    analysis.collect(sim, widom, steps=64, every=1)
    b = -2 * np.pi * quad(lambda r: np.expm1(-4 * (r**-12 - r**-6)) * r**2, 0, 50, points=(1, 2, 5))[0]
    found, error = widom.chemical_potential
    assert abs(found + np.log(1 - 2 * b / 6.5**3)) < 3 * error < 0.03 * abs(found)


def test_walls_and_gravity_give_the_integral_of_their_boltzmann_factor():
    """The walls are at the faces, so atoms that press into them are outside the box."""
    system = md.System(np.random.default_rng(0).uniform(0, 2, (5, 3)), (2, 2, 2), mass=40.0)
    terms = md.SoftWalls(z_min=0, z_max=2, k=200.0), md.UniformField(gz=-0.05)
    sim = md.Simulation(system, terms, md.Langevin(), "cpu", seed=1)
    widom, kT = analysis.WidomInsertion(sim, insertions=5000), sim.integrator.kT
    analysis.collect(sim, widom, steps=32, every=1)
    z = np.linspace(-1, 3, 4001)
    mean = np.exp(-(2 * z + 100 * (z - z.clip(0, 2)) ** 2) / kT).sum() * 0.001 / 2
    assert abs(widom.chemical_potential.value + kT * np.log(mean)) < 3 * widom.chemical_potential.error < 0.02


def test_under_a_barostat_large_volumes_count_for_more():
    """Each atom closes the same volume v to a test atom, so <V exp(-dU / kT)> is <V> - N v."""
    system = md.System([[0, 0, 0], [1, 1, 1]], (3, 3, 3), sigma=0.0, epsilon=0.0, mass=40.0)
    core = md.Formula("1000 * exp(-(r / 0.2)**2)", cutoff=0.9)
    sim = md.Simulation(system, core, md.Langevin(1e-6), "cpu", seed=1, barostat=md.Barostat(1.0))
    widom, kT = analysis.WidomInsertion(sim, insertions=100_000), sim.integrator.kT
    for side in (2.0, 4.0):
        sim.box = side, side, side
        widom.sample()
    closed = quad(lambda r: -4 * np.pi * r**2 * np.expm1(-1000 * np.exp(-((r / 0.2) ** 2)) / kT), 0, 0.9)[0]
    assert widom.samples == 2
    assert widom.chemical_potential.value == pytest.approx(-kT * np.log(1 - 2 * closed / 36), rel=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("ensemble", ["NVT", "NPT", "NVE"])
def test_the_lennard_jones_fluid_has_that_of_its_equation_of_state(ensemble):
    """Of Thol et al. (doi 10.1063/1.4945000) at T = 2 and a density of 0.5, as teqp 0.23.2 evaluates it.

    That of Kolafa and Nezbeda (Fluid Phase Equilib. 100, 1, 1994) gives -0.560. The tail is -0.31 of it.
    """
    sim = fluid(0.5, 2.0, barostat=md.Barostat(1.0752, tau=0.2) if ensemble == "NPT" else None)
    if ensemble == "NVE":
        heat = analysis.Thermodynamics(sim)
        sim.integrator = md.VelocityVerlet(0.005)
        for _ in range(3):  # add the heat that is missing, at about 1.8 kB an atom
            analysis.collect(sim, heat, steps=1000)
            sim.set_temperature(sim.temperature() + 1.2 * (2 / KB - heat.temperature.value))
    widom = analysis.WidomInsertion(sim, insertions=400)
    analysis.collect(sim, widom, steps=30_000, every=50)
    found, error = widom.chemical_potential
    assert not widom.problem and abs(found + 0.556) < 3 * error < 0.1


def test_it_says_when_the_fluid_is_too_dense():
    sim = fluid(0.95, 1.2)
    widom = analysis.WidomInsertion(sim)
    analysis.collect(sim, widom, steps=500, every=25)
    assert "too dense" in widom.problem and "too dense" in widom.charts()[0].caption


class Unknown(Interaction):
    def _clean(self): ...

    def parts_in(self, system, box):
        return Parts()

    def variable_names(self):
        return []

    def slope_parts(self, system, box, key, species=None):
        return Parts()


def unknown(kind):
    return kind(md.LennardJones(cutoff=0.9).traced, "novel", {})


@pytest.mark.parametrize(
    ("terms", "like", "cause"),
    [
        ((), None, "not clear which"),
        ((), "Cu", "unknown element"),
        ((), 20, "20 atoms"),
        (md.Ewald(cutoff=0.9), "Kr", "charge of 0.3 e.*ewald"),
        (md.HarmonicBond([(0, 1)], k=1.0, r0=0.3), 0, "bonded into a molecule"),
        (md.Tether(), "Ar", "tether ties"),
        (unknown(Unknown), "Ar", "novel is neither"),
    ],
    ids=["mixture", "element", "index", "mesh", "molecule", "tether", "unknown kind"],
)
def test_what_cannot_be_counted_is_refused_by_name(terms, like, cause):
    with pytest.raises(ValueError, match=cause):
        analysis.WidomInsertion(md.Simulation(mixture(), terms, md.Langevin(), "cpu"), like)


def test_terms_that_leave_a_neutral_free_atom_alone_add_nothing():
    bond = md.HarmonicBond([(0, 1)], k=1.0, r0=0.3)
    terms = md.Ewald(cutoff=0.9), bond, md.Tether([2]), md.Restraint(md.cv.distance(0, 1), k=10.0, s0=0.5)
    widom = analysis.WidomInsertion(md.Simulation(mixture(), terms, md.Langevin(), "cpu"), "Xe")
    widom.sample()
    assert widom.chemical_potential.value == pytest.approx(0, abs=1e-12)
