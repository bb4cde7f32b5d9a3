"""A function's instructions, less what depends on its layout, its docstring or the cell that holds it."""

from __future__ import annotations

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

    return Listing(
        [Instruction(_SYNONYMS.get(step.opname, step.opname), argument(step)) for step in kept],
        [
            tuple(bisect.bisect_left(offsets, offset) for offset in (entry.start, entry.end, entry.target))
            for entry in bytecode.exception_entries  # type: ignore[attr-defined]
        ],
    )


def nested(code: CodeType) -> Iterator[CodeType]:
    """This code, and that of the functions, classes and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)
