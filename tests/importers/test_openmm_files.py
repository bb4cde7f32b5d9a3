"""Systems as OpenMM's readers of GROMACS, CHARMM and Amber files write them."""

import numpy as np
import openmm as mm
import pytest
from openmm import app
from support.references import assert_agrees

import mdwidget as md

TOP = """[ defaults ]
1 {rule} yes 0.5 0.8
[ atomtypes ]
C 12.011 0 A 0.35 0.3
O 15.999 0 A 0.30 0.7
M 0 0 D 0.1 0
{fixes}
[ moleculetype ]
MOL 3
[ atoms ]
1 C 1 MOL C1 1 0.2
2 C 1 MOL C2 1 -0.1
3 C 1 MOL C3 1 0.1
4 O 1 MOL O4 1 0.1
5 M 1 MOL OM 1 -0.3
[ bonds ]
1 2 1 0.15 2e5
2 3 2 0.15 5e6
3 4 1 0.14 2e5
[ pairs ]
1 4 1
[ angles ]
1 2 3 5 110 400 0.25 2e4
2 3 4 2 110 500
[ dihedrals ]
1 2 3 4 3 2.9 -1.5 0.2 -1.7 0.1 0.3
2 1 3 4 2 30 100
[ virtual_sites3 ]
5 4 3 2 1 0.1 0.05
[ exclusions ]
5 1 2 3 4
[ system ]
Two molecules
[ molecules ]
MOL 2
"""
NBFIX = "[ nonbond_params ]\nC O 1 0.31 0.9"
SHAPE = np.array([(0, 0, 0), (0.15, 0, 0), (0.2, 0.14, 0), (0.33, 0.16, 0.06), (0, 0, 0)])
POSITIONS = np.vstack([SHAPE, SHAPE + np.array([0.05, 0, 0.4])])


@pytest.mark.parametrize(("rule", "fixes"), [(3, ""), (2, NBFIX)], ids=["geometric", "NBFIX"])
def test_gromacs_terms_have_openmms_energy_and_the_fields_names(rule, fixes, tmp_path):
    (path := tmp_path / "two.top").write_text(TOP.format(rule=rule, fixes=fixes))
    top = app.GromacsTopFile(str(path))
    system = top.createSystem()
    sim = md.from_openmm(system, POSITIONS, topology=top.topology, backend="cpu", precision="double")
    assert_agrees(sim, system, POSITIONS, 1e-8)
    assert {term.label for term in sim.interactions} == {
        "Bonds", "Angles", "Torsions", "GROMOS bonds", "GROMOS angles", "Impropers", "Lennard-Jones",
        "Lennard-Jones 1-4", "Electrostatics",
    }  # fmt: skip
    assert sim.system.elements[:5] == ("C", "C", "C", "O", "X")


def bare(*forces):
    system = mm.System()
    for _ in range(3):
        system.addParticle(12)
    for force in forces:
        system.addForce(force)
    return system


def test_the_lennard_jones_checkbox_is_the_table_of_charmms_and_ambers_nbfix():
    plain, table = mm.NonbondedForce(), mm.CustomNonbondedForce("(a/r6)^2-b/r6; r6=r^6; a=2e-3; b=3e-3")
    for _ in range(3):
        plain.addParticle(0, 1, 0), table.addParticle([])
    plain.addException(0, 1, 0, 0.3, 0.5), table.addExclusion(0, 1)
    system, positions = bare(plain, table), 0.3 * np.eye(3)
    sim = md.from_openmm(system, positions, backend="cpu", precision="double")
    assert_agrees(sim, system, positions, 1e-10)
    expected = {
        "lennard_jones": 2 * (4e-6 / 0.18**6 - 3e-3 / 0.18**3),
        "lennard_jones_14": 2 * (1 / 64 - 1 / 8),
    }
    assert sim.energies() == pytest.approx(expected)


def test_parameters_that_would_become_one_are_refused():
    force = mm.CustomBondForce("\N{MICRO SIGN}*r + \N{GREEK SMALL LETTER MU}*r^2")
    force.addGlobalParameter("\N{MICRO SIGN}", 1), force.addPerBondParameter("\N{GREEK SMALL LETTER MU}")
    force.addBond(0, 1, [2])
    with pytest.raises(ValueError, match="read alike"):
        md.from_openmm(bare(force), np.eye(3))
