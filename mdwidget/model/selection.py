"""The selection language of MDAnalysis and VMD. What the two read differently is refused.

docs/selections.md describes it. The parser descends recursively, and each rule returns a mask of the atoms.
"""

import difflib
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ..base.checks import Floats, Indices
from . import selection_values as values
from .box import cell_of
from .elements import symbols_of
from .neighbours import near
from .residues import HYDROGENS, Atoms, Mask, labelled, molecule_indices, virtual
from .selection_values import COMPARISONS, ENDS, NUMBER, Number
from .selection_words import Word, Words

DEEPEST = 100  # brackets and prefixes inside one another
_SHORTEST_BARE = 2.0  # a distance under this many angstrom is seldom asked for, and in nm often
_COARSE = 0.6  # nm: with beads as wide as this, or reduced units, any bare number could be in nm
_EQUAL = 1e-5  # masses and charges that differ by less than this share are the same

_BACKBONE = {"N", "CA", "C", "O"}
_ON_BACKBONE = re.compile(r"N|CA|C|O|OXT|O[CT]?[12]|[HD](N|XT|[NT]?[123]|A[123]?)?|[123][HD]A?")
_CAPS = {"ACE", "NME", "NMA", "NH2", "NHE"}
_PHOSPHATE_CHAIN = re.compile(r"P|OP[12]|O[12]P|(C[345]|O[35])['*]")

_LABELS = {"name": "names", "resname": "residue_names", "insertion": "insertion_codes"}
_LABELS |= {"icode": "insertion_codes", "element": "elements", "type": "elements"}
_LABELS |= dict.fromkeys(("chain", "chainID", "chainid", "segid", "segname"), "chains")
_COUNTS = ("resid", "resnum", "resSeq", "residue", "resindex", "index", "serial", "bynum")
_NUMBERS = (*_COUNTS, "mass", "charge", "x", "y", "z")
_MIRRORED = str.maketrans("<>", "><")
_NEAR = ("around", "within", "pbwithin", "exwithin")
_BALLS = {"point": "point 10 20 30 5", "sphzone": "sphzone 5 protein", "sphlayer": "sphlayer 5 9 protein"}
# VMD's sets of amino acids, with Amber's and GROMACS's names for the same states.
_ACIDIC, _BASIC = "ASP GLU", "ARG LYS LYSH HIS HSP HIP HISH"
_HYDROPHOBIC = "ALA LEU VAL ILE PRO PHE MET TRP"
_AROMATIC = "PHE TRP TYR HIS HID HIE HIP HSD HSE HSP HISD HISE HISH"


def _amino_acids(names: str) -> Callable[[Atoms], Mask]:
    with_termini = [end + name for name in names.split() for end in ("", "N", "C")]
    return lambda atoms: labelled(atoms, "residue_names", with_termini)


def _nucleic_part(names: str) -> Callable[[Atoms], Mask]:
    return lambda atoms: atoms.residue_kinds.nucleic & labelled(atoms, "names", names.split())


def _backbone(atoms: Atoms) -> Mask:
    kinds = atoms.residue_kinds
    of_protein = kinds.protein & labelled(atoms, "names", _BACKBONE)
    return of_protein | (kinds.nucleic & labelled(atoms, "names", _PHOSPHATE_CHAIN))


def _sidechain(atoms: Atoms) -> Mask:
    others = labelled(atoms, "names", _ON_BACKBONE) | labelled(atoms, "residue_names", _CAPS)
    return atoms.residue_kinds.protein & ~others


_CLASSES: dict[str, Callable[[Atoms], Mask]] = {
    "all": lambda atoms: np.ones(len(atoms.positions), bool),
    "none": lambda atoms: np.zeros(len(atoms.positions), bool),
    "protein": lambda atoms: atoms.residue_kinds.protein,
    "backbone": _backbone,
    "sidechain": _sidechain,
    "alpha": lambda atoms: atoms.residue_kinds.protein & labelled(atoms, "names", ["CA"]),
    "acidic": _amino_acids(_ACIDIC),
    "basic": _amino_acids(_BASIC),
    "charged": _amino_acids(f"{_ACIDIC} {_BASIC}"),
    "aromatic": _amino_acids(_AROMATIC),
    "aliphatic": _amino_acids("ALA GLY ILE LEU VAL"),
    "hydrophobic": _amino_acids(_HYDROPHOBIC),
    "polar": lambda atoms: atoms.residue_kinds.protein & ~_amino_acids(_HYDROPHOBIC)(atoms),
    "nucleic": lambda atoms: atoms.residue_kinds.nucleic,
    "nucleicbackbone": _nucleic_part("P O5' C5' C3' O3'"),
    "nucleicsugar": _nucleic_part("C1' C2' C3' C4' O4'"),
    "nucleicbase": _nucleic_part("N1 C2 N2 O2 N3 C4 N4 O4 C5 C5M C6 N6 O6 N7 C8 N9"),
    **dict.fromkeys(("water", "waters"), lambda atoms: atoms.residue_kinds.water),
    **dict.fromkeys(("ion", "ions"), lambda atoms: atoms.residue_kinds.ion),
    "solvent": lambda atoms: atoms.residue_kinds.water | atoms.residue_kinds.ion,
    "hetero": lambda atoms: ~(atoms.residue_kinds.protein | atoms.residue_kinds.nucleic),
    "hydrogen": lambda atoms: labelled(atoms, "elements", HYDROGENS),
    "noh": lambda atoms: ~labelled(atoms, "elements", HYDROGENS),
    "heavy": lambda atoms: ~labelled(atoms, "elements", HYDROGENS) & ~virtual(atoms),
}
KEYWORDS = (*_CLASSES, *_LABELS, *_NUMBERS, *_NEAR, *_BALLS, "byres", "same", "bonded", "prop", "abs", "not")
_INSTEAD = {"resn": "resname", "resi": "resid", "id": "serial", "symbol": "element", "elem": "element"}
_LACKING = [
    "helix",
    "sheet",
    "coil",
    "turn",
    "structure",
    "beta",
    "tempfactor",
    "occupancy",
    "altloc",
    "altLoc",
    "phi",
    "psi",
    "cyzone",
    "cylayer",
    "isolayer",
    "global",
    "group",
    "atom",
    "smarts",
]


def select(atoms: Atoms, text: str, positions: Floats, box: Floats | None) -> Indices:
    return _Reader(atoms, Words(text), positions, box).indices()


def required(what: str, atoms: Atoms, text: str) -> Indices:
    """For an argument that needs atoms. Distances are those of the starting positions."""
    try:
        reader = _Reader(atoms, Words(text), atoms.positions, atoms.box)
        found = reader.indices()
    except ValueError as error:
        raise ValueError(f"{what}: {error}") from None
    if not len(found):
        remedy = reader.hint or "try it with system.select, a part at a time"
        raise ValueError(f"{what}: the selection {text[:200]!r} matches no atom: {remedy}")
    return found


def has_text(rows: object) -> bool:
    """Whether these are rows of atoms in which selections stand for some."""
    cells = (
        (row if isinstance(row, list | tuple) else [row] for row in rows)
        if isinstance(rows, list | tuple)
        else ()
    )
    return any(isinstance(cell, str) for row in cells for cell in row)


def in_rows(what: str, atoms: Atoms, rows: Any) -> Any:
    """The same rows, with an index for each selection, which must match one atom."""
    if isinstance(rows, list | tuple):
        return [in_rows(what, atoms, each) for each in rows]
    if not isinstance(rows, str):
        return rows
    if len(found := required(what, atoms, rows)) > 1:
        raise ValueError(
            f"{what}: the selection {rows[:200]!r} matches {len(found):,} atoms, where a row has room for "
            "one: narrow it, as in 'resid 5 and name CA'"
        )
    return int(found[0])


class _Reader:
    def __init__(self, atoms: Atoms, words: Words, positions: Floats, box: Floats | None) -> None:
        self.atoms, self.words, self.positions, self.box = atoms, words, positions, box
        self.hint = ""  # about the first name that no atom has
        self._depth = 0

    def indices(self) -> Indices:
        mask = self.expression()
        if self.words.next.bare == ")":
            self.words.fail(self.words.next, "this bracket closes nothing: remove it")
        return np.flatnonzero(mask).astype(np.int32)

    def expression(self) -> Mask:
        """Up to a closing bracket, or the end."""
        words, after_or = self.words, False
        mask = self._term()
        while words.next.bare in ("and", "or"):
            word = words.take()
            if word.text == "and" and after_or:
                words.fail(
                    word,
                    "MDAnalysis reads `a or b and c` as `(a or b) and c`, and VMD as `a or (b and c)`: "
                    "add brackets",
                )
            after_or = word.text == "or"
            mask = mask | self._term() if after_or else mask & self._term()
        if words.next.bare not in ("", ")"):
            words.fail(words.next, "`and` or `or`, in lower case, is missing here")
        return mask

    def _term(self) -> Mask:
        self._depth += 1
        if self._depth > DEEPEST:
            self.words.fail(self.words.next, f"this is nested more than {DEEPEST} deep: flatten it")
        mask = self._unnested(self.words.next)
        self._depth -= 1
        return mask

    def _unnested(self, word: Word) -> Mask:
        words, key = self.words, word.bare
        if key in ("prop", "abs", *_NUMBERS) or NUMBER.fullmatch(key or ""):
            return self._by_number()
        words.take()
        if key == "(":
            mask = self.expression()
            if not words.skip(")"):
                words.fail(word, "this bracket is never closed: close it")
            return mask
        if key == "not":
            return ~self._term()
        if key in _CLASSES:
            mask, more = self._of_class(word), words.next.bare in ("(", *KEYWORDS)
            return mask & self.expression() if more else mask  # VMD's silent `and` takes all that follows
        if key in _LABELS:
            return self._by_label(word)
        # These take all that follows them, in both programs.
        if key in _NEAR:
            return self._near(word)
        if key in _BALLS:
            return self._in_ball(word)
        if key in ("byres", "same"):
            return self._same(word)
        if key == "bonded":
            chosen, bonds = self._with_bonds(word), self.atoms.bonds
            bonds = bonds if len(bonds) else self.atoms.links
            return np.isin(np.arange(len(chosen)), bonds[chosen[bonds[:, ::-1]]])
        words.fail(word, self._unknown(word))

    def _unknown(self, word: Word) -> str:
        if word.bare in ENDS:
            return "something to select is missing here, such as `all` or `name CA`"
        for keyword in ("element", "name", "resname"):
            if word.text in self.atoms.distinct(_LABELS[keyword])[0]:
                return f"{word.text!r} is no keyword: did you mean `{keyword} {word.text}`?"
        if word.text in _LACKING:
            return f"`{word.text}` is not in mdwidget's language: select by name, residue or distance"
        close = _INSTEAD.get(word.text) or "".join(difflib.get_close_matches(word.text.lower(), KEYWORDS, 1))
        remedy = f"did you mean `{close}`?" if close else f"choose from {', '.join(KEYWORDS)}"
        return f"{word.text[:40]!r} is no keyword: {remedy}"

    def _of_class(self, word: Word) -> Mask:
        if word.text == "backbone" and not self.words.used & {"protein", "nucleic"}:
            kinds = self.atoms.residue_kinds
            if kinds.protein.any() and kinds.nucleic.any():
                self.words.fail(
                    word,
                    "VMD's backbone has that of nucleic acids, and MDAnalysis's has not: write "
                    "`protein and backbone`, or `(protein or nucleic) and backbone`",
                )
        return _CLASSES[word.text](self.atoms)

    def _by_label(self, keyword: Word) -> Mask:
        words, key = self.words, _LABELS[keyword.text]
        labels = self.atoms.distinct(key)[0]
        if not any(labels) and key != "insertion_codes":
            words.fail(keyword, f"this System has no {key.replace('_', ' ')}: select by index or element")
        known = {label: {label} for label in labels}
        for label, symbol in zip(labels, symbols_of(labels), strict=True) if key == "elements" else ():
            known.setdefault(symbol or label.removeprefix("type "), set()).add(label)  # Na for Na+
        negated = words.next.bare == "!="
        words.skip("==", "!=")
        chosen: set[str] = set()
        for word in values.names(words, keyword, known, KEYWORDS):
            found = values.matching(words, word, known)
            if not found and key == "elements":
                found = values.matching(words, word, known, any_case=True)
            if not found:
                self._note_absence(keyword, word, labels)
            chosen = chosen.union(*(known[each] for each in found))
        return labelled(self.atoms, key, chosen) ^ negated

    def _note_absence(self, keyword: Word, word: Word, labels: tuple[str, ...]) -> None:
        some = ", ".join(map(repr, labels[:12])) + " and more" * (len(labels) > 12)
        if keyword.text == "type":
            problem = f"a System keeps no force-field types, so `type` takes its elements, {some}: use `name`"
            self.words.fail(word, problem)
        if keyword.text in ("segid", "segname", "chainid"):
            problem = f"a System keeps no segments, so `{keyword.text}` takes its chains: choose from {some}"
            self.words.fail(word, problem)
        if not self.hint:
            close = difflib.get_close_matches(word.text.upper(), labels, 1)
            self.hint = f"none has the {keyword.text} {word.text!r}. "
            self.hint += f"Did you mean {close[0]!r}?" if close else f"Choose from {some}"

    def _column(self, keyword: Word) -> Any:
        atoms, key = self.atoms, keyword.bare
        if key in _LABELS:
            return atoms.distinct(_LABELS[keyword.text])[1]
        if key in ("resid", "resnum", "resSeq"):
            if atoms.arguments()["residue_ids"] is None:
                self.words.fail(keyword, "this System has no residue ids: `resindex` counts molecules from 0")
            return atoms.residue_ids
        if key in ("residue", "resindex"):
            return atoms.residue_indices
        if key in ("index", "serial", "bynum"):
            return np.arange(len(self.positions)) + (key != "index")
        if key in ("x", "y", "z"):
            return self.positions[:, "xyz".index(key)]
        if key not in ("mass", "charge"):
            self.words.fail(keyword, f"a property is missing here: choose from {', '.join(_NUMBERS)}")
        return getattr(atoms, key)

    def _property(self) -> tuple[Word, Any]:
        words = self.words
        absolute = words.skip("abs")
        bracket, keyword = absolute and words.skip("("), words.take()
        if keyword.bare in _LABELS:
            words.fail(keyword, f"{keyword.text} is no number: choose from {', '.join(_NUMBERS)}")
        column = self._column(keyword)
        if bracket:
            words.expect(")", "abs(charge) > 0.5")
        return keyword, np.abs(column) if absolute else column

    def _by_number(self) -> Mask:
        words = self.words
        words.skip("prop")
        if NUMBER.fullmatch(words.next.text):
            given = values.number(words, "")
            if (operator := words.take().bare) not in COMPARISONS:
                words.fail(given.word, f"a number needs a keyword, as in `index {given.word.text}`")
            keyword, column = self._property()
            mask = self._compared(keyword, column, str(operator).translate(_MIRRORED), given)
            if words.next.bare not in COMPARISONS:
                return mask
        else:
            (keyword, column), mask = self._property(), np.ones(len(self.positions), bool)
        if words.next.bare in COMPARISONS:
            operator = words.take().text
            given = values.number(words, f"{keyword.text} {operator} 5")
            return mask & self._compared(keyword, column, operator, given)
        return self._in_ranges(keyword, column, values.ranges(words, keyword, KEYWORDS))

    def _compared(self, keyword: Word, column: Any, operator: str, given: Number) -> Mask:
        value = self._value(keyword, given)
        if operator in ("==", "!=") and keyword.text not in _COUNTS:
            return self._in_ranges(keyword, column, [(given, given)]) ^ (operator == "!=")
        return COMPARISONS[operator](column, value)

    def _value(self, keyword: Word, given: Number) -> float:
        if keyword.text in ("x", "y", "z"):
            axis = "xyz".index(keyword.text)
            side = 0 if self.box is None else np.abs(self.box[:, axis]).sum()
            return self._length(given, 1.5 * max(side, np.abs(self.positions[:, axis]).max()))
        if given.suffix or (keyword.text in _COUNTS and given.value % 1):
            kind = "whole" if keyword.text in _COUNTS else "plain"
            self.words.fail(given.word, f"{keyword.text} takes {kind} numbers here")
        return given.value

    def _length(self, given: Number, doubtful_below: float) -> float:
        return values.length(
            self.words, given, np.inf if self.atoms.sigma.min() > _COARSE else doubtful_below
        )

    def _in_ranges(self, keyword: Word, column: Any, ranges: list[tuple[Number, Number]]) -> Mask:
        if keyword.text == "resid" and any(self.atoms.distinct("insertion_codes")[0]):
            return self._with_insertions(ranges)
        spans = []
        for first, last in ranges:
            if keyword.text in ("x", "y", "z"):
                first = first._replace(suffix=first.suffix or last.suffix)
            low, high = self._value(keyword, first), self._value(keyword, last)
            slack = _EQUAL * abs(low) + 1e-8 if low == high and keyword.text not in _COUNTS else 0
            if slack and keyword.text == "mass" and slack < np.abs(column - low).min() < 0.5:
                nearest = column[np.abs(column - low).argmin()]
                self.words.fail(first.word, f"no mass is {low:g}, but one is {nearest:g}: give a range")
            spans.append((low - slack, high + slack, first.word))
        return values.in_ranges(self.words, column, spans)

    def _with_insertions(self, ranges: list[tuple[Number, Number]]) -> Mask:
        """Residues are in order of their number, and then of their insertion code."""
        ids, (codes, places), spans = self.atoms.residue_ids, self.atoms.distinct("insertion_codes"), []
        order = sorted({"", *codes, *(end.suffix for span in ranges for end in span)})
        inserted = set(ids[np.array(codes)[places] != ""].tolist())
        for first, last in ranges:
            for end in (first, last):
                self._value(Word("resid", 0, 0), end._replace(suffix=""))
            high = order.index(last.suffix)
            if not last.suffix and last.value in inserted:
                if not self.words.used & {"insertion", "icode"}:
                    self.words.fail(
                        last.word,
                        f"residue {last.value:g} has insertions, which VMD takes along and MDAnalysis does "
                        "not: write `resnum` to take them, and add `and insertion ''` to leave them out",
                    )
                high = len(order) - 1
            low = first.value * len(order) + order.index(first.suffix)
            spans.append((low, last.value * len(order) + high, first.word))
        ranks = np.array([order.index(code) for code in codes])[places]
        return values.in_ranges(self.words, ids * len(order) + ranks, spans)

    def _distance(self, example: str) -> float:
        given = values.number(self.words, example)
        if given.value < 0:
            self.words.fail(given.word, "a distance cannot be negative")
        return self._length(given, _SHORTEST_BARE)

    def _in_ball(self, keyword: Word) -> Mask:
        """About a point, or the mean position of the selection that follows."""
        example, inner = _BALLS[keyword.text], 0.0
        if keyword.text == "point":
            given = [values.number(self.words, example) for _ in "xyz"]
            centre = np.array(
                [self._value(Word(axis, 0, 0), x) for axis, x in zip("xyz", given, strict=True)]
            )
            outer = self._distance(example)
        else:
            inner = self._distance(example) if keyword.text == "sphlayer" else inner
            if (outer := self._distance(example)) < inner:
                self.words.fail(keyword, f"the inner radius comes first, as in `{example}`")
            if not (chosen := self.expression()).any():
                return chosen
            centre = self.positions[chosen].mean(axis=0)
        points, cell = np.vstack([centre, self.positions]), cell_of(self.box, self.atoms.dimensions)
        is_centre = np.arange(len(points)) == 0
        found = near(outer, is_centre, points, cell)
        return np.asarray(found & ~near(inner, is_centre, points, cell) if inner else found)[1:]

    def _near(self, keyword: Word) -> Mask:
        example = "around 5 protein" if keyword.text == "around" else f"{keyword.text} 5 of protein"
        reach = self._distance(example)
        if keyword.text == "around":
            self.words.skip("of")
        else:
            self.words.expect("of", example)
        chosen = self.expression()
        found = near(reach, chosen, self.positions, cell_of(self.box, self.atoms.dimensions))
        return np.asarray(found & ~chosen if keyword.text in ("around", "exwithin") else found)

    def _same(self, keyword: Word) -> Mask:
        shared = self.words.take() if keyword.text == "same" else keyword._replace(text="residue")
        if keyword.text == "same":
            if shared.bare not in ("fragment", "segment", *_LABELS, *_NUMBERS):
                self.words.fail(shared, "choose from residue, fragment, chain, resname, resid, name, element")
            self.words.expect("as", f"same {shared.text} as index 0")
        if shared.text == "fragment":
            column, chosen = molecule_indices(self.atoms), self._with_bonds(shared)
            residues, sites = self.atoms.residue_indices, virtual(self.atoms)
            found = np.isin(column, column[chosen])
            return found | (sites & np.isin(residues, residues[found]))
        column = self._column(shared._replace(text="chain") if shared.text == "segment" else shared)
        return np.isin(column, column[self.expression()])

    def _with_bonds(self, keyword: Word) -> Mask:
        """The selection that follows. Most structure files list few of their bonds, or none."""
        atoms, chosen = self.atoms, self.expression()
        kinds, residues = atoms.residue_kinds, atoms.residue_indices
        lone = chosen & (kinds.protein | kinds.nucleic | kinds.water) & (np.bincount(residues)[residues] > 1)
        lone &= ~virtual(atoms)
        lone[atoms.links] = False
        if lone.any() or not len(atoms.links):
            lacking = f"atom {lone.argmax()}" if lone.any() else "its atoms"
            self.words.fail(
                keyword,
                f"this System lists no bonds for {lacking}: select by distance, or give it bonds, "
                "as md.protein and md.elastic_model do",
            )
        return chosen
