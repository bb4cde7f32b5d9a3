"""One frame of a trajectory, as the bytes to append to its file.

chemfiles encodes the binary formats, but never gets the user's file: it pads a file until it is closed,
and writes through a memory map, where a full disk kills the process.
"""

from __future__ import annotations

import errno
import math
import os
import re
import shutil
import struct
import tempfile
import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ...physics.checks import Floats
from ...physics.system import System
from ...simulation.recording import Frame

_ANGSTROMS = 10.0  # in a nm
_AKMA_TIME = 0.04888821  # ps: the unit of a DCD file's time step
_INT32 = 2**31
# Where a DCD header keeps the number of frames, the first step and the interval, the time step, the title.
_COUNT, _STEPS, _TIME_STEP, _TITLE = 8, 12, 44, 92


class Format:
    def __init__(self, system: System, first: Frame, every: int) -> None:
        self._system, self._first, self._every = system, first, every

    def encode(self, frame: Frame, index: int) -> bytes:
        raise NotImplementedError

    def count(self, file: BinaryIO, frames: int) -> None:
        """Note in the file how many frames it has, if the format does."""

    def check(self, frame: Frame, index: int, path: str) -> None:
        """Warn if the file misstates the frame that it has just been given."""


class Xtc(Format):
    def encode(self, frame: Frame, index: int) -> bytes:
        return _by_chemfiles(frame, "XTC")


class Dcd(Format):
    _warned = False

    def encode(self, frame: Frame, index: int) -> bytes:
        data = bytearray(_by_chemfiles(frame, "DCD"))
        if index:
            (title,) = struct.unpack_from("=i", data, _TITLE)
            return bytes(data[_TITLE + title + 8 + 12 :])  # past the records of the title and the atom count
        # chemfiles leaves the times out.
        struct.pack_into("=ii", data, _STEPS, round(frame.time / frame.dt) % _INT32, self._every % _INT32)
        struct.pack_into("=f", data, _TIME_STEP, frame.dt / _AKMA_TIME)
        return bytes(data)

    def count(self, file: BinaryIO, frames: int) -> None:
        file.seek(_COUNT)
        file.write(struct.pack("=i", frames))

    def check(self, frame: Frame, index: int, path: str) -> None:
        stated = self._first.time + index * self._every * self._first.dt
        if not self._warned and not math.isclose(frame.time, stated):
            self._warned = True
            warnings.warn(
                f"DCD holds only evenly spaced times, so {path} puts the frame of {frame.time:g} ps at "
                f"{stated:g} ps. After a reset, a rewind or a new time step, start another file, or use XTC",
                RuntimeWarning,
                stacklevel=1,
            )


class Xyz(Format):
    """Extended XYZ. chemfiles would round every number to six digits."""

    def __init__(self, system: System, first: Frame, every: int) -> None:
        super().__init__(system, first, every)
        words = {label: re.sub(r"[^A-Za-z0-9+-]", "_", label) or "X" for label in set(system.elements)}
        self._rows = "".join(f"{words[label]} %.6f %.6f %.6f\n" for label in system.elements)

    def encode(self, frame: Frame, index: int) -> bytes:
        lattice, periodic = "", 0
        if frame.box is not None:
            lattice = 'Lattice="{}" '.format(" ".join(f"{x:.12g}" for x in _ANGSTROMS * frame.box.ravel()))
            periodic = self._system.dimensions
        pbc = " ".join("T" if axis < periodic else "F" for axis in range(3))
        head = (
            f"{len(frame.positions)}\n{lattice}Properties=species:S:1:pos:R:3 "
            f'pbc="{pbc}" step={frame.step} time={float(f"{frame.time:.12g}")}\n'
        )
        return (head + self._rows % tuple((_ANGSTROMS * frame.positions).ravel().tolist())).encode("ascii")


FORMATS: dict[str, type[Format]] = {".dcd": Dcd, ".xtc": Xtc, ".xyz": Xyz}


def _upright(positions: Floats, box: Floats) -> tuple[Floats, Floats]:
    """Both, turned so that the first vector lies along x and the second in the xy plane."""
    if np.linalg.det(box) < 0:
        box = -box  # the same lattice, lengths and angles, with no need to mirror the molecules
    turn, triangle = np.linalg.qr(box.T)
    turn = turn * np.sign(triangle.diagonal())
    return np.einsum("ai,ij->aj", positions, turn), np.tril(box @ turn)


def _room_for(size: int) -> str:
    """Memory comes first: chemfiles waits for the disk as it closes a file, which takes milliseconds."""
    for folder in ("/dev/shm", tempfile.gettempdir()):
        if os.access(folder, os.W_OK) and shutil.disk_usage(folder).free > size:
            return folder
    raise OSError(errno.ENOSPC, f"No space left in {folder}, where frames are encoded")


def _by_chemfiles(frame: Frame, kind: str) -> bytes:
    """A whole file of this one frame."""
    import chemfiles

    out, positions = chemfiles.Frame(), frame.positions
    if frame.box is not None:
        positions, box = _upright(positions, frame.box)
        lengths = np.linalg.norm(box, axis=1)
        a, b, c = box / lengths[:, None]
        angles = np.degrees(np.arccos([b @ c, a @ c, a @ b]))
        out.cell = chemfiles.UnitCell((_ANGSTROMS * lengths).tolist(), angles.tolist())
    out.resize(len(positions))
    out.positions[:] = _ANGSTROMS * positions
    out.step, out["time"] = frame.step % _INT32, float(frame.time)
    with tempfile.TemporaryDirectory(prefix="mdwidget-", dir=_room_for(positions.nbytes + 2**20)) as folder:
        scratch = Path(folder, "frame")
        try:
            with chemfiles.Trajectory(str(scratch), "w", kind) as trajectory:
                trajectory.write(out)
        except chemfiles.ChemfilesError as error:  # which is no Exception
            raise OSError(errno.EINVAL, f"{kind} cannot hold this frame ({error})") from None
        return scratch.read_bytes()
