"""Print a Routine as Python, written to be read by students and compiled by Numba."""

import keyword
import math
from collections import Counter
from collections.abc import Mapping

from ..expr import functions
from .ir import PLACES, Routine, Step

# Each operator with its precedence. Conditions are joined by & and |, which never branch.
_INFIX = {
    "less": ("<", 1),
    "less_equal": ("<=", 1),
    "equal": ("==", 1),
    "or": ("|", 2),
    "and": ("&", 2),
    "add": ("+", 3),
    "sub": ("-", 3),
    "mul": ("*", 4),
}
_ATOM = 9
_LONGEST_INLINED = 60
_UNNAMED = {"add": "sum", "sub": "difference", "mul": "product", "less": "test", "where": "branch"}
FUNCTIONS = ("reciprocal", "rsqrt", *functions.FUNCTIONS)
# What the module and its functions' signatures already mean by a name.
_RESERVED = {
    *FUNCTIONS, *keyword.kwlist, "real", "where", "math", "int", "NO_VECTOR",
    "r2", "atom_i", "atom_j", "constants", "table", "energies",
    "a", "b", "c", "da", "db", "dc", "values", "row", "gradient_a", "gradient_b", "gradient_c",
    "variables", "stage", "kind", "level", "sums", "arms", "gradients", "columns", "stride",
    "table_row", "arm_j", "arm_k",
}  # fmt: skip


def _literal(value: float) -> str:
    if math.isfinite(value):
        return f"real({value!r})"
    return f"real({'-' * (value < 0)}math.{'nan' if math.isnan(value) else 'inf'})"


def _expression(step: Step, args: list[tuple[str, int]]) -> tuple[str, int]:
    def bound(arg: tuple[str, int], at_least: int) -> str:
        return arg[0] if arg[1] >= at_least else f"({arg[0]})"

    if step.op == "literal":
        return _literal(float(step.data)), _ATOM
    if step.op == "constant":
        return f"constants[{step.data}]", _ATOM
    if step.op == "parameter":
        return f"values[row + {step.data}]", _ATOM
    if step.op == "lookup":
        return f"table[int({args[0][0]})]", _ATOM
    if step.op == "row":
        return f"table_row(table, {args[0][0]})", _ATOM
    if step.op in PLACES:
        return f"{args[0][0]}[{PLACES.index(step.op)}]", _ATOM
    if step.op in _INFIX:
        sign, level = _INFIX[step.op]
        left = level + (step.op in ("and", "or"))
        return f"{bound(args[0], left)} {sign} {bound(args[1], level + 1)}", level
    if step.op == "neg":
        return f"-{bound(args[0], _ATOM)}", 5
    if step.op == "not":
        return f"not {bound(args[0], _ATOM)}", 0
    return f"{step.op}({', '.join(text for text, _ in args)})", _ATOM


def print_body(
    routine: Routine, inputs: Mapping[str, str], notes: Mapping[int, str]
) -> tuple[list[str], dict[str, str]]:
    """The statements, and the expression of each output.

    `inputs` says how to read an input that is no argument itself; `notes` explains constants.
    """
    uses = Counter(arg for step in routine.steps for arg in step.args) + Counter(routine.outputs.values())
    taken = {*_RESERVED, *(str(step.data) for step in routine.steps if step.op == "input")}
    texts: list[tuple[str, int]] = []
    lines: list[str] = []
    numbered = Counter[str]()
    for position, step in enumerate(routine.steps):
        if position in routine.comments:
            lines += ["", f"# {routine.comments[position]}"]
        if step.op == "input":
            if step.data in inputs:
                lines.append(f"{step.data} = {inputs[str(step.data)]}")
            texts.append((str(step.data), _ATOM))
            continue
        text, level = _expression(step, [texts[arg] for arg in step.args])
        short = uses[position] == 1 and len(text) <= _LONGEST_INLINED
        if position not in routine.names and (short or step.op == "literal"):
            texts.append((text, level))
            continue
        stem = routine.names.get(position) or _UNNAMED.get(step.op, step.op)
        name = stem
        while name in taken or (position not in routine.names and name == stem):
            numbered[stem] += 1
            name = f"{stem}_{numbered[stem]}"
        taken.add(name)
        note = notes.get(int(step.data), name) if step.op == "constant" else name
        lines.append(f"{name} = {text}" + (f"  # {note}" if not note.isidentifier() else ""))
        texts.append((name, _ATOM))
    return lines, {key: texts[position][0] for key, position in routine.outputs.items()}


def print_function(name: str, arguments: str, doc: str, body: list[str]) -> str:
    lines = [f'"""{doc}"""', *body]
    return "\n".join([f"def {name}({arguments}):", *(f"    {line}".rstrip() for line in lines)])
