"""What measures or rearranges atoms takes virtual sites for parts of their molecules, and not for atoms."""

import numpy as np
import pytest
from ase.calculators.emt import EMT

import mdwidget as md
from mdwidget.analysis.insertion import Insertion
from mdwidget.ui.physics import analyses, biases, density

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
REAL = np.arange(4 * 27) % 4 < 3


@pytest.fixture
def water():
    return md.Simulation(*md.build.water(27, model="opc"), md.Langevin(temperature=300), "cpu", seed=1)


@pytest.fixture
def without_sites(water):
    own = {key: np.array(getattr(water.system, key))[REAL] for key in ("elements", "sigma", "epsilon")}
    skipped = md.build.water(27, model="tip3p").system.exclusions
    system = md.System(water.system.positions[REAL], water.box, exclusions=skipped, **own)
    return md.Simulation(system, water.interactions[0], backend="cpu")


@pytest.mark.parametrize("kind", ["RadialDistribution", "DensityProfile", "StructureFactor"])
def test_all_atoms_are_the_real_ones(kind, water, without_sites):
    options = {"k_max": 30} if kind == "StructureFactor" else {}
    both = [getattr(md.analysis, kind)(sim, **options) for sim in (water, without_sites)]
    for each in both:
        each.sample()
    one, other = (each.charts()[0].series[0].y for each in both)
    assert np.nanmax(one) > 0 and one == pytest.approx(other, rel=1e-4, nan_ok=True)


def test_sites_alone_have_no_motion_or_centre_and_are_not_offered(water):
    with pytest.raises(ValueError, match="'X' is a virtual site"):
        md.analysis.MeanSquareDisplacement(water, "X")
    with pytest.raises(ValueError, match="'X' is a virtual site"):
        md.analysis.DensityProfile(water, centre="X")
    (menu,) = analyses.menus(water, "chemical_potential")
    assert "Insert O" in repr(menu) and "Insert X" not in repr(menu)


def test_argon_is_inserted_as_among_the_real_atoms(water, without_sites):
    points, found = np.random.default_rng(0).random((20, 3)), []
    for sim in (water, without_sites):
        observer = md.analysis.WidomInsertion(sim, "Ar")._observer
        found.append(
            Insertion(sim, "Ar").pair_energies(points, observer, sim.context.cell, sim.context.volume)
        )
    assert found[0] == pytest.approx(found[1], rel=1e-3)


def test_a_calculator_sees_the_real_atoms(water, without_sites):
    one, other = (
        md.Simulation(sim.system, md.Calculator(EMT()), backend="cpu") for sim in (water, without_sites)
    )
    assert one.potential_energy() == pytest.approx(other.potential_energy())
    assert one.forces()[REAL] == pytest.approx(other.forces(), abs=0.01)


def test_the_density_changes_and_molecules_keep_their_shape(water):
    density.set_density(water, 0.8)
    molecules = np.reshape(water.positions, (-1, 4, 3))
    assert density.density(water) == pytest.approx(0.8)
    assert np.linalg.norm(molecules[:, 3] - molecules[:, 0], axis=1) == pytest.approx(0.01594, abs=1e-5)


def test_a_restraint_between_molecules_has_some_strength(water):
    assert biases.restraint(water, water.observe("d", md.cv.distance("resid 1", "resid 2"))).k > 100


def test_a_molecule_with_a_site_is_rebuilt():
    system, terms = md.build.water(2, model="opc", periodic=False)
    springs = md.HarmonicBond(system.bonds, r0=0.087, k=4e5)
    sim = md.Simulation(system.replace(constraints=()), [springs, *terms], backend="cpu")
    sim.select([])
    sim.positions[1] += (2, 0, 0)
    sim.select(["harmonic_bond"], relax=True)
    assert np.linalg.norm(sim.positions[1] - sim.positions[0]) == pytest.approx(0.087, abs=0.01)


def test_an_elastic_model_puts_no_spring_on_a_site():
    sim = md.elastic_model(md.build.water(8, model="opc", periodic=False).system, backend="cpu")
    rows = [term.indices for term in sim.interactions if getattr(term, "indices", None) is not None]
    assert rows and not any(np.isin(each, sim.system.sites).any() for each in rows)
    assert sim.integrator.dt >= 0.0005
