"""The compression of XTC coordinates, as a loop that the kernel cache holds as machine code.

The coordinates are whole numbers from zero up. The stream is a series of groups: one atom in full, a flag,
and a run of up to eight atoms as small differences. A raised flag is followed by the run's length, and
otherwise the length is that of the run before. In a group of two or more, the second atom is the one in full,
the first is a difference from it, and the third is a difference from the first, which suits O, H, H.
"""

from __future__ import annotations

from typing import Any

from ..simd.assembly import INT8, INT32
from ..simd.lanes import Kernel, Memory
from ..simd.translate import Unsigned, loop_ir

# In `layout`: how many values x, y and z take; the bits of each alone; the bits of the three as one number,
# or zero if they go apart; the bits of a difference, and how many values it takes along an axis.
_ATOMS, _SIZES, _AXIS_BITS, _FULL_BITS, _SMALL_BITS, _SMALL_SIZE, _WRITTEN = 0, 1, 4, 7, 8, 9, 10
_LONGEST_RUN = 8


def _put(out: Any, at: int, value: int, bits: int) -> int:
    """Write up to eight bits at bit number `at`, the highest first, and return the next bit's number."""
    window = value << (16 - bits - (at & 7))
    out[at >> 3] |= window >> 8
    out[(at >> 3) + 1] = window & 255
    return at + bits


def _put_low_byte_first(out: Any, at: int, value: int, bits: int) -> int:
    while bits > 0:
        at = _put(out, at, value & 255, min(bits, 8))
        value, bits = value >> 8, bits - 8
    return at


def _put_full(out: Any, at: int, points: Any, atom: int, layout: Any) -> int:
    x, y, z = points[3 * atom], points[3 * atom + 1], points[3 * atom + 2]
    bits = layout[_FULL_BITS]
    if bits == 0:
        for axis in range(3):
            for left in range(layout[_AXIS_BITS + axis], 0, -8):
                at = _put(out, at, (points[3 * atom + axis] >> max(left - 8, 0)) & 255, min(left, 8))
        return at
    # The number (x * size_y + y) * size_z + z may have 72 bits, so its lowest 24 are worked out apart.
    xy, size_z = x * layout[_SIZES + 1] + y, layout[_SIZES + 2]
    low = (xy & 0xFFFFFF) * size_z + z
    at = _put_low_byte_first(out, at, low, min(bits, 24))
    at = _put_low_byte_first(out, at, (xy >> 24) * size_z + (low >> 24), bits - 24)
    return at


def _difference(points: Any, first: int, member: int, size: int) -> int:
    """The code of a run's atom, counted from 0, in the group that begins at `first`. -1 if it is too far."""
    atom = first + member + (member > 0)
    reference = first + 1 if member == 0 else first if member == 1 else atom - 1
    code = 0
    for axis in range(3):
        digit = points[3 * atom + axis] - points[3 * reference + axis] + size // 2
        if not 0 <= digit < size:
            return -1
        code = code * size + digit
    return code


def _compress(layout: Any, points: Any, out: Any) -> None:
    n_atoms, size = layout[_ATOMS], layout[_SMALL_SIZE]
    at = first = last_run = 0
    while first < n_atoms:
        run, longest = 0, min(_LONGEST_RUN, n_atoms - first - 1)
        while run < longest and _difference(points, first, run, size) >= 0:
            run += 1
        at = _put_full(out, at, points, first + (run > 0), layout)
        # The length counts coordinates. Its remainder by three, here 1, says that `size` stays as it is.
        at = _put(out, at, 0, 1) if run == last_run else _put(out, at, 32 | (3 * run + 1), 6)
        for member in range(run):
            at = _put_low_byte_first(out, at, _difference(points, first, member, size), layout[_SMALL_BITS])
        first, last_run = first + run + 1, run
    layout[_WRITTEN] = (at + 7) >> 3


def llvm_ir() -> str:
    def arrays(kernel: Kernel) -> tuple[Memory, ...]:
        return kernel.state, Memory.at_address(kernel.first, INT32), Unsigned.at_address(kernel.count, INT8)

    return loop_ir(_compress, "double", arrays)
