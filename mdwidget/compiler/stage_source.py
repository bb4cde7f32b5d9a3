"""The stages of a tuple as Python source."""

from collections.abc import Sequence

from ..expr.graph import Real
from .ir import Routine
from .many_body import PASS_SUMS, AtomPass
from .print_python import print_body, print_function
from .source import PAIR_ARGUMENTS, by_kind, notes_of, pair_inputs
from .stages import StageProgram

_ROW = "x, y, z, values, row, variables"
_ATOM = "atom_i, sums, columns, stride, constants, table"


def print_passes(
    passes: Sequence[AtomPass],
    energies: Sequence[tuple[int, int]],
    columns: Sequence[str],
    constants: Sequence[Real],
) -> str:
    """In memory, an atom's columns after its first are in fours, which lie `stride` apart."""
    if not passes:
        return ""
    notes, inputs = (
        notes_of(constants),
        pair_inputs(columns) | {f"sum_{k}": f"sums[{k}]" for k in range(PASS_SUMS)},
    )
    blocks, calls = ["# Before the forces, these passes fill some of each atom's columns."], []

    def of_pair(routine: Routine | None) -> str:
        body, outputs = print_body(routine, inputs, notes) if routine else ([], {})
        sums = ((outputs.get(f"sum_{k}_{end}", "real(0.0)") for k in range(PASS_SUMS)) for end in "ij")
        result = ", ".join(f"({', '.join(each)})" for each in sums)
        if routine:
            blocks.append(
                print_function(routine.name, PAIR_ARGUMENTS, routine.doc, [*body, f"return {result}"])
            )
        return f"{routine.name}({PAIR_ARGUMENTS})" if routine else result

    for each in passes:
        calls.append((of_pair(each.neighbours), of_pair(each.skipped), f"{each.atoms.name}({_ATOM})"))
        body, outputs = print_body(each.atoms, inputs, notes)
        for name, text in outputs.items():
            fours, place = divmod(columns.index(name) - 1, 4)
            body.append(f"columns[{fours} * stride + {place}] = {text}")
        blocks.append(print_function(each.atoms.name, _ATOM, each.atoms.doc, body))
    kinds = {"neighbour_sums": PAIR_ARGUMENTS, "skipped_sums": PAIR_ARGUMENTS, "atom_values": _ATOM}
    for (name, arguments), own in zip(kinds.items(), zip(*calls, strict=True), strict=True):
        blocks.append(print_function(name, f"kind, {arguments}", "For any pass.", by_kind(own)))
    adding = [f"energies[{slot}] += share * atom_i[{column}]" for slot, column in energies]
    blocks.append(print_function("atom_energies", "atom_i, share, energies", "What the passes left.", adding))
    return "".join(f"\n\n{block}\n" for block in dict.fromkeys(blocks))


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
