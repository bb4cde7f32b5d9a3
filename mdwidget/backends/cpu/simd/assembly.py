"""Writes one function of LLVM's assembly language as text.

llvmlite's own builder keeps an object for each instruction, which takes nearly as long as to compile it.
Nothing is checked here: LLVM's parser does that. Pointers have types, which its older releases need.
"""

from __future__ import annotations

import ctypes
import itertools
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple


@dataclass(frozen=True, eq=False)
class Type:
    """There is only one object for each. `bits` and `whole` are those of a number, and of nothing else."""

    text: str
    bits: int = 0
    whole: bool = False
    lanes: int = 0
    inner: Type | None = None  # a vector's element, or what a pointer points to


BOOL, INT8, INT32, INT64 = (Type(f"i{bits}", bits, whole=True) for bits in (1, 8, 32, 64))
FLOAT, DOUBLE, VOID = Type("float", 32), Type("double", 64), Type("void")


@cache
def vector_of(element: Type, lanes: int) -> Type:
    """With no lanes, the element itself."""
    return Type(f"<{lanes} x {element.text}>", lanes=lanes, inner=element) if lanes else element


@cache
def pointer_to(target: Type) -> Type:
    return Type(f"{target.text}*", inner=target)


class Raw(NamedTuple):
    """A constant, or the result of an instruction."""

    type: Type
    name: str

    def __str__(self) -> str:
        return f"{self.type.text} {self.name}"


def constant(element: Type, number: float, lanes: int = 0) -> Raw:
    if element.whole:
        text = str(int(number))
    else:  # either precision is written as a double's bits
        exact = ctypes.c_float(number).value if element is FLOAT else number
        text = f"0x{struct.pack('>d', exact).hex()}"
    return Raw(
        vector_of(element, lanes), f"<{', '.join([f'{element.text} {text}'] * lanes)}>" if lanes else text
    )


@lru_cache(maxsize=256)
def indices(numbers: tuple[int, ...]) -> Raw:
    return Raw(vector_of(INT32, len(numbers)), f"<{', '.join(f'i32 {each}' for each in numbers)}>")


class Block(NamedTuple):
    label: str
    lines: list[str]


class Builder:
    """Of `void kernel(...)`. Instructions go to the end of `block`."""

    def __init__(self, parameters: Sequence[Type]) -> None:
        self._numbers = itertools.count()
        self._blocks: list[Block] = []
        self._declarations: dict[str, str] = {}
        self.arguments = [self.reserve(kind) for kind in parameters]
        self.block = self.new_block()

    def reserve(self, kind: Type) -> Raw:
        """A name for a result."""
        return Raw(kind, f"%v{next(self._numbers)}")

    def new_block(self) -> Block:
        self._blocks.append(block := Block(f"b{len(self._blocks)}", []))
        return block

    def do(self, instruction: str) -> None:
        self.block.lines.append(instruction)

    def compute(self, kind: Type, instruction: str) -> Raw:
        result = self.reserve(kind)
        self.block.lines.append(f"{result.name} = {instruction}")
        return result

    def cast(self, how: str, value: Raw, kind: Type) -> Raw:
        return value if value.type is kind else self.compute(kind, f"{how} {value} to {kind.text}")

    def variable(self, kind: Type) -> Raw:
        """The address of room on the stack. LLVM keeps it in a register only if it is made first."""
        place = self.reserve(pointer_to(kind))
        self._blocks[0].lines.insert(0, f"{place.name} = alloca {kind.text}")
        return place

    def load(self, pointer: Raw, align: int = 0) -> Raw:
        kind = pointer.type.inner
        assert kind
        return self.compute(kind, f"load {kind.text}, {pointer}{f', align {align}' if align else ''}")

    def store(self, value: Raw, pointer: Raw, align: int = 0) -> None:
        self.do(f"store {value}, {pointer}{f', align {align}' if align else ''}")

    def intrinsic(self, kind: Type, name: str, arguments: Sequence[Raw]) -> Raw:
        callee = f"{kind.text} @llvm.{name}"
        self._declarations[name] = f"declare {callee}({', '.join(each.type.text for each in arguments)})"
        instruction = f"call {callee}({', '.join(map(str, arguments))})"
        if kind is not VOID:
            return self.compute(kind, instruction)
        self.do(instruction)
        return Raw(VOID, "")

    def call(self, address: Raw, arguments: Sequence[Raw]) -> None:
        """Of a function that returns nothing."""
        kind = Type(f"void ({', '.join(each.type.text for each in arguments)})*")
        self.do(f"call void {self.cast('inttoptr', address, kind).name}({', '.join(map(str, arguments))})")

    def jump(self, target: Block) -> None:
        self.do(f"br label %{target.label}")

    def branch(self, condition: Raw, yes: Block, no: Block) -> None:
        self.do(f"br {condition}, label %{yes.label}, label %{no.label}")

    @contextmanager
    def if_then(self, condition: Raw) -> Iterator[None]:
        inside, after = self.new_block(), self.new_block()
        self.branch(condition, inside, after)
        self.block = inside
        yield
        self.jump(after)
        self.block = after

    def finish(self) -> str:
        self.do("ret void")
        lines = [f"define void @kernel({', '.join(map(str, self.arguments))}) nounwind {{"]
        for label, own in self._blocks:
            lines += f"{label}:", *own
        return "\n".join([*lines, "}", *self._declarations.values(), ""])
