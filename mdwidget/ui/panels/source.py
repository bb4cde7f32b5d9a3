"""The drawer with the generated source of the kernel in use, and why it runs where it does."""

import difflib
import re
from html import escape

from pygments import highlight  # type: ignore[import-untyped]
from pygments.formatters import HtmlFormatter  # type: ignore[import-untyped]
from pygments.lexers import PythonLexer  # type: ignore[import-untyped]

from ..jupyter import widgets
from ..jupyter.layout import note
from ..runtime.session import Feature

_SERIAL = re.compile(r"(?<=_)\d+\b|(?<=constants\[)\d+")  # such numbers shift whenever a term comes or goes
_HEADING = re.compile(r"def |    # ")  # of a term's lines


def _listing(source: str, before: str) -> str:
    """The source, with the lines marked that came or went since `before`, if there was one.

    The style sheet scrolls to `mdw-shown`. Lines that went are drawn from an attribute, so that copying
    gives the kernel as it is.
    """
    old, new = (before or source).splitlines(), source.splitlines()
    lines = highlight(source, PythonLexer(stripnl=False), HtmlFormatter(nowrap=True)).splitlines(True)
    old_plain, new_plain = ([_SERIAL.sub("", line) for line in one] for one in (old, new))
    headings = {line for line in {*old} ^ {*new} if _HEADING.match(line)}
    pieces: list[str] = []
    ranks: dict[int, tuple[bool, int]] = {}  # by place among the pieces
    matcher = difflib.SequenceMatcher(None, old_plain, new_plain, autojunk=False)
    for kind, old_start, old_end, start, end in matcher.get_opcodes():
        went, came, code = old[old_start:old_end], new[start:end], "".join(lines[start:end])
        if kind == "equal":
            pieces.append(code)
            continue
        text = escape("".join(f"{line}\n" for line in went))
        for changed, markup in (
            (went, f'<del class="mdw-went" data-lines="{text}"></del>'),
            (came, f'<ins class="mdw-came">{code}</ins>'),
        ):
            if changed:  # the first heading of a term that came or went, or else the longest change
                leads = not headings.isdisjoint(changed)
                ranks[len(pieces)] = leads, 0 if leads else len(changed)
                pieces.append(markup)
    if ranks:
        pieces.insert(max(ranks, key=ranks.__getitem__), '<span class="mdw-shown"></span>')
    # The tabindex lets the keyboard scroll it.
    return f'<div class="mdw-source"><pre tabindex="0">{"".join(pieces)}</pre></div>'


class Source(Feature):
    name = "source"
    title = "Kernel source"
    _widget: widgets.HTML | None = None
    _revision, _source = -1, ""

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
            before, self._source = self._source, sim.kernel_source
            key = " Green lines came with the last change, and red ones went." if before else ""
            self._widget.value = note(sim.backend_reason + key) + _listing(self._source, before)
