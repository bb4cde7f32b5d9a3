"""The units of the formats that need not state theirs: LAMMPS data, LAMMPS dumps and XYZ."""

from typing import NamedTuple

import numpy as np

from ...base.checks import Floats
from ...base.constants import BOLTZMANN

ANGSTROM = 0.1  # nm
BOHR = 0.0529177210544  # nm
ELECTRONVOLT = 96.48533212  # kJ/mol
ASE_SPEED = ELECTRONVOLT**0.5  # nm/ps in sqrt(eV/amu)
_HOTTEST = 1e5  # K. Read as Å/fs, velocities in Å/ps give a million times the temperature.
_DENSEST = 0.25  # atoms per cubic angstrom, where diamond has 0.18


class Units(NamedTuple):
    length: float  # nm
    speed: float  # nm/ps
    energy: float  # kJ/mol


LAMMPS_UNITS = {
    "real": Units(ANGSTROM, 100.0, 4.184),
    "metal": Units(ANGSTROM, ANGSTROM, ELECTRONVOLT),
    "lj": Units(1.0, 1.0, 1.0),
}
XYZ_LENGTHS = {"angstrom": ANGSTROM, "bohr": BOHR, "nm": 1.0}


def lammps_units(name: str | None) -> str | None:
    if name is not None and name.lower() not in LAMMPS_UNITS:
        raise ValueError(
            f"it is in the units {name!r}, and only {', '.join(LAMMPS_UNITS)} can be read: convert it to one"
        )
    return name and name.lower()


def too_dense_for_angstrom(n_atoms: int, box: Floats) -> bool:
    return bool(0 < abs(np.linalg.det(box)) < n_atoms / _DENSEST)


def units_of_velocities(velocities: Floats, mass: Floats | float, notes: list[str]) -> str:
    """Whichever of Å/fs ("real") and Å/ps ("metal") gives a temperature that matter can have."""
    kelvin = float(np.mean(mass * (velocities**2).mean(axis=1))) * LAMMPS_UNITS["real"].speed ** 2 / BOLTZMANN
    units, unit, other = ("real", "Å/fs", "metal") if kelvin < _HOTTEST else ("metal", "Å/ps", "real")
    if kelvin:
        notes.append(
            f"no units are stated: took velocities as {unit}, since units={other!r} would make the atoms a "
            f"million times {'colder' if units == 'real' else 'hotter'}. Pass units={units!r} to confirm"
        )
    return units
