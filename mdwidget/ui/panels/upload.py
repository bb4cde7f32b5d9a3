"""The drawer that opens a file of the user's in place of what is on show."""

import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from html import escape
from pathlib import Path
from typing import Any

import traitlets

from ...importers import elastic
from ...io.formats.file_units import LAMMPS_UNITS, XYZ_LENGTHS
from ...io.potentials.read import UnknownFormatError, is_named_as_potential, read_potential
from ...io.read import PACKED, format_of
from ...simulation import Simulation, load
from ..jupyter import widgets
from ..jupyter.layout import note, row
from ..runtime.session import Feature
from . import upload_potential
from .upload_advice import AUTOMATIC, apparent_format, reworded
from .upload_potential import UPLOADED, Potential
from .upload_protein import FILES, ProteinOffer, remember

MOST_BYTES = 10_000_000  # Jupyter's server drops the connection at a message of 10 MiB
_LIMIT = f"{MOST_BYTES // 10**6} MB"
_HINT = (
    f"PDB, XYZ, GRO, CIF, POSCAR, SDF, MOL2, LAMMPS data or dump, or a saved run, of at most {_LIMIT}. "
    "It takes the place of this run. For a protein, an fcc metal or silicon, a real model is then offered. "
    "A LAMMPS potential (.eam, .eam.alloy, .eam.fs, .sw or .tersoff) is applied to the atoms on show."
)


class UploadButton(widgets.Bundled):
    """Sends a file's name, and its content unless that is too large: see upload.ts."""

    most_bytes = traitlets.Int(MOST_BYTES).tag(sync=True)


def opened(path: Path, title: str, **keywords: Any) -> Simulation:
    """A saved run as it was, or else an illustrative model of a structure."""
    if path.suffix.lower() == ".npz":
        if extra := keywords.keys() - {"backend", "precision"}:
            raise TypeError(f"a saved run has its own {', '.join(sorted(extra))}: leave that out")
        return load(path, **keywords)
    simulation = elastic.modelled(path, title, **keywords)
    remember(simulation, path, title, keywords)
    return simulation


def _stand_in(name: str) -> str:
    """A name of our own that tells the reader the same format. The browser's never reaches the disk."""
    endings = re.search(r"(\.[A-Za-z0-9]{1,12}){1,3}\Z", name)
    if (format := format_of(name)) is None or is_named_as_potential(name):
        return "upload" + (endings[0] if endings else "")
    return f"upload.{format}" + next((ending for ending in PACKED if name.lower().endswith(ending)), "")


def _elements(text: str) -> dict[str, str]:
    entries = re.sub(r"\s*[=:]\s*", "=", text).replace(",", " ").replace(";", " ").split()
    if wrong := [entry for entry in entries if not re.fullmatch("[^=]+=[^=]+", entry)]:
        raise ValueError(f"Elements has {wrong[0]!r}: give each name or type an element, as in 1=O, 2=H")
    return {name: symbol for name, _, symbol in (entry.partition("=") for entry in entries)}


def _field(kind: Any, label: str, width: int, **traits: Any) -> widgets.Widget:
    style, layout = {"description_width": "initial"}, {"width": f"{width}px"}
    return kind(description=label, style=style, layout=layout, **traits)


class Upload(Feature):
    name = "upload"
    title = "Your molecule"
    _offer: ProteinOffer | None = None

    def offers(self) -> list[widgets.Widget]:
        """For under the caption: a real model, if the illustrative one is of a protein or a material."""
        if not self.session.shows(self.name):
            return []
        if file := FILES.get(self.session.simulation):
            self._offer = ProteinOffer(self.session, file)
            return [self._offer.widget]
        choices = upload_potential.choices_for(self.session.simulation)
        return [upload_potential.offer(self.session, choices)] if choices else []

    def close(self) -> None:
        if self._offer:
            self._offer.close()

    def build(self) -> widgets.Widget:
        self._message = widgets.HTML()
        hint = widgets.HTML(note(_HINT), layout={"flex": "1 1 300px"})
        button = UploadButton("upload", layout={"flex": "none"})
        button.on_msg(self._received)
        units = [AUTOMATIC, *LAMMPS_UNITS, *XYZ_LENGTHS]
        self._number = _field(widgets.Text, "Structure", 130, placeholder="1")
        self._units = _field(widgets.Dropdown, "Units", 160, options=units)
        self._elements = _field(widgets.Text, "Elements", 240, placeholder="as in 1=O, 2=H")
        lead = widgets.HTML(note("If the file leaves it open, first choose:"))
        choices = row(lead, self._number, self._units, self._elements)
        return widgets.VBox([row(button, hint), choices, self._message])

    def _choices(self) -> dict[str, Any]:
        """The fields, as keywords of `md.read`."""
        chosen: dict[str, Any] = {}
        if number := self._number.value.strip():
            if not re.fullmatch("0*[1-9][0-9]{0,8}", number):
                raise ValueError(f"Structure is {number!r}: give a whole number from 1, or leave it empty")
            chosen["frame"] = int(number) - 1
        if self._units.value != AUTOMATIC:
            chosen["units"] = self._units.value
        if elements := _elements(self._elements.value):
            chosen["elements"] = elements
        return chosen

    def _received(self, _button: UploadButton, message: Mapping[str, Any], buffers: list[memoryview]) -> None:
        name, content = str(message.get("name"))[:200], buffers[0] if buffers else None
        self._say("mdw-note", "status", f"Opening {escape(name)}…")
        try:
            self.session.replace(self._simulation(name, content))
        except Exception as error:  # a handler's error would go to a log that nobody reads
            verb = "applied" if is_named_as_potential(name) else "opened"
            self._say("mdw-refusal", "alert", f"<b>{escape(name)} was not {verb}:</b> {escape(str(error))}")

    def _simulation(self, name: str, content: memoryview | None) -> Simulation:
        if content is None or len(content) > MOST_BYTES:
            raise ValueError(f"it is larger than {_LIMIT}: open it with md.explore(path) in a cell")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, _stand_in(name))
            path.write_bytes(content)

            def renamed(text: str) -> str:
                return reworded(text.replace(str(path), path.name)).replace(path.name, name)

            try:
                simulation = self._opened(path, name)
            except Exception as error:
                raise ValueError(renamed(str(error))) from error
        if about := elastic.ABOUT.get(simulation):
            about.notes[:] = map(renamed, about.notes)
        if file := FILES.get(simulation):
            FILES[simulation] = file._replace(content=bytes(content))
        if self.session.simulation in UPLOADED:
            UPLOADED[simulation] = UPLOADED[self.session.simulation]
        return simulation

    def _opened(self, path: Path, name: str) -> Simulation:
        """Open the file: in the format that its content shows, if its name gives none or a wrong one."""
        if is_named_as_potential(path.name):
            return self._with_potential(path, name)
        chosen = {} if path.suffix.lower() == ".npz" else self._choices()
        keywords, notes = {"backend": self.session.simulation.backend, **chosen}, []
        try:
            simulation = opened(path, name, **keywords)
        except ValueError as error:
            if (format := apparent_format(str(error))) is None:
                if format_of(path.name) is None and path.suffix.lower() != ".npz":
                    with suppress(UnknownFormatError):
                        return self._with_potential(path, name)
                raise
            simulation = opened(path, name, format=format, **keywords)
            notes.append(f"It was read as {format}, going by its content")
        if "frame" in chosen:
            notes.append(f"This is its structure {chosen['frame'] + 1:,}")
        if about := elastic.ABOUT.get(simulation):
            about.notes[:0] = notes
        return simulation

    def _with_potential(self, path: Path, name: str) -> Simulation:
        chosen, old = self._choices(), self.session.simulation
        terms = read_potential(path, elements=chosen.get("elements"), units=chosen.get("units"))
        UPLOADED[old] = potential = Potential(name, terms)
        potential.check_covers(old.system)
        return upload_potential.applied(potential, old)

    def _say(self, css_class: str, role: str, markup: str) -> None:
        # ipywidgets would typeset what stands between dollar signs.
        self._message.value = f'<div class="{css_class} tex2jax_ignore" role="{role}">{markup}</div>'
