"""Conversion factors into mdwidget's units, which are nm, ps, amu, e, kJ/mol and K.

Multiply to give a value and divide to read one: `md.Barostat(100 * md.units.bar)` holds 100 bar, and
`sim.pressure() / md.units.bar` is in bar. Pressures are in kJ/mol/nm^3, and kB is in kJ/mol/K.
"""

from .base import constants as _constants

__all__ = ["GPa", "angstrom", "atm", "bar", "eV", "fs", "kB", "kcal_per_mol"]

bar = _constants.BAR
atm = 1.01325 * bar
GPa = 1e4 * bar
angstrom = 0.1
fs = 0.001
eV = 1.602176634e-19 * _constants.AVOGADRO / 1000  # noqa: N816
kcal_per_mol = 4.184
kB = _constants.BOLTZMANN  # noqa: N816
