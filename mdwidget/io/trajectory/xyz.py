"""Extended XYZ, with each frame's step and time in its comment line."""

import mmap
import re

from ...base.checks import Floats
from ...model.system import System
from .format import ANGSTROMS, Format, Frame, StoredFrame, damaged

_COMMENT_END = re.compile(rb'" step=(\d+) time=(\d[\d.e+-]*)\n')


def species(system: System) -> list[str]:
    words = {label: re.sub(r"[^A-Za-z0-9+-]", "_", label) or "X" for label in set(system.elements)}
    return [words[label] for label in system.elements]


def head(system: System, box: Floats | None, step: int, time: float, more_properties: str = "") -> str:
    """The count and the comment."""
    lattice, periodic = "", 0
    if box is not None:
        lattice = 'Lattice="{}" '.format(" ".join(f"{x:.12g}" for x in ANGSTROMS * box.ravel()))
        periodic = system.dimensions
    pbc = " ".join("T" if axis < periodic else "F" for axis in range(3))
    planar = f"dimensions={system.dimensions} "  # a flat molecule or a slab has three
    return (
        f"{system.n_atoms}\n{lattice}Properties=species:S:1:pos:R:3{more_properties} {planar}"
        f'pbc="{pbc}" step={step} time={float(f"{time:.12g}")}'
    )


class Xyz(Format):
    def __init__(self, system: System, every: int) -> None:
        super().__init__(system, every)
        self._rows = "".join(f"{word} %.6f %.6f %.6f\n" for word in species(system))

    def encode(self, frame: Frame) -> bytes:
        rows = self._rows % tuple((ANGSTROMS * frame.positions).ravel().tolist())
        return f"{head(self._system, frame.box, frame.step, frame.time)}\n{rows}".encode("ascii")

    def scan(self, data: mmap.mmap, now: Frame) -> list[StoredFrame]:
        comments = [(found.start(), int(found[1]), float(found[2])) for found in _COMMENT_END.finditer(data)]
        starts = [data.rfind(b"\n", 0, max(data.rfind(b"\n", 0, at), 0)) + 1 for at, _, _ in comments]
        if not starts and self._is_torn_head(data[:1000]):
            return []
        if not starts or starts[0]:
            raise ValueError("its frames have no step= and time=, so it is not from sim.record")
        frames = [
            StoredFrame(start, end, step, time)
            for start, end, (_, step, time) in zip(starts, [*starts[1:], len(data)], comments, strict=True)
        ]
        last, n_atoms = frames.pop(), self._system.n_atoms
        count, _, *rows, rest = data[last.start :].split(b"\n", n_atoms + 2)
        if not count.isdigit():
            raise damaged(len(frames))
        self._check_atoms(int(count))
        if len(rows) == n_atoms:
            frames.append(last._replace(end=last.end - len(rest)))
            if not self._is_torn_head(rest):
                raise damaged(len(frames))
        if frames:
            self._check_labels(data[frames[-1].start : frames[-1].end].decode("ascii", "replace"))
        return frames

    def _is_torn_head(self, text: bytes) -> bool:
        """Whether it is the first two lines of a frame, or less, with the end of the second missing."""
        count = b"%d\n" % self._system.n_atoms
        return count.startswith(text[: len(count)]) and text.count(b"\n") < 2

    def _check_labels(self, frame: str) -> None:
        for number, rows in enumerate(zip(frame.splitlines()[2:], self._rows.splitlines(), strict=False)):
            stored, label = (row.partition(" ")[0] for row in rows)
            if stored != label:
                raise ValueError(f"its atom {number} is {stored}, and the simulation's is {label}")
