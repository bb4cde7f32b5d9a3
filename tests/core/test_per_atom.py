"""Each atom's energy and stress, against the engine's totals and against derivatives by hand."""

import numpy as np
import pytest
from ase.calculators.emt import EMT
from support import molecules
from support.crystals import copper, morse_copper

import mdwidget as md


@md.triplet
def bend(rij, rik, cos_theta, cutoff, k=5000.0):
    return k * (cos_theta + 1 / 3) ** 2 * (cutoff - rij) ** 2 * (cutoff - rik) ** 2


def helices(*terms, **changes):
    return md.Simulation(molecules.helices(**changes), terms, backend="cpu", precision="double")


def water(model, **options):
    system, terms = md.build.water(64, model=model, **options)
    sim = md.Simulation(system, terms, md.Langevin(temperature=300), "cpu", precision="double", seed=1)
    sim.set_temperature(300)
    return sim


TILTED = [[1.9, 0, 0], [0.4, 2.0, 0], [-0.3, 0.5, 2.3]]
CASES = {
    "pairs_and_tail": lambda: helices(
        md.LennardJones(cutoff=0.9, tail=True, truncation="plain"), md.DampedCoulomb(cutoff=0.8)
    ),
    "no_cutoff": lambda: helices(md.LennardJones(), md.Coulomb(), box=None),
    "rows": lambda: helices(
        md.HarmonicBond(molecules.rows(2), k=1e3, r0=0.3),
        md.HarmonicAngle(molecules.rows(3), k=50.0, theta0=2.0),
        md.PeriodicTorsion(molecules.rows(4), k=3.0, periodicity=2, phase=0.4),
        md.molecular.CMAP(
            molecules.rows(5)[:, [0, 1, 2, 3, 1, 2, 3, 4]], np.random.default_rng(0).normal(size=(1, 6, 6))
        ),
        md.Tether([3], k=10.0),
    ),
    "tilted_ewald": lambda: helices(md.Ewald(cutoff=0.8), box=TILTED),
    "triplets": lambda: helices(bend(cutoff=0.8), box=TILTED),
    "implicit_water": lambda: helices(md.molecular.GeneralizedBorn(0.17, 0.72, cutoff=0.9)),
    "rigid_water_with_sites": lambda: water("opc"),
    "plane": lambda: md.presets.load("gas-2d", backend="cpu", precision="double"),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_the_atoms_add_up_to_the_engines_totals(case):
    sim = CASES[case]()
    assert sim.atom_energies().sum() == pytest.approx(sim.potential_energy(), rel=1e-7)
    for name, energy in sim.energies().items():
        assert sim.atom_energies(name).sum() == pytest.approx(energy, rel=1e-7, abs=1e-9)
    assert np.trace(sim.atom_stresses(kinetic=False).sum(axis=0)) == pytest.approx(-sim.virial(), rel=1e-6)
    if sim.box is not None and case != "plane":
        stress, wanted = sim.atom_stresses().sum(axis=0) / np.linalg.det(sim.box), -sim.pressure_tensor()
        np.testing.assert_allclose(stress, wanted, atol=1e-6 * np.abs(wanted).max())


def test_an_atom_holds_half_of_each_of_its_pairs():
    system = md.System([[0, 0, 0], [2, 0, 0], [2, 2, 0]], sigma=2.0, epsilon=1.0)
    sim = md.Simulation(system, md.LennardJones(cutoff=2.5, truncation="plain"), backend="cpu")
    np.testing.assert_allclose(
        sim.atom_stresses(), [np.diag(d) for d in ([-12, 0, 0], [-12, -12, 0], [0, -12, 0])], atol=1e-9
    )
    sim.positions = system.positions * 2 ** (1 / 6)
    np.testing.assert_allclose(sim.atom_energies(), [-0.5, -1, -0.5])


def test_an_ions_energy_is_its_charge_times_half_the_potential():
    """Which is the derivative of the total by the charge's logarithm, halved."""
    charge = molecules.helices().charge - molecules.helices().charge.mean()

    def with_factor(factor):
        return helices(md.Ewald(cutoff=0.8), charge=charge * np.where(np.arange(len(charge)) == 7, factor, 1))

    half_slope = (with_factor(1.1).potential_energy() - with_factor(0.9).potential_energy()) / 0.4
    assert with_factor(1).atom_energies()[7] == pytest.approx(half_slope, rel=1e-6)


def test_what_belongs_to_no_atom_is_refused_with_the_way_round():
    sim = morse_copper(copper())
    sim.add(md.Calculator(EMT(), name="emt"))
    with pytest.raises(ValueError, match=r"emt cannot be shared among atoms: pass terms=\['morse'\]"):
        sim.atom_energies()
    assert sim.atom_energies(["morse"]).sum() == pytest.approx(sim.energies()["morse"], rel=1e-5)
    sim.toggle("emt")
    with pytest.raises(ValueError, match="emt is switched off"):
        sim.atom_stresses("emt")
