"""What each kind of kernel is linked against."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numba

from ...compiler.hessian import Curvature
from ...compiler.print_python import FUNCTIONS
from ...compiler.program import Program
from ...compiler.step import READS_STRESS, STRAINS, Moves, StepProgram
from .intrinsics import primitives
from .kernels import externals
from .linker import link
from .records import FIRST_CONSTANTS, MOST_TILED_PASSES, REAL_NAMES

Function = Callable[..., None]
Link = Callable[[], Function]
_FEW_COLUMNS = 5
# What generated source may call: a primitive where there is one, and else the function of `math`.
_LIBRARY = {
    name: getattr(primitives, name, None) or getattr(math, name)
    for name in (*FUNCTIONS, "where", "table_row")
}


def _replacements(portable: bool) -> dict[Any, Any]:
    if portable:
        return {}
    from .intrinsics import nvidia

    return nvidia.REPLACEMENTS


def _definitions(source: str, precision: str, portable: bool, fast: Sequence[str] = ()) -> dict[Any, Any]:
    """The precision, the primitives and the functions of `source`. One that it lacks is None."""
    real = getattr(numba, REAL_NAMES[precision])
    scope = {"__name__": "generated", "real": real, "math": math, **_LIBRARY}
    if precision == "single" and not portable:
        from .intrinsics import fast_math

        scope |= {name: getattr(fast_math, name) for name in ("erfc", *fast)}
    given = set(scope)
    exec(compile(source, "<kernel_source>", "exec"), scope)
    for name, function in scope.items():
        if name not in given and callable(function):
            # Without its line number, a function is reused wherever in the source it moves.
            function.__code__ = function.__code__.replace(co_firstlineno=1)
            scope[name] = primitives.device(function)
    generated = {
        external: scope.get(external.name) for external in (*externals.GENERATED, *externals.OF_STAGES)
    }
    return _replacements(portable) | generated | {externals.real: real}


def link_static(kernel: Function, portable: bool = False) -> Function:
    """Link a kernel that calls no generated code."""
    return link(kernel, _replacements(portable))


class StepFacts(NamedTuple):
    """All of a step that a kernel which moves atoms depends on."""

    source: str = ""
    has_noise: bool = False
    box_changes: bool = False
    needs_virial: bool = False
    runs_stages: bool = False
    pass_number: int = 0  # for the kernel that runs one
    has_groups: bool = False
    takes_pairs: bool = True  # or another kernel measures them

    @classmethod
    def of(cls, step: StepProgram, runs_stages: bool = False) -> StepFacts:
        flags = step.any_has(STRAINS), step.any_has(READS_STRESS)
        return cls(
            step.moves.source, step.moves.has_noise, *flags, runs_stages, has_groups=step.moves.has_groups
        )


def energy_count(program: Program) -> int:
    """How many a measurement sums: the last is the work of driven rows, if there are any."""
    return max(len(program.names), 1) + program.rows_are_driven


def link_program(
    kernel: Function,
    program: Program,
    step: StepFacts,
    precision: str,
    constrained: bool = False,
    portable: bool = False,
) -> Function:
    """Link a kernel that calls a program's code."""
    sums = (each for own in program.passes for each in (own.neighbours, own.skipped))
    of_pairs = filter(None, (program.pair_force, program.skipped_force, *sums))
    pair_constants = [index for routine in of_pairs for index in routine.constant_indices]
    arms = program.triplets
    facts = {
        externals.HAS_PAIRS: program.pair_force is not None and step.takes_pairs,
        externals.HAS_ROWS: bool(program.listed),
        externals.HAS_MESH: bool(program.mesh_slots),
        externals.HAS_JUMPS: program.has_jumps,
        externals.HAS_CONSTRAINTS: constrained,
        externals.HAS_NOISE: step.has_noise,
        externals.HAS_GROUPS: step.has_groups,
        externals.BOX_CHANGES: step.box_changes,
        externals.NEEDS_VIRIAL: step.needs_virial,
        externals.FEW_CONSTANTS: all(index < FIRST_CONSTANTS for index in pair_constants),
        externals.TERMS: energy_count(program),
        externals.HAS_STAGES: program.stages is not None,
        externals.RUNS_STAGES: step.runs_stages,
        externals.HAS_SKIPPED_SUMS: any(each.skipped for each in program.passes),
        externals.HAS_SKIPPED_FORCE: program.skipped_force is not None,
        externals.HAS_PASSES: bool(program.passes),
        externals.PASS: step.pass_number,
        externals.PASSES: len(program.passes),
        externals.WIDTHS: (*(each.force_width for each in program.passes), *[0] * MOST_TILED_PASSES),
        externals.MANY_COLUMNS: len(program.columns) > _FEW_COLUMNS,
        externals.HAS_COMPOUNDS: bool(program.compounds),
        externals.ARM_SIZE: max((len(each.geometry.components) for each in program.compounds), default=0),
        externals.HAS_TRIPLETS: arms is not None,
        externals.HAS_BONDS: bool(arms and arms.sums),
        externals.BOND_SUMS: arms.sums if arms else 0,
        externals.ARM_NUMBERS: len(arms.numbers) if arms else 0,
        externals.ARM_REACH: arms.reach if arms else 0,
        externals.HAS_HOST: bool(program.host_slots),
        externals.ROWS_ARE_DRIVEN: program.rows_are_driven,
        externals.TIMED_CONSTANTS: program.timed_constants or 0,
    }
    fast = ("exp", "log", "sin", "cos")[: 4 if arms else 2 if program.passes else 1]
    definitions = _definitions(program.source + step.source, precision, portable, fast)
    if program.stages:
        in_double = _definitions(program.source, "double", portable)
        definitions |= {external: in_double[external] for external in externals.OF_STAGES}
    if not step.runs_stages:  # Numba drops the calls, but the linker would miss their definitions
        definitions |= dict.fromkeys((primitives.publish, primitives.wait_for))
    return link(kernel, definitions | facts)


def link_moves(kernel: Function, moves: Moves, precision: str, portable: bool = False) -> Function:
    """Link a kernel that moves atoms with forces that it is given."""
    facts = {externals.HAS_NOISE: moves.has_noise, externals.HAS_GROUPS: moves.has_groups}
    return link(kernel, _definitions(moves.source, precision, portable) | facts)


def link_operations(kernel: Function, source: str, step: StepFacts, portable: bool = False) -> Function:
    """Link a kernel of `kernels.operations` or `kernels.coupling`. The equations are in double precision."""
    facts = {externals.BOX_CHANGES: step.box_changes, externals.NEEDS_VIRIAL: step.needs_virial}
    return link(kernel, _definitions(source, "double", portable) | facts)


def link_curvature(
    kernel: Function, curvature: Curvature, precision: str, portable: bool = False
) -> Function:
    """Link a kernel of `kernels.tangents`."""
    facts = {externals.HAS_PAIRS: curvature.pair is not None, externals.HAS_ROWS: bool(curvature.listed)}
    facts[externals.MANY_COLUMNS] = curvature.columns > _FEW_COLUMNS
    return link(kernel, _definitions(curvature.source, precision, portable) | facts)


def link_generated(kernel: Function, source: str, precision: str, portable: bool = False) -> Function:
    """Link a kernel that calls only the functions of this source, as a stencil's and the sites' do."""
    return link(kernel, _definitions(source, precision, portable))
