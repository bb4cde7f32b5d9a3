"""Wherever atoms are asked for, a selection gives what its indices give."""

import pickle

import numpy as np
import pytest
from MDAnalysis.analysis import rms

import mdwidget as md
from mdwidget.sweeps.keys import described

CA, FIRST, LAST = [1, 4, 7, 10], [0, 1, 2], [9, 10, 11]


def chain(seed=0):
    positions = np.outer(np.arange(12), [0.15, 0, 0]) + np.random.default_rng(seed).normal(1, 0.05, (12, 3))
    labels = {
        "names": ["N", "CA", "C"] * 4,
        "residue_names": "GLY",
        "residue_ids": np.repeat([1, 2, 3, 4], 3),
    }
    bonds = [(k, k + 1) for k in range(11)]
    return md.System(positions, (4, 4, 4), elements=list("NCC" * 4), bonds=bonds, **labels)


def simulation(*terms):
    return md.Simulation(chain(), terms, md.Langevin(0.002, 300.0), backend="cpu", precision="double", seed=1)


VARIABLES = {
    "distance": (("resid 1", "resid 4"), (FIRST, LAST)),
    "angle": (("resid 1", 5, "resid 4 and name C"), (FIRST, 5, 11)),
    "torsion": ([f"resid {k} and name CA" for k in (1, 2, 3, 4)], CA),
    "gyration": (("name CA",), (CA,)),
    "rmsd": (("name CA", chain(1)), (CA, chain(1))),
    "coordination": (("resid 1", "name CA", 0.3), (FIRST, CA, 0.3)),
}


@pytest.mark.parametrize("kind", VARIABLES)
def test_variables(kind):
    by_text, by_index = (getattr(md.cv, kind)(*arguments) for arguments in VARIABLES[kind])
    sim = simulation()
    assert (by_text.unit, by_text.periodic) == (by_index.unit, by_index.periodic)
    assert pickle.loads(pickle.dumps(by_text))(sim) == by_text(sim.system) == by_index(sim)
    assert sim.observe("s", by_text).variable == by_index


def steered(alpha, first, last, ends):
    sim = simulation(md.Tether(alpha, k=[100, 200, 300, 400]), md.HarmonicBond([ends], r0=1.0, k=50))
    sim.add(md.Restraint(md.cv.distance(first, last), 80.0, 1.0))
    sim.observe("size", md.cv.gyration(alpha), every=5)
    return sim


def test_terms_keep_their_atoms_through_saving_forking_and_scripts(tmp_path):
    sim = steered("name CA", "resid 1", "resid 4", ("resid 1 and name N", 11))
    expected, script = steered(CA, FIRST, LAST, (0, 11)), {}
    sim.save(tmp_path / "run.npz")
    exec(sim.to_python().replace("seed=1", "seed=1, backend='cpu'"), script)
    expected.run(20)
    for each in sim.fork(), md.load(tmp_path / "run.npz", "cpu"), script["sim"], sim:
        each.run(20)
        assert np.array_equal(each.positions, expected.positions)
        assert np.array_equal(each.observables["size"].values, expected.observables["size"].values)


def test_a_replicated_term_holds_the_same_atoms_of_every_copy():
    larger = simulation(md.Tether("resid 1")).replicate(1, 2, 1)
    assert larger.interactions[0].indices.ravel().tolist() == [0, 1, 2, 12, 13, 14]


def test_a_terms_geometry_is_that_of_the_start_and_an_indexs_that_of_now():
    sim, text = simulation(md.Tether("name N")), "x < 1.4 nm and index < 3"
    assert sim.system.select(text).tolist() == FIRST
    sim.positions["resid 1", 0] += 1.0
    assert np.allclose(sim.positions[FIRST], sim.system.positions[FIRST] + [1, 0, 0])
    assert sim.positions[text].shape == (0, 3)
    sim.update("tether", indices=text)
    assert sim.interactions[0].indices.ravel().tolist() == FIRST
    sim.velocities["name CA"] = (0, 0, 2)
    assert np.flatnonzero(sim.velocities[:, 2]).tolist() == CA


def test_rows_of_a_system():
    system = chain().replace(
        constraints=[("index 0", "resid 1 and name C", 0.3)], exclusions=[("serial 4", 0)]
    )
    assert system.constraints.tolist() == [[0, 2, 0.3]] and system.exclusions.tolist() == [[0, 3]]
    assert md.build.lattice("sc", 2, constant=0.4, fixed="z < 0.3 nm").fixed.size == 4


def test_rmsd_applies_the_selection_to_a_reference_with_other_atoms():
    system, other = chain(), chain(1)
    alpha = md.System(other.positions[CA], names="CA")
    expected = rms.rmsd(system.positions[CA], other.positions[CA], superposition=True)
    for reference in alpha, other, other.positions, other.positions[CA]:
        assert md.cv.rmsd("name CA", reference)(system) == pytest.approx(expected)
    leading = md.System(other.positions[:11], names=other.names[:11])
    assert md.cv.rmsd(CA, leading)(system) == pytest.approx(expected)
    expected = rms.rmsd(system.positions[FIRST], system.positions[LAST], superposition=True)
    assert md.cv.rmsd(FIRST, "resid 4")(system) == pytest.approx(expected)


MISTAKES = {
    "no atom": (lambda: md.Tether("name CB"), "indices of tether: .* matches no atom"),
    "misspelt": (lambda: md.cv.gyration("protien"), "(?s)md.cv.gyration: .*did you mean `protein`"),
    "several in a row": (lambda: md.HarmonicBond([("name CA", 0)], r0=1, k=1), "matches 4 atoms"),
    "values per row": (lambda: md.Tether("name CA", k=[1, 2]), "2 values for 4 rows"),
    "same places": (lambda: md.cv.distance("resid 1", FIRST), "same atoms"),
    "too many rows": (lambda: md.cv.rmsd(CA, np.zeros((13, 3))), "has 13 rows"),
    "too few rows": (lambda: md.cv.rmsd("resid 1", np.zeros((5, 3))), "has 5 rows"),
    "another System": (lambda: md.cv.rmsd(FIRST, md.System(np.eye(4, 3))), "has 4 atoms"),
    "fewer atoms": (lambda: md.cv.rmsd("name CA", md.System(np.eye(3), names="CA")), "matches 3"),
    "another order": (lambda: md.cv.rmsd("index 0:2", md.System(np.eye(3), names=["N", "C", "CA"])), "order"),
}


@pytest.mark.parametrize("case", MISTAKES)
def test_mistakes_change_nothing(case):
    sim, (make, message) = simulation(), MISTAKES[case]
    made = make()
    is_variable = isinstance(made, md.cv.CollectiveVariable)
    with pytest.raises(ValueError, match=message):
        sim.add(md.Restraint(made, 1.0, 0.0) if is_variable else made)
    if is_variable:
        with pytest.raises(ValueError, match=message):
            sim.observe("s", made)
    assert not sim.interactions and not sim.observables


def test_sweeps_tell_selections_apart_and_know_them_again():
    def values():
        variables = [md.cv.rmsd(text, chain(seed)) for text in ("name CA", "name N") for seed in (0, 1)]
        return [
            md.Tether("name CA"),
            md.Tether("name N"),
            *variables,
            *(md.Restraint(s, 1, 0) for s in variables),
        ]

    one, other = values(), values()
    first, second = ([*described([{"x": x} for x in each]).values()] for each in (one, other))
    assert len({each.text for each in first}) == len(one)
    assert [(x.text, x.fingerprint.digest) for x in first] == [(x.text, x.fingerprint.digest) for x in second]


def mixture():
    system = md.build.random(200, (3.0, 3.0, 3.0), elements=["A"] * 120 + ["B"] * 80)
    return md.Simulation(md.build.maxwell_boltzmann(system, 100), md.LennardJones(cutoff=0.9), backend="cpu")


@pytest.mark.parametrize(
    "kind", ["MeanSquareDisplacement", "SpeedDistribution", "StructureFactor", "DensityProfile"]
)
def test_analyses(kind):
    sim = mixture()
    both = [getattr(md.analysis, kind)(sim, element=atoms) for atoms in ("B", "index 120:199")]
    for _ in range(6):
        sim.run(10)
        for each in both:
            each.sample()
    by_element, by_text = (each.charts()[0].series[0].y for each in both)
    assert np.nanmax(by_element) > 0 and np.array_equal(by_element, by_text, equal_nan=True)


def test_radial_distribution_of_selections_that_overlap():
    sim = mixture()
    rdf = md.analysis.RadialDistribution(sim, ("index 0:99", "index 60:149"), r_max=1.2, bins=6)
    rdf.sample()
    apart = sim.system.positions[:100, None] - sim.system.positions[60:150]
    distances = np.linalg.norm(apart - 3 * np.rint(apart / 3), axis=2)
    counts, edges = np.histogram(distances[distances > 0], 6, (0, 1.2))
    expected = counts / (100 * 90 - 40) * 27 / np.diff(4 / 3 * np.pi * edges**3)
    assert rdf.charts()[0].series[0].y == pytest.approx(expected)


def test_sweeps_keep_the_keys_from_before_insertion_codes_and_checked_references():
    def key(value):
        (found,) = described([{"x": value}]).values()
        return found.text, found.fingerprint.digest

    def holding(variable):
        return lambda: variable

    rows = chain(1).positions
    assert key(chain().replace(insertion_codes="A")) == key(chain())
    assert key(md.cv.rmsd(CA, rows)) == key(md.cv.rmsd(CA, rows[CA]))
    assert key(holding(md.cv.rmsd(CA, rows))) == key(holding(md.cv.rmsd(CA, rows[CA])))
