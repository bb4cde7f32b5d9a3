"""Arrays and states that point to each other, in a form that a page can load at any address."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..cpu.state import FIELDS
from ..cpu.threads.slices import Slice
from .toolchain import MODULES, Module

OWN, BASE, KERNEL = range(3)  # what a link points to: a segment of its own image or of the base, or a kernel
_LEAST_ADDRESS = 2**40  # a whole number from here on is no count
_MAY_POINT = np.array([kind == "int64" or kind.endswith("*") for kind in FIELDS.values()])
_OF_WORD = list(FIELDS)
Segment = NDArray[Any] | Slice


class Image(NamedTuple):
    """Its first segment is a state."""

    segments: list[tuple[int, int]]  # the size in bytes, and its blob; -1 if it is all zeros
    links: list[tuple[int, int, int, int]]  # a segment, a word in it, and the kind and number of the target


class Blobs:
    """Each distinct string of bytes, once."""

    def __init__(self) -> None:
        self._numbers: dict[bytes, int] = {}
        self.fused: dict[int, int] = {}  # for each kernel's

    def of_kernel(self, module: Module) -> int:
        number = self.number(module.code)
        self.fused[number] = self.number(module.fused)
        return number

    def number(self, content: bytes) -> int:
        return self._numbers.setdefault(content, len(self._numbers))

    def __iter__(self) -> Iterator[bytes]:
        return iter(self._numbers)


def words_of(owner: Slice) -> NDArray[np.int64]:
    return np.ctypeslib.as_array((ctypes.c_int64 * len(FIELDS)).from_address(owner.address))


def address_of(segment: Segment) -> int:
    return segment.address if isinstance(segment, Slice) else int(segment.ctypes.data)


def arrays_in(holder: object) -> Iterator[Segment]:
    """Those that a Slice or a container has, at any depth."""
    if isinstance(holder, np.ndarray | Slice):
        yield holder
    if isinstance(holder, Slice):
        yield from holder.arrays.values()
    elif isinstance(holder, Mapping | list | tuple):
        for item in holder.values() if isinstance(holder, Mapping) else holder:
            yield from arrays_in(item)


def reachable(
    first: Sequence[Segment], known: Iterable[Segment], base: Mapping[int, int]
) -> tuple[list[Segment], list[tuple[int, int, int, int]]]:
    """These segments and all that they lead to, short of the base's; and the links, to kernels by address."""
    by_address = {address_of(each): each for each in known}
    segments, links = [*first], []
    numbers = {address_of(each): k for k, each in enumerate(first)}
    for number, segment in enumerate(segments):
        if isinstance(segment, Slice):
            words = words_of(segment)
            places = np.flatnonzero(_MAY_POINT & (words != 0))
        else:
            words = segment.reshape(-1)
            places = np.flatnonzero(words) if words.dtype == np.int64 else np.zeros(0, np.intp)
        for place, value in zip(places.tolist(), words[places].tolist(), strict=True):
            own = segment.arrays.get(_OF_WORD[place]) if isinstance(segment, Slice) else None
            if own is not None and not own.size and value not in base:
                value = address_of(own)  # NumPy gives an empty view another address than the state has
            target = by_address.get(value)
            if value in base:
                links.append((number, place, BASE, base[value]))
            elif value in MODULES:
                links.append((number, place, KERNEL, value))
            elif value in numbers or target is not None:
                if target is not None and numbers.setdefault(value, len(segments)) == len(segments):
                    segments.append(target)
                links.append((number, place, OWN, numbers[value]))
            else:
                assert value < _LEAST_ADDRESS, f"word {place} of segment {number} points to no known array"
    return segments, links


def image_of(segments: list[Segment], links: list[tuple[int, int, int, int]], blobs: Blobs) -> Image:
    """Kernels become blobs too. Addresses are left out, so that like arrays are stored once."""
    contents = [words_of(each) if isinstance(each, Slice) else each.reshape(-1) for each in segments]
    for number in {link[0] for link in links}:
        contents[number] = contents[number].copy()
    for number, place, _, _ in links:
        contents[number][place] = 0
    return Image(
        [(each.nbytes, blobs.number(each.tobytes()) if each.any() else -1) for each in contents],
        [
            (number, place, kind, blobs.of_kernel(MODULES[target]) if kind == KERNEL else target)
            for number, place, kind, target in links
        ],
    )
