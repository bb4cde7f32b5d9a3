"""Straight-line code: the form that both printers, Python source and LLVM IR, work from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import NamedTuple, TypeVar

T = TypeVar("T")
PLACES = "first", "second", "third", "fourth"


class Step(NamedTuple):
    """One operation on the results of earlier steps, given by their positions.

    Leaves: "input" (`data` is its name), "literal" (`data` is the number), "constant" (`data`
    indexes Arguments.constants) and "parameter" (`data` is a column of the listed row's values).

    Operations: those of `expr.functions`, where "pow" is C's and the value that "where" does not choose may
    be NaN; add, sub, mul, neg, reciprocal and rsqrt; lookup (the table at a whole number held in a real); and
    row (likewise one of its rows of four, which must exist), of which each of PLACES takes one.
    """

    op: str
    args: tuple[int, ...] = ()
    data: str | float | int = 0


@dataclass(frozen=True, eq=False)
class Routine:
    """Every step is needed by some output."""

    name: str
    doc: str
    steps: tuple[Step, ...]
    outputs: Mapping[str, int]
    names: Mapping[int, str]  # the steps that have a name from the physics
    comments: Mapping[int, str]  # the steps at which a term begins
    gaussians: tuple[tuple[int, int], ...] = ()  # each step that is erfc(x), with the one that is exp(-x^2)

    @property
    def constant_indices(self) -> list[int]:
        """The entries of Arguments.constants that it reads."""
        return [int(step.data) for step in self.steps if step.op == "constant"]

    def renumbered(self, places: Mapping[int, int] | Sequence[int]) -> "Routine":
        """The same, with each constant read from another place."""
        steps = (x._replace(data=places[int(x.data)]) if x.op == "constant" else x for x in self.steps)
        return replace(self, steps=tuple(steps))

    def without(self, output: str) -> "Routine":
        """Without that output and the steps that only it needs. It is not for reading, so it has no names."""
        outputs = {name: step for name, step in self.outputs.items() if name != output}
        needed = set(outputs.values())
        for position in reversed(range(len(self.steps))):
            if position in needed:
                needed.update(self.steps[position].args)
        new = {position: k for k, position in enumerate(sorted(needed))}
        kept = (self.steps[position] for position in new)
        steps = tuple(step._replace(args=tuple(new[arg] for arg in step.args)) for step in kept)
        return Routine(
            self.name, self.doc, steps, {name: new[step] for name, step in outputs.items()}, {}, {}
        )

    def run(self, operations: Mapping[str, Callable[..., T]]) -> dict[str, T]:
        """The outputs, given a function for each op. That of a leaf takes the step's `data`."""
        values: list[T] = []
        operations = {**operations, **{name: itemgetter(k) for k, name in enumerate(PLACES)}}
        for op, args, data in self.steps:
            values.append(operations[op](*(values[arg] for arg in args)) if args else operations[op](data))
        return {name: values[position] for name, position in self.outputs.items()}
