"""All the machine code that one program needs."""

from __future__ import annotations

import time
from dataclasses import dataclass
from functools import cache, partial

from ...compiler.ir import Routine
from ...compiler.program import Program
from ..engine import Kernels
from . import native
from .native import Function
from .simd import noise, printer

# Each loop's module. Those of the first table are compiled for one kind of box.
_BOX_LOOPS = {"search": "neighbours", "evaluate": "forces"}
_BOX_LOOPS |= dict.fromkeys(("fold", "assign_bins", "arrange"), "sorting")
_STEP_LOOPS = dict.fromkeys(("drift", "place", "kick", "advance", "sum_kinetic"), "stepping")
_STEP_LOOPS |= {"sort": "sorting"}
_RATTLE_LOOPS = dict.fromkeys(("drift", "kick", "rattle"), "rattle")
_TEAM_LOOPS = "share", "serve", "slice_forces", "touch", "gather", "team_evaluate", "team_advance"


@dataclass(frozen=True)
class Code:
    named: dict[str, Function]
    listed: tuple[Function, ...]
    tilted: bool


def _identity(routine: Routine) -> object:
    return routine.steps, dict(routine.outputs)


def _loop(module: str, name: str, precision: str, tilted: bool = False) -> tuple[Function, bool]:
    def print_ir() -> tuple[str, str]:
        from .loops import forces, neighbours, rattle, sorting, stepping
        from .simd.numba_types import loop_ir
        from .threads import sharing

        modules = forces, neighbours, rattle, sharing, sorting, stepping
        (home,) = (each for each in modules if each.__name__.endswith(f".{module}"))
        return loop_ir(getattr(home, name), precision, tilted)

    return native.compiled((module, name, precision, tilted), print_ir)


@cache
def xtc_compressor() -> Function:
    """Its `call` takes the addresses of `layout`, `points` and `out`, which `loops.xtc` describes."""

    def print_ir() -> tuple[str, str]:
        from .loops import xtc

        return xtc.llvm_ir()

    return native.compiled("xtc", print_ir)[0]


def compile_program(
    program: Program, precision: str, tilted: bool, constrained: bool, sliced: bool
) -> Kernels:
    """Each routine is cached by itself, so a toggle compiles only those that it changes."""
    start = time.perf_counter()
    named = {name: _loop(module, name, precision, tilted) for name, module in _BOX_LOOPS.items()}
    for name, module in (_STEP_LOOPS | _RATTLE_LOOPS if constrained else _STEP_LOOPS).items():
        named[name] = _loop(module, name, precision)
    if sliced:
        named |= {name: _loop("sharing", name, precision) for name in _TEAM_LOOPS}
    named["draw_noise"] = native.compiled(("noise", precision), partial(noise.noise_loop, precision))
    for name, routine in (("pair_force", program.pair_force), ("pair_energies", program.pair_energies)):
        if routine:
            key = "pair", _identity(routine), program.columns, precision
            named[name] = native.compiled(
                key, partial(printer.pair_loop, routine, program.columns, precision)
            )
    listed = [
        native.compiled(
            ("listed", _identity(entry.routine), entry.atoms, precision, tilted),
            partial(printer.listed_loop, entry.routine, entry.atoms, precision, tilted),
        )
        for entry in program.listed
    ]
    by_name = {name: function for name, (function, _) in named.items()}
    code = Code(by_name, tuple(function for function, _ in listed), tilted)
    return Kernels(code, time.perf_counter() - start, all(cached for _, cached in [*named.values(), *listed]))
