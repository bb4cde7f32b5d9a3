"""ASE's Atoms both ways, and the files that ASE writes."""

import ase.build
import ase.io
import numpy as np
import pytest
from ase import units
from ase.constraints import FixAtoms, FixBondLengths, FixCartesian
from numpy.testing import assert_allclose

import mdwidget as md


@pytest.fixture
def salt():
    atoms = ase.build.bulk("NaCl", "rocksalt", a=5.64).repeat(2)
    atoms.set_masses(atoms.get_masses() + 0.01)
    atoms.set_initial_charges([1, -1] * 8)
    atoms.set_velocities(np.random.default_rng(0).normal(size=(16, 3)) * 0.01)
    return atoms


def test_round_trip(salt):
    salt.set_constraint(FixAtoms([1, -1]))
    salt.set_velocities(salt.get_velocities())
    system = md.from_ase(salt)
    assert system.fixed.tolist() == [1, 15]
    kinetic = (system.mass[:, None] * system.velocities**2).sum() / 2
    assert kinetic == pytest.approx(salt.get_kinetic_energy() / (units.kJ / units.mol), rel=1e-6)
    assert_allclose(system.box, salt.cell.array / 10)
    back = md.to_ase(system)
    assert back.pbc.all() and back.constraints[0].index.tolist() == [1, 15]
    for name in "positions", "cell", "masses", "initial_charges", "velocities", "atomic_numbers":
        assert_allclose(getattr(back, f"get_{name}")(), getattr(salt, f"get_{name}")(), atol=1e-12)


def test_a_simulation_converts_as_it_is_now():
    system = md.System([[0, 0, 0], [1, 0, 0]], elements=["A", "D"], velocities=[[1, 0, 0], [-1, 0, 0]])
    sim = md.Simulation(system, (), md.VelocityVerlet(0.01), "cpu")
    sim.run(10)
    atoms = md.to_ase(sim)
    assert atoms.get_chemical_symbols() == ["X", "H"] and not atoms.pbc.any()
    assert_allclose(atoms.positions[:, 0], [1, 9], atol=1e-5)


def test_what_does_not_convert_is_refused(salt):
    salt.set_constraint(FixCartesian([0], mask=(False, False, True)))
    with pytest.raises(ValueError, match="some axes only"):
        md.from_ase(salt)
    salt.set_constraint(FixCartesian([2]))
    assert md.from_ase(salt).fixed.tolist() == [2]
    salt.pbc = False
    assert md.from_ase(salt).box is None
    salt.set_constraint(FixBondLengths([(0, 1)]))
    with pytest.raises(ValueError, match="FixBondLengths"):
        md.from_ase(salt)


@pytest.mark.parametrize("format", ["extxyz", "real", "metal"])
def test_files_that_ase_writes(salt, tmp_path, format):
    if format == "extxyz":
        ase.io.write(tmp_path / "a.xyz", salt)
        system = md.read(tmp_path / "a.xyz")
    else:
        salt.set_cell(salt.cell.standard_form()[0], scale_atoms=True)
        options = {"masses": True, "velocities": True, "atom_style": "charge", "units": format}
        ase.io.write(tmp_path / "a.data", salt, format="lammps-data", **options)
        system = md.read(tmp_path / "a.data", units=format)
    expected = md.from_ase(salt)
    assert system.elements == expected.elements
    for name in "positions", "box", "charge", "velocities":
        assert_allclose(getattr(system, name), getattr(expected, name), atol=1e-5)
    assert_allclose(system.mass, expected.mass, atol=0.011)
