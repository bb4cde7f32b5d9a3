"""Lower expression graphs to a Routine.

Whatever depends on run-time parameters alone is hoisted out, to be worked out once on the host.
Powers become multiplications, and no root of r2 is taken unless an odd power of r needs it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import Any, TypeVar

from ..expr.graph import CONDITIONS, Real, call, constant, product, split_scale, symbol, weighted_sum
from ..expr.node import walk
from .ir import PLACES, Routine, Step

# How these are best computed depends on what uses them: r**-2 needs no r, and -2*x*y no x*y.
_LOWERED_BY_USER = ("symbol", "product", "sqrt")
_KEPT = 256
_LOWERED: dict[object, tuple[Any, list[Real]]] = {}
T = TypeVar("T")


class Constants:
    """The hoisted expressions of a whole program. `uniform` names the symbols they may use."""

    def __init__(self, uniform: Iterable[str]) -> None:
        self.uniform = frozenset(uniform)
        self.expressions: list[Real] = []
        self._index: dict[str, int] = {}

    def covers(self, node: Real) -> bool:
        if not self.uniform:  # a routine may then have no constants to read at all
            return node.op == "constant"
        return node.symbols <= self.uniform and node.op not in CONDITIONS

    def index(self, node: Real) -> int:
        if node.key not in self._index:
            self._index[node.key] = len(self.expressions)
            self.expressions.append(node)
        return self._index[node.key]


def lowered_once(
    key: object, symbols: Iterable[str], constants: Constants, lower: Callable[[Constants], T]
) -> tuple[T, list[int]]:
    """Routines with constants of their own, and the places of those among the program's.

    Another term's toggle moves their constants, and changes nothing else.
    `key` is all that they depend on, and `symbols` has all that they could hoist.
    """
    uniform = constants.uniform.intersection(symbols)
    key = key, uniform
    if (known := _LOWERED.get(key)) is None:
        if len(_LOWERED) >= _KEPT:
            _LOWERED.clear()
        own = Constants(uniform)
        known = _LOWERED[key] = lower(own), own.expressions
    return known[0], [constants.index(each) for each in known[1]]


class Builder:
    """Collects the steps of one routine, each only once.

    With `shares_roots`, r and the inverse square of any root come from the reciprocal root, which suits a
    routine that needs both odd and even powers.
    """

    def __init__(self, constants: Constants, shares_roots: bool = False) -> None:
        self.constants, self._shares_roots = constants, shares_roots
        self.steps: list[Step] = []
        self.names: dict[int, str] = {}
        self.comments: dict[int, str] = {}
        self.term = ""
        self._position: dict[Step, int] = {}
        self._lowered: dict[str, int] = {}
        self._gaussians: dict[int, str] = {}
        self._powers: dict[tuple[str, int], int] = {}
        self._definitions: dict[str, Real | Step] = {}

    def define(self, name: str, meaning: Real | Step) -> None:
        """Say what a symbol is. One that is neither defined nor uniform is an input."""
        self._definitions[name] = meaning

    def begin(self, term: str, comment: str) -> None:
        self.term = term
        self.comments[len(self.steps)] = comment

    def emit(self, op: str, *args: int, data: str | float = 0, name: str = "") -> int:
        step = Step(op, args, data)
        if step not in self._position:
            self._position[step] = len(self.steps)
            self.steps.append(step)
        if name:
            self.names.setdefault(self._position[step], name)
        return self._position[step]

    def lower(self, root: Real, name: str = "") -> int:
        result = self._lower(root)
        if name and self.steps[result].op != "literal":
            self.names.setdefault(result, name)
        return result

    def finish(self, name: str, doc: str, outputs: Mapping[str, int]) -> Routine:
        found = ((step, self._lowered.get(key)) for step, key in self._gaussians.items())
        gaussians = tuple((step, other) for step, other in found if other and self.steps[other].op == "exp")
        return Routine(name, doc, tuple(self.steps), dict(outputs), self.names, self.comments, gaussians)

    def _lower(self, node: Real) -> int:
        if node.key not in self._lowered:
            # Lower nested functions from the inside out, so that long chains do not recurse deeply.
            for inner in walk([node], self._pending):
                if inner is node or (self._pending(inner) and _stands_alone(inner)):
                    self._lowered[inner.key] = self._translate(inner)
                elif inner.op == "sqrt" and self._pending(inner):
                    self._lower(inner.args[0])  # needed whether or not the root is taken
        return self._lowered[node.key]

    def _pending(self, node: Real) -> bool:
        return node.key not in self._lowered and not self.constants.covers(node)

    def _translate(self, node: Real) -> int:
        if node.op == "constant":
            return self.emit("literal", data=node.value)
        if self.constants.covers(node):
            name = _name_of(node) or _name_of_multiple(node) or f"{self.term}_constant"
            return self.emit("constant", data=self.constants.index(node), name=name)
        if node.op == "symbol":
            return self._symbol(node.name)
        if node.op == "sum":
            return self._sum(node)
        if node.op == "product":
            return self._product(node, 1.0)
        if node.op == "stationary":
            return self._lower(node.args[0])
        if node.op == "entry":
            return self.emit("lookup", self._lower(node.args[0] + node.args[1]))
        if node.op == "coefficient":
            table, row, place = node.args
            return self.emit(
                PLACES[int(place.value)], self.emit("row", self._lower(table / 4 + row), name="cubic")
            )
        for erfc, key in self._gaussians.items():
            if key == node.key:  # spelt as within erfc itself, so that a GPU's compiler takes it once
                (x,) = self.steps[erfc].args
                return self.emit("exp", self.emit("neg", self.emit("mul", x, x)))
        step = self.emit(node.op, *map(self._lower, node.args))
        if node.op == "erfc":
            self._gaussians[step] = call("exp", -(node.args[0] ** 2)).key
        return step

    def _symbol(self, name: str) -> int:
        meaning = self._definitions.get(name)
        if isinstance(meaning, Real):
            shared = self._shares_roots and name == "r"
            return self._power(symbol(name), 1) if shared else self.lower(meaning, name)
        if meaning is not None:
            return self.emit(meaning.op, data=meaning.data, name=name)
        return self.emit("input", data=name, name=name)

    def _sum(self, node: Real) -> int:
        terms = list(zip(node.args, node.weights, strict=True))
        hoisted = weighted_sum([term for term in terms if self.constants.covers(term[0])], node.value)
        signed = [(w < 0, self._product(arg, abs(w))) for arg, w in terms if not self.constants.covers(arg)]
        scale, _ = split_scale(hoisted)
        if scale:
            signed.append((scale < 0, self._lower(-hoisted if scale < 0 else hoisted)))
        signed.sort(key=lambda term: term[0])
        negative, total = signed[0]
        total = self.emit("neg", total) if negative else total
        for negative, term in signed[1:]:
            total = self.emit("sub" if negative else "add", total, term)
        return total

    def _product(self, node: Real, scale: float) -> int:
        factors = list(zip(node.args, node.weights, strict=True)) if node.op == "product" else [(node, 1)]
        fixed = [factor for factor in factors if self.constants.covers(factor[0])]
        hoisted = product([(scale, 1), *fixed]) if fixed else constant(scale)
        values = [] if hoisted.op == "constant" and hoisted.value == 1 else [self._lower(hoisted)]
        varying = [factor for factor in factors if not self.constants.covers(factor[0])]
        varying.sort(key=lambda factor: "r" in factor[0].symbols)  # what both atoms fix comes first
        values += [self._power(base, int(exponent)) for base, exponent in varying]
        return reduce(lambda a, b: self.emit("mul", a, b), values)

    def _radicand(self, base: Real) -> Real | None:
        """x, if `base` is sqrt(x) or a name for it."""
        meaning = self._definitions.get(base.name, base)
        return meaning.args[0] if isinstance(meaning, Real) and meaning.op == "sqrt" else None

    def _power(self, base: Real, exponent: int) -> int:
        if (key := (base.key, exponent)) not in self._powers:
            self._powers[key] = self._new_power(base, exponent)
        return self._powers[key]

    def _new_power(self, base: Real, exponent: int) -> int:
        radicand = self._radicand(base)
        stem = _name_of(base)
        name = stem and "inverse_" * (exponent < 0) + _with_exponent(stem, abs(exponent))
        if radicand is not None and abs(exponent) <= 2:
            square = self.lower(radicand, stem and _with_exponent(stem, 2))
            if exponent == 2:
                return square
            if self._shares_roots and (exponent == -2 or (base.name == "r" and exponent == 1)):
                inverse = self._power(base, -1)
                return self.emit("mul", inverse, square if exponent == 1 else inverse, name=name)
            return self.emit({1: "sqrt", -1: "rsqrt", -2: "reciprocal"}[exponent], square, name=name)
        if exponent == 1:
            return self.lower(base, name)
        if exponent == -1:
            return self.emit("reciprocal", self._lower(base), name=name)
        if abs(exponent) == 2 and split_scale(base)[1].op == "product":
            return self.lower(base**exponent, name)  # (sigma/r)**2 needs no root
        sign, size = (1 if exponent > 0 else -1), abs(exponent)
        first = size // 2 if size % 4 == 0 or size == 2 else (size - 2 if size % 2 == 0 else size - 1)
        one = self._power(base, sign * first)
        other = one if 2 * first == size else self._power(base, sign * (size - first))
        return self.emit("mul", one, other, name=name)


def _stands_alone(node: Real) -> bool:
    """Whether the node is computed as it is, whatever uses it."""
    return node.op not in _LOWERED_BY_USER and split_scale(node)[1] is node


def _with_exponent(stem: str, exponent: int) -> str:
    return stem if exponent == 1 else f"{stem}{'_' * stem[-1].isdigit()}{exponent}"


def _name_of_multiple(node: Real) -> str:
    """A name such as epsilon_times_4, which still fits when another term shares the constant."""
    scale, rest = split_scale(node)
    return f"{rest.name}_times_{scale:.0f}" if rest.name and scale.is_integer() and 0 < scale < 1000 else ""


def _name_of(node: Real) -> str:
    """A name such as sigma_over_r for a short product of symbols; else nothing."""
    if node.op == "symbol":
        return node.name
    if node.op != "product" or len(node.args) > 2 or any(arg.op != "symbol" for arg in node.args):
        return ""
    factors = list(zip(node.args, node.weights, strict=True))
    above = "_".join(_with_exponent(arg.name, int(power)) for arg, power in factors if power > 0)
    below = "_".join(_with_exponent(arg.name, -int(power)) for arg, power in factors if power < 0)
    return f"{above}_over_{below}" if above and below else above or f"inverse_{below}"
