"""The drawer that opens a file of the user's in place of what is on show."""

import re
import tempfile
from collections.abc import Callable, Mapping
from html import escape
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from ..simulation.simulation import Simulation
from ..uses import generic
from ..uses.files.saving import load
from .controls import close_tree, row
from .session import Feature, Session

MOST_BYTES = 10_000_000  # Jupyter's server drops the connection at a message of 10 MiB
_LIMIT = f"{MOST_BYTES // 10**6} MB"
_HINT = (
    f"PDB, XYZ, GRO, CIF, LAMMPS data or a saved run, of at most {_LIMIT}. It takes the place of this run. "
    "A larger file never arrives, and jams the button until you shut this drawer: use md.explore(path)."
)


def opened(path: Path, title: str, **keywords: Any) -> Simulation:
    """A saved run as it was, or else an illustrative model of a structure."""
    if path.suffix.lower() == ".npz":
        if extra := keywords.keys() - {"backend", "precision"}:
            raise TypeError(f"a saved run has its own {', '.join(sorted(extra))}: leave that out")
        return load(path, **keywords)
    return generic.modelled(path, title, **keywords)


def _stand_in(name: str) -> str:
    """A name of our own that tells the reader the same format. The browser's never reaches the disk."""
    endings = re.search(r"(\.[A-Za-z0-9]{1,12}){1,2}\Z", name)
    return ("data" if name.lower().startswith("data.") else "upload") + (endings[0] if endings else "")


class Upload(Feature):
    name = "upload"
    title = "Your molecule"

    def __init__(self, session: Session, show: Callable[[Simulation], None]) -> None:
        super().__init__(session)
        self._show = show
        self._was_open = False

    def build(self) -> widgets.Widget:
        self._message = widgets.HTML()
        hint = widgets.HTML(f'<div class="mdw-note">{_HINT}</div>', layout={"flex": "1 1 300px"})
        self._row = row(self._button(), hint)
        return widgets.VBox([self._row, self._message])

    def follow(self) -> None:
        """A button whose file never arrived sends no more, so shutting the drawer renews it."""
        was_open, self._was_open = self._was_open, self.is_open
        if was_open and not self._was_open:
            old, hint = self._row.children
            self._row.children = self._button(), hint
            close_tree(old)

    def _button(self) -> widgets.FileUpload:
        button = widgets.FileUpload(description="Upload", layout={"flex": "none"})
        button.observe(self._received, "value")
        return button

    def _received(self, change: Mapping[str, Any]) -> None:
        if not change["new"]:
            return
        name, content = str(change["new"][0]["name"])[:200], change["new"][0]["content"]
        change["owner"].value = ()  # so that the same file can be chosen again
        self._say("mdw-note", "status", f"Opening {escape(name)}…")
        try:
            self._show(self._simulation(name, content))
        except Exception as error:  # a handler's error would go to a log that nobody reads
            self._say("mdw-refusal", "alert", f"<b>{escape(name)} was not opened:</b> {escape(str(error))}")

    def _simulation(self, name: str, content: memoryview) -> Simulation:
        if len(content) > MOST_BYTES:
            raise ValueError(f"it is larger than {_LIMIT}: open it with md.explore(path) in a cell")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, _stand_in(name))
            path.write_bytes(content)

            def renamed(text: str) -> str:
                return text.replace(str(path), path.name).replace(path.name, name)

            try:
                simulation = opened(path, name, backend=self.session.simulation.backend)
            except Exception as error:
                raise ValueError(renamed(str(error))) from error
        if about := generic.ABOUT.get(simulation):
            about.notes[:] = map(renamed, about.notes)
        return simulation

    def _say(self, css_class: str, role: str, markup: str) -> None:
        # ipywidgets would typeset what stands between dollar signs.
        self._message.value = f'<div class="{css_class} tex2jax_ignore" role="{role}">{markup}</div>'
