"""The generated module: the part of the kernel that depends on the tuple, as Python source.

It is run with `real` (the precision's type), `where`, `table_row`, `math` and the graph's functions in scope.
"""

from collections.abc import Sequence

from ..expr.graph import Real
from ..forces.geometry import VECTOR_COMPONENTS
from .ir import Routine
from .print_python import print_body, print_function
from .program import ListedRoutine

PAIR_ARGUMENTS = "r2, atom_i, atom_j, constants, table"
_LISTED_ARGUMENTS = "a, b, c, values, row, constants, table"
_COMPOUND_ARGUMENTS = "arms, gradients, values, row, constants, table"
NO_VECTOR = "NO_VECTOR = (real(0.0), real(0.0), real(0.0))"
_LONGEST_NOTE = 70


def pair_inputs(columns: Sequence[str]) -> dict[str, str]:
    return {f"{column}_{atom}": f"atom_{atom}[{k}]" for k, column in enumerate(columns) for atom in "ij"}


def vector_inputs(prefix: str = "") -> dict[str, str]:
    return {prefix + name: f"{prefix}{name[0]}[{'xyz'.index(name[1])}]" for name in VECTOR_COMPONENTS}


def _pair_functions(routines: Sequence[Routine], columns: Sequence[str], notes: dict[int, str]) -> list[str]:
    inputs, functions = pair_inputs(columns), []
    for routine in routines:
        body, outputs = print_body(routine, inputs, notes)
        force, arguments = outputs.pop("force_over_r"), PAIR_ARGUMENTS
        body.append("")
        if outputs:
            arguments += ", energies"
            jump, impulse = outputs.pop("jump"), outputs.pop("impulse_over_r")
            body += [f"energies[{key.removeprefix('energy_')}] += {text}" for key, text in outputs.items()]
            force += f", {jump}, {impulse}"
        functions.append(print_function(routine.name, arguments, routine.doc, [*body, f"return {force}"]))
    return functions


def _listed_function(listed: ListedRoutine, notes: dict[int, str], with_work: bool) -> str:
    body, outputs = print_body(listed.routine, vector_inputs(), notes)
    results = [outputs["energy"]]
    for vector in "abc":
        if f"gradient_{vector}x" in outputs:
            components = ", ".join(outputs[f"gradient_{vector}{axis}"] for axis in "xyz")
            body.append(f"gradient_{vector} = ({components})")
            results.append(f"gradient_{vector}")
        else:
            results.append("NO_VECTOR")
    results += [outputs.get("work", "real(0.0)")] * with_work
    body.append(f"return {', '.join(results)}")
    return print_function(listed.routine.name, _LISTED_ARGUMENTS, listed.routine.doc, body)


def by_kind(results: Sequence[str]) -> list[str]:
    """The statements that return the result whose number is `kind`."""
    tests = [(f"if kind == {kind}:", f"    return {result}") for kind, result in enumerate(results[:-1])]
    return [*(line for test in tests for line in test), f"return {results[-1]}"]


def _dispatcher(listed: Sequence[ListedRoutine]) -> str:
    body = by_kind([f"{entry.slot}, {entry.routine.name}({_LISTED_ARGUMENTS})" for entry in listed])
    doc = "Which energy a row of atoms counts towards; that energy, and its gradients."
    return print_function("listed_row", f"kind, {_LISTED_ARGUMENTS}", doc, body)


def notes_of(constants: Sequence[Real]) -> dict[int, str]:
    texts = map(repr, constants)
    return {k: text[:_LONGEST_NOTE] + "..." * (len(text) > _LONGEST_NOTE) for k, text in enumerate(texts)}


def print_module(
    terms: Sequence[str],
    columns: Sequence[str],
    pairs: Sequence[Routine],
    listed: Sequence[ListedRoutine],
    constants: Sequence[Real],
    mesh_slots: Sequence[int],
    host_slots: Sequence[int],
) -> str:
    notes = notes_of(constants)
    header = [f"# Generated for the tuple ({', '.join(terms)}{',' * (len(terms) == 1)})."]
    if not terms:
        header.append("# No interaction is on, so there is no force to compute.")
    header += [
        f"# The long-ranged part of {terms[slot]} is added from a mesh, by FFT." for slot in mesh_slots
    ]
    header += [f"# The forces of {terms[slot]} are worked out on the host, and added." for slot in host_slots]
    if driven := any("work" in entry.routine.outputs for entry in listed):
        header.append("# What depends on the time t is among the constants, of which each step has its own.")
    if columns and pairs:
        header.append(f"# An atom is ({', '.join(columns)}).")
    if constants:
        header.append("# `constants` are worked out on the host, so a new parameter value compiles nothing.")
    blocks = ["\n".join(header), *_pair_functions(pairs, columns, notes)]
    if listed:
        blocks += [NO_VECTOR, *(_listed_function(entry, notes, driven) for entry in listed)]
        blocks.append(_dispatcher(listed))
    return "\n\n\n".join(blocks) + "\n"


def print_compounds(compounds: Sequence[ListedRoutine], constants: Sequence[Real]) -> str:
    blocks = []
    for entry in compounds:
        routine, components = entry.routine, entry.geometry.components
        inputs = {name: f"arms[{k}]" for k, name in enumerate(components)}
        body, outputs = print_body(routine, inputs, notes_of(constants))
        body += [f"gradients[{k}] = {outputs[f'gradient_{name}']}" for k, name in enumerate(components)]
        blocks.append(
            print_function(
                routine.name, _COMPOUND_ARGUMENTS, routine.doc, [*body, f"return {outputs['energy']}"]
            )
        )
    if compounds:
        calls = by_kind([f"{entry.slot}, {entry.routine.name}({_COMPOUND_ARGUMENTS})" for entry in compounds])
        doc = "As for a listed row, with any number of vectors between its atoms."
        blocks.append(print_function("compound_row", f"kind, {_COMPOUND_ARGUMENTS}", doc, calls))
    return "".join(f"\n\n{block}\n" for block in blocks)
