"""The row of tabs under the stage, and the one drawer that is open."""

from functools import partial

from ..jupyter import widgets
from ..jupyter.layout import button, mark, row
from ..runtime.session import Feature, Session


class Drawers:
    """A drawer is built when it is first opened, so that the first screen comes up quickly."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._tabs = {
            feature: button(feature.title, "", "", partial(self._click, feature)).add_class("mdw-tab")
            for feature in session.features
            if feature.title and session.shows(feature.name)
        }
        self._built: dict[Feature, widgets.Widget] = {}
        self.tabs = row(*self._tabs.values()).add_class("mdw-tabs")
        self.body = widgets.Box().add_class("mdw-drawers").add_class("mdw-hidden")
        mark(self.tabs, "mdw-hidden", not self._tabs)

    def _click(self, chosen: Feature) -> None:
        if chosen in self._built:
            self._toggle(chosen)
        else:
            self._session.without_waiting(partial(self._toggle, chosen))

    def _toggle(self, chosen: Feature) -> None:
        opening = not chosen.is_open
        if chosen not in self._built:
            with self._session.simulation.lock:
                content = chosen.build()
            drawer = widgets.VBox([] if content is None else [content])
            self._built[chosen] = drawer.add_class("mdw-drawer").add_class(f"mdw-drawer-{chosen.name}")
        for feature, drawer in self._built.items():
            feature.is_open = opening and feature is chosen
            mark(drawer, "mdw-open", feature.is_open)
            mark(self._tabs[feature], "mdw-current", feature.is_open)
        self.body.children = tuple(self._built.values())
        mark(self.body, "mdw-hidden", not opening)
        self._session.request_frame()
