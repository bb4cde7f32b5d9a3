"""A small picture of a tabulated function, as SVG."""

from collections.abc import Mapping
from html import escape

import numpy as np

from ...base.checks import Floats
from ...plotting.style import PALETTE

MOST_CURVES = 6
_WIDTH, _HEIGHT, _LEFT, _TOP, _KEY = 170, 72, 52, 16, 56  # pixels
_POINTS = 150
_CORE = 0.2  # nm, or 0.4 of a short table. Atoms seldom come closer, and there a table dwarfs its rest.


def _window(curves: list[Floats], of_distance: bool) -> tuple[float, float, float, float]:
    """The lowest and highest x, and y. A well is shown with as much above zero as it is deep."""
    x, y = np.concatenate(curves, axis=1)
    outer = y[x >= min(_CORE, 0.4 * x.max())] if of_distance else y
    low, high = min(outer.min(), 0.0), max(outer.max(), 0.0)
    if low < -0.02 * high:
        high = -low if of_distance else min(high, -low)
    high = high if high > low else low + 1.0
    return x.min(), x.max() if of_distance else x[y <= high].max(), low, high


def _tick(value: float, span: float) -> str:
    return f"{float(f'{value:.3g}'):g}".replace("-", "\u2212") if abs(value) > span / 200 else "0"


def picture(curves: Mapping[str, Floats], title: str, coordinate: str) -> str:
    """`curves` are rows of x and y, by the elements that they are for."""
    shown = dict(list(curves.items())[:MOST_CURVES])
    left, right, low, high = _window(list(shown.values()), coordinate == "r")
    right = right if right > left else left + 1.0
    bottom, end, lines, texts = _TOP + _HEIGHT, _LEFT + _WIDTH, [], []

    def text(x: float, y: float, words: str, anchor: str = "start", more: str = "") -> None:
        texts.append(f'<text x="{x}" y="{y}" text-anchor="{anchor}"{more}>{escape(words)}</text>')

    for k, ((name, (x, y)), colour) in enumerate(zip(shown.items(), PALETTE, strict=False)):
        at = np.linspace(x[0], min(x[-1], right), _POINTS)
        across = _WIDTH * (at - left) / (right - left)
        down = np.clip(1 + (_HEIGHT - 2) * (high - np.interp(at, x, y)) / (high - low), -1e3, 1e3)
        points = " ".join(f"{a:.1f},{b:.1f}" for a, b in zip(across, down, strict=True))
        lines.append(f'<polyline stroke="{colour}" points="{points}"></polyline>')
        text(end + 6, _TOP + 9 + 12 * k, name[:9], more=f' fill="{colour}"')
    text(_LEFT, 11, title + f", {MOST_CURVES} of {len(curves)}" * (len(curves) > MOST_CURVES))
    for y, value in ((_TOP + 8, high), (bottom, low)):
        text(_LEFT - 4, y, _tick(value, high - low), "end")
    text(_LEFT, bottom + 12, _tick(left, right - left))
    text(end, bottom + 12, _tick(right, right - left), "end")
    text(_LEFT + _WIDTH / 2, bottom + 12, "r (nm)" if coordinate == "r" else "\u03c1", "middle")
    zero = _TOP + 1 + (_HEIGHT - 2) * high / (high - low)
    return (
        f'<svg class="mdw-tabulated" role="img" aria-label="{escape(title)}" '
        f'width="{end + 4 + _KEY * any(shown)}" height="{bottom + 16}">'
        f'<path d="M{_LEFT} {_TOP}V{bottom}M{_LEFT} {zero:.1f}H{end}"></path>{"".join(texts)}'
        f'<svg x="{_LEFT}" y="{_TOP}" width="{_WIDTH}" height="{_HEIGHT}" style="overflow:hidden">'
        f"{''.join(lines)}</svg></svg>"
    )
