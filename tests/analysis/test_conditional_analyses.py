"""What the analyses that hold only under some conditions have in common."""

import pickle

import numpy as np
import pytest
from support.steering import alternating

import mdwidget as md
from mdwidget import analysis
from mdwidget.analysis.correlation import Correlator

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
KINDS = (
    analysis.VelocityAutocorrelation,
    analysis.StructureFactor,
    analysis.DensityProfile,
    analysis.VelocityProfile,
    analysis.HeatCapacity,
    analysis.WidomInsertion,
    analysis.GreenKuboViscosity,
)


def fluid(backend="cpu", kind="fcc", **options):
    system = md.build.lattice(kind, 3 if kind == "fcc" else 8, density=0.5, mass=1.0, sigma=1.0, epsilon=1.0)
    bath = md.Langevin(0.005, 2 / md.units.kB)
    system = md.build.maxwell_boltzmann(system, bath.temperature)
    return md.Simulation(system, md.LennardJones(cutoff=2.5), bath, backend, seed=1, **options)


def every_kind(sim):
    return [kind(sim, k_max=8.0) if kind is analysis.StructureFactor else kind(sim) for kind in KINDS]


def test_sampling_does_not_change_the_trajectory(backend):
    sampled, alone = (fluid(backend, barostat=md.Barostat(1.0)) for _ in range(2))
    analysis.collect(sampled, *every_kind(sampled), steps=60, every=5)
    analysis.collect(alone, steps=60, every=5)
    assert np.array_equal(sampled.positions, alone.positions)


@pytest.mark.parametrize("lattice", ["fcc", "square"])
def test_each_has_charts_and_tables_from_the_start(lattice, tmp_path):
    sim = fluid(kind=lattice)
    analyses = every_kind(sim)
    assert all("No samples yet" in repr(each) for each in analyses)
    for steps in (0, 3, 3, 150):
        analysis.collect(sim, *analyses, steps=steps, every=3)
        for each in analyses:
            each.to_csv(tmp_path / "table.csv")
            assert each.arrays() and each.charts()[0].caption
    assert all(len(each.charts()[0].x) > 1 for each in analyses)


def test_each_plots_beside_a_published_value():
    sim = fluid()
    analyses = [kind(sim, published=1.5) for kind in KINDS if kind is not analysis.DensityProfile]
    analysis.collect(sim, *analyses, steps=9, every=3)
    assert all("published" in each.charts()[0].caption and each.plot().axes for each in analyses)


def test_a_copy_stays_as_it_was_and_resumes_after_a_rewind():
    sim = fluid()
    analyses = every_kind(sim)
    analysis.collect(sim, *analyses, steps=120, every=3)
    checkpoint, copies = sim.stepper.checkpoint(), [each.copy() for each in analyses]
    before = [each.arrays() for each in analyses]
    sim.set_temperature(3 / md.units.kB)
    analysis.collect(sim, *analyses, steps=30, every=3)
    assert {each.samples for each in analyses} == {10}
    sim.stepper.restore(checkpoint)
    resumed = [each.resumed() for each in copies]
    np.testing.assert_equal([each.arrays() for each in resumed], before)
    analysis.collect(sim, *resumed, steps=30, every=3)
    assert {each.samples for each in resumed} == {50}
    np.testing.assert_equal([each.arrays() for each in copies], before)


def test_an_analysis_waits_while_the_conditions_rule_it_out():
    sim = fluid()
    analyses = [kind(sim) for kind in KINDS[-3:]]
    sim.deformation = md.Deformation(xy=0.1)
    analysis.collect(sim, *analyses, steps=20)
    assert all(each.samples == 0 and "sim.deformation = None" in repr(each) for each in analyses)
    sim.deformation = None
    analysis.collect(sim, *analyses, steps=20)
    assert all(each.samples == 2 and "deformation" not in each.problem for each in analyses)


def test_atoms_at_rest_are_no_error():
    sim = md.Simulation(md.build.lattice("fcc", 2, density=1.0), (), backend="cpu")
    analyses = every_kind(sim)
    analysis.collect(sim, *analyses, steps=40, every=1)
    assert ["at rest" in repr(each) for each in analyses] == [True, False, False, False, True, True, True]


def test_the_memory_of_a_correlation_is_bounded():
    correlator, sizes = Correlator(1, 100, 10, 1.0), []
    for step in range(2048):
        correlator.add(step, np.ones(3), [np.ones(3)])
        if step in (511, 2047):
            sizes.append(len(pickle.dumps(correlator)))
    assert sizes[1] < 1.01 * sizes[0]


@pytest.mark.parametrize(
    "kind", [analysis.StructureFactor, analysis.WidomInsertion, analysis.GreenKuboViscosity]
)
def test_open_space_is_refused_where_a_volume_is_needed(kind):
    with pytest.raises(ValueError, match="give the System a box"):
        kind(md.Simulation(md.System([[0, 0, 0], [1, 0, 0]]), (), backend="cpu"))


@pytest.mark.parametrize("kind", KINDS[-3:])
@pytest.mark.parametrize("term", [alternating(), md.Metadynamics(md.cv.distance(0, 1), width=0.1)], ids=repr)
def test_those_of_equilibrium_refuse_what_changes_with_time(kind, term):
    sim = fluid()
    sim.add(term)
    with pytest.raises(ValueError, match=f"needs equilibrium, but {term.name} changes with time"):
        kind(sim)
