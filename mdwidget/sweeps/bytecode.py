"""A function's instructions, less what depends on its layout, its docstring or the cell that holds it."""

import bisect
import dis
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

# Python keeps a NOP to mark a line, and calls `np.sin` in another way if the same cell imports np.
_NO_EFFECT = "NOP", "EXTENDED_ARG", "PUSH_NULL", "NOT_TAKEN"
_SYNONYMS = {"LOAD_METHOD": "LOAD_ATTR", "LOAD_SMALL_INT": "LOAD_CONST"}
_ABOUT_A_CLASS = "__doc__", "__firstlineno__"


class Instruction(NamedTuple):
    operation: str
    argument: Any


class Listing(NamedTuple):
    instructions: list[Instruction]  # a jump's argument is a place in this list
    handlers: list[tuple[int, ...]]  # of exceptions: the first and last place covered, and the handler's


def listing(code: CodeType) -> Listing:
    bytecode = dis.Bytecode(code)
    kept: list[dis.Instruction] = []
    for step in bytecode:
        if step.opname == "STORE_NAME" and step.argval in _ABOUT_A_CLASS:
            kept.pop()
        elif step.opname not in _NO_EFFECT:
            kept.append(step)
    offsets = [step.offset for step in kept]

    def argument(step: dis.Instruction) -> Any:
        if step.opcode in dis.hasjrel:
            return bisect.bisect_left(offsets, step.argval)
        if step.opcode in dis.hasconst:  # dis does not look up the names of keywords
            return code.co_consts[step.arg or 0]
        return step.arg if step.opname in ("FORMAT_VALUE", "CONVERT_VALUE", "COMPARE_OP") else step.argval

    entries = bytecode.exception_entries  # type: ignore[attr-defined]
    handlers = [tuple(bisect.bisect_left(offsets, at) for at in (e.start, e.end, e.target)) for e in entries]
    return Listing([Instruction(_SYNONYMS.get(s.opname, s.opname), argument(s)) for s in kept], handlers)


def nested(code: CodeType) -> Iterator[CodeType]:
    """This code, and that of the functions, classes and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)
