"""A graph as rows of plain data, for files. A row names its operands by their earlier rows' places."""

from collections.abc import Sequence
from typing import Any

from .functions import OPERATIONS
from .graph import Real, as_real, constant, rebuild, symbol
from .node import walk

MOST_ROWS = 100_000
_HIGHEST_POWER = 2**20


def to_rows(root: Real) -> list[list[Any]]:
    """["symbol", name], ["constant", value], ["sum", operands, weights, offset],
    ["product", operands, powers] or [function, operands]. The last row is the root.
    """
    place: dict[str, int] = {}
    rows: list[list[Any]] = []
    for node in walk([root]):
        operands = [place[arg.key] for arg in node.args]
        details: dict[str, list[Any]] = {
            "symbol": [node.name],
            "constant": [node.value],
            "sum": [operands, node.weights, node.value],
            "product": [operands, node.weights],
        }
        place[node.key] = len(rows)
        rows.append([node.op, *details.get(node.op, [operands])])
    _check_size(rows)
    return rows


def _check_size(rows: Sequence[object]) -> None:
    if not 0 < len(rows) <= MOST_ROWS:
        raise ValueError(f"an expression has {len(rows):,} operations, and may have 1 to {MOST_ROWS:,}")


def from_rows(rows: Sequence[Sequence[Any]]) -> Real:
    """Only the graph's own operations come out, whatever the rows say."""
    _check_size(rows)
    nodes: list[Real] = []
    for row in rows:
        match row:
            case ["symbol", str(name)] if name:
                nodes.append(symbol(name))
                continue
            case ["constant", float(value)]:
                nodes.append(constant(value))
                continue
            case ["sum", operands, weights, float(offset)]:
                pattern = Real("sum", weights=tuple(map(float, weights)), value=offset)
            case ["product", operands, powers] if all(
                abs(n) <= _HIGHEST_POWER and n % 1 == 0 for n in powers
            ):
                pattern = Real("product", weights=tuple(map(int, powers)))
            case [str(op), operands] if op in OPERATIONS and len(operands) == OPERATIONS[op].operands:
                pattern = Real(op)
            case _:
                raise ValueError(f"{str(row)[:60]} is no operation of an expression")
        nodes.append(rebuild(pattern, [nodes[index] for index in operands]))
    return as_real(nodes[-1])
