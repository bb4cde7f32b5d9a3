"""A pair energy that is typed as text."""

import difflib
import math
from collections.abc import Iterable
from typing import Any

from ..base.constants import COULOMB_CONSTANT
from ..expr.graph import Operand, symbol
from ..expr.parser import FUNCTIONS, parse
from ..expr.tokens import canonical
from .interaction import ParameterInfo, TracedEnergy
from .pair import Pair
from .parts import PAIR_PROPERTIES
from .symmetry import check_symmetric

SUPPLIED: dict[str, Operand] = {
    **{name: symbol(name) for name in ("r", *PAIR_PROPERTIES, "cutoff")},
    "pi": math.pi,
    "k_e": COULOMB_CONSTANT,
}
_OTHER_SPELLINGS = {
    "\u03c3": "sigma", "\u03b5": "epsilon", "eps": "epsilon", "x": "r", "d": "r", "rc": "cutoff",
    "q1": "qi", "q2": "qj", "m1": "mi", "m2": "mj", "k": "k_e",
}  # fmt: skip


class Formula(Pair):
    """A pair energy in kJ/mol, typed as text: Formula("D*exp(-r^2/w^2)", cutoff=1.0, D=1.0, w=0.2).

    The text may use r, sigma, epsilon, qi, qj, mi, mj, cutoff, pi, the Coulomb constant k_e and the
    functions of md.math.

    Args:
        text: the energy, with ^ or ** for powers.
        name: the term's name in a Simulation.
        **settings: a number or an md.Parameter for every other name in the text, and any pair term's options.
    """

    def __init__(self, text: str, /, *, name: str = "formula", **settings: Any) -> None:
        if not isinstance(text, str):
            raise TypeError(f"a formula is text such as 'exp(-r^2)', but got {text!r}: or use @md.pair")
        own = [key for key in settings if key not in (*self.OPTIONS, *self.PROPERTIES)]
        for key in own:
            if canonical(key) in (*FUNCTIONS, *SUPPLIED):
                meaning = "a function" if key in FUNCTIONS else "supplied to every formula"
                raise ValueError(f"{key} is {meaning}, so it cannot be a parameter: give it another name")
        names = {**SUPPLIED, **{canonical(key): symbol(key) for key in own}}
        energy, mentioned = parse(text, names, lambda unknown: self._explain(unknown, names))
        for key in settings:
            if key not in self.OPTIONS and canonical(key) not in mentioned:
                close = difflib.get_close_matches(key, self.OPTIONS, n=1)
                remedy = f"did you mean the option {close[0]}?" if close else "use it, or leave it out"
                raise ValueError(f"{key} is given, but the formula does not use it: {remedy}")
        check_symmetric("the formula", energy)
        described = {key: settings.pop(key) for key in own if isinstance(settings[key], ParameterInfo)}
        parameters = {key: described.get(key, ParameterInfo()) for key in own}
        traced = TracedEnergy("Formula", "Formula", " ".join(text.split()), energy, parameters)
        super().__init__(traced, name, settings)

    @classmethod
    def _explain(cls, unknown: str, known: Iterable[str]) -> str:
        if unknown in (*cls.OPTIONS, "name"):
            return f"{unknown} is an option of every pair term, so call the parameter something else"
        by_lower = {name.lower(): name for name in known}
        close = [by_lower[name] for name in difflib.get_close_matches(unknown.lower(), by_lower, n=1)]
        meant = _OTHER_SPELLINGS.get(unknown) or next(iter(close), "")
        return f"give it a value, as in {unknown}=1.0" + (f". Or did you mean {meant}?" if meant else "")

    def __repr__(self) -> str:
        rest = super().__repr__().removeprefix("Formula(")
        return f"Formula({self.description!r}{'' if rest == ')' else ', '}{rest}"
