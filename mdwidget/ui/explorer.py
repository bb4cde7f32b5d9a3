"""The widget: its features, laid out around one session."""

import functools
import os
from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any

from IPython.display import display

from .. import presets
from ..base.checks import Floats, suggest
from ..importers import elastic
from ..presets.recipes import RECIPES
from ..simulation import Simulation
from .controls.drawers import Drawers
from .controls.names import chosen_controls
from .jupyter import host, reruns, widgets
from .jupyter.layout import close_tree, note
from .panels.compare import Compare
from .panels.conditions import Conditions
from .panels.export import Export
from .panels.observables import Observables
from .panels.picking import Picking
from .panels.plots import Plots
from .panels.rewind import Rewind
from .panels.source import Source
from .panels.terms import Terms
from .panels.toolbar import Toolbar
from .panels.upload import Upload, opened
from .panels.upload_potential import CAPTIONS
from .panels.upload_protein import report_of
from .panels.view import View
from .panels.view_options import OPTIONS, ViewOptions
from .runtime.session import Feature, Session

# Every panel. An entry here gives it its tab, in this order, and its name in `controls=`.
FEATURES = (
    Toolbar, Terms, Conditions, View, Rewind, Compare, Observables, Plots, Picking, Export, Source, Upload
)  # fmt: skip
CONTROLS = (
    *("play", "step", "reset", "temperature", "speed", "checkboxes", "modes", "drag", "caption", "status"),
    *("analyses", "bias"),
    *(feature.name for feature in FEATURES if feature.name),
)
_WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
# In a notebook that is reopened without its kernel, JupyterLab says "model not found" and runs no script of
# ours. This output takes no room, and puts advice in the place of those words.
_REOPENED = """<span class="mdw-reopened"></span><style>
.jp-OutputArea-child:has(.mdw-reopened) { display: none; }
.jp-OutputArea-child:has(+ * .mdw-reopened) > .jupyter-widgets:not(:has(*)) { font-size: 0; }
.jp-OutputArea-child:has(+ * .mdw-reopened) > .jupyter-widgets:not(:has(*))::before {
  content: "The live view ended with its kernel. Run this cell again."; font-size: 14px; }
</style>"""


def explore(source: Any = "salt", *, controls: Iterable[str] | None = None, **keywords: Any) -> "Explorer":
    """A live view, with a checkbox per interaction. `md.explore` describes the arguments."""
    controls, view = (
        chosen_controls(controls, CONTROLS),
        {key: keywords.pop(key) for key in OPTIONS if key in keywords},
    )
    return Explorer(_simulation(source, keywords), controls=controls, **view)


def _simulation(source: Any, keywords: dict[str, Any]) -> Simulation:
    if isinstance(source, Simulation):
        if keywords:
            raise TypeError(
                f"keywords ({', '.join(keywords)}) apply to structures, files and presets only: "
                "give them to Simulation()"
            )
        return source
    if not elastic.is_structure(source):
        raise TypeError(
            f"explore() takes a Simulation or a preset's name ({', '.join(presets.names())}), a file's path, "
            f"a System or an ASE Atoms, not {type(source).__name__}"
        )
    if not isinstance(source, str | os.PathLike):
        return elastic.modelled(source, "", **keywords)
    if source in RECIPES:  # also one that needs a library, which `load` then names
        return presets.load(str(source), **keywords)
    path = Path(os.path.expanduser(source))
    if isinstance(source, str) and not os.path.isfile(path):
        raise ValueError(
            f"there is no such preset as {source!r}, and no such file (the working folder is {Path.cwd()}). "
            f"For a preset, {suggest(source, presets.names())}"
        )
    return opened(path, path.name, **keywords)


def _caption(title: str, text: str) -> widgets.HTML:
    return widgets.HTML(f'<div class="mdw-about"><b>{escape(title)}</b> {escape(text)}</div>')


def _captions(session: Session) -> list[widgets.HTML]:
    """The caption, and the notes on a user's structure. The notes show even with no caption."""
    preset = presets.about(session.preset) if session.preset else None
    if applied := CAPTIONS.get(session.simulation):
        about, caption = applied
    elif preset:
        return [_caption(preset.title, preset.caption)] if session.shows("caption") else []
    elif session.simulation.report:
        return [report_of(session.simulation)] if session.shows("caption") else []
    elif illustrative := elastic.about(session.simulation):
        about, caption = illustrative, elastic.CAPTION
    else:
        return []
    title = about.title or (preset.title if preset else "Your structure")
    lines = [_caption(title, caption)] if session.shows("caption") else []
    if notes := [text.removeprefix(f"{about.title}: ").rstrip(".") for text in about.notes]:
        lines.append(widgets.HTML(note(" ".join(f"{text[:1].upper()}{text[1:]}." for text in notes))))
    return [line.add_class("tex2jax_ignore") for line in lines]  # a file's name may hold dollar signs


class Explorer(widgets.VBox):  # type: ignore[misc]
    """Plays a simulation whenever it can be seen. Make one with `explore`."""

    children: Sequence[widgets.Widget]

    def __init__(self, simulation: Simulation, *, controls: Iterable[str] | None = None, **view: Any) -> None:
        self._controls, self._view = chosen_controls(controls, CONTROLS), ViewOptions(**view)
        self._view.check(simulation)
        self._released = False
        super().__init__(self._open(simulation))
        self.add_class("mdw-explorer")
        reruns.track(self, self._release)

    def _open(self, simulation: Simulation) -> list[widgets.Widget]:
        session = Session(simulation, self._controls, self._replace)
        features: list[Feature] = [feature(session) for feature in FEATURES]
        next(each for each in features if isinstance(each, View)).open_with(self._view)
        session.start(features)
        self._session, toolbar, drawers = session, session.feature(Toolbar), Drawers(session)
        status = [toolbar.status] if session.shows("status") else []
        above = [*_captions(session), *session.feature(Upload).offers(), *toolbar.rows, session.alert.widget]
        return [*above, session.stage, drawers.tabs, drawers.body, *status]

    def _replace(self, simulation: Simulation) -> None:
        """Show another simulation. The old session is closed only once the new one has opened."""
        session, parts, self._view = self._session, self.children, ViewOptions()  # those were for other atoms
        self.children = self._open(simulation)
        session.close()
        for part in parts:
            close_tree(part)

    def _release(self) -> None:
        """Close it, since no cell shows it. If a variable still holds it, `model_id` can open it again."""
        self.close()
        for hook in ("_ipython_display_", "_repr_mimebundle_"):  # ipywidgets masks one of them on closing
            self.__dict__.pop(hook, None)
        self._released = True

    @property
    def model_id(self) -> str:
        """Whatever is about to show the widget asks for this, so a released one opens again here."""
        if self._released:
            self._released = False
            self.children = self._open(self.simulation)
            widgets.reopen(self.layout)
            widgets.reopen(self)
            reruns.track(self, self._release)
        return str(super().model_id)

    def _ipython_display_(self, **_keywords: Any) -> None:
        """Colab names its custom manager in what `display` sends, but not in a cell's result."""
        show: Any = functools.partial(display, raw=True)
        if self.comm is None and not self._released:
            show({"text/plain": repr(self)})
            return
        host.enable_widget_manager()
        view = {"version_major": 2, "version_minor": 0, "model_id": self.model_id}
        show({"text/plain": repr(self), _WIDGET_VIEW: view})
        if not host.in_colab():
            show({"text/html": _REOPENED})
        reruns.track(self, self._release)

    @property
    def simulation(self) -> Simulation:
        """The simulation on show. Any cell may use it, and the widget follows."""
        return self._session.simulation

    def data(self, panel: str, *, against: str | None = None) -> dict[str, Floats]:
        """The arrays of a panel, by name.

        Args:
            panel: "energy", "structure", "diffusion", "speeds", "thermodynamics", "tensor", "stress",
                "ledger", "modes", "vacf", "spectrum", "viscosity", "structure_factor", "density_profile",
                "velocity_profile", "heat_capacity", "chemical_potential", "free_energy", or the name of an
                observable.
            against: the name of another observable, for the probability density of the two.
        """
        return self._session.feature(Plots).data(panel, against)

    def figure(self, panel: str, *, against: str | None = None) -> Any:
        """One of the panels that `data` names, as a matplotlib figure."""
        return self._session.feature(Plots).figure(panel, against)

    def replay(self) -> Any:
        """The recent past as a py3Dmol animation, which stays in a saved notebook."""
        return self._session.feature(Export).replay()

    def close(self) -> None:
        """Stop for good and remove every view. The simulation stays usable."""
        # ipywidgets also calls this on a half-built widget, when it is collected.
        self._released = False
        if hasattr(self, "_session") and self.comm is not None:
            reruns.forget(self)
            self._session.close()
            for part in (*self.children, self.layout):
                close_tree(part)
        super().close()

    def __repr__(self) -> str:
        return f"<mdwidget explorer of {self.simulation.system.n_atoms} atoms: run the cell to see it>"
