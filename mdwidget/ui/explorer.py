"""The widget: its features, laid out around one session."""

from collections.abc import Iterable
from typing import Any

import ipywidgets as widgets

from ..physics.checks import Floats, suggest
from ..simulation.simulation import Simulation
from ..uses import presets
from .compare import Compare
from .conditions import Conditions
from .controls import close_tree
from .drawers import Drawers
from .export import Export
from .plots import Plots
from .readouts import caption
from .rewind import Rewind
from .session import Feature, Session
from .source import Source
from .terms import Terms
from .toolbar import Toolbar
from .view import View

CONTROLS = (
    *("play", "step", "reset", "temperature", "speed", "checkboxes", "modes", "plots", "drag"),
    *("caption", "status", "terms", "conditions", "view", "rewind", "compare", "export", "source"),
)

# The drawers' tabs come in this order.
_FEATURES: list[type[Feature]] = [
    Terms,
    Conditions,
    View,
    Rewind,
    Compare,
    Plots,
    Export,
    Source,
]


def explore(
    source: str | Simulation = "salt", *, controls: Iterable[str] | None = None, **preset_keywords: Any
) -> "Explorer":
    """A live view of a preset or of your own Simulation, with a checkbox per interaction.

    `controls` names the controls that show; None is all. Other keywords, such as `backend="cpu"`, go to
    `presets.load`.
    """
    controls = _checked(controls)
    if isinstance(source, str):
        return Explorer(presets.load(source, **preset_keywords), controls=controls)
    if not isinstance(source, Simulation):
        raise TypeError(
            f"explore() takes a Simulation or a preset's name ({', '.join(presets.names())}), "
            f"not {type(source).__name__}"
        )
    if preset_keywords:
        raise TypeError(
            f"keywords ({', '.join(preset_keywords)}) apply to presets only: give them to Simulation()"
        )
    return Explorer(source, controls=controls)


def _checked(controls: Iterable[str] | None) -> tuple[str, ...]:
    if controls is None:
        return CONTROLS
    if isinstance(controls, str) or not isinstance(controls, Iterable):
        raise TypeError(f"controls is {controls!r}: give a list of names, such as ['play', 'checkboxes']")
    names = tuple(controls)
    for name in names:
        if name not in CONTROLS:
            raise ValueError(f"there is no control named {name!r}: {suggest(str(name), CONTROLS)}")
    return names


class Explorer(widgets.VBox):  # type: ignore[misc]
    """Plays a simulation whenever it can be seen. Make one with `explore`."""

    def __init__(self, simulation: Simulation, *, controls: Iterable[str] | None = None) -> None:
        self._session = session = Session(simulation, _checked(controls))
        toolbar = Toolbar(session)
        features = [toolbar, *(kind(session) for kind in _FEATURES)]
        self._plots = next(feature for feature in features if isinstance(feature, Plots))
        self._export = next(feature for feature in features if isinstance(feature, Export))
        drawers = Drawers(session, features)
        session.start(features)
        status = [toolbar.status] if session.shows("status") else []
        children = [*toolbar.rows, session.alert.widget, session.stage, drawers.tabs, drawers.body, *status]
        if session.preset and session.shows("caption"):
            about = presets.about(session.preset)
            children.insert(0, caption(about.title, about.caption))
        super().__init__(children)
        self.add_class("mdw-explorer")

    @property
    def simulation(self) -> Simulation:
        """The simulation on show. Any cell may use it, and the widget follows."""
        return self._session.simulation

    def data(self, panel: str) -> dict[str, Floats]:
        """The arrays of "energy", "structure", "diffusion", "speeds", "thermodynamics" or "ledger"."""
        return self._plots.data(panel)

    def figure(self, panel: str) -> Any:
        """One of the panels that `data` names, as a matplotlib figure."""
        return self._plots.figure(panel)

    def replay(self) -> Any:
        """The recent past as a py3Dmol animation, which stays in a saved notebook."""
        return self._export.replay()

    def close(self) -> None:
        """Stop for good and remove every view. The simulation stays usable."""
        # ipywidgets also calls this on a half-built widget, when it is collected.
        if hasattr(self, "_session"):
            self._session.close()
            for part in (*self.children, self.layout):
                close_tree(part)
        super().close()

    def __repr__(self) -> str:
        return f"<mdwidget explorer of {self.simulation.system.n_atoms} atoms: run the cell to see it>"
