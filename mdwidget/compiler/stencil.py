"""From a traced stencil to the straight-line code of its value, its jvp or its row of the Jacobian."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..base.checks import Floats
from ..expr.autodiff import guarded_tangent
from ..expr.evaluate import evaluate
from ..expr.graph import ONE, Real, symbol
from .ir import Routine
from .lowering import Builder, Constants
from .print_python import print_body, print_function


def point_name(array: str, offset: int) -> str:
    return f"{array}_{'left' if offset < 0 else 'right'}_{abs(offset)}" if offset else f"{array}_here"


def _wrapped(offset: int) -> str:
    return f"(i {'-' if offset < 0 else '+'} {abs(offset)}) % n"


@dataclass(frozen=True, eq=False)
class Formulas:
    """The code for one point i of a stencil, and the constants that it reads."""

    routine: Routine
    reads: Mapping[str, tuple[str, int]]  # each input's array, "u" or "du", and its offset from i
    columns: tuple[int, ...]  # for each output, the offset from i of its column in the Jacobian
    constants: Floats

    def source(self) -> str:
        inputs = {name: f"{array}[{_wrapped(offset)}]" for name, (array, offset) in self.reads.items()}
        body, outputs = print_body(self.routine, inputs, {})
        values = " ".join(f"real({text})," for text in outputs.values())
        columns = " ".join(f"{_wrapped(offset)}," for offset in self.columns)
        body.append(f"return ({values}), ({columns})")
        return print_function(self.routine.name, "u, du, i, n, constants", self.routine.doc, body)


@dataclass(frozen=True, eq=False)
class Traced:
    root: Real
    offsets: tuple[int, ...]
    parameters: Mapping[str, float]

    def value(self) -> Formulas:
        return self._lower("The value at point i.", {0: self.root})

    def jvp(self) -> Formulas:
        seeds = {point_name("u", offset): symbol(point_name("du", offset)) for offset in self.offsets}
        return self._lower(
            "The change at point i as u moves along du.", {0: guarded_tangent(self.root, seeds)}
        )

    def slopes(self, length: int) -> Formulas:
        """Offsets that wrap onto one point are seeded together, so that no column comes twice."""
        same_point: dict[int, list[int]] = {}
        for offset in self.offsets or (0,):
            same_point.setdefault(offset % length, []).append(offset)
        slopes = {
            offsets[0]: guarded_tangent(self.root, {point_name("u", offset): ONE for offset in offsets})
            for offsets in same_point.values()
        }
        return self._lower("Row i of the Jacobian: its entries, and their columns.", slopes)

    def _lower(self, doc: str, results: Mapping[int, Real]) -> Formulas:
        constants = Constants(self.parameters)
        builder = Builder(constants)
        outputs = {str(offset): builder.lower(result) for offset, result in results.items()}
        routine = builder.finish("stencil_point", doc, outputs)
        used = {step.data for step in routine.steps if step.op == "input"}
        points = [(array, offset) for array in ("u", "du") for offset in self.offsets]
        reads = {point_name(*point): point for point in points if point_name(*point) in used}
        values = np.array([evaluate(node, self.parameters) for node in constants.expressions], np.float64)
        return Formulas(routine, reads, tuple(results), values)
