"""Where the atoms' columns lie, in the sets of four that the CPU's kernels load."""

from __future__ import annotations

from ...compiler.ir import Routine
from ...compiler.program import Program
from .state import ROW

Layout = tuple[str, ...]  # the column at each place, or "" for none


def _used(*routines: Routine | None) -> set[str]:
    """Includes the columns that they read or fill."""
    given = [each for each in routines if each]
    inputs = (str(step.data) for each in given for step in each.steps if step.op == "input")
    read = {name[:-2] for name in inputs if name.endswith(("_i", "_j"))}
    return read.union(*(each.outputs for each in given))


def layout_of(program: Program) -> Layout:
    """Those of the passes come first, so that a pair term's toggle leaves their code as it is.

    The ones that no pair reads have sets of their own, so that pairs take few loads.
    """
    over_pairs = [program.skipped_force, *(each for own in program.passes for each in own[:2])]
    of_passes = _used(*over_pairs, *(own.atoms for own in program.passes))
    of_pairs = _used(*over_pairs, program.pair_force, program.pair_energies)
    of_atoms = [name for name in program.columns if name in of_passes - of_pairs]
    rest = sorted(
        (name for name in program.columns if name not in of_atoms), key=lambda x: x not in of_passes
    )
    return *of_atoms, *[""] * (-len(of_atoms) % ROW), *rest


def as_seen_by(routine: Routine, layout: Layout) -> Layout:
    """Without the columns that make no difference to its code."""
    used = _used(routine)
    end = max((k + 1 for k, name in enumerate(layout) if name in used), default=0)
    return tuple(name if name in used else "" for name in layout[:end])
