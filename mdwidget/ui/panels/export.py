"""The Export drawer: CSV, a figure, a replay, and the set-up as Python."""

import io
from collections.abc import Callable
from html import escape
from typing import Any

from ..jupyter import widgets
from ..jupyter.host import current_shell
from ..jupyter.layout import button, row
from ..physics.measurements import PANELS
from ..physics.spectrum import MODES
from ..runtime.session import Feature
from .plots import Plots

_DOTS_PER_INCH = 200
_PAGE = '<!doctype html>\n<meta charset="utf-8">\n<title>Replay</title>\n'


class Export(Feature):
    name = "export"
    title = "Export"
    _panel: widgets.Dropdown | None = None
    _page = _script = _whose = ""

    @property
    def _plots(self) -> Plots:
        return self.session.feature(Plots)

    @property
    def _on_show(self) -> str:
        return MODES if self.session.stage.spectrum else self._plots.page

    def build(self) -> widgets.Widget:
        self._page = self._on_show
        options = [(label, name) for name, label in {**PANELS, MODES: "Modes"}.items()]
        self._panel = widgets.Dropdown(description="Panel", options=options, value=self._page)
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
        ]
        content = [row(self._panel, *buttons), self._message, self._downloader]
        return widgets.VBox(content).add_class("mdw-export")

    def follow(self) -> None:
        if self._panel is not None and self._page != self._on_show:
            self._panel.value = self._page = self._on_show

    def replay(self) -> Any:
        from ...plotting.replay import MOST_POSITIONS, replay  # py3Dmol is loaded only when it is wanted

        sim = self.session.simulation
        with sim.lock:
            present, past = sim.stepper.checkpoint(), self.session.checkpoints
        past = [*(each for each in past if each.step < present.step), present]
        if len(past) < 2:
            raise ValueError("there is nothing to replay yet: let the widget play, or call sim.replay(steps)")
        kept = past[-max(2, MOST_POSITIONS // sim.system.n_atoms) :]
        return replay(sim.system, [(each.positions, each.box) for each in kept])

    def _button(self, label: str, icon: str, tooltip: str, action: Callable[[str], None]) -> widgets.Button:
        def press() -> None:
            assert self._panel is not None
            try:
                action(self._panel.value)
            except Exception as error:  # a handler's error would go to a log that nobody reads
                self._downloader.send({"type": "nothing"})
                self._say(f"<b>Nothing was exported:</b> {escape(str(error))}")

        return button(label, icon, tooltip, press)

    def _csv(self, panel: str) -> None:
        content = self._plots.csv(panel).encode("utf-8-sig")  # Excel reads UTF-8 only after this mark
        self._download(f"{panel}.csv", "text/csv", content, "For arrays", f'data("{panel}")')

    def _figure(self, panel: str) -> None:
        image = io.BytesIO()
        self._plots.figure(panel).savefig(image, format="png", dpi=_DOTS_PER_INCH)
        purpose = "To restyle it, or keep it in the notebook"
        self._download(f"{panel}.png", "image/png", image.getvalue(), purpose, f'figure("{panel}")')

    def _replay(self, _panel: str) -> None:
        content = (_PAGE + self.replay().write_html()).encode()
        self._download("replay.html", "text/html", content, "To keep it in the notebook", "replay()")

    def _python(self, _panel: str) -> None:
        comparing = self.session.branch is not None
        self._whose = " This is branch A: press Keep B first to copy B." * comparing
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
