"""Each atom's energy and stress, against LAMMPS, the engine's totals, and sums by hand."""

import ase.build
import numpy as np
import pytest
from ase.calculators.emt import EMT
from support import lammps, molecules
from support.crystals import copper, morse_copper

import mdwidget as md
from mdwidget.forces.catalogue import covalent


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


def finnis_sinclair(folder):
    """An alloy's terms, and the same as a file for LAMMPS. Each density is of (atom, neighbour)."""
    r, rho = np.linspace(0, 0.55, 10_000), np.linspace(0, 200, 4000)
    reaches = {("Cu", "Cu"): 0.1, ("Cu", "Ni"): 0.12, ("Ni", "Cu"): 0.09, ("Ni", "Ni"): 0.11}
    densities = {key: 240 * np.exp(-r / reach) * (1 - r / 0.55) ** 2 for key, reach in reaches.items()}
    energies = {"Cu": -100 * np.sqrt(rho + 1), "Ni": -130 * np.sqrt(rho + 1)}
    core = 4e4 * np.exp(-r / 0.035) * (1 - r / 0.55) ** 2
    lines = ["", "", "", "2 Cu Ni", f"{len(rho)} {rho[1]} {len(r)} {10 * r[1]} 5.5"]
    for name, energy in energies.items():
        lines += ["1 60 3.6 fcc", *energy / md.units.eV, *densities["Cu", name], *densities["Ni", name]]
    (folder / "numbers").write_text(
        "\n".join(map(str, [*lines, *np.tile(10 * r * core / md.units.eV, 3)])) + "\n"
    )
    tables = [{key: (x, y) for key, y in each.items()} for x, each in ((r, densities), (rho, energies))]
    return (md.Embedding(*tables, 0.55), md.Tabulated(r, core)), "eam/fs", "Cu Ni"


def stillinger_weber(folder):
    (folder / "numbers").write_text(
        f"Si Si Si 2.1683 2.0951 1.8 21 1.2 {-1 / 3} 7.049556277 0.6022245584 4 0 0\n"
    )
    return (md.StillingerWeberPair(), md.StillingerWeberTriplet()), "sw", "Si"


def tersoff(folder):
    (folder / "numbers").write_text(
        "Si Si Si 3 1 1.3 100390 16.217 -0.59825 0.78734 1.1e-6 1.7322 471.18 2.85 0.15 2.4799 1830.8\n"
    )
    order = md.BondOrder(covalent.tersoff_environment, covalent.tersoff_weakening, 0.3, lambda3=13.0)
    return (md.TersoffRepulsion(), md.TersoffAttraction(), order), "tersoff", "Si"


@pytest.mark.slow
@pytest.mark.parametrize("cells", [(4, 4, 4), (1, 1, 2)], ids=["roomy", "small"])
@pytest.mark.parametrize("model", [finnis_sinclair, stillinger_weber, tersoff])
def test_each_atom_has_what_it_has_in_lammps(model, cells, tmp_path):
    terms, style, elements = model(tmp_path)
    atoms = ase.build.bulk(elements[:2], cubic=True) * cells
    atoms.set_cell(atoms.cell @ np.array([[1, 0, 0], [0.08, 1, 0], [-0.03, 0.05, 1]]), scale_atoms=True)
    atoms.symbols[::3] = elements[-2:]
    atoms.rattle(0.2, seed=1)
    system = md.from_ase(atoms[1:])
    system = system.replace(velocities=np.random.default_rng(0).normal(0, 0.3, system.positions.shape))
    engine = lammps.loaded(system, style, f"* * {tmp_path / 'numbers'} {elements}")
    engine.commands_string(
        "compute u all pe/atom \n compute s all stress/atom NULL \n compute sums all reduce sum c_u c_s[1] \n"
        "thermo_style custom c_sums[*] \n run 0 post no"
    )
    energies = np.array(engine.gather("c_u", 1, 1)) * lammps.EV
    stresses = np.reshape(engine.gather("c_s", 1, 6), (-1, 6)) * lammps.BAR_VOLUME * lammps.EV
    engine.close()
    sim = md.Simulation(system, terms, backend="cpu", precision="double")
    np.testing.assert_allclose(sim.atom_energies(), energies, atol=1e-6 * np.abs(energies).max())
    tensors = stresses[:, [[0, 3, 4], [3, 1, 5], [4, 5, 2]]]
    np.testing.assert_allclose(sim.atom_stresses(), tensors, atol=1e-6 * np.abs(tensors).max())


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
