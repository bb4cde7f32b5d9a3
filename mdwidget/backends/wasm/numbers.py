"""The numbers that a page's controls and its time change, and all that follow from them.

Until the page has worked one out, a *tag* stands for it: a real number that no term has, and that tells its
place. Tags pass through the compiler and the engine like any value, and so show where each belongs.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...base.checks import Floats, Indices
from ...compiler.lowering import Builder, Constants
from ...expr.evaluate import evaluate
from ...expr.graph import Real, as_real, rebuild, symbol
from ...expr.node import walk
from ..cpu.simd.lanes import Kernel
from ..cpu.simd.printer import OPERATIONS
from . import toolchain

# The first ones. The times are as in `compiler.stages.TIMES`.
NOW, EARLY, LATE, ONE, TEMPERATURE, FREEDOM, PULL_STIFFNESS, ANCHOR = range(8)
_FIRST_FREE = ANCHOR + 3
_MOST, _UNIT = 2**23, -(2.0**77)  # single precision holds every tag exactly


def tag(places: Any) -> Any:
    return (_MOST + places) * _UNIT


def tags_in(values: NDArray[Any]) -> tuple[Indices, Indices]:
    """Where a flat array has tags, and their places among the numbers."""
    found = np.flatnonzero((values <= tag(0)) & (values > tag(_MOST)))
    return found.astype(np.int32), (values[found] / _UNIT - _MOST).astype(np.int32)


def _place_of(value: object) -> int | None:
    is_tag = isinstance(value, float) and tag(_MOST) < value <= tag(0)
    return round(value / _UNIT - _MOST) if isinstance(value, float) and is_tag else None


class Numbers:
    """Each is given by a control, or linear in those that are, or a graph of either kind."""

    def __init__(self) -> None:
        self.values = [float(place == ONE) for place in range(_FIRST_FREE)]
        self._shares: list[tuple[Indices, int, Floats]] = []
        self._graphs: dict[str, tuple[int, Real]] = {}
        self._known: dict[object, float] = {}

    def given(self, value: float) -> int:
        self.values.append(value)
        return len(self.values) - 1

    def linear(self, offsets: Floats, slopes: Mapping[int, Floats]) -> Floats:
        """`offsets` plus slopes times the given numbers at those places, as tags where there is a slope."""
        moves = sum((each != 0 for each in slopes.values()), np.zeros(offsets.shape, bool))
        places = len(self.values) + np.arange(np.count_nonzero(moves), dtype=np.int32)
        self.values += [0.0] * len(places)
        for source, factors in {ONE: offsets, **slopes}.items():
            counts = (factors[moves] != 0) | (source == ONE)
            self._shares.append((places[counts], source, factors[moves][counts]))
        result = offsets.copy()
        result[moves] = tag(places.astype(np.float64))
        return result

    def constant(self, graph: Real, values: Mapping[str, Any]) -> float:
        """Its value, or a tag if any of the values that it reads is one."""
        own = {name: values[name] for name in sorted(graph.symbols)}
        key = graph.key, *own.values()
        if key not in self._known:
            places = {name: place for name, value in own.items() if (place := _place_of(value)) is not None}
            self._known[key] = self._tagged(graph, own, places) if places else float(evaluate(graph, own))
        return self._known[key]

    def _tagged(self, graph: Real, values: Mapping[str, Any], places: Mapping[str, int]) -> float:
        def moves(node: Real) -> bool:
            return not node.symbols.isdisjoint(places)

        done: dict[str, Real] = {}
        for node in walk([graph], moves):
            if not moves(node):
                done[node.key] = as_real(float(evaluate(node, values)))
            elif node.op == "symbol":
                done[node.key] = symbol(f"n{places[node.name]}")
            else:
                done[node.key] = rebuild(node, [done[arg.key] for arg in node.args])
        if (root := done[graph.key]).op == "symbol":
            return float(tag(int(root.name[1:])))
        if root.key not in self._graphs:
            self._graphs[root.key] = self.given(0.0), root
        return float(tag(self._graphs[root.key][0]))

    def shares(self) -> tuple[Indices, Floats]:
        """As `share_places` and `share_slopes`."""
        places = [np.column_stack([own, np.full_like(own, source)]) for own, source, _ in self._shares]
        slopes = [factors for _, _, factors in self._shares]
        return np.concatenate([np.zeros((0, 2), np.int32), *places]), np.concatenate([np.zeros(0), *slopes])

    def kernel(self) -> toolchain.Module:
        """Works out the graphs."""

        def print_ir() -> str:
            builder, kernel = Builder(Constants(())), Kernel("double")
            outputs = {str(place): builder.lower(graph) for place, graph in self._graphs.values()}
            numbers = kernel.array("numbers")
            leaves = {
                "literal": numbers.load(0, 1).like,
                "input": lambda name: numbers.load(int(name[1:]), 1),
            }
            for place, value in builder.finish("", "", outputs).run(OPERATIONS | leaves).items():
                numbers.store(int(place), value)
            return kernel.finish()

        key = "numbers", [(place, key) for key, (place, _) in self._graphs.items()]
        module: toolchain.Module = toolchain.compiled(key, print_ir)[0]
        return module
