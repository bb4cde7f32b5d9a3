"""The box in which a pair energy is typed, to become a new term."""

import itertools
import threading
from collections.abc import Callable, Mapping
from html import escape
from typing import Any

import numpy as np

from ...expr.dimensions import Dimension, dimensions
from ...expr.graph import symbol
from ...expr.parser import FUNCTIONS, parse
from ...expr.tokens import canonical, refuse, split
from ...forces.formula import SUPPLIED, Formula
from ...forces.interaction import Interaction, ParameterInfo
from ...forces.pair import Pair
from ...forces.transient import is_transient
from ...simulation import Simulation
from ..jupyter import widgets
from ..jupyter.layout import button, row
from ..physics.parameters import atom_size, longest_cutoff, undefined_at
from ..runtime.session import Session
from .slider import Notice

_MOST_PARAMETERS = 12
_ENTER_DELAY = 0.1  # seconds: the browser reports the Enter key just before the text that it ends
_USUAL_POWERS = {"n": 12.0, "m": 6.0}
# Taken for parameters, these would give a term that runs, and is not what was meant.
_MISREAD = {
    "\u03c0": "write pi",
    "\u03c3": "write sigma",
    "\u03b5": "write epsilon",
    "e": "write exp(x) for e^x, or call the parameter something else",
    **dict.fromkeys(("q1", "q2", "q_i", "q_j"), "write qi and qj for the charges"),
    **dict.fromkeys(("m1", "m2", "m_i", "m_j"), "write mi and mj for the masses"),
    **dict.fromkeys((*Pair.OPTIONS, "name"), "it names an option, so call the parameter something else"),
}


class FormulaBox:
    def __init__(self, session: Session, on_added: Callable[[str], None]) -> None:
        self._session, self._on_added = session, on_added
        self._text = self._field("New term, as in D*exp(-r^2/w^2)", "A pair energy in kJ/mol, of r in nm")
        self._name = self._field("Name", "What its checkbox says. Use a name again to replace that formula")
        add = button("Add", "plus", "Add the formula as a term", self._add)
        self.widget = row(self._text.add_class("mdw-typed"), self._name, add).add_class("mdw-formula-box")
        self.notice = Notice()

    def _field(self, placeholder: str, tooltip: str) -> widgets.Text:
        field = widgets.Text(placeholder=placeholder, tooltip=tooltip, continuous_update=False)
        field.on_msg(self._receive)
        return field

    def _receive(self, _field: widgets.Text, message: Mapping[str, Any], _buffers: list[bytes]) -> None:
        if message.get("event") == "submit":
            threading.Timer(_ENTER_DELAY, self._add).start()

    def _add(self) -> None:
        sim, text, name = self._session.simulation, self._text.value, self._name.value

        def add() -> None:
            term = typed_term(sim, text, name)
            sim.add(term, relax=True)
            self._on_added(term.name)

        self.notice.clear()
        self._session.compile(add, self._refused)

    def _refused(self, error: Exception) -> None:
        if not isinstance(error, ValueError):
            self._session.alert.show_error("The formula was not added.", error)
            return
        sentence, *place = str(error).split("\n")
        pointer = escape("\n".join(line.removeprefix("    ") for line in place))
        self.notice.refuse(f"Not added: {sentence}.", f"<pre>{pointer}</pre>" if place else "")


def typed_term(sim: Simulation, typed: str, name: str = "") -> Formula:
    """A term for "D*exp(-r^2/w^2)" or "D*exp(-r^2/w^2); D = 2". What is not given is sized to the atoms."""
    system, (text, *assignments) = sim.system, typed.split(";")
    unknown = _unknown_names(text)
    energy, mentioned = parse(text, {**SUPPLIED, **{key: symbol(key) for key in unknown}})
    if "r" not in energy.symbols:
        raise ValueError("the formula does not depend on the distance r, so it would exert no force")
    given = _values(assignments, [*unknown, *(key for key in Pair.PROPERTIES if key in mentioned), "cutoff"])
    if given.get("cutoff", 0.0) > (room := longest_cutoff(system, sim.box)):
        raise ValueError(
            f"the cutoff is more than half the box's least height: use at most {room - 5e-4:.3f} nm"
        )
    size, depth = atom_size(system), float(system.epsilon.max()) or 1.0
    parameters = {
        key: _parameter(key, dimension, given.pop(key, None), size, depth)
        for key, dimension in dimensions(energy, unknown).items()
    }
    name = _free_name(" ".join(name.split()), " ".join(text.split()), sim.interactions)
    term = Formula(text, name=name, **{"cutoff": _cutoff(sim), **parameters, **given})
    if (where := undefined_at(term, system)) is not None:
        example = f", or give other values after the formula, as in ; {unknown[0]} = 0.1" if unknown else ""
        raise ValueError(
            f"the energy is infinite or undefined at r = {where:.2g} nm: look for a division by zero, or "
            f"the root or logarithm of a negative{example}"
        )
    return term


def _unknown_names(text: str) -> list[str]:
    tokens = split(text)
    unknown: dict[str, Any] = {}
    for token, after in itertools.zip_longest(tokens, tokens[1:]):
        key = canonical(token.text)
        if token.kind == "name" and key not in (*SUPPLIED, *FUNCTIONS) and not (after and after.text == "("):
            if key in _MISREAD:
                refuse(text, token.at, f"{token.text!r} cannot be a parameter", _MISREAD[key])
            if key != token.text and not token.text.isascii() and key.isascii():
                remedy = "type plain letters, and ^ for a power"
                refuse(text, token.at, f"{token.text!r} cannot be used", remedy)
            unknown[key] = None
    if len(unknown) > _MOST_PARAMETERS:
        raise ValueError(f"the formula has {len(unknown)} parameters: use at most {_MOST_PARAMETERS}")
    return list(unknown)


def _values(assignments: list[str], known: list[str]) -> dict[str, float]:
    values = {}
    for assignment in filter(str.strip, assignments):
        key, _, text = (canonical(part).strip() for part in assignment.partition("="))
        if key not in known:
            raise ValueError(
                f"after a ; comes a value for one of {', '.join(known)}, as in ; {known[0]} = 1.5"
            )
        try:
            values[key] = float(assignment.partition("=")[2])
        except ValueError:
            raise ValueError(
                f"{text[:40]!r} is no number for {key}: write one such as -1.5, and a ; before the next"
            ) from None
        if not abs(values[key]) < 1e30:
            raise ValueError(f"{key} is {values[key]:g}: give a number of ordinary size")
    return values


def _parameter(key: str, kind: Dimension, value: float | None, size: float, depth: float) -> ParameterInfo:
    usual = depth ** np.clip(kind.energy, -2, 2) * size ** np.clip(kind.length, -24, 24)
    usual = float(f"{usual:.2g}") if kind.energy or kind.length else _USUAL_POWERS.get(key, 1.0)
    value = usual if value is None else value
    reach = abs(value) or usual
    if kind.energy > 0 or value <= 0:
        return ParameterInfo(value, kind.unit, (-5 * reach, 5 * reach))
    return ParameterInfo(value, kind.unit, (reach / 10, reach * (3 if kind.length >= 0 else 10)))


def _cutoff(sim: Simulation) -> float | None:
    """The cutoff of the other pair terms, so that the neighbour list stays as it is."""
    cutoffs = [term.cutoff for term in sim.interactions if isinstance(term, Pair)]
    box, size = sim.box, atom_size(sim.system)
    if box is None and None in cutoffs:
        return None
    room = longest_cutoff(sim.system, box)
    return min(sim.context.forcefield.longest_cutoff[0] or round(2.5 * size, 2), room)


def _free_name(name: str, text: str, terms: tuple[Interaction, ...]) -> str:
    for term in terms:
        if isinstance(term, Formula) and (name == term.label if name else text == term.description):
            return term.name
    taken = {word.lower() for term in terms for word in (term.name, term.label)}
    if name.lower() in taken or is_transient(name.lower()):
        raise ValueError(f"the name {name!r} is taken: choose another")
    numbered = (f"formula {count}" if count > 1 else "formula" for count in itertools.count(1))
    return name or next(other for other in numbered if other not in taken).replace("formula ", "Formula ")
