"""The expression graph that an energy function records when it is traced, that is, called on symbols.

Sums and products are flat and sorted, so equal expressions get equal keys in every process,
like terms collect, and zeros and ones vanish as the graph is built.
"""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn, TypeAlias

import numpy as np

from .evaluate import evaluate
from .math import apply_ufunc
from .node import Node, walk
from .text import as_text

Operand: TypeAlias = "Real | float"
_Transform: TypeAlias = Callable[["Real", Mapping[str, Operand]], "Real"]

CONDITIONS = frozenset({"less", "less_equal", "equal", "and", "or", "not"})
MAX_INTEGER_POWER = 128
_CACHE_SIZE = 512


class Real(Node):
    """A number that is not known yet. Arithmetic on it records a graph."""

    __slots__ = ()

    @classmethod
    def apply(cls, op: str, *operands: Any) -> Real:
        return call(op, *operands)

    def __reduce__(self) -> tuple[Any, ...]:
        # Flat, since pickle would recurse once per level of a long chain.
        nodes = list(walk([self]))
        place = {node.key: index for index, node in enumerate(nodes)}
        rows = [(n.op, [place[arg.key] for arg in n.args], n.weights, n.value, n.name) for n in nodes]
        return _from_rows, (rows,)

    def __repr__(self) -> str:
        return as_text(self)

    def __add__(self, other: Operand) -> Real:
        return weighted_sum([(self, 1.0), (other, 1.0)])

    def __sub__(self, other: Operand) -> Real:
        return weighted_sum([(self, 1.0), (other, -1.0)])

    def __rsub__(self, other: Operand) -> Real:
        return weighted_sum([(other, 1.0), (self, -1.0)])

    def __neg__(self) -> Real:
        return weighted_sum([(self, -1.0)])

    def __pos__(self) -> Real:
        return self

    def __mul__(self, other: Operand) -> Real:
        return product([(self, 1), (other, 1)])

    def __truediv__(self, other: Operand) -> Real:
        return product([(self, 1), (other, -1)])

    def __rtruediv__(self, other: Operand) -> Real:
        return product([(other, 1), (self, -1)])

    def __pow__(self, other: Operand) -> Real:
        return power(self, other)

    def __rpow__(self, other: Operand) -> Real:
        return power(other, self)

    def __abs__(self) -> Real:
        return call("where", self < 0, -self, self)

    __radd__ = __add__
    __rmul__ = __mul__

    def __lt__(self, other: Operand) -> Real:
        return call("less", self, other)

    def __le__(self, other: Operand) -> Real:
        return call("less_equal", self, other)

    def __gt__(self, other: Operand) -> Real:
        return call("less", other, self)

    def __ge__(self, other: Operand) -> Real:
        return call("less_equal", other, self)

    def __eq__(self, other: Operand) -> Real:  # type: ignore[override]
        return call("equal", self, other)

    def __ne__(self, other: Operand) -> Real:  # type: ignore[override]
        return ~(self == other)

    def __and__(self, other: Operand) -> Real:
        return call("and", self, other)

    def __or__(self, other: Operand) -> Real:
        return call("or", self, other)

    def __invert__(self) -> Real:
        return call("not", self)

    __rand__ = __and__
    __ror__ = __or__

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "`if`, `and`, `or`, `min` and `max` cannot branch on a value that differs from atom to atom: "
            "write md.math.where(r < a, one, other), join conditions with & and |, "
            "or use md.math.minimum and md.math.maximum"
        )

    def __float__(self) -> NoReturn:
        raise TypeError(
            "this value is only known inside the kernel, so Python's `math` module and float() cannot "
            "take it: use md.math.exp or np.exp, and likewise for other functions"
        )

    def __index__(self) -> NoReturn:
        raise TypeError(
            "a parameter can change while the simulation runs, so it cannot count a loop or index a list: "
            "use a plain number from outside the function"
        )

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Real:
        return _ufunc(ufunc.__name__ if method == "__call__" and not options else method, inputs)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Real:
        return _ufunc(function.__name__, (*args, *options.values()))


def _ufunc(name: str, inputs: Iterable[Any]) -> Real:
    result: Real = apply_ufunc(name, (arg if isinstance(arg, Real) else as_real(arg) for arg in inputs))
    return result


def _from_rows(rows: Iterable[tuple[str, list[int], tuple[float, ...], float, str]]) -> Real:
    nodes: list[Real] = []
    for op, args, weights, value, name in rows:
        nodes.append(Real(op, tuple(nodes[index] for index in args), weights, value, name))
    return nodes[-1]


def constant(value: float) -> Real:
    return _constant(float(value))


@functools.lru_cache(maxsize=_CACHE_SIZE)
def _constant(value: float) -> Real:
    return Real("constant", value=value)


@functools.lru_cache(maxsize=_CACHE_SIZE)
def symbol(name: str) -> Real:
    return Real("symbol", name=name)


ZERO, ONE = constant(0.0), constant(1.0)


def as_real(value: Any) -> Real:
    """Wrap a plain number; a condition counts as 1 or 0."""
    if isinstance(value, Real):
        return Real("where", (value, ONE, ZERO)) if value.op in CONDITIONS else value
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, numbers.Real | np.bool_):
        return constant(float(value))
    raise TypeError(f"an energy is built from single real numbers, but got a {type(value).__name__}")


def as_condition(value: Any) -> Real:
    if isinstance(value, Real) and value.op in CONDITIONS:
        return value
    return Real("not", (Real("equal", (as_real(value), ZERO)),))


def is_zero(node: Real) -> bool:
    return node.key == ZERO.key


def split_scale(node: Real) -> tuple[float, Real]:
    """Write `node` as a number times the rest."""
    if node.op == "constant":
        return node.value, ONE
    if node.op == "sum" and len(node.args) == 1 and node.value == 0:
        return node.weights[0], node.args[0]
    return 1.0, node


def _collect(pairs: Iterable[tuple[Real, float]]) -> tuple[tuple[Real, ...], tuple[float, ...]]:
    """Add the weights of equal nodes, drop the zeros, and sort: symbols first, by name."""
    nodes: dict[str, Real] = {}
    totals: dict[str, float] = {}
    for node, weight in pairs:
        nodes[node.key] = node
        totals[node.key] = totals.get(node.key, 0) + weight
    keys = sorted((key for key in nodes if totals[key]), key=lambda key: (nodes[key].name or "~", key))
    return tuple(nodes[key] for key in keys), tuple(totals[key] for key in keys)


def weighted_sum(terms: Iterable[tuple[Operand, float]], offset: float = 0.0) -> Real:
    flat: list[tuple[Real, float]] = []
    for term, weight in terms:
        node = as_real(term)
        if node.op in ("sum", "constant"):
            offset += weight * node.value
            flat += [(arg, weight * inner) for arg, inner in zip(node.args, node.weights, strict=True)]
        else:
            flat.append((node, float(weight)))
    args, weights = _collect(flat)
    if not args:
        return constant(offset)
    if weights == (1.0,) and offset == 0:
        return args[0]
    return Real("sum", args, weights, offset)


def product(factors: Iterable[tuple[Operand, float]]) -> Real:
    scale = np.float64(1.0)
    flat: list[tuple[Real, float]] = []
    for factor, exponent in factors:
        node = as_real(factor)
        number, rest = split_scale(node)
        simple = number == 1 and len(rest.args) == 1
        if abs(exponent) > 2 and node.op != "constant" and not simple:
            # (sigma/r)**50 stays whole: sigma**50 alone would underflow in single precision.
            flat.append((node, exponent))
            continue
        if number != 1:
            with np.errstate(all="ignore"):
                scale *= np.float64(number) ** exponent
        if rest.op == "product":
            flat += [(arg, exponent * inner) for arg, inner in zip(rest.args, rest.weights, strict=True)]
        elif rest.op != "constant":
            flat.append((rest, exponent))
    args, weights = _collect(flat)
    if not args or scale == 0:
        return constant(float(scale))
    whole = args[0] if weights == (1,) else Real("product", args, tuple(map(int, weights)))
    return weighted_sum([(whole, float(scale))])


def power(base: Operand, exponent: Operand) -> Real:
    base, exponent = as_real(base), as_real(exponent)
    if exponent.op == "constant" and abs(exponent.value) <= MAX_INTEGER_POWER:
        if exponent.value.is_integer():
            return product([(base, int(exponent.value))])
        if exponent.value == 0.5 or (exponent.value < 0 and (2 * exponent.value).is_integer()):
            return product([(call("sqrt", base), int(2 * exponent.value))])
    return call("pow", base, exponent)


def call(op: str, *operands: Any) -> Real:
    """Apply one of the graph's functions or conditions."""
    if op in ("and", "or", "not"):
        return Real(op, tuple(map(as_condition, operands)))
    if op == "where":
        one, other = as_real(operands[1]), as_real(operands[2])
        return one if one.key == other.key else Real(op, (as_condition(operands[0]), one, other))
    node = Real(op, tuple(map(as_real, operands)))
    if node.symbols or op in CONDITIONS:
        return node
    return constant(float(evaluate(node, {})))


def rebuild(node: Real, args: Iterable[Real]) -> Real:
    """The operation of `node` on other operands."""
    if node.op == "sum":
        return weighted_sum(zip(args, node.weights, strict=True), node.value)
    if node.op == "product":
        return product(zip(args, node.weights, strict=True))
    return power(*args) if node.op == "pow" else call(node.op, *args)


def memoized(transform: _Transform) -> _Transform:
    """Cache a transform: every toggle asks for the same few graphs, which take over a frame to make."""
    known: dict[tuple[object, ...], Real] = {}

    @functools.wraps(transform)
    def cached(root: Real, by_name: Mapping[str, Operand]) -> Real:
        names = sorted(root.symbols & by_name.keys())
        key = root.key, *((name, as_real(by_name[name]).key) for name in names)
        if (result := known.get(key)) is None:
            if len(known) >= _CACHE_SIZE:
                known.clear()
            result = known[key] = transform(root, by_name)
        return result

    return cached


@memoized
def substitute(root: Real, replacements: Mapping[str, Operand]) -> Real:
    """Replace symbols, all at once."""

    def affected(node: Real) -> bool:
        return not node.symbols.isdisjoint(replacements)

    done: dict[str, Real] = {}
    for node in walk([root], affected):
        if not affected(node):
            done[node.key] = node
        elif node.op == "symbol":
            done[node.key] = as_real(replacements[node.name])
        else:
            done[node.key] = rebuild(node, [done[arg.key] for arg in node.args])
    return done[root.key]
