"""The Export drawer: CSV, a figure, a replay, a structure file, a web page, and the set-up as Python."""

import io
import json
import re
import tempfile
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

from ...forces.calculator import Calculator
from ...io.write import write
from ..jupyter import widgets
from ..jupyter.host import current_shell
from ..jupyter.layout import button, row
from ..physics.changes import listed
from ..physics.spectrum import MODES
from ..runtime.quiet import quietly
from ..runtime.session import Feature
from .plots import Plots
from .view import View

_DOTS_PER_INCH = 200
_FORMATS = {"PDB": "pdb", "mmCIF": "cif", "GRO": "gro", "XYZ": "xyz"}
_PAGE = '<!doctype html>\n<meta charset="utf-8">\n<title>Replay</title>\n'


class Export(Feature):
    name = "export"
    title = "Export"
    _panel: widgets.Dropdown | None = None
    _page = _script = _whose = ""
    _is_compiling = False

    @property
    def _plots(self) -> Plots:
        return self.session.feature(Plots)

    @property
    def _on_show(self) -> str:
        return MODES if self.session.stage.spectrum else self._plots.page

    def build(self) -> widgets.Widget:
        self._page = self._on_show
        self._panel = widgets.Dropdown(description="Panel", options=self._options(), value=self._page)
        self._message = widgets.HTML()
        self._hint()
        # Each press of a button must send it exactly one message: see download.ts.
        self._downloader = widgets.Bundled("download", layout={"display": "none"})
        self._downloader.on_msg(self._copied)
        buttons = [
            self._button("CSV", "table", "Download the panel's numbers", self._csv),
            self._button("Figure", "line-chart", "Download the panel as a matplotlib figure", self._figure),
            self._button("Replay", "film", "Download the recent past as an animation", self._replay),
            self._button("Copy as Python", "clipboard", "Code that rebuilds this set-up", self._python),
            self._button("Save run", "save", "Download the whole state, for md.load or Upload", self._save),
        ]
        self._format = widgets.Dropdown(description="Format", options=tuple(_FORMATS.items()), value="pdb")
        structure = self._button(
            "Structure file", "cube", "Download the atoms as they are now", self._structure
        )
        page = self._button(
            "Web page", "globe", "Download it as a live page that needs no Python", self._html
        )
        content = [
            row(self._panel, *buttons),
            row(self._format, structure, page),
            self._message,
            self._downloader,
        ]
        return widgets.VBox(content).add_class("mdw-export")

    def _options(self) -> tuple[tuple[str, str], ...]:
        """A dropdown tells its options apart by their labels, and a user's may be any."""
        names: dict[str, str] = {}
        for name, label in {**self._plots.panels(), MODES: "Modes"}.items():
            while label in names:
                label += "′"
            names[label] = name
        return tuple(names.items())

    def follow(self) -> None:
        if self._panel is None:
            return
        if (options := self._options()) != tuple(self._panel.options):
            self._panel.options, self._page = options, ""
        if self._page != self._on_show:
            self._panel.value = self._page = self._on_show

    def replay(self) -> Any:
        from ...plotting.replay import MOST_POSITIONS, replay  # py3Dmol is loaded only when it is wanted

        sim = self.session.simulation
        with sim.lock:
            present, past = sim.stepper.checkpoint(), self.session.checkpoints
        past = [*(each for each in past if each.step < present.step), present]
        if len(past) < 2:
            raise ValueError("there is nothing to replay yet: let the widget play, or call sim.replay(steps)")
        atoms = self.session.encoder.visible.atoms
        kept = past[-max(2, MOST_POSITIONS // len(atoms)) :]
        return replay(sim.system, atoms, [(each.positions, each.box) for each in kept])

    def _button(self, label: str, icon: str, tooltip: str, action: Callable[[str], None]) -> widgets.Button:
        def press() -> None:
            assert self._panel is not None
            try:
                action(self._panel.value)
            except Exception as error:  # a handler's error would go to a log that nobody reads
                self._refuse(error)

        return button(label, icon, tooltip, lambda: self.session.without_waiting(press))

    def _csv(self, page: str) -> None:
        shown = self._plots.on_show(page)
        content = self._plots.csv(*shown).encode("utf-8-sig")  # Excel reads UTF-8 only after this mark
        self._download(f"{_stem(*shown)}.csv", "text/csv", content, "For arrays", _call("data", *shown))

    def _figure(self, page: str) -> None:
        image, shown = io.BytesIO(), self._plots.on_show(page)
        self._plots.figure(*shown).savefig(image, format="png", dpi=_DOTS_PER_INCH)
        purpose = "To restyle it, or keep it in the notebook"
        self._download(
            f"{_stem(*shown)}.png", "image/png", image.getvalue(), purpose, _call("figure", *shown)
        )

    def _save(self, _panel: str) -> None:
        with tempfile.TemporaryDirectory() as folder, quietly():
            self.session.simulation.save(path := Path(folder, "run.npz"))
            content = path.read_bytes()
        purpose = (
            f"{'This is branch A. ' * (self.session.branch is not None)}{self._left_out()} To save it here"
        )
        self._download("run.npz", "application/octet-stream", content, purpose, 'simulation.save("run.npz")')

    def _structure(self, _panel: str) -> None:
        name = f"now.{self._format.value}"
        with tempfile.TemporaryDirectory() as folder:
            notes = write(self.session.simulation.stepper, path := Path(folder, name), wrap=True)
            content = path.read_bytes()
        remarks = ["This is branch A"] * (self.session.branch is not None) + [escape(note) for note in notes]
        purpose = ". ".join([*remarks, "To write it here"])
        self._download(name, "text/plain", content, purpose, f'simulation.write("{name}", wrap=True)')

    def _html(self, _panel: str) -> None:
        """It may take seconds, so it goes to the thread that compiles."""

        def write_page() -> None:
            from ..page.document import document

            try:
                content = document(self.session.simulation, **self.session.feature(View).chosen)
            finally:
                self._is_compiling = False
            purpose = f"{'This is branch A. ' * (self.session.branch is not None)}To write it here"
            self._download("live.html", "text/html", content, purpose, 'simulation.to_html("live.html")')

        if self._is_compiling:  # one download answers all the presses meanwhile
            self._downloader.send({"type": "nothing"})
            return
        self._is_compiling = True
        self._write("Compiling the page…")
        self.session.compile(write_page, self._refuse)

    def _refuse(self, error: Exception) -> None:
        self._downloader.send({"type": "nothing"})
        self._say(f"<b>Nothing was exported:</b> {escape(str(error))}")

    def _left_out(self) -> str:
        """What neither a file nor a script can hold."""
        sim = self.session.simulation
        parts = [f"the calculator {term.name}" for term in sim.interactions if isinstance(term, Calculator)]
        parts += [
            f"the function of {name}" for name, series in sim.observables.items() if not series.variable
        ]
        them = "them" if len(parts) > 1 else "it"
        return escape(f" It leaves out {listed(parts)}: add {them} again in a cell.") if parts else ""

    def _replay(self, _panel: str) -> None:
        content = (_PAGE + self.replay().write_html()).encode()
        self._download("replay.html", "text/html", content, "To keep it in the notebook", "replay()")

    def _python(self, _panel: str) -> None:
        comparing = self.session.branch is not None
        self._whose = " This is branch A: press Keep B first to copy B." * comparing + self._left_out()
        self._script = "# Branch A of the comparison.\n" * comparing + self.session.simulation.to_python()
        self._say(f"Click the code to select it.{self._whose}", self._script)
        self._downloader.send({"type": "text", "text": self._script})

    def _copied(self, _download: widgets.Widget, message: dict[str, Any], _buffers: list[bytes]) -> None:
        refused = "The browser refused the clipboard: click the code to select it, then copy it."
        outcome = "Copied to the clipboard." if message.get("copied") else refused
        self._say(outcome + self._whose, self._script)

    def _download(self, suffix: str, mime: str, content: bytes, purpose: str, call: str) -> None:
        """Send a file to the browser, and show the `call` that gives the same in a notebook cell."""
        name = f"{self.session.preset or 'mdwidget'}-{suffix}"
        self._downloader.send({"type": "file", "name": name, "mime": mime}, [content])
        line = escape(f"{self._variable()}.{call}")
        self._say(f"Downloading {escape(name)}. {purpose}, run <code>{line}</code> in a cell.")

    def _hint(self) -> None:
        self._write("CSV and Figure download the chosen panel, and Replay the last half minute of play.")

    def _say(self, markup: str, code: str = "") -> None:
        """Show a message until the simulation is changed."""
        self._write(markup, code)
        self.session.until_a_change(self, self._hint)

    def _write(self, markup: str, code: str = "") -> None:
        box = f'<pre tabindex="0">{escape(code)}</pre>' if code else ""
        # ipywidgets would typeset what stands between dollar signs.
        self._message.value = f'<div class="mdw-note tex2jax_ignore" role="status">{markup}</div>{box}'

    def _variable(self) -> str:
        """What the notebook calls the explorer. One that was only shown is in `Out`."""
        shell = current_shell()
        names = [
            name
            for name, value in (list(shell.user_ns.items()) if shell else [])
            if isinstance(value, widgets.VBox) and self.session.stage in value.children
        ]
        own = [name for name in names if not name.startswith("_")]
        outputs = [f"Out[{name[1:]}]" for name in names if name[0] == "_" and name[1:].isdigit()]
        return [*own, *outputs, "explorer"][0]


def _stem(panel: str, against: str | None) -> str:
    """A file's name, from names that may be a user's."""
    return re.sub(r"\W+", "-", panel if against is None else f"{panel} against {against}").strip("-")[:100]


def _call(method: str, panel: str, against: str | None) -> str:
    first, second = (json.dumps(name, ensure_ascii=False) for name in (panel, against))
    return f"{method}({first})" if against is None else f"{method}({first}, against={second})"
