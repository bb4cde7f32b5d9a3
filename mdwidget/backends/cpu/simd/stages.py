"""Print a tuple's stages as one LLVM function in double precision, which adds their forces."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from ....compiler.ir import Routine
from ....compiler.stages import CELL_VIRIAL_AT, WORK_AT, StageProgram, SumRoutines
from ....forces.stages import AXES, Domain
from ....integrate.variables import CELL_SIZE
from ..state import LANES, MEASURED, ROW, STAGE_WORDS, TENSOR
from .assembly import DOUBLE, INT32, INT64
from .lanes import Kernel, Memory, Value, join, lane_numbers, outer_product, tilted_image
from .printer import OPERATIONS


class _Sum:
    """One stage of sums. Its points are found row by row, and its routines take eight rows at a time."""

    def __init__(self, kernel: Kernel, routines: SumRoutines, index: int, places: Mapping[str, int]) -> None:
        self._kernel, self._routines, self._places = kernel, routines, places
        entry = kernel.array("stage_rows") + index * STAGE_WORDS
        self._indices, self._count = Memory.at_address(entry[0], INT32), entry[3]
        self._values, self._points = (Memory.at_address(entry[k], DOUBLE) for k in (1, 2))
        self._stride = (self._count + (LANES - 1)) & -LANES  # of the columns of values and points
        self._variables, self._start = kernel.array("stage_variables"), kernel.accumulator()

    def _offset(self, row: Value, end: int) -> Value:
        return self._kernel.array("rank")[self._indices[row * 2 + end]].to(INT64) * ROW

    def _position(self, row: Value, end: int) -> list[Value]:
        atom = self._kernel.array("position") + self._offset(row, end)
        return [atom[k].to(DOUBLE) for k in range(3)]

    def find_points(self) -> None:
        domain, start = self._routines.domain, self._start
        centre = [self._variables[self._routines.centre + k] for k in range(3)]
        if domain is Domain.CHAIN:
            for k, part in enumerate(self._position(self._count.like(0), 0)):
                start.store(k, part)
        with self._kernel.loop(self._count) as row:
            tail = centre if domain is Domain.AROUND else self._position(row, 1)
            apart = [head - own for head, own in zip(self._position(row, 0), tail, strict=True)]
            for k, part in enumerate(tilted_image(apart, self._variables)):
                if domain is Domain.CHAIN:
                    start.store(k, part := start[k] + part)
                self._points.store(
                    self._stride * k + row, centre[k] + part if domain is Domain.AROUND else part
                )

    @contextmanager
    def _rows(self, routine: Routine) -> Iterator[tuple[Value, list[Value], list[Value]]]:
        """The first of eight rows, their points, and the routine's outputs."""
        kernel = self._kernel
        with kernel.loop(self._count, LANES) as row:
            point = {axis: self._points.load(self._stride * k + row) for k, axis in enumerate(AXES)}
            leaves: dict[str, Callable[..., Value]] = {
                "literal": point["x"].like,
                "input": lambda name: point.get(name) or self._variables[self._places[name]].repeat(),
                "parameter": lambda column: self._values.load(self._stride * column + row),
            }
            present = lane_numbers(kernel.builder) < (self._count - row)
            outputs = routine.run(OPERATIONS | leaves).values()
            yield row, list(point.values()), [value.where(present, 0) for value in outputs]

    def add_up(self, totals: list[Memory]) -> None:
        with self._rows(self._routines.terms) as (_, _, terms):
            for total, term in zip(totals, terms, strict=True):
                total.add(0, term)
        for k, total in enumerate(totals):
            self._variables.store(self._routines.first + k, total.load(0).total())

    def add_forces(self, gradient: Routine, virial: Memory, with_virial: Value) -> None:
        """The gradients take the points' place."""
        kernel, force = self._kernel, self._kernel.array("force")
        with self._rows(gradient) as (row, point, slopes):
            with kernel.builder.if_then(with_virial.raw):
                for k, share in enumerate(outer_product(point, slopes)):
                    virial.add(k * LANES, -share)
            for k, slope in enumerate(slopes):
                self._points.store(self._stride * k + row, slope)
        with kernel.loop(self._count) as row:
            parts = [self._points[self._stride * k + row] for k in range(3)]
            pull = join([*parts, parts[0].like(0)]).to(force.element)
            force.add(self._offset(row, 0), -pull)
            if self._routines.domain is Domain.PAIRS:
                force.add(self._offset(row, 1), pull)


def _run_scalars(kernel: Kernel, routine: Routine, repeats: int, places: Mapping[str, int]) -> None:
    """On vectors of one lane, which is what `maths` needs of a scalar."""
    variables, table = kernel.array("stage_variables"), kernel.array("stage_table")
    model = variables.load(0, 1)
    leaves: dict[str, Callable[..., Value]] = {
        "literal": model.like,
        "input": lambda name: variables.load(places[name], 1),
        "lookup": lambda position: table.load(position.lane(0).to(INT64), 1),
    }
    with kernel.loop(kernel.count.like(repeats)):
        for name, value in routine.run(OPERATIONS | leaves).items():
            variables.store(places[name], value)


def stages_kernel(program: StageProgram, precision: str) -> str:
    kernel = Kernel(precision)
    variables = kernel.array("stage_variables")
    sums = [_Sum(kernel, each, index, program.places) for index, each in enumerate(program.sums)]
    totals = [[kernel.accumulator() for _ in each.terms.outputs] for each in program.sums]
    for k in range(0, CELL_SIZE, ROW):
        variables.store(k, kernel.array("variables").load(k, ROW))
    for level in range(program.levels):
        for routines, own, its_totals in zip(program.sums, sums, totals, strict=True):
            if routines.level == level:
                own.find_points()
                own.add_up(its_totals)
        for _, routine, repeats in (each for each in program.scalars if each.level == level):
            _run_scalars(kernel, routine, repeats, program.places)
    kernel.array("work").add(0, variables[WORK_AT])
    virial = kernel.array("sums") + kernel.number("measuring") * (MEASURED * LANES)
    with_virial = kernel.number("with_virial") > 0
    for routines, own in zip(program.sums, sums, strict=True):
        if routines.gradient:
            own.add_forces(routines.gradient, virial, with_virial)
    with kernel.builder.if_then(with_virial.raw):
        for k in range(TENSOR):
            virial.add(k * LANES, variables[CELL_VIRIAL_AT + k])
    return kernel.finish()
