"""DCD, in the little-endian CHARMM layout that NAMD, OpenMM and LAMMPS write.

A file is a series of Fortran records, each between two copies of its length. The header has three: the
counts and times, the title, and the number of atoms. A frame has the box, if any, then x, y and z.
"""

from __future__ import annotations

import math
import mmap
import struct
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ...model.system import System
from .format import ANGSTROMS, INT32, Format, Frame, StoredFrame, damaged, upright

_AKMA_TIME = 0.04888821  # ps: the unit of the header's time step
_VERSION = 24  # of CHARMM. Readers take the box of a later one for a matrix.
_MAGIC = struct.pack("<i4s", 84, b"CORD")
# Frames, first step, steps between frames, last step; fixed atoms, time step, box, fourth axis; version.
_CONTROL = struct.Struct("<8s4i16xif2i28xi4s")
_FLOAT32 = 3e-7  # two times that agree to this share may be the same before rounding


class _Times(NamedTuple):
    """Frame k is at (first + k * stride) * tick, in ps."""

    first: int
    stride: int
    tick: float

    @classmethod
    def of(cls, time: float, every: int, dt: float) -> _Times:
        """The tick is the time step if `time` is a multiple of it, and else a length that divides both."""
        steps = round(time / dt)
        if max(steps, every) < INT32 and math.isclose(steps * dt, time, rel_tol=1e-10):
            return cls(steps, every, dt)
        intervals = time / (every * dt)
        if intervals >= INT32 - 2:
            raise OverflowError(f"DCD cannot count {intervals:.3g} intervals between frames from time zero")
        ratio = Fraction(intervals).limit_denominator(int((INT32 - 1) / (intervals + 1)))
        return cls(ratio.numerator, ratio.denominator, every * dt / ratio.denominator)

    def at(self, index: int) -> float:
        return (self.first + index * self.stride) * self.tick


def _record(content: bytes) -> bytes:
    length = struct.pack("<i", len(content))
    return b"".join((length, content, length))


class Dcd(Format):
    def __init__(self, system: System, every: int) -> None:
        super().__init__(system, every)
        self._has_box = system.box is not None
        self._times = _Times(0, 1, 1.0)
        self._title = _record(struct.pack("<i", 1) + b"Written by mdwidget".ljust(80))

    def begin(self, frame: Frame) -> None:
        self._times = _Times.of(frame.time, self._every, frame.dt)

    def admit(self, frame: Frame, index: int) -> bool:
        interval = self._every * frame.dt
        if math.isclose(self._times.at(index), frame.time, rel_tol=1e-9, abs_tol=1e-9 * interval):
            return True
        if index == 1 and math.isclose(self._times.at(0) + interval, frame.time, rel_tol=_FLOAT32):
            # The interval of a file of one frame is still open.
            start = frame.time - interval if self._times.first else 0.0
            self._times = _Times.of(start, self._every, frame.dt)
            return True
        return False

    def header(self, frames: int, first: int = 0) -> bytes:
        start, stride, tick = self._times
        start += first * stride
        if start >= INT32:
            start, stride, tick = _Times.of(start * tick, stride, tick)
        last = min(start + (frames - 1) * stride, INT32 - 1)
        control = _CONTROL.pack(
            _MAGIC, frames, start, stride, last, 0, tick / _AKMA_TIME, self._has_box, 0, _VERSION, _MAGIC[:4]
        )
        return control + self._title + _record(struct.pack("<i", self._system.n_atoms))

    def encode(self, frame: Frame) -> bytearray:
        positions, cell = frame.positions, b""
        if frame.box is not None:
            positions, box = upright(positions, frame.box)
            products = (box @ box.T).tolist()
            a, b, c = lengths = [math.sqrt(products[axis][axis]) for axis in range(3)]
            alpha, beta, gamma = (
                math.degrees(math.acos(products[i][j] / (lengths[i] * lengths[j])))
                for i, j in ((1, 2), (0, 2), (0, 1))
            )
            unit_cell = ANGSTROMS * a, gamma, ANGSTROMS * b, beta, alpha, ANGSTROMS * c
            cell = _record(struct.pack("<6d", *unit_cell))
        data = bytearray(len(cell) + 12 * (len(positions) + 2))  # filled in place: each copy holds the GIL
        data[: len(cell)] = cell
        records = np.frombuffer(data, "<f4", offset=len(cell)).reshape(3, -1)
        np.multiply(positions.T, ANGSTROMS, out=records[:, 1:-1], casting="same_kind")
        lengths_around = records.view("<i4")[:, :: len(positions) + 1]
        lengths_around[:] = 4 * len(positions)
        return data

    def scan(self, data: mmap.mmap, now: Frame) -> list[StoredFrame]:
        if not _MAGIC.startswith(data[: len(_MAGIC)]):
            raise ValueError("it is not a little-endian DCD file")
        title_length = int.from_bytes(data[_CONTROL.size : _CONTROL.size + 4], "little")
        atoms_at = _CONTROL.size + title_length + 8
        if len(data) < atoms_at + 12:
            if len(data) >= len(self.header(1)):
                raise damaged(0)
            return []
        _, _, first, stride, _, fixed, tick, has_box, fourth, version, _ = _CONTROL.unpack_from(data)
        if fixed or fourth or version != _VERSION or first < 0 or stride < 1 or not 0 < tick < math.inf:
            raise ValueError("another program has written it, with no times or in another dialect of DCD")
        n_atoms = struct.unpack_from("<i", data, atoms_at + 4)[0]
        self._check_atoms(n_atoms)
        if bool(has_box) != self._has_box:
            raise ValueError(f"it has {'a' if has_box else 'no'} box, unlike the simulation")
        size, start = 56 * self._has_box + 3 * (4 * n_atoms + 8), atoms_at + 12
        ends = range(start + size, len(data) + 1, size)
        if ends and data[ends[-1] - 4 : ends[-1]] != struct.pack("<i", 4 * n_atoms):
            raise damaged(len(ends) - 1)

        # Single precision cannot tell the steps of a long run apart: take the digits from the simulation.
        tick *= _AKMA_TIME
        exact = (now.dt, self._every * now.dt / stride, tick)
        tick = next(value for value in exact if math.isclose(value, tick, rel_tol=_FLOAT32))
        self._times, self._title = _Times(first, stride, tick), data[_CONTROL.size : atoms_at]
        times = map(self._times.at, range(len(ends)))
        return [
            StoredFrame(end - size, end, now.step + round((time - now.time) / now.dt), time)
            for end, time in zip(ends, times, strict=True)
        ]
