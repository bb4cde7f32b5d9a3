"""The constants and the conversion factors, against SciPy's."""

import numpy as np
import pytest
from scipy import constants

import mdwidget as md
from mdwidget.base.constants import BAR, BOLTZMANN, COULOMB_CONSTANT


def test_constants_are_codata():
    coulomb = constants.e**2 * constants.N_A / (4 * constants.pi * constants.epsilon_0) * 1e6
    expected = constants.R / 1000, coulomb, 1e25 / constants.N_A
    ours = BOLTZMANN, COULOMB_CONSTANT, 1 / BAR
    assert ours == pytest.approx(expected, rel=2e-9)


def test_units():
    per_mole = constants.N_A / 1000
    assert md.units.bar == pytest.approx(constants.bar * 1e-27 * per_mole, rel=1e-12)
    assert (md.units.atm, md.units.GPa) == pytest.approx(
        np.array([constants.atm, 1e9]) / constants.bar * md.units.bar
    )
    assert (md.units.eV, md.units.kB) == pytest.approx(
        (constants.eV * per_mole, constants.k * per_mole), rel=1e-12
    )
    assert (md.units.angstrom, md.units.fs, md.units.kcal_per_mol) == (0.1, 0.001, constants.calorie)
    assert "16.605 bar" in repr(md.Barostat(1.0))
