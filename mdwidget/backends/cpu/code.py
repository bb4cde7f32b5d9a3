"""All the machine code that one program needs."""

from __future__ import annotations

import time
from dataclasses import dataclass
from functools import partial

from ...compiler.ir import Routine
from ...compiler.program import Program
from ..engine import Kernels
from . import native, noise, printer
from .native import Function

_LOOPS_IN_THE_BOX = {"search": "neighbours", "evaluate": "forces", "fold": "sorting"}
_LOOPS_IN_THE_BOX |= {"assign_bins": "sorting", "arrange": "sorting"}
_TEAM = "share", "serve", "slice_forces", "touch", "gather", "team_evaluate", "team_advance"
_STEPPING = dict.fromkeys(("drift", "place", "kick", "advance", "sum_kinetic"), "stepping") | {
    "sort": "sorting"
}
_RATTLE = dict.fromkeys(("drift", "kick", "rattle"), "rattle")


@dataclass(frozen=True)
class Code:
    named: dict[str, Function]
    listed: tuple[Function, ...]
    tilted: bool


def _identity(routine: Routine) -> object:
    return routine.steps, dict(routine.outputs)


def compile_program(
    program: Program, precision: str, tilted: bool, constrained: bool, sliced: bool
) -> Kernels:
    """Each routine is cached by itself, so a toggle compiles only those that it changes."""
    start = time.perf_counter()
    named = {
        name: native.fixed(module, name, precision, tilted) for name, module in _LOOPS_IN_THE_BOX.items()
    }
    for name, module in (_STEPPING | _RATTLE if constrained else _STEPPING).items():
        named[name] = native.fixed(module, name, precision)
    if sliced:
        named |= {name: native.fixed("sharing", name, precision) for name in _TEAM}
    named["draw_noise"] = native.printed(("noise", precision), partial(noise.noise_loop, precision))
    for name, routine in (("pair_force", program.pair_force), ("pair_energies", program.pair_energies)):
        if routine:
            key = "pair", _identity(routine), program.columns, precision
            named[name] = native.printed(key, partial(printer.pair_loop, routine, program.columns, precision))
    listed = [
        native.printed(
            ("listed", _identity(entry.routine), entry.atoms, precision, tilted),
            partial(printer.listed_loop, entry.routine, entry.atoms, precision, tilted),
        )
        for entry in program.listed
    ]
    code = Code(
        {name: function for name, (function, _) in named.items()},
        tuple(function for function, _ in listed),
        tilted,
    )
    return Kernels(code, time.perf_counter() - start, all(cached for _, cached in [*named.values(), *listed]))
