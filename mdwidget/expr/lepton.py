"""Expressions in the syntax of OpenMM's custom forces, which is that of its Lepton library."""

from collections.abc import Callable, Mapping
from typing import Any

from . import math
from .graph import ONE, ZERO, Operand, Real, as_real, call
from .parser import Syntax, parse

LONGEST = 50_000  # characters, with all definitions
_LONGEST_PART = 4_000


def _select(x: Real, y: Real, z: Real) -> Real:
    is_step = x.op == "where" and (x.args[1].key, x.args[2].key) == (ONE.key, ZERO.key)
    return call("where", x.args[0], y, z) if is_step else call("where", x == 0, z, y)


_SHARED = "sqrt exp log sin cos tan asin acos atan atan2 sinh cosh tanh erf erfc abs"
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in _SHARED.split()},
    "sec": lambda x: 1 / math.cos(x),
    "csc": lambda x: 1 / math.sin(x),
    "cot": lambda x: math.cos(x) / math.sin(x),
    "min": math.minimum,
    "max": math.maximum,
    "floor": lambda x: call("floor", x),
    "ceil": lambda x: -call("floor", -x),
    "step": lambda x: as_real(x >= 0),
    "delta": lambda x: as_real(x == 0),
    "select": _select,
    "square": lambda x: x**2,
    "cube": lambda x: x**3,
    "recip": lambda x: 1 / x,
}


class _Names(dict[str, Any]):
    """A definition that cannot be read does harm only where it is used."""

    def __getitem__(self, name: str) -> Any:
        if isinstance(value := super().__getitem__(name), ValueError):
            raise value
        return value


def parse_lepton(
    text: str, names: Mapping[str, Operand], functions: Mapping[str, Callable[..., Any]]
) -> Real:
    """An expression, then definitions as in "k*d^2; d = r - r0". Each may use those after it."""
    if not isinstance(text, str):
        raise TypeError(f"an expression is text such as 'k*(r-r0)^2', but got {text!r}")
    if len(text) > LONGEST:
        raise ValueError(
            f"the expression has {len(text):,} characters, and may have {LONGEST:,}: split it up"
        )
    syntax, known = Syntax({**FUNCTIONS, **functions}, _LONGEST_PART, has_logic=False), _Names(names)

    def read(part: str) -> Real:
        return parse(part, known, lambda name: "give it a value or a definition", syntax)[0]

    main, *definitions = text.split(";")
    for definition in filter(str.strip, reversed(definitions)):
        name, sign, value = definition.partition("=")
        if not (sign and name.strip()):
            raise ValueError(f"{definition.strip()[:60]!r} defines nothing: write name = value after a ';'")
        try:
            known[name.strip()] = read(value)
        except ValueError as error:
            known[name.strip()] = error
    return read(main)
