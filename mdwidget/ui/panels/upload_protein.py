"""Above the illustrative model of a protein's file, the offer to simulate it with a force field."""

import tempfile
import threading
from html import escape
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ...importers.protein import UnknownResiduesError, protein
from ...simulation import Simulation
from ..jupyter import widgets
from ..jupyter.layout import button, mark, note, row
from ..runtime.quiet import quietly
from ..runtime.session import Session

_FORCE_FIELDS = {"Amber ff14SB": "amber14", "Amber ff19SB": "amber19", "CHARMM36": "charmm36"}
_SOLVENTS = {"in implicit solvent": "implicit", "in water": "water", "in a vacuum": None}
_MOST_OPEN = 12  # lines of a report that shows without a click


class ProteinFile(NamedTuple):
    name: str  # as the user knows it
    path: Path
    keywords: dict[str, Any]  # of md.protein
    content: bytes | None = None  # of an upload, whose path is gone


FILES: WeakKeyDictionary[Simulation, ProteinFile] = WeakKeyDictionary()


def remember(simulation: Simulation, path: Path, name: str, keywords: dict[str, Any]) -> None:
    """Keep the file of an illustrative model, if it holds a protein. `keywords` are that model's."""
    system = simulation.system
    if len({*system.residue_indices[system.residue_kinds.protein]}) > 1:
        shared = {key: keywords[key] for key in ("backend", "precision", "seed", "format") if key in keywords}
        frame = keywords.get("frame", 0)
        FILES[simulation] = ProteinFile(name, path.absolute(), shared | {"model": frame + (frame >= 0)})


class _ClosedError(Exception):
    """Nobody waits for the protein any more."""


class ProteinOffer:
    """The protein is prepared on a thread of its own, while the illustrative model plays on."""

    def __init__(self, session: Session, file: ProteinFile) -> None:
        self._session, self._file = session, file
        self._lock, self._closed, self._busy = threading.RLock(), False, False
        self._left_out: str | None = None
        self._force_field = widgets.Dropdown(options=[*_FORCE_FIELDS], layout={"width": "135px"})
        self._solvent = widgets.Dropdown(options=[*_SOLVENTS], layout={"width": "155px"})
        self._simulate = button(
            "Simulate", "flask", "Add what is missing, and take this model's place", self._start
        )
        self._without = button("", "forward", "Leave them out", lambda: self._start(self._left_out))
        self._message = widgets.HTML(layout={"flex": "1 1 300px"})
        self._outcome = row(self._message, self._without)
        lead = widgets.HTML(note("It holds a protein, which can have a real force field:"))
        self.widget = widgets.VBox(
            [row(lead, self._force_field, self._solvent, self._simulate), self._outcome]
        )
        mark(self._outcome, "mdw-hidden", True)

    def close(self) -> None:
        with self._lock:
            self._closed = True

    def _start(self, leave_out: str | None = None) -> None:
        if not self._busy:  # a double click asks twice
            self._set_busy(True)
            choices = _FORCE_FIELDS[self._force_field.value], _SOLVENTS[self._solvent.value], leave_out
            threading.Thread(target=self._work, args=choices, name="mdwidget-protein", daemon=True).start()

    def _set_busy(self, busy: bool) -> None:
        self._busy = busy
        for control in (self._force_field, self._solvent, self._simulate):
            control.disabled = busy

    def _work(self, forcefield: str, solvent: str | None, leave_out: str | None) -> None:
        try:
            simulation = self._prepared(forcefield, solvent, leave_out)
            with self._lock:
                if not self._closed:
                    self._session.replace(simulation)
        except Exception as error:  # a thread's error would go to a log that nobody reads
            with self._lock:
                if not self._closed:
                    self._set_busy(False)
                    self._refuse(error)

    def _prepared(self, forcefield: str, solvent: str | None, leave_out: str | None) -> Simulation:
        name, path, keywords, content = self._file
        with tempfile.TemporaryDirectory() as folder, quietly():
            if content is not None:
                (path := Path(folder, path.name)).write_bytes(content)
            simulation = protein(
                path, forcefield, solvent, leave_out=leave_out, progress=self._stage, **keywords
            )
        simulation.stepper.report = simulation.report.replace(path.name, name, 1)
        return simulation

    def _stage(self, stage: str) -> None:
        with self._lock:
            if self._closed:
                raise _ClosedError
            self._say("mdw-notice", "status", f"{escape(stage)}…")

    def _refuse(self, error: Exception) -> None:
        text, without = str(error).replace(self._file.path.name, self._file.name), ""
        if isinstance(error, UnknownResiduesError):
            text, without, self._left_out = error.problem, f"Go on without {error.names}", error.selection
        self._say("mdw-refusal", "alert", f"<b>It was not prepared:</b> {escape(text)}.", without)

    def _say(self, css_class: str, role: str, markup: str, without: str = "") -> None:
        self._without.description = without
        mark(self._without, "mdw-hidden", not without)
        self._message.value = f'<div class="{css_class} tex2jax_ignore" role="{role}">{markup}</div>'
        mark(self._outcome, "mdw-hidden", False)


def report_of(simulation: Simulation) -> widgets.HTML:
    """What `md.protein` made, and under that what it added and removed."""
    title, *lines = simulation.report.split("\n- ")
    name, _, made = map(escape, title.rpartition(": "))
    changes = note(" ".join(lines)) * bool(lines)
    if len(lines) > _MOST_OPEN:
        changes = f"<details><summary>What was added and removed</summary>{changes}</details>"
    return widgets.HTML(f'<div class="mdw-about"><b>{name}</b> {made}</div>{changes}').add_class(
        "tex2jax_ignore"
    )
