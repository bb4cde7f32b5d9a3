"""XTC, GROMACS's compressed format. Its numbers are big-endian, and each frame stands by itself."""

from __future__ import annotations

import math
import mmap
import struct

import numpy as np
from numpy.typing import NDArray

from ...base.checks import Floats
from .format import INT32, Format, Frame, StoredFrame, damaged, upright

_MAGIC = 1995
_HEAD = struct.Struct(">3if9fi")  # magic, atoms, step, time, box, atoms
_PACKING = struct.Struct(">f3i3i2i")  # points per nm, lowest and highest point, bits of a difference, bytes
_PER_NM = 1000.0
_FEWEST_COMPRESSED = 10  # atoms
_FARTHEST = 1e6  # nm: the span of the coordinates has to fit in 31 bits
# A difference of so many bits takes so many values along each axis.
_SMALL_BITS = np.arange(9, 37)
_SMALL_SIZES = (2 ** (_SMALL_BITS / 3) + 1e-6).astype(np.int64)
_SAMPLED = 211  # pairs of atoms; a prime, so that they do not fall on the same atom of each molecule


class Xtc(Format):
    def encode(self, frame: Frame) -> bytes:
        positions, box, n_atoms = frame.positions, np.zeros((3, 3)), len(frame.positions)
        if frame.box is not None:
            positions, box = upright(positions, frame.box)
        head = _HEAD.pack(_MAGIC, n_atoms, frame.step % INT32, frame.time, *box.ravel().tolist(), n_atoms)
        if n_atoms < _FEWEST_COMPRESSED:
            return head + positions.astype(">f4").tobytes()
        return head + _compressed(positions)

    def scan(self, data: mmap.mmap, now: Frame) -> list[StoredFrame]:
        n_atoms, start = self._system.n_atoms, 0
        frames: list[StoredFrame] = []
        while start < len(data):
            if not struct.pack(">i", _MAGIC).startswith(data[start : start + 4]):
                raise damaged(len(frames)) if frames else ValueError("it is not an XTC file")
            end = start + _HEAD.size
            if end > len(data):
                break
            _, count, step, time, *_ = _HEAD.unpack_from(data, start)
            self._check_atoms(count)
            if n_atoms < _FEWEST_COMPRESSED:
                end += 12 * n_atoms
            elif (end := end + _PACKING.size) <= len(data):
                length = _PACKING.unpack_from(data, end - _PACKING.size)[-1]
                if not 0 < length <= _most_bytes(n_atoms):
                    raise damaged(len(frames))
                end += length + -length % 4
            if end > len(data):
                break
            # Steps wrap around at 2^31, and the time says how often they have.
            laps = round((now.step + (time - now.time) / now.dt - step) / INT32) if now.step >= INT32 else 0
            frames.append(StoredFrame(start, end, step + laps * INT32, time))
            start = end
        return frames


def _most_bytes(n_atoms: int) -> int:
    return 13 * n_atoms + 8  # three times 32 bits and a run's length for each, and room to pad


def _compressed(positions: Floats) -> bytes:
    from ...backends.cpu.code import xtc_compressor  # it loads LLVM

    n_atoms = len(positions)
    lowest, highest = ([float(extreme(axis)) for axis in positions.T] for extreme in (np.min, np.max))
    if not all(abs(value) <= _FARTHEST for value in lowest + highest):
        raise OverflowError(f"XTC cannot hold an atom that is more than {_FARTHEST:,.0f} nm from the origin")
    low, high = ([round(value * _PER_NM) for value in corner] for corner in (lowest, highest))
    scaled = positions * _PER_NM
    points = np.rint(scaled, out=scaled).astype(np.int32, order="C")
    for axis in range(3):
        points[:, axis] -= low[axis]

    sizes = [top - bottom + 1 for bottom, top in zip(low, high, strict=True)]
    axis_bits = [size.bit_length() for size in sizes]
    full_bits = math.prod(sizes).bit_length() if max(axis_bits) <= 24 else 0
    choice = _cheapest_difference(points, full_bits or sum(axis_bits))
    small_bits = int(_SMALL_BITS[choice])
    layout = np.array([n_atoms, *sizes, *axis_bits, full_bits, small_bits, _SMALL_SIZES[choice], 0], np.int64)
    out = np.zeros(_most_bytes(n_atoms), np.uint8)
    xtc_compressor().call(layout.ctypes.data, points.ctypes.data, out.ctypes.data)
    length = int(layout[-1])
    return _PACKING.pack(_PER_NM, *low, *high, small_bits, length) + out[: length + -length % 4].tobytes()


def _cheapest_difference(points: NDArray[np.int32], full_bits: int) -> int:
    """Which of the sizes saves the most bits, going by a sample of the steps from one atom to the next."""
    atoms = np.arange(_SAMPLED) * (len(points) - 1) // _SAMPLED
    steps = np.sort(np.abs(points[atoms + 1] - points[atoms]).max(axis=1))
    within = np.searchsorted(steps, _SMALL_SIZES // 2)
    return int(np.argmax(within * (full_bits - _SMALL_BITS)))
