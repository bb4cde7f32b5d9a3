"""Elements from the masses of atom types, which force fields shift by whole hydrogens."""

import numpy as np

from ...base.checks import Floats, Indices
from ...model.elements import VIRTUAL, table
from . import element_names

_HYDROGEN = 1.008
_LIGHTEST = 0.9  # amu, of an atom
_HEAVIEST_HYDROGEN = 6.1  # amu, after repartitioning
_UNITED_ATOMS = (13.019, 14.027, 15.035, 16.043)  # CH to CH4


def from_masses(masses: Floats, hints: list[str], bonds: Indices) -> list[tuple[str | None, bool]]:
    """Each type's element, and whether it is sure. `bonds` has a row (type, atom, type, atom) per bond.

    Mass that was moved onto hydrogens or Drude particles is first given back: such an oxygen may weigh what
    nitrogen does.
    """
    if masses.max() < _LIGHTEST:  # not in amu
        return [(None, False)] * len(masses)
    ends = np.concatenate([bonds, bonds[:, [2, 3, 0, 1]]])
    bonded = np.isin(np.arange(len(masses)), ends[:, 0])
    # Deuterium has 2.014, and a hydrogen of twice the mass 2.016.
    loaded = bonded & (((masses > 2.3) & (masses < _HEAVIEST_HYDROGEN)) | (abs(masses - 2.016) < 1e-3))
    moved = np.where(loaded, masses - _HYDROGEN, masses * (masses < _LIGHTEST))
    found = []
    for kind, (mass, hint) in enumerate(zip(masses.tolist(), hints, strict=True)):
        given = ends[(ends[:, 0] == kind) & (moved[ends[:, 2]] > 0)]
        if len(given):
            restored = mass + moved[given[:, 2]].sum() / len(set(given[:, 1]))
            mass = min(restored, mass, key=lambda value: min(_gaps(value).values()))
        found.append(("H", False) if loaded[kind] else from_mass(mass, hint))
    return found


def _gaps(mass: float) -> dict[str, float]:
    return {entry.symbol: abs(entry.mass - mass) for entry in table().values() if entry.number < 100}


def from_mass(mass: float, hint: str = "") -> tuple[str | None, bool]:
    """`hint` is a name that the file gives to the type. It counts only where the mass allows."""
    if mass < _LIGHTEST:  # a virtual site or a Drude particle
        return VIRTUAL, True
    gap = _gaps(mass)
    one, two = element_names.readings(hint)
    for symbol in two, one:
        if symbol and gap[symbol] < 0.6:
            return symbol, True
    if one == "H" and mass < _HEAVIEST_HYDROGEN:
        return one, False
    if one in ("C", "N", "O", "S") and gap[one] < 10 and (gap[one] + 0.012) % _HYDROGEN < 0.024:
        return one, False  # with hydrogens merged in, or mass moved onto them
    nearest, second = sorted(gap, key=gap.__getitem__)[:2]
    if min(abs(united - mass) for united in _UNITED_ATOMS) < min(gap[nearest], 0.04):
        return "C", False
    if abs(mass - 4 * _HYDROGEN) < 0.005:
        return "H", False
    if gap[nearest] < 0.03 or (gap[nearest] < 0.5 and mass > 6 and mass * 2 % 1 == 0):  # 35.5 is chlorine
        return nearest, gap[nearest] < 0.1 and gap[second] > 3 * gap[nearest]
    if one and gap[one] < 4.1:
        return one, False
    return (nearest if gap[nearest] < 0.15 else None), False
