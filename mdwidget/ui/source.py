"""The drawer with the generated source of the kernel in use, and why it runs where it does."""

from pygments import highlight  # type: ignore[import-untyped]
from pygments.formatters import HtmlFormatter  # type: ignore[import-untyped]
from pygments.lexers import PythonLexer  # type: ignore[import-untyped]

from . import widgets
from .readouts import note
from .session import Feature, Session


class Source(Feature):
    name = "source"
    title = "Kernel source"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._widget: widgets.HTML | None = None
        self._revision = -1
        self._source = ""

    def build(self) -> widgets.Widget:
        self._widget = widgets.HTML()
        self.follow()
        return self._widget

    def follow(self) -> None:
        sim = self.session.simulation
        if self._widget is None or sim.revision == self._revision:
            return
        self._revision = sim.revision
        if sim.kernel_source != self._source:
            self._source = sim.kernel_source
            code = highlight(self._source, PythonLexer(), HtmlFormatter(cssclass="mdw-source"))
            code = code.replace("<pre>", '<pre tabindex="0">', 1)  # so that the keyboard can scroll it
            self._widget.value = note(sim.backend_reason) + code
