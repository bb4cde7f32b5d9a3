"""The catalogue's metals and semiconductors: against published properties, their formulas and LAMMPS."""

import itertools

import numpy as np
import pytest
from support import lammps, materials
from support.materials import EV

import mdwidget as md

# The lattice constants and cohesive energies that the constants were fitted to.
METALS = {
    "Cu": (0.3615, 3.544), "Ag": (0.4085, 2.96), "Au": (0.4079, 3.779), "Ni": (0.3523, 4.435),
    "Pd": (0.3887, 3.936), "Pt": (0.3924, 5.853), "Rh": (0.3803, 5.752), "Ir": (0.3839, 6.93),
    "Al": (0.405, 3.339), "Pb": (0.4951, 2.03),
}  # fmt: skip


@pytest.mark.parametrize("metal", METALS)
def test_a_metal_has_its_size_and_cohesion(metal):
    _, constant, cohesion = materials.relaxed("fcc", 4, METALS[metal][0], metal, md.EmbeddedAtom(metal))
    assert constant == pytest.approx(METALS[metal][0], rel=0.008)
    assert cohesion == pytest.approx(METALS[metal][1], rel=0.02)


def test_copper_needs_its_embedding_for_its_vacancy_and_elastic_constants():
    whole, pair = md.EmbeddedAtom(), md.EmbeddedAtom()[0]
    crystal, constant, _ = materials.relaxed("fcc", 4, 0.36, "Cu", whole)
    assert materials.elastic_constants(crystal, whole) == pytest.approx((176, 125, 82), rel=0.08)  # measured
    assert materials.vacancy_energy(crystal, whole) == pytest.approx(1.28, abs=0.03)
    crystal, without, cohesion = materials.relaxed("fcc", 4, 0.36, "Cu", pair)
    _, c12, c44 = materials.elastic_constants(crystal, pair)
    assert without == pytest.approx(constant, rel=0.002) and c12 == pytest.approx(c44, rel=1e-4)
    assert materials.vacancy_energy(crystal, pair) == pytest.approx(cohesion, rel=0.02)


def test_a_stacking_fault_in_copper_has_a_price():
    axes = [(1, 1, -2), (-1, 1, 0), (1, 1, 1)]
    crystal = md.build.lattice("fcc", (3, 5, 3), constant=0.3624, elements="Cu", orientation=axes)
    slipped = np.array(crystal.box)
    slipped[2, 0] = 0.3624 / 6**0.5
    both = (crystal.replace(box=crystal.box + sign * (slipped - crystal.box)) for sign in (1, -1))
    fault = min(materials.exact(each, md.EmbeddedAtom()).potential_energy() for each in both)
    fault -= materials.exact(crystal, md.EmbeddedAtom()).potential_energy()
    assert fault / EV / (crystal.box[0, 0] * crystal.box[1, 1]) * 160.2 == pytest.approx(66, abs=2)  # mJ/m^2


def test_the_two_terms_of_an_alloy_add_up_to_the_second_moment_formula():
    system = materials.rattled("fcc", 2, 0.385, ["Cu", "Au"]).replace(box=None)
    gold = np.equal(system.elements, "Au").astype(int)
    A, xi, p, q, r0 = (
        np.array(values)[np.add.outer(gold, gold)]
        for values in [
            (0.0855, (0.0855 * 0.2061) ** 0.5, 0.2061),
            (1.224, 1.56, 1.79),
            (10.96, (10.96 + 10.229) / 2, 10.229),
            (2.5, 2.5, 2.5),
            (0.2556, 0.272, 0.2884),
        ]
    )
    x = (
        np.linalg.norm(system.positions[:, None] - system.positions, axis=-1) / r0
        - 1
        + 99 * np.eye(len(gold))
    )
    expected = (A * np.exp(-p * x)).sum() - np.sqrt((xi**2 * np.exp(-2 * q * x)).sum(axis=1)).sum()
    terms = md.EmbeddedAtom(system, xi={("Au", "Cu"): 1.56 * EV}, q=2.5, start=6.0, end=7.0)
    assert materials.exact(system, terms).potential_energy() / EV == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    ("model", "names", "constant", "cohesion"),
    [
        (md.StillingerWeber, ["Si"], 0.5431, 4.3366),
        (md.StillingerWeber, ["Ge"], 0.5654, 3.86),
        (md.StillingerWeber, ["mW"], 0.6202, 2 * 6.189 * md.units.kcal_per_mol / EV),
        (md.Tersoff, ["Si"], 0.5432, 4.6296),
        (md.Tersoff, ["C"], 0.3566, 7.3705),
        (md.Tersoff, ["Ge"], 0.5657, 3.8506),
        (md.Tersoff, ["Si", "C"], 0.4321, 6.1647),
    ],
    ids=["sw-Si", "sw-Ge", "mW", "Si", "C", "Ge", "SiC"],
)
def test_a_tetrahedral_crystal_has_its_size_and_cohesion(model, names, constant, cohesion):
    found = materials.relaxed("zincblende", 3, 1.01 * constant, (names * 2)[:2], model(*names))[1:]
    assert found == pytest.approx((constant, cohesion), abs=1e-4)


@pytest.mark.parametrize(
    ("model", "names", "constant", "file", "tolerance"),
    [
        (md.StillingerWeber, {"Si": "Si"}, 0.5431, "Si.sw", 1e-9),
        (md.Tersoff, {"Si": "Si(D)"}, 0.5431, "SiCGe.tersoff", 1e-9),
        (md.Tersoff, {"C": "C", "Si": "Si(D)"}, 0.436, "SiCGe.tersoff", 1e-3),  # its mixed values are rounded
        (md.Tersoff, {"Ge": "Ge", "Si": "Si(D)"}, 0.555, "SiCGe.tersoff", 1e-3),
    ],
    ids=["sw", "Si", "SiC", "SiGe"],
)
def test_a_model_is_the_one_that_lammps_ships(model, names, constant, file, tolerance):
    system = materials.rattled("diamond", 3, constant, [*names], tilted=False, by=0.02)
    coefficients = f"* * {lammps.potential(file)} {' '.join(names.values())}"
    expected = lammps.evaluated(system, file.partition(".")[2], coefficients)
    lammps.assert_agrees(materials.exact(system, model(system)), expected, tolerance)


def test_an_alloy_of_stillinger_and_weber_is_mixed_by_its_means(tmp_path):
    own, text = {"Si": (2.1683, 2.0951, 21.0), "Ge": (1.93, 2.181, 26.0)}, ""
    for ijk in itertools.product(own, repeat=3):
        (i, j, k) = (np.array(own[name]) for name in ijk)
        epsilon, _, strength = (i * i * j * k) ** 0.25
        text += (
            f"{' '.join(ijk)} {epsilon} {(i + j)[1] / 2} 1.8 {strength} 1.2 {-1 / 3} 7.049556277 0.6 4 0 0\n"
        )
    (tmp_path / "SiGe.sw").write_text(text)
    system = materials.rattled("diamond", 2, 0.555, [*own], tilted=False)
    sim = materials.exact(system, md.StillingerWeber("Si", "Ge", lambda_={"Ge": 26.0}, B=0.6))
    lammps.assert_agrees(sim, lammps.evaluated(system, "sw", f"* * {tmp_path / 'SiGe.sw'} Ge Si"), 1e-9)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "kind", "constant", "names", "dt"),
    [
        (md.EmbeddedAtom, "fcc", 0.37, ["Cu", "Ni"], 0.002),
        (md.StillingerWeber, "diamond", 0.5431, ["Si"], 0.001),
        (md.Tersoff, "diamond", 0.5431, ["Si"], 0.0005),
    ],
    ids=["CuNi", "sw", "tersoff"],
)
def test_energy_is_conserved_as_hot_atoms_cross_the_cutoff(model, kind, constant, names, dt, backend):
    system = materials.rattled(kind, 4, constant, names, tilted=False)
    sim = md.Simulation(system, model(*names), md.VelocityVerlet(dt), backend, seed=1)
    sim.set_temperature(5000.0)
    sim.run(1000)
    assert abs(sim.ledger()["error"]) < 2e-3 * sim.kinetic_energy()


def test_a_tuple_may_stand_among_other_terms_or_be_added():
    system = materials.rattled("fcc", 4, 0.3615, ["Cu", "A"], tilted=False)
    terms, field = md.EmbeddedAtom(system, elements={"A": "Cu"}), md.UniformField()
    nested, added = materials.exact(system, [terms, field]), materials.exact(system, field)
    added.add(terms)
    assert [term.label for term in nested.interactions[:2]] == ["Pair", "Embedding"]
    assert nested.energies() == added.energies() and len(added.enabled) == 3


BAD = {
    "an element": (lambda: md.EmbeddedAtom("Fe"), "no constants for 'Fe': it has Cu, Ag.*md.read_potential"),
    "other atoms": (lambda: md.StillingerWeber(), "is for Si, but there are atoms of Cu"),
    "a constant": (lambda: md.StillingerWeber(epsilom=1.0), "did you mean 'epsilon'"),
    "a key": (lambda: md.EmbeddedAtom(q={"Ni": 2.0}), "has the key 'Ni': give Cu"),
    "a pair for an atom": (lambda: md.Tersoff(n={("Si", "Si"): 1.0}), "has the key"),
    "a sign": (lambda: md.EmbeddedAtom(r0=-1.0), "r0 of md.EmbeddedAtom"),
    "a range": (lambda: md.Tersoff(R=0.31), "not below its S"),
    "no mixing": (lambda: md.Tersoff("C", "Ge"), "no chi for C with Ge"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_is_named(case):
    with pytest.raises((TypeError, ValueError), match=BAD[case][1]):
        materials.exact(materials.rattled("fcc", 4, 0.36, ["Cu"]), BAD[case][0]())
