import copy
import pickle

import numpy as np
import pytest
from support.systems import mixture

import mdwidget as md

POSITIONS = np.arange(12.0).reshape(4, 3)
REFUSED = {
    "nan_position": ({"positions": [[0, 0, 0], [0, np.nan, 0]]}, ValueError, r"positions\[1, 1\] is NaN"),
    "flat_positions": ({"positions": np.zeros(6)}, ValueError, r"\(N, 3\)"),
    "no_atoms": ({"positions": np.zeros((0, 3))}, ValueError, "per atom"),
    "ragged_positions": ({"positions": [[0, 0, 0], [0, 0]]}, ValueError, "different lengths"),
    "complex_positions": ({"positions": POSITIONS * 1j}, TypeError, "real numbers"),
    "velocities_length": ({"velocities": np.zeros((3, 3))}, ValueError, r"\(4, 3\)"),
    "charge_length": ({"charge": [1, -1]}, ValueError, "2 values for 4 atoms"),
    "elements_length": ({"elements": ["Na", "Cl"]}, ValueError, "2 values for 4 atoms"),
    "element_number": ({"elements": 18}, TypeError, "text"),
    "zero_mass": ({"mass": [1, 1, 0, 1]}, ValueError, "mass of atom 2 is 0.*positive"),
    "negative_mass": ({"mass": -1}, ValueError, "mass of atom 0 is -1"),
    "infinite_mass": ({"mass": np.inf}, ValueError, "infinite"),
    "negative_sigma": ({"sigma": -0.3}, ValueError, "sigma"),
    "negative_epsilon": ({"epsilon": -1}, ValueError, "epsilon"),
    "index_too_large": ({"exclusions": [(0, 4)]}, ValueError, "index 4.*0 to 3"),
    "negative_index": ({"special": [(0, -1)]}, ValueError, "index -1"),
    "fractional_index": ({"exclusions": [(0, 1.5)]}, ValueError, "index 1.5"),
    "atom_with_itself": ({"exclusions": [(2, 2)]}, ValueError, "repeats"),
    "bare_pair": ({"exclusions": (0, 1)}, ValueError, "rows of 2"),
    "excluded_and_special": ({"exclusions": [(0, 1)], "special": [(1, 0)]}, ValueError, "both"),
    "two_columns": ({"positions": POSITIONS[:, :2]}, ValueError, r"\(N, 3\)"),
    "out_of_the_plane": ({"dimensions": 2}, ValueError, "z of atom 0 is 2.*must be 0"),
    "four_dimensions": ({"dimensions": 4}, ValueError, "2 or 3"),
    "fixed_index": ({"fixed": [4]}, ValueError, "index 4.*0 to 3"),
    "short_mask": ({"fixed": [True, False]}, ValueError, "one True or False per atom"),
    "two_lengths": ({"box": (2, 2)}, ValueError, "three lengths"),
    "zero_length": ({"box": (2, 0, 2)}, ValueError, "positive"),
    "flat_box": ({"box": [[2, 0, 0], [0, 2, 0], [1, 1, 0]]}, ValueError, "is flat"),
}


@pytest.mark.parametrize(("arguments", "error", "message"), REFUSED.values(), ids=REFUSED)
def test_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        md.System(**{"positions": POSITIONS, **arguments})


def test_quantities_with_units_are_refused():
    from openmm import unit

    with pytest.raises(TypeError, match="plain numbers"):
        md.System(unit.Quantity(POSITIONS, unit.angstrom))


def test_one_value_serves_every_atom_and_pairs_are_tidied():
    system = md.System(POSITIONS, (1, 2, 3), mass=2, elements="Ne", exclusions={(3, 1), (1, 3), (0, 2)})
    assert (system.mass.tolist(), system.elements, len(system)) == ([2.0] * 4, ("Ne",) * 4, 4)
    assert system.exclusions.tolist() == [[0, 2], [1, 3]] and not system.velocities.any()
    assert np.array_equal(system.box, np.diag([1, 2, 3]))


def test_it_keeps_its_own_copy():
    positions, mass = POSITIONS.copy(), np.ones(4)
    system = md.System(positions, mass=mass)
    positions[:] = mass[:] = 7
    assert np.array_equal(system.positions, POSITIONS) and system.mass.max() == 1


def test_replace_checks_names_and_values():
    system = md.System(POSITIONS)
    assert system.replace(charge=1).charge.all() and not system.charge.any()
    with pytest.raises(ValueError, match="did you mean 'charge'"):
        system.replace(charges=1)
    with pytest.raises(ValueError, match="mass"):
        system.replace(mass=0)


@pytest.mark.parametrize(
    "clone", [lambda x: pickle.loads(pickle.dumps(x)), copy.deepcopy], ids=["pickle", "copy"]
)
def test_a_clone_is_equal_and_as_unchangeable(clone):
    system = mixture(exclusions=[(0, 1)], special=[(2, 3)], magnetic_moments=2.0)
    other = clone(system)
    for name in md.System.__annotations__:
        assert np.array_equal(getattr(other, name), getattr(system, name)), name
        assert isinstance(getattr(other, name), tuple | int) or not getattr(other, name).flags.writeable, name


def test_masses_follow_the_elements():
    assert md.build.lattice("fcc", 1, constant=0.36, elements="Cu").mass == pytest.approx(63.546, abs=0.01)
    water = md.System(np.eye(3), elements=["O", "H", "H"])
    assert water.mass == pytest.approx([15.999, 1.008, 1.008], abs=0.001)
    assert water.replace(elements="Ne").mass == pytest.approx(20.18, abs=0.01)
    assert water.replace(mass=2.0).replace(elements="Ne").mass == pytest.approx(2.0)
    salt = md.build.lattice("rock-salt", 1, constant=0.42, elements=["Mg", "O"] * 4)
    assert sorted(set(salt.mass.round(1))) == [16.0, 24.3]
    assert md.System(np.eye(3), elements=["A", "B", "C"]).mass == pytest.approx(39.95)
    with pytest.raises(ValueError, match="'HW1' is no element's symbol"):
        md.System(np.eye(3), elements=["O", "HW1", "HW2"])


def test_no_element_gets_argons_well():
    def depth(element, **own):
        system = md.System([(0, 0, 0), (0.4, 0, 0)], elements=element)
        return -md.Simulation(system, md.LennardJones(**own)).potential_energy()

    assert depth("Ne") < 0.3 < 0.9 < depth("Ar")
    with pytest.raises(ValueError, match="epsilon for Cu"):
        depth("Cu")
    assert depth("Cu", sigma=0.4 / 2 ** (1 / 6), epsilon=40.0) == pytest.approx(40.0)
