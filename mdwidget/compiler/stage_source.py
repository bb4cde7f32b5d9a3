"""The stages of a tuple as Python source."""

from collections.abc import Sequence

from ..expr.graph import Real
from .ir import Routine
from .many_body import PASS_SUMS, AtomPass
from .print_python import print_body, print_function
from .source import by_kind, notes_of
from .stages import StageProgram

_ROW = "x, y, z, values, row, variables"
_PAIR, _ATOM = "r2, index_i, index_j, constants, table", "index, sums, constants, table"


def print_passes(passes: Sequence[AtomPass], constants: Sequence[Real]) -> str:
    if not passes:
        return ""
    notes, blocks = (
        notes_of(constants),
        ["# Before the forces, these passes fill each atom's row of `table`."],
    )

    def of_pair(routine: Routine | None) -> str:
        body, outputs = print_body(routine, {}, notes) if routine else ([], {})
        sums = ", ".join([*outputs.values(), *["real(0.0)"] * (PASS_SUMS - len(outputs))])
        if routine:
            blocks.append(print_function(routine.name, _PAIR, routine.doc, [*body, f"return {sums}"]))
        return f"{routine.name}({_PAIR})" if routine else sums

    calls = []
    for each in passes:
        calls.append((of_pair(each.neighbours), of_pair(each.skipped), f"{each.atoms.name}({_ATOM})"))
        body, outputs = print_body(each.atoms, {f"sum_{k}": f"sums[{k}]" for k in range(PASS_SUMS)}, notes)
        row = outputs.pop("row")
        body += [f"table[int({row}) + {place}] = {text}" for place, text in outputs.items()]
        blocks.append(print_function(each.atoms.name, _ATOM, each.atoms.doc, body))
    kinds = {"neighbour_sums": _PAIR, "skipped_sums": _PAIR, "atom_values": _ATOM}
    for (name, arguments), own in zip(kinds.items(), zip(*calls, strict=True), strict=True):
        blocks.append(print_function(name, f"kind, {arguments}", "For any pass.", by_kind(own)))
    return "".join(f"\n\n{block}\n" for block in blocks)


def print_stages(program: StageProgram) -> str:
    """These are run in double precision, whatever the rest is run in."""
    where = {name: f"variables[{place}]" for name, place in program.places.items()}
    blocks = ["# These terms have stages: sums over atoms, then scalars, then each atom's gradient."]
    adding, gradients, calls = [], [], []
    for each in program.sums:
        body, outputs = print_body(each.terms, where, {})
        body += [f"sums[{k}] = {text}  # {name}" for k, (name, text) in enumerate(outputs.items())]
        blocks.append(print_function(each.terms.name, f"{_ROW}, sums", each.terms.doc, body))
        adding.append(f"{each.terms.name}({_ROW}, sums)")
        gradients.append("real(0.0), real(0.0), real(0.0)")
        if routine := each.gradient:
            body, outputs = print_body(routine, where, {})
            body.append(f"return {', '.join(outputs.values())}")
            blocks.append(print_function(routine.name, _ROW, routine.doc, body))
            gradients[-1] = f"{routine.name}({_ROW})"
    for level in range(program.levels):
        own = []
        for _, routine, repeats in (each for each in program.scalars if each.level == level):
            body, outputs = print_body(routine, where, {})
            body += [f"{where[name]} = {text}  # {name}" for name, text in outputs.items()]
            blocks.append(print_function(routine.name, "variables, table", routine.doc, body))
            call = f"{routine.name}(variables, table)"
            own += [f"for _ in range({repeats}):", f"    {call}"] if repeats > 1 else [call]
        calls += [f"if level == {level}:", *(f"    {line}" for line in own)] * bool(own)
    blocks += [
        print_function("stage_sums", f"kind, {_ROW}, sums", "For a row of any stage.", by_kind(adding)),
        print_function("stage_scalars", "level, variables, table", "What follows a level's sums.", calls),
        print_function("stage_gradient", f"kind, {_ROW}", "For a row of any stage.", by_kind(gradients)),
    ]
    return "".join(f"\n\n{block}\n" for block in blocks)
