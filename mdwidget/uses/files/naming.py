"""Elements from what files have in their place: atom names, labels, atomic numbers and masses.

Each function also says where it had to guess. A name that gives no element stays as the atom's label.
"""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Sequence

from ...physics.elements import VIRTUAL, element, table

_AMINO_ACIDS = """ALA ARG ASN ASP CYS GLN GLU GLY HIS ILE LEU LYS MET PHE PRO SER THR TRP TYR VAL HID HIE HIP
    HSD HSE HSP CYX CYM ASH GLH LYN HYP ACE NME NMA NH2 MSE SEC"""
_COFACTORS = "HEM HEME HEC HEA HEB ATP ADP AMP GTP GDP NAD NAP NDP FAD FMN"
_NUCLEOTIDE = re.compile(r"[DR]?[ACGTU][35N]?|ADE|CYT|GUA|THY|URA")
_WATER = re.compile(r"HOH|DOD|H2O|WAT|SOL|TIP.*|SPC.*|T[345]P.*|OPC.*|HO[45]|SWM4")
_ORGANIC = {end + name for name in _AMINO_ACIDS.split() for end in ("", "N", "C")} | {*_COFACTORS.split()}
_IONS = {
    "SOD": "Na",
    "CLA": "Cl",
    "POT": "K",
    "CAL": "Ca",
    "CES": "Cs",
    "LIT": "Li",
    "RUB": "Rb",
    "BAR": "Ba",
}
_IONS |= {"CAD": "Cd", "IOD": "I"}
_SITE = re.compile(r"M|MW|EPW?|LP[A-Z]?|DUM|DU|X|XX|MCH|MNH|VS|BQ")
# Two letters that name an element, though the first alone does too.
_SURELY_TWO = {"Cl", "Br", "Si", "Fe"}
_LIKELY_TWO = {"Cu", "Ni", "Pt", "Se", "Cr", "Sn", "Sr"}
# In capitals and beside carbon, these are also common names of atoms.
_ALSO_NAMES = {"Ca", "Cd", "Ce", "Co", "Cs", "Na", "Nb", "Nd", "Ne", "He", "Hg", "Ho", "Hf", "Os"}
_UNITED_ATOMS = (13.019, 14.027, 15.035, 16.043)  # CH to CH4


def _letters(name: str) -> str:
    """1HB is a hydrogen, and O2- an oxygen."""
    found = re.match(r"[\d\s\"']*([A-Za-z]*)", name)
    return found[1] if found else ""


def _symbol(letters: str) -> str | None:
    """SG, OG and NH are atoms of proteins: nobody has coordinates of the heaviest elements."""
    found = element(letters.capitalize())
    return found.symbol if found and found.number < 100 else None


def stated(text: str) -> str | None:
    """The element in a field that is meant for one, such as "FE" or "O2-"."""
    letters = _letters(text)
    return _symbol(letters) if text.strip()[:1].isalpha() else None


def from_name(name: str, residue: str, company: frozenset[str], aligned: bool = False) -> tuple[str, bool]:
    """The element, and whether it is sure. `company` has the upper-case names of the residue's atoms.

    `aligned` says that `name` is four columns of PDB, where only two-letter elements start in the first.
    """
    written = _letters(name)
    letters, residue = written.upper(), residue.upper()
    one, two = _symbol(letters[:1]), _symbol(letters[:2]) if len(letters) > 1 else None
    if name.strip()[:1].isdigit() and one in ("H", "D"):
        return one, True
    water = _WATER.fullmatch(residue)
    organic = residue in _ORGANIC or _NUCLEOTIDE.fullmatch(residue) or company >= {"N", "CA", "C"}
    if (
        _SITE.fullmatch(letters)
        or (water and letters in ("OM", "DO", "DOH"))
        or (residue in _ORGANIC and letters[:1] == "M")
    ):
        return (two, True) if two in ("Mg", "Mo") else (VIRTUAL, True)
    if letters in _IONS and (residue[:3] in (letters, "ION", "") or len(company) == 1):
        return _IONS[letters], True
    if two and len(letters) == 2 and (_letters(residue) == letters or (len(company) == 1 and not organic)):
        return two, True
    if residue in ("W", "WF", "PW") or letters == "BB" or (letters == "SC" and "BB" in company):
        return name.strip(), False  # beads of a coarse-grained model
    if not two or not one:
        # DUM is no deuterium, nor BEAD beryllium.
        sure = (one or "?") in "CHNOPS" or len(letters) == len(two or one or "") or bool(organic or water)
        return two or one or name.strip() or "?", sure
    if two in _SURELY_TWO or (two == "Se" and organic):
        return two, len(letters) == 2 or two != "Si"
    if organic or (water and one in "OHD"):
        return one, True
    carbon = any(other[:1] == "C" and _letters(other) not in (letters, "CL") for other in company)
    if aligned and len(name.strip()) < 4 and (carbon or name[0] != " "):
        return (one, two not in _LIKELY_TWO) if name[0] == " " else (two, True)
    if len(letters) > 2:
        return one, one in "CHNOPS"
    if written == two:
        return two, two not in ("Ho", "Os", "Hf")
    if one not in "CHNOPS":
        return two, False
    if not carbon:  # a salt or a mineral
        return (one if one in "HO" else two), False
    return two if two in _LIKELY_TWO else one, False


def from_names(
    names: Sequence[str], residues: Sequence[tuple[str, str]], aligned: bool = False
) -> tuple[list[str], set[str]]:
    """`residues` has each atom's residue name, and whatever tells that residue from the next."""

    @functools.cache
    def of_residue(residue: str, members: tuple[str, ...]) -> list[str]:
        company = frozenset(name.strip().upper() for name in members)
        # Only the kinds of name matter, and a residue may be a whole crystal.
        company = frozenset(_letters(name) for name in company) if len(company) > 200 else company
        found = {name: from_name(name, residue, company, aligned) for name in set(members)}
        doubtful.update(name.strip() for name, (_, sure) in found.items() if not sure)
        return [found[name][0] for name in members]

    elements: list[str] = []
    doubtful: set[str] = set()
    for (residue, _), atoms in itertools.groupby(zip(residues, names, strict=True), lambda atom: atom[0]):
        elements += of_residue(residue, tuple(name for _, name in atoms))
    return elements, doubtful


def from_labels(labels: Sequence[str], may_be_names: bool = False) -> tuple[list[str], set[str]]:
    """For a column that is meant for elements, where CA is calcium unless it stands among atom names."""
    distinct, symbols = set(labels), list(table())
    numbered = {label: int(label) for label in distinct if label.isdecimal() and len(label) < 4}
    found = {label: symbols[z - 1] if z else VIRTUAL for label, z in numbered.items() if z <= 118}
    # 1, 2, 3 are as likely to be the types of another program.
    doubtful = set(found) if max(numbered.values(), default=0) <= max(len(numbered), 5) else set()
    rest = distinct - set(found)
    kinds = frozenset(_letters(label).upper() for label in rest)
    among_names = any(kind[:1] in tuple("CHNO") and not _symbol(kind) and kind not in _IONS for kind in kinds)
    if rest >= {"N", "CA", "C", "O"}:  # a protein's backbone
        among_names = True
    for label in rest:
        symbol = label if element(label) else stated(label)
        if symbol and (not among_names or _letters(label) == symbol):
            found[label] = symbol
            if may_be_names and "C" in kinds and _letters(label).isupper() and symbol in _ALSO_NAMES:
                doubtful.add(label)
        else:
            found[label], sure = from_name(label, "", kinds)
            doubtful |= set() if sure else {label}
    return [found[label] for label in labels], doubtful


def from_mass(mass: float, hint: str = "") -> tuple[str | None, bool]:
    """`hint` is a name that the file gives to the type. It counts only where the mass allows."""
    gap = {entry.symbol: abs(entry.mass - mass) for entry in table().values() if entry.number < 100}
    letters = _letters(hint)
    hinted = [symbol for symbol in (_symbol(letters[:2]), _symbol(letters[:1])) if symbol]
    for symbol in hinted:
        if gap[symbol] < 0.6:
            return symbol, True
    nearest, second = sorted(gap, key=gap.__getitem__)[:2]
    if min(abs(united - mass) for united in _UNITED_ATOMS) < min(gap[nearest], 0.04):
        return "C", False
    if gap[nearest] < 0.03 or (gap[nearest] < 0.5 and mass > 6 and mass * 2 % 1 == 0):  # 35.5 is chlorine
        return nearest, gap[nearest] < 0.1 and gap[second] > 3 * gap[nearest]
    if hinted and abs(gap[hinted[-1]]) < 4.1:  # mass moved onto hydrogens, or hydrogens merged in
        return hinted[-1], False
    return (nearest if gap[nearest] < 0.15 else None), False
