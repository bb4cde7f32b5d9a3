"""The drawer with the generated source of the forces and of the step, and why they run where they do."""

import difflib
import functools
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
_SHOWN = '<span class="mdw-shown"></span>'


@functools.lru_cache(maxsize=16)
def highlighted(source: str) -> tuple[str, ...]:
    return tuple(highlight(source, PythonLexer(stripnl=False), HtmlFormatter(nowrap=True)).splitlines(True))


def _listing(source: str, before: str) -> str:
    """The source, with the lines marked that came or went since `before`, if there was one.

    The style sheet scrolls to `mdw-shown`. Lines that went are drawn from an attribute, so that copying
    gives the kernel as it is.
    """
    old, new = (before or source).splitlines(), source.splitlines()
    lines = highlighted(source)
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
        pieces.insert(max(ranks, key=ranks.__getitem__), _SHOWN)
    return "".join(pieces)


def _folded(functions: list[str], before: list[str], *, scroll: bool) -> str:
    """The global operations, which run to hundreds of lines, each shut under its first line and docstring."""
    pieces = []
    names, old_names = ([each.partition("(")[0] for each in group] for group in (functions, before))
    for name, function in zip(names, functions, strict=True):
        first, doc, *body = highlighted(function + "\n")
        heading = f'{first.rstrip()}<span class="mdw-folded" data-count="{len(body)}"></span>\n{doc}'
        markup = f"<details><summary>{heading}</summary>{''.join(body)}</details>"
        if name not in old_names:
            markup = f'{_SHOWN * scroll}<ins class="mdw-came">{markup}</ins>'
            scroll = False
        pieces.append(markup)
    return "\n" * bool(pieces) + "\n".join(pieces)


def _functions(source: str) -> list[str]:
    return [block.strip() for block in source.split("\n\n\n") if block.strip()]


class Source(Feature):
    name = "source"
    title = "Kernel source"
    _widget: widgets.HTML | None = None
    _revision, _source, _operations = -1, "", ""

    def build(self) -> widgets.Widget:
        self._widget = widgets.HTML()
        self.follow()
        return self._widget

    def follow(self) -> None:
        sim = self.session.simulation
        if self._widget is None or sim.revision == self._revision:
            return
        self._revision = sim.revision
        step = sim.stepper.coupling.step_with(sim.integrator, sim.system.dimensions, sim.precision).program
        source, operations = f"{sim.kernel_source}\n\n{step.moves.source}", step.source
        if (source, operations) == (self._source, self._operations):
            return
        before, old_operations = self._source, self._operations if self._source else operations
        self._source, self._operations = source, operations
        code = _listing(source, before)
        code += _folded(_functions(operations), _functions(old_operations), scroll=_SHOWN not in code)
        key = " Green lines came with the last change, and red ones went." if before else ""
        # The tabindex lets the keyboard scroll it.
        self._widget.value = note(f"{sim.backend_reason} The forces come first, then the step.{key}") + (
            f'<div class="mdw-source"><pre tabindex="0">{code}</pre></div>'
        )
