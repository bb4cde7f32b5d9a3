"""Typed text to an expression graph. Nothing that is typed is ever run.

Python's parser sees only a skeleton, with one placeholder for every number and name, and settles the
precedence. The tree that it returns is read against an allow-list.
"""

import ast
import difflib
import inspect
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from math import isfinite
from typing import Any, NamedTuple, NoReturn

from . import math
from .graph import Operand, Real, as_real, constant
from .tokens import DEEPEST_NESTING, LONGEST_FORMULA, Token, canonical, refuse, refuse_nesting, split

FUNCTIONS: dict[str, Callable[..., Any]] = {
    name: getattr(math, name) for name in math.__all__ if name not in ("pi", "wrap")
}
_OPERATORS: dict[type[ast.AST], Callable[..., Real]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.And: operator.and_,
    ast.Or: operator.or_,
}
_OTHER_SPELLINGS = {
    "ln": "log(...), which is the natural logarithm",
    "log10": "log(...)/log(10)",
    "e": "exp(x) for e^x",
    "pow": "x^y",
    "min": "minimum(a, b)",
    "max": "maximum(a, b)",
    "step": "where(x > 0, 1, 0)",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "\u03c0": "pi",
}


class Syntax(NamedTuple):
    functions: Mapping[str, Callable[..., Any]] = FUNCTIONS
    longest: int = LONGEST_FORMULA
    has_logic: bool = True


def parse(
    text: str,
    names: Mapping[str, Operand],
    explain: Callable[[str], str] = lambda name: "remove it",
    syntax: Syntax = Syntax(),
) -> tuple[Real, set[str]]:
    """The graph of `text`, and which of `names` it mentions. `explain` gives an unknown name's remedy."""
    reader = _Reader(text, names, explain, syntax)
    return as_real(reader.read(reader.tree, 0)), reader.mentioned


class _Reader:
    def __init__(
        self, text: str, names: Mapping[str, Operand], explain: Callable[[str], str], syntax: Syntax
    ) -> None:
        self.text, self.names, self.explain, self.functions = text, names, explain, syntax.functions
        self.spellings = _OTHER_SPELLINGS if self.functions is FUNCTIONS else {}
        self.mentioned: set[str] = set()
        self.tokens: dict[int, Token] = {}  # by their column in the skeleton
        skeleton, signs = "", 0
        for token in split(text, syntax.longest, syntax.has_logic):
            self.tokens[len(skeleton)] = token
            skeleton += (token.text.replace("^", "**") if token.kind == "sign" else "x") + " "
            signs = signs + 1 if token.text in ("+", "-") else 0
            if signs > DEEPEST_NESTING + 1:  # Python's own parser would run out of stack
                refuse_nesting(text, token.at)
        self.tree = ast.parse(skeleton, mode="eval").body

    def refuse(self, node: ast.expr, fault: str, remedy: str) -> NoReturn:
        refuse(self.text, self.tokens[node.col_offset].at, fault, remedy)

    def read(self, node: ast.expr, depth: int) -> Real:
        if depth > DEEPEST_NESTING:
            refuse_nesting(self.text, self.tokens[node.col_offset].at)
        chain = []  # a + b + c + ... leans left, and is long but not nested
        while isinstance(node, ast.BinOp):
            chain.append(node)
            node = node.left
        value = self.finite(node, self.operand(node, depth + 1))
        for link in reversed(chain):
            value = self.finite(link, _OPERATORS[type(link.op)](value, self.read(link.right, depth + 1)))
        return value

    def operand(self, node: ast.expr, depth: int) -> Real:
        if isinstance(node, ast.Name):
            return self.leaf(node)
        if isinstance(node, ast.Call):
            return self.call(node, depth)
        if isinstance(node, ast.UnaryOp):
            return _OPERATORS[type(node.op)](self.read(node.operand, depth))
        if isinstance(node, ast.BoolOp):
            return reduce(_OPERATORS[type(node.op)], [self.read(value, depth) for value in node.values])
        if isinstance(node, ast.Compare):
            sides = [self.read(side, depth) for side in (node.left, *node.comparators)]
            tests = zip(node.ops, sides, sides[1:], strict=False)
            return reduce(operator.and_, [_OPERATORS[type(op)](a, b) for op, a, b in tests])
        self.refuse(node, "this cannot be read", "use numbers, names, round brackets and + - * / ^")

    def leaf(self, node: ast.Name) -> Real:
        token = self.tokens[node.col_offset]
        if token.kind == "number":
            return constant(float(token.text))
        name = canonical(token.text)
        if name in self.functions and name not in self.names:
            self.refuse(node, f"the function {name} has no argument", f"write {name}(...)")
        if name not in self.names:
            other = f"write {self.spellings[name]}, or " if name in self.spellings else ""
            self.refuse(node, f"unknown name {token.text!r}", other + self.explain(name))
        self.mentioned.add(name)
        return as_real(self.names[name])

    def call(self, node: ast.Call, depth: int) -> Real:
        name = canonical(self.tokens[node.col_offset].text)
        if name in self.names and name not in self.functions:
            self.refuse(node, f"{name} is no function", f"write {name}*(...) to multiply")
        if name not in self.functions:
            close = difflib.get_close_matches(name.lower(), self.functions, n=1)
            other = self.spellings.get(name) or (close[0] if close else "")
            remedy = f"write {other}" if other else f"choose from {', '.join(self.functions)}"
            self.refuse(node, f"unknown function {name!r}", remedy)
        wanted = list(inspect.signature(self.functions[name]).parameters)
        if len(node.args) != len(wanted):
            remedy = f"write {name}({', '.join(wanted)}), and decimals with a point, as in 1.5"
            self.refuse(node, f"{name} takes {len(wanted)} but is given {len(node.args)} arguments", remedy)
        return as_real(self.functions[name](*(self.read(argument, depth) for argument in node.args)))

    def finite(self, node: ast.expr, value: Real) -> Real:
        if not all(map(isfinite, (value.value, *value.weights))):
            remedy = "look for a division by zero, a huge power, or the root or logarithm of a negative"
            self.refuse(node, "the value is infinite or undefined", remedy)
        return value
