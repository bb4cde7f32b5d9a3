"""What a trajectory format has to provide."""

import mmap
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ...base.checks import Floats
from ...model.system import System

ANGSTROMS = 10.0  # in a nm
INT32 = 2**31


class Frame(NamedTuple):
    step: int
    time: float
    dt: float
    positions: Floats
    box: Floats | None


class StoredFrame(NamedTuple):
    """A whole frame that a file holds."""

    start: int  # bytes
    end: int
    step: int
    time: float


class Format(ABC):
    """The layout of one file: a header, which may be empty, and then the frames."""

    def __init__(self, system: System, every: int) -> None:
        self._system, self._every = system, every

    @abstractmethod
    def encode(self, frame: Frame) -> bytes | bytearray:
        """The frame's bytes. Raises OverflowError, with the cause, if the format cannot hold it."""

    @abstractmethod
    def scan(self, data: mmap.mmap, now: Frame) -> list[StoredFrame]:
        """The frames of a file that is to be continued. Only a part of a frame may follow the last of them.

        Raises ValueError, with the cause, if this system's frames cannot be added to the file.
        """

    def header(self, frames: int, first: int = 0) -> bytes:
        """The header, of a fixed length, for `frames` frames from this file's frame number `first` on."""
        return b""

    def begin(self, frame: Frame) -> None:  # noqa: B027
        """Make this the first frame of a new file."""

    def admit(self, frame: Frame, index: int) -> bool:
        """Whether the file can state this frame's time, as its frame number `index`."""
        return True

    def _check_atoms(self, count: int) -> None:
        if count != self._system.n_atoms:
            raise ValueError(f"it has {count:,} atoms, and the simulation has {self._system.n_atoms:,}")


def damaged(frames: int) -> ValueError:
    return ValueError(f"it is damaged after {frames:,} frames, or another program has written to it")


def upright(positions: Floats, box: Floats) -> tuple[Floats, Floats]:
    """The positions and the box, rotated so that vector a lies along x and b in the xy plane."""
    if not (box[0, 1] or box[0, 2] or box[1, 2]) and box.diagonal().min() > 0:
        return positions, box
    if np.linalg.det(box) < 0:
        box = -box  # the same lattice, lengths and angles, with no need to mirror the molecules
    rotation, triangle = np.linalg.qr(box.T)
    rotation = rotation * np.sign(triangle.diagonal())
    return np.einsum("ai,ij->aj", positions, rotation), np.tril(box @ rotation)
