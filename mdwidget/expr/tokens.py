"""Split a typed formula into numbers, names and signs, and say what a mistake in it probably meant."""

import re
import unicodedata
from typing import NamedTuple, NoReturn

LONGEST_FORMULA = 1000  # characters
DEEPEST_NESTING = 32  # brackets, powers and signs inside one another

_NUMBER = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_SIGN = re.compile(r"\*\*|<=|>=|[-+*/^(),<>]")
_SHOWN = 35  # characters on either side of a mistake
_INSTEAD = {
    "\u2212\u2013\u2014\u2010\u2011": "type the keyboard's -",
    "\u00d7\u00b7\u22c5\u2217\u2219\u2022": "write * to multiply",
    "\u00f7:\u2044\u2215": "write / to divide",
    "⁰¹²³⁴⁵⁶⁷⁸⁹⁻\u02c6": "write a power with ^, as in r^2",
    "₀₁₂₃₄₅₆₇₈₉": "write plain digits, as in r0",
    "[]{}": "use round brackets",
    "√": "write sqrt(...)",
    "|": "write abs(...), or join conditions with `or`",
    "&": "join conditions with `and`",
    "≤≥": "write <= or >=",
    "=": "give only the right-hand side, with no 'U =' before it, and compare with <, <=, > or >=",
    ".": "write a function with no prefix, as in exp(r), and a number as in 1.5",
    "\\$": "write plain text and not LaTeX, as in sigma/r",
}
_ANYTHING_ELSE = "use numbers, names, round brackets and + - * / ^"


class Token(NamedTuple):
    kind: str  # "number", "name" or "sign"
    text: str
    at: int  # index into the text as typed


def refuse(text: str, at: int, fault: str, remedy: str) -> NoReturn:
    """Positions count characters from 1. The second and third lines point at the place."""
    start = max(0, at - _SHOWN)
    shown = "".join(letter if letter.isprintable() else " " for letter in text[start : at + _SHOWN])
    raise ValueError(
        f"{fault} at position {at + 1} of the formula: {remedy}\n    {shown}\n    {' ' * (at - start)}^"
    )


def canonical(name: str) -> str:
    """A name as Python reads it in a keyword argument, where the micro sign is the Greek mu."""
    return unicodedata.normalize("NFKC", name)


def split(text: str, longest: int = LONGEST_FORMULA, has_logic: bool = True) -> list[Token]:
    """Without `has_logic`, `and` and `or` are names like any other."""
    if len(text) > longest:
        raise ValueError(
            f"the formula has {len(text)} characters, and the limit is {longest}: "
            "write a function with @md.pair instead"
        )
    tokens, at = [], 0
    while at < len(text):
        if text[at].isspace():
            at += 1
            continue
        tokens.append(_token_at(text, at, has_logic))
        at += len(tokens[-1].text)
    if not tokens:
        refuse(text, 0, "there is nothing", "type an energy of the distance r, such as exp(-r^2)")
    _check_order(text, tokens)
    return tokens


def _token_at(text: str, at: int, has_logic: bool) -> Token:
    for kind, pattern in (("number", _NUMBER), ("sign", _SIGN)):
        if match := pattern.match(text, at):
            return Token(kind, match[0], at)
    end = at
    # Unicode lets a name hold the middle dot and the circumflex, which here are meant as operators.
    while end < len(text) and text[at : end + 1].isidentifier() and text[end] not in "\u00b7\u02c6":
        end += 1
    if end == at:
        remedy = next((remedy for signs, remedy in _INSTEAD.items() if text[at] in signs), _ANYTHING_ELSE)
        refuse(text, at, f"{text[at]!r} cannot be used", remedy)
    word = text[at:end]
    return Token("sign" if has_logic and word in ("and", "or") else "name", word, at)


def _check_order(text: str, tokens: list[Token]) -> None:
    """Values and operators must alternate, and brackets must pair up."""
    opened: list[tuple[int, bool]] = []  # where, and whether it holds a function's arguments
    before = Token("sign", "", 0)
    for token in tokens:
        word, at = token.text, token.at
        after_value = before.kind != "sign" or before.text == ")"
        is_call = word == "(" and before.kind == "name"
        if word in ("if", "else"):
            refuse(text, at, f"{word!r} cannot be used", "write where(r < a, one, other)")
        if token.kind != "sign" or word == "(":
            if after_value and not is_call:
                remedy = "write * to multiply, as in 2*r, and brackets after a function, as in exp(r)"
                refuse(text, at, f"an operator is missing before {word!r}", remedy)
        elif not after_value and word not in ("+", "-"):
            refuse(text, at, f"a value is missing before {word!r}", "put a number or a name there")
        if word == "(":
            opened.append((at, is_call))
            if len(opened) > DEEPEST_NESTING:
                refuse_nesting(text, at)
        elif word == ")":
            if not opened:
                refuse(text, at, "')' closes nothing", "remove it, or add its '('")
            opened.pop()
        elif word == "," and not (opened and opened[-1][1]):
            refuse(text, at, "',' cannot be used", "write decimals with a point, as in 1.5")
        before = token
    if before.kind == "sign" and before.text != ")":
        refuse(text, before.at, f"a value is missing after {before.text!r}", "put a number or a name there")
    if opened:
        refuse(text, opened[-1][0], "'(' is never closed", "add its ')'")


def refuse_nesting(text: str, at: int) -> NoReturn:
    fault = f"the nesting passes the limit of {DEEPEST_NESTING} levels"
    refuse(text, at, fault, "simplify it, or write a function with @md.pair")
