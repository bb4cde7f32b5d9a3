"""All the machine code that one program needs."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from itertools import chain

import numpy as np

from ...base.checks import Indices
from ...compiler.ir import Routine
from ...compiler.program import ListedRoutine, Program
from ...compiler.sites import site_program
from ...compiler.stage_source import print_stages
from ...compiler.step import READS_STRESS, STRAINS, StepProgram
from ..engine import Kernels
from . import native
from .columns import Layout, as_seen_by, layout_of
from .native import Function
from .simd import fft, many_body, noise, printer, sites
from .simd import listed as listed_printer
from .simd import stages as stage_printer
from .simd import step as step_printer
from .simd import triplets as triplet_printer

# Each loop's module. Those of the first table are compiled for one kind of box.
_BOX_LOOPS = {"search": "neighbours", "evaluate": "forces"}
_BOX_LOOPS |= dict.fromkeys(("fit_frames", "fold", "assign_bins", "arrange"), "sorting")
_STEP_LOOPS = dict.fromkeys(("place", "forces", "advance", "sum_kinetic"), "stepping") | {"sort": "sorting"}
_TEAM_LOOPS = "share", "serve", "slice_forces", "touch", "gather", "team_evaluate", "team_drift"
_MESH_LOOPS = dict.fromkeys(("mesh_forces", "list_charges", "spread_charges", "interpolate"), "mesh")
_MESH_LOOPS |= dict.fromkeys(("convolve", "restore_planes"), "convolution")
# In `constant_places` these come first, then the four routines of arms, and then three for each pass.
_OF_PAIRS: dict[str, Callable[..., str]] = {
    "pair_force": printer.pair_loop,
    "pair_energies": printer.pair_loop,
    "skipped_force": many_body.skipped_loop,
}
_OF_A_PASS: tuple[Callable[..., str], ...] = (
    many_body.neighbour_loop,
    many_body.skipped_loop,
    many_body.atom_loop,
)
_FIRST_OF_ARMS, _FIRST_OF_PASSES = len(_OF_PAIRS), len(_OF_PAIRS) + 4
Compiled = tuple[Function, bool]  # and whether it was cached
Compiler = Callable[..., Compiled]  # as `native.compiled`, for any target


@dataclass(frozen=True)
class Code:
    named: dict[str, Function]
    listed: tuple[tuple[Function, Function], ...]  # for the geometry and for the energy
    operations: tuple[Function | None, ...]
    step: StepProgram
    tilted: bool
    passes: tuple[Function | None, ...]  # three for each
    constant_places: Mapping[int, Indices]  # by the routines' numbers
    listed_places: tuple[Indices, ...]
    columns: Layout
    fft_pass: Callable[[int], Compiled]  # by radix


def _identity(routine: Routine) -> object:
    return routine.steps, dict(routine.outputs)


def _form(routine: Routine) -> object:
    """The identity of one that is told where its constants lie."""
    return _identity(routine.renumbered({index: k for k, index in enumerate(routine.constant_indices)}))


def _places(routine: Routine) -> Indices:
    return np.array(routine.constant_indices, np.int32)


def _energies_alone(routine: Routine) -> tuple[Routine, list[int]]:
    """Without the force and numbered from zero; and their slots, which another term's toggle may move."""
    routine = routine.without("force_over_r")
    energies = [name for name in routine.outputs if name.startswith("energy_")]
    names = {name: f"energy_{k}" for k, name in enumerate(energies)}
    outputs = {names.get(name, name): step for name, step in routine.outputs.items()}
    return replace(routine, outputs=outputs), [int(name.removeprefix("energy_")) for name in energies]


def _listed(compiled: Compiler, entry: ListedRoutine, precision: str, tilted: bool) -> tuple[Compiled, ...]:
    shape = entry.atoms, entry.geometry.arms, precision, tilted
    own = entry.geometry.components, precision
    energy = partial(listed_printer.energy_kernel, entry.routine, *own)
    return (
        compiled(("rows", shape), partial(listed_printer.rows_loop, *shape)),
        compiled(("listed", _form(entry.routine), own), energy),
    )


def _loop(compiled: Compiler, module: str, name: str, precision: str, tilted: bool = False) -> Compiled:
    def print_ir() -> str:
        from .loops import (
            convolution,
            coupling,
            forces,
            mesh,
            motion,
            neighbours,
            rattle,
            sorting,
            stepping,
            triplets,
        )
        from .simd.translate import loop_ir
        from .threads import sharing

        modules = [convolution, coupling, forces, mesh, motion, neighbours, rattle]
        modules += sharing, sorting, stepping, triplets
        (home,) = (each for each in modules if each.__name__.endswith(f".{module}"))
        return loop_ir(getattr(home, name), precision, TILTED=tilted)

    return compiled((module, name, precision, tilted), print_ir, optimise=True, unroll=module == "mesh")


@cache
def xtc_compressor() -> Function:
    """Its `call` takes the addresses of `layout`, `points` and `out`, which `loops.xtc` describes."""

    def print_ir() -> str:
        from .loops import xtc

        return xtc.llvm_ir()

    return native.compiled("xtc", print_ir, optimise=True, unroll=True)[0]


def _fft_pass(compiled: Compiler, precision: str, radix: int) -> Compiled:
    return compiled(("fft", radix, precision), partial(fft.pass_loop, radix, precision))


def _operation(compiled: Compiler, routine: Routine, places: Mapping[str, int]) -> Compiled:
    printed = partial(step_printer.operation_kernel, routine, places)
    return compiled(("operation", _identity(routine), places), printed)


@lru_cache(maxsize=32)
def _step_kernels(
    compiled: Compiler, step: StepProgram, precision: str, constrained: bool
) -> tuple[dict[str, Compiled], list[Compiled | None]]:
    """Those that go by name, and one for each global operation but the forces."""
    moves, named = step.moves, {}
    if constrained:
        named = {name: _loop(compiled, "rattle", name, precision) for name in ("drift", "kick", "rattle")}
        for name, routine in moves.routines.items():
            key = "cluster", name, _identity(routine)
            named[name] = compiled(key, partial(step_printer.cluster_loop, name, routine))
    else:
        for name, opening in (("drift", True), ("kick", False)):
            printed = partial(step_printer.move_loop, moves, precision, opening)
            named[name] = compiled((name, moves.source, precision), printed)
    needed = {
        "couple": bool(step.operations),
        "sum_stress": step.any_has(READS_STRESS),
        "strain": step.any_has(STRAINS),
    }
    named |= {name: _loop(compiled, "coupling", name, precision) for name in needed if needed[name]}
    if moves.has_groups:
        named |= {
            name: _loop(compiled, "motion", name, precision) for name in ("shift_groups", "add_half_work")
        }
    operations = [
        _operation(compiled, each.routine, step.places) if each.routine else None for each in step.operations
    ]
    return named, operations


def compile_program(
    program: Program,
    step: StepProgram,
    precision: str,
    tilted: bool,
    constrained: bool,
    sliced: bool,
    site_weights: int,
    compiled: Compiler = native.compiled,
) -> Kernels:
    """Each routine is cached by itself, so a toggle compiles only those that it changes."""
    start, fft_pass = time.perf_counter(), partial(_fft_pass, compiled, precision)
    named = {name: _loop(compiled, module, name, precision, tilted) for name, module in _BOX_LOOPS.items()}
    named |= {name: _loop(compiled, module, name, precision) for name, module in _STEP_LOOPS.items()}
    of_step, operations = _step_kernels(compiled, step, precision, constrained)
    if sliced:
        named |= {name: _loop(compiled, "sharing", name, precision) for name in _TEAM_LOOPS}
    if program.mesh_slots:
        named |= {name: _loop(compiled, module, name, precision) for name, module in _MESH_LOOPS.items()}
        named |= {f"radix_{radix}": fft_pass(radix) for radix in (2, 3, 4, 5)}
    named["draw_noise"] = compiled(("noise", precision), partial(noise.noise_loop, precision))
    places: dict[int, Indices] = {}
    columns = layout_of(program)

    def of_pairs(printed: Callable[..., str], routine: Routine, number: int) -> Compiled:
        routine, slots = _energies_alone(routine) if routine is program.pair_energies else (routine, [])
        routine = printer.sharing_gaussians(routine)
        places[number], own = (
            np.array(routine.constant_indices + slots, np.int32),
            as_seen_by(routine, columns),
        )
        key = printed.__name__, _form(routine), number, own, precision
        return compiled(key, partial(printed, routine, number, own, precision))

    for number, (name, printed) in enumerate(_OF_PAIRS.items()):
        if routine := getattr(program, name):
            named[name] = of_pairs(printed, routine, number)
    if site_weights:
        own = site_program(site_weights)
        for name, loop, routine in (
            ("place_sites", sites.place_loop, own.place),
            ("spread_sites", sites.spread_loop, own.spread),
        ):
            named[name] = compiled(
                (name, own.source, precision), partial(loop, routine, site_weights, precision)
            )
    if arms := program.triplets:
        named["triplets"] = _loop(compiled, "triplets", "triplets", precision, tilted)
        numbers = range(_FIRST_OF_ARMS, _FIRST_OF_ARMS + len(arms.routines))
        places |= zip(numbers, map(_places, arms.routines), strict=True)
        named["arm_forces"] = compiled(
            ("arms", [*map(_form, arms.routines)], arms.numbers, columns, precision, tilted),
            partial(triplet_printer.arm_loop, arms, numbers, columns, precision, tilted),
        )
    if stages := program.stages:
        named["stages"] = compiled(
            ("stages", print_stages(stages), [each[1:5] for each in stages.sums], precision),
            partial(stage_printer.stages_kernel, stages, precision),
        )
    listed = [_listed(compiled, entry, precision, tilted) for entry in program.listed + program.compounds]
    of_passes = (each for own in program.passes for each in zip(_OF_A_PASS, own[:3], strict=True))
    passes = [
        of_pairs(printed, routine, number) if routine else None
        for number, (printed, routine) in enumerate(of_passes, _FIRST_OF_PASSES)
    ]
    by_name = {name: function for name, (function, _) in (named | of_step).items()}
    each_operation = tuple(each and each[0] for each in operations)
    code = Code(
        by_name,
        tuple((rows, energy) for (rows, _), (energy, _) in listed),
        each_operation,
        step,
        tilted,
        tuple(each and each[0] for each in passes),
        places,
        tuple(_places(entry.routine) for entry in program.listed + program.compounds),
        columns,
        fft_pass,
    )
    return Kernels(
        code,
        time.perf_counter() - start,
        all(cached for _, cached in [*named.values(), *chain(*listed), *filter(None, passes)]),
    )
