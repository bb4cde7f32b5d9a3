"""Elements from what files have in their place: atom names, labels and atomic numbers.

Each function also says where it had to guess. A name that gives no element stays as the atom's label.
"""

import functools
import itertools
import re
from collections.abc import Iterable, Sequence

from ...model.elements import VIRTUAL, element, table
from ...model.residues import AMINO_ACIDS, NUCLEOTIDE, WATER

_COFACTORS = "HEM HEME HEC HEA HEB ATP ADP AMP GTP GDP NAD NAP NDP FAD FMN"
_ORGANIC = AMINO_ACIDS | {*_COFACTORS.split()}
_IONS = {"SOD": "Na", "CLA": "Cl", "POT": "K", "CAL": "Ca", "CES": "Cs"}  # CHARMM's names
_IONS |= {"LIT": "Li", "RUB": "Rb", "BAR": "Ba", "CAD": "Cd", "IOD": "I"}
_SITE = re.compile(r"M|MW|EP[A-Z]?|LP[A-Z]{0,2}|DUM(MY)?|DU|DM|DRUD?E?|X|XX|MCH|MNH|VS|BQ|GH|GHOST")
_BEADS = ("BB", "GL1", "ROH")  # of Martini's proteins, lipids and sterols
# Labels of water and hydroxide, whose site is the oxygen's.
_OXYGEN = re.compile(r"(WAT(ER)?|WA|H2O|D2O|HOH|OW|OH|O-H)(?![A-Z])", re.IGNORECASE)
# Two letters that name an element, though the first alone does too.
_SURELY_TWO = {"Cl", "Br", "Si", "Fe"}
_LIKELY_TWO = {"Cu", "Ni", "Pt", "Se", "Cr", "Sn", "Sr"}
# In capitals and beside carbon, these are also common names of atoms.
_ALSO_NAMES = {"Ca", "Cd", "Ce", "Co", "Cs", "Na", "Nb", "Nd", "Ne", "He", "Hg", "Ho", "Hf", "Os"}


def _letters(name: str) -> str:
    """The first run of letters: 1HB is a hydrogen, and O2- an oxygen."""
    found = re.match(r"[\d\s\"']*([A-Za-z]*)", name)
    return found[1] if found else ""


def _symbol(letters: str) -> str | None:
    """The element with these letters, up to einsteinium: SG, OG and NH are atoms of proteins."""
    found = element(letters.capitalize())
    return found.symbol if found and found.number < 100 else None


def stated(text: str) -> str | None:
    """The element in a field that is meant for one, such as "FE" or "O2-"."""
    return _symbol(_letters(text)) if text.strip()[:1].isalpha() else None


def in_element_column(text: str) -> str | None:
    """As `stated`, where the field may also say that the site is no atom, as EP does."""
    return stated(text) or (VIRTUAL if _SITE.fullmatch(text.strip().upper()) else None)


def readings(name: str) -> tuple[str | None, str | None]:
    """The elements that its first letter and its first two letters would be."""
    letters = _letters(name)
    return _symbol(letters[:1]), _symbol(letters[:2]) if len(letters) > 1 else None


def type_label(name: str) -> str:
    return f"type {name}" if name.isdecimal() else name


def is_water(label: str) -> bool:
    """Whether the label is surely that of a water's oxygen. WA may be tungsten."""
    return bool(_OXYGEN.match(label)) and _letters(label) != "WA"


def is_residue(name: str) -> bool:
    return name.upper() in _ORGANIC | {"HOH", "WAT", "SOL"}


def _spelt_out(letters: str) -> str | None:
    from ase.data import atomic_names, chemical_symbols

    symbols = dict(zip(map(str.upper, atomic_names), chemical_symbols, strict=True))
    return (symbols | {"ALUMINUM": "Al", "CESIUM": "Cs", "SULPHUR": "S"}).get(letters)


def from_name(name: str, residue: str, others: frozenset[str], aligned: bool = False) -> tuple[str, bool]:
    """The element, and whether it is sure. `others` has the upper-case names of the residue's atoms.

    `aligned` says that `name` is four columns of PDB, where only two-letter elements start in the first.
    """
    written = _letters(name)
    letters, residue = written.upper(), residue.upper()
    one, two = readings(name)
    if name.strip()[:1].isdigit() and one in ("H", "D"):
        return one, True
    water = WATER.fullmatch(residue)
    organic = residue in _ORGANIC or NUCLEOTIDE.fullmatch(residue) or others >= {"N", "CA", "C"}
    if (
        _SITE.fullmatch(letters)
        or (water and letters in ("OM", "DO", "DOH"))
        or (residue in _ORGANIC and letters[:1] == "M")
    ):
        return (two, True) if two in ("Mg", "Mo") else (VIRTUAL, True)
    if len(letters) > 2 and not residue and (symbol := _spelt_out(letters)):
        return symbol, True
    if letters in _IONS and (residue[:3] in (letters, "ION", "") or len(others) == 1):
        return _IONS[letters], True
    if two and len(letters) == 2 and (_letters(residue) == letters or (len(others) == 1 and not organic)):
        return two, True
    if residue in ("W", "WF", "PW") or not others.isdisjoint(_BEADS):
        return name.strip(), False  # beads of a coarse-grained model
    carbon = any(other[:1] == "C" and _letters(other) not in (letters, "CL") for other in others)
    if len(letters) > 2 and not (organic or water):
        # A word such as BEAD, TAIL or Vac names no element, but CAA, ZNB and Fea do.
        of_molecule = (one or "?") in "CHNOPSF" and (carbon or len(letters) == 3)
        if not of_molecule and not (two and len(letters) == 3 and letters[2] in "ABCD"):
            return name.strip(), False
    if not two or not one:
        # DUM is no deuterium, nor BEAD beryllium.
        sure = (one or "?") in "CHNOPS" or len(letters) == len(two or one or "") or bool(organic or water)
        return two or one or name.strip() or "?", sure
    if two in _SURELY_TWO or (two == "Se" and organic):
        return two, len(letters) == 2 or two != "Si"
    if organic or (water and one in "OHD"):
        return one, True
    if aligned and len(name.strip()) < 4 and (carbon or name[0] != " "):
        return (one, two not in _LIKELY_TWO) if name[0] == " " else (two, True)
    if len(letters) > 2:
        return (one, True) if one in "CHNOPS" else (one if one == "F" else two, False)
    if written == two:
        return two, two not in ("Ho", "Os", "Hf")
    if one not in "CHNOPS":
        return two, False
    if not carbon:  # a salt or a mineral
        return (one if one in "HO" else two), False
    return two if two in _LIKELY_TWO else one, False


def from_names(
    names: Sequence[str], residues: Iterable[tuple[str, str]], aligned: bool = False
) -> tuple[list[str], set[str]]:
    """The elements, and the doubtful names. `residues` has the name and an id of each atom's residue."""

    @functools.cache
    def of_residue(residue: str, members: tuple[str, ...]) -> list[str]:
        others = frozenset(name.strip().upper() for name in members)
        # Only the kinds of name matter, and a residue may be a whole crystal.
        others = frozenset(_letters(name) for name in others) if len(others) > 200 else others
        found = {name: from_name(name, residue, others, aligned) for name in set(members)}
        doubtful.update(name.strip() for name, (_, sure) in found.items() if not sure)
        return [found[name][0] for name in members]

    elements: list[str] = []
    doubtful: set[str] = set()
    for (residue, _), atoms in itertools.groupby(zip(residues, names, strict=True), lambda atom: atom[0]):
        elements += of_residue(residue, tuple(name for _, name in atoms))
    return elements, doubtful


def completed(
    given: list[str | None], names: list[str], residues: Iterable[tuple[str, str]], aligned: bool = False
) -> tuple[list[str], set[str]]:
    """As `from_names`, but only for the atoms whose element is not `given`."""
    guessed, doubtful = (names, set[str]()) if all(given) else from_names(names, residues, aligned)
    doubtful &= {name.strip() for name, symbol in zip(names, given, strict=True) if not symbol}
    return [symbol or guess for symbol, guess in zip(given, guessed, strict=True)], doubtful


def from_labels(
    labels: Sequence[str], may_be_names: bool = False, numbers_are_types: bool | None = None
) -> tuple[list[str], set[str]]:
    """As `from_names`, for a column of elements, where CA is calcium unless it stands among atom names.

    Unless it is known, numbers are types if they run 1, 2 and so on, and otherwise atomic numbers.
    """
    distinct, symbols = set(labels), list(table())
    numbered = {label: int(label) for label in distinct if label.isdecimal() and len(label) < 4}
    doubtful: set[str] = set()
    if numbers_are_types is None:
        numbers_are_types = len(numbered) > 1 and max(numbered.values()) <= len(numbered)
        doubtful = set(numbered) if max(numbered.values(), default=0) <= 5 else set()
    found = {
        label: type_label(label) if numbers_are_types or z > 118 else symbols[z - 1] if z else VIRTUAL
        for label, z in numbered.items()
    }
    found |= {label: "O" for label in distinct if _OXYGEN.match(label)}
    rest = distinct - set(found)
    kinds = frozenset(_letters(label).upper() for label in distinct - set(numbered))
    names = {kind for kind in kinds if not _OXYGEN.match(kind)}
    among_names = any(kind[:1] in tuple("CHNO") and not _symbol(kind) and kind not in _IONS for kind in names)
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
