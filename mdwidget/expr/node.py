"""The nodes of an expression graph, as plain data, and the order in which to visit them."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self, TypeVar


class Node:
    """An operation and its operands. Equal expressions have equal keys.

    `op` is "constant" (`value`), "symbol" (`name`), "sum" (`value` plus `weights` times `args`),
    "product" (`args` to the integer powers `weights`), or the name of a function of `args`.
    """

    __slots__ = ("args", "key", "name", "op", "symbols", "value", "weights")

    def __init__(
        self,
        op: str,
        args: tuple[Self, ...] = (),
        weights: tuple[float, ...] = (),
        value: float = 0.0,
        name: str = "",
    ) -> None:
        self.op, self.weights, self.name = op, weights, name
        self.args: tuple[Self, ...] = args
        self.value = float(value) + 0.0  # no negative zero
        content = repr((op, [arg.key for arg in args], weights, self.value, name))
        self.key: str = hashlib.blake2b(content.encode(), digest_size=12).hexdigest()
        own = frozenset([name] if name else [])
        self.symbols: frozenset[str] = own.union(*(arg.symbols for arg in args))

    @classmethod
    def apply(cls, op: str, *operands: Any) -> Self:
        """Record one of the graph's functions or conditions."""
        raise NotImplementedError


_Node = TypeVar("_Node", bound=Node)


def walk(roots: Iterable[_Node], into: Callable[[_Node], bool] = lambda node: True) -> Iterator[_Node]:
    """Yield each distinct node once, operands first; `into` says whose operands to visit."""
    seen: set[str] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, ready = stack.pop()
        if ready:
            yield node
        elif node.key not in seen:
            seen.add(node.key)
            stack.append((node, True))
            if into(node):
                stack += [(arg, False) for arg in reversed(node.args)]
