"""`md.read`: from a structure file to a System."""

import bz2
import gzip
import lzma
import numbers
import os
import re
import warnings
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..base import checks
from ..model.system import System
from .assembly import system_of
from .formats.content import Loaders, Source
from .formats.file_units import LAMMPS_UNITS, XYZ_LENGTHS

MOST_CHARACTERS = 1_000_000_000
_NAMES = ("xyz", "pdb", "cif", "lammps", "poscar", "sdf", "mol2", "gro", "dump")
_FORMATS = {name: name for name in _NAMES} | {"extxyz": "xyz", "ent": "pdb", "mmcif": "cif", "pdbx": "cif"}
_FORMATS |= dict.fromkeys(("data", "lmp", "lammps-data"), "lammps")
_FORMATS |= dict.fromkeys(("lammpstrj", "lammpsdump", "lammps-dump"), "dump")
_FORMATS |= {"contcar": "poscar", "vasp": "poscar", "mol": "sdf", "sd": "sdf"}
_UNITS = {"xyz": [*LAMMPS_UNITS, *XYZ_LENGTHS], "lammps": [*LAMMPS_UNITS], "dump": [*LAMMPS_UNITS]}
PACKED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# Only to name the remedy, once reading has failed.
_SIGNATURES = {
    "dump": r"^ITEM: ",
    "mol2": r"^@<TRIPOS>",
    "sdf": r"^[ \d]{6}.* V[23]000",
    "poscar": r"\A(.*\n){6,8}[ \t]*(Direct|Cartesian)\s",
    "cif": r"^data_\S",
    "pdb": r"^(ATOM  |HETATM|CRYST1|HEADER  )",
    "lammps": r"^[ \t]*\d+[ \t]+atom types",
    "gro": r"\A.*\n *\d+ *\n.{20}( *-?\d+\.\d+){3}",
    "xyz": r"\A[ \t]*\d+[ \t]*\n.*\n[ \t]*\w+([ \t]+-?\d[\d.eE+-]*){3}",
}
# A count, perhaps a box, and then atom 1: its name, position, type and bonds.
_TINKER = r"\A[ \t]*\d+.*\n([\d. \t]+\n)?[ \t]*1[ \t]+[A-Za-z]\S*([ \t]+-?\d[\d.]*){3}[ \t]+\d"


def read(
    path: str | os.PathLike[str],
    frame: int = 0,
    *,
    format: str | None = None,
    units: str | None = None,
    elements: Mapping[str, str] | None = None,
) -> System:
    """A System from a structure file, with a warning for whatever had to be assumed.

    Args:
        path: the file; .gz, .bz2 and .xz are unpacked.
        frame: which frame, model or data block; -1 is the last.
        format: "xyz", "pdb", "gro", "cif", "lammps", "dump", "poscar", "sdf" or "mol2", where the file's name
            does not say.
        units: "real", "metal" or "lj", as in LAMMPS, for its files and XYZ; for XYZ also "angstrom", "bohr"
            or "nm".
        elements: the element of some of the file's atom names or types, as in {"CA": "Ca", "1": "O"}.
    """
    return _warning(*Frames(path, format, units, elements).with_notes(frame))


def read_frames(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    units: str | None = None,
    elements: Mapping[str, str] | None = None,
) -> Sequence[System]:
    """Every frame of a file, as a sequence that builds each System when asked. The keywords are `read`'s."""
    return Frames(path, format, units, elements)


def format_of(name: str) -> str | None:
    path = Path(name.lower())
    name = path.stem if path.suffix in PACKED else path.name
    stem, _, extension = name.rpartition(".")
    if stem and (known := _FORMATS.get(re.sub(r"^pdb\d+$", "pdb", extension))):
        return known
    if "poscar" in name or "contcar" in name:
        return "poscar"
    return {"data": "lammps", "dump": "dump"}.get(name.partition(".")[0])


class Frames(Sequence[System]):
    """The frames of a structure file, each of which is parsed when it is asked for."""

    def __init__(
        self, path: str | os.PathLike[str], format: str | None, units: str | None, elements: Any
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"path must be the name of a file, but got a {type(path).__name__}")
        elements = {} if elements is None else elements
        if not isinstance(elements, Mapping) or not all(isinstance(x, str) for x in elements.values()):
            raise TypeError("elements must map the file's names to symbols, as in {'CA': 'Ca'}")
        self._path = Path(path).expanduser()
        self._chosen = {str(name): symbol for name, symbol in elements.items()}
        self._format = format_of(self._path.name)
        if format is not None:
            self._format = _FORMATS[checks.one_of("format", str(format).lower().lstrip("."), _FORMATS)]
        if units is not None:
            if self._format not in (*_UNITS, None):
                raise ValueError(f"{self._path} has the units of its format: leave out units=")
            checks.one_of("units", units, _UNITS[self._format or "xyz"])
        self._head = ""
        with self._errors_explained():
            text = text_of(self._path)
            self._head = text[:20_000]
            if self._format is None:
                raise ValueError(f"its name gives no format. Pass format= as one of {', '.join(_NAMES)}")
            line_ends = text[len(text.rstrip()) :].count("\n")
            lines = text.split("\n")
            while not lines[-1].strip():
                lines.pop()
            if len(lines) > 4 and not any(map(str.strip, lines[1::2])):  # line ends that were converted twice
                lines, line_ends = lines[::2], (line_ends + 1) // 2
            self._source = Source(lines, line_ends > 0, units, blank_end=line_ends > 1)
            self._loaders = _frames(self._format, self._source)

    @contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            if re.match(_TINKER, self._head):
                raise ValueError(
                    f"cannot read {self._path}: it is in Tinker's own XYZ format. Convert it to PDB, as with "
                    "MDAnalysis.Universe(path, format='TXYZ').atoms.write('converted.pdb')"
                ) from None
            signs = (name for name, sign in _SIGNATURES.items() if re.search(sign, self._head, re.M))
            likely = next(signs, self._format)
            hint = f". It looks like {likely}: pass format={likely!r}" if likely != self._format else ""
            kind = f" as {self._format}" if self._format else ""
            raise ValueError(f"cannot read {self._path}{kind}: {error}{hint}") from None

    def __len__(self) -> int:
        return len(self._loaders)

    def __repr__(self) -> str:
        return f"<{self._count} of {self._path.name}>"

    @property
    def _count(self) -> str:
        return f"{len(self)} frame{'s' * (len(self) != 1)}"

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[k] for k in range(len(self))[index]]
        return _warning(*self.with_notes(index, IndexError))

    def with_notes(self, frame: Any, beyond: type[Exception] = ValueError) -> tuple[System, list[str]]:
        if isinstance(frame, bool) or not isinstance(frame, numbers.Integral):
            raise TypeError(f"frame must be a whole number, but got {frame!r}: md.read_frames gives them all")
        if not -len(self) <= int(frame) < len(self):
            raise beyond(
                f"{self._path} has {self._count}, so there is no frame {frame}: "
                f"use 0 to {len(self) - 1}, or -1 for the last"
            )
        with self._errors_explained():
            content = self._loaders[int(frame)]()
            system = system_of(content, self._chosen)
        return system, [f"{self._path.name}: {note}" for note in self._source.notes + content.notes]


def _warning(system: System, notes: list[str]) -> System:
    for note in notes:
        warnings.warn(note, UserWarning, stacklevel=3)
    return system


def text_of(path: Path, most: int | None = None, remedy: str = "Split off a frame") -> str:
    most = most or MOST_CHARACTERS
    opener = PACKED.get(path.suffix.lower(), open)
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            pieces, size = [], 0
            while piece := file.read(1 << 22):
                if "\0" in piece:
                    raise ValueError("it is not plain text. Unpack it, or save it as UTF-8")
                if (size := size + len(piece)) > most:
                    raise ValueError(f"it has over {most:,} characters, the limit. {remedy}")
                pieces.append(piece)
    except FileNotFoundError:
        raise FileNotFoundError(f"there is no file {path}: looked for {path.absolute()}") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        if getattr(error, "errno", None):  # of the system, not of the content
            raise
        raise ValueError(f"it is cut short, or no {path.suffix} file ({error})") from None
    text = "".join(pieces).replace("\xa0", " ")  # the spaces of a web page
    if not text or text.isspace():
        raise ValueError("it is empty")
    return text


def _frames(format: str, source: Source) -> Loaders:
    """The readers bring libraries that are slow to import, so they wait for the first file."""
    if format == "sdf":
        from .formats import sdf

        return sdf.frames(source)
    from .formats import cif, gro, lammps_data, lammps_dump, mol2, pdb, poscar, xyz

    readers = {
        "xyz": xyz.frames,
        "pdb": pdb.frames,
        "cif": cif.frames,
        "gro": gro.frames,
        "mol2": mol2.frames,
        "lammps": lammps_data.frames,
        "dump": lammps_dump.frames,
        "poscar": poscar.frames,
    }
    return readers[format](source)
