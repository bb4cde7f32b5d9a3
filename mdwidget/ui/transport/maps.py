"""Encodes heat maps for a view. The other half is frontend/src/plots/heatmap.ts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base.checks import Floats
from ...plotting.maps import Map
from ...plotting.style import SEQUENTIAL_COLOURS

_MOST_CELLS = 96  # along an axis
BLANK = 255  # the shade of a cell of which nothing is known


def encode_maps(maps: Sequence[Map | None], *, blank_zeros: bool) -> tuple[dict[str, Any] | None, bytes]:
    """A description of each branch's map, on common scales, and a byte for each cell, with y fastest."""
    every = [each for each in maps if each is not None]
    if not every:
        return None, b""
    high = max(float(np.max(each.z, initial=0.0, where=np.isfinite(each.z))) for each in every) or 1.0
    layers, cells = [], []
    for branch, each in zip("AB", maps, strict=False):
        if each is None:
            continue
        z = each.z[np.ix_(_thinned(len(each.x)), _thinned(len(each.y)))]
        known = np.isfinite(z) & ((z > 0) | (not blank_zeros))
        shades = np.rint((BLANK - 1) * np.clip(np.where(known, z, 0.0) / high, 0, 1))
        cells.append(np.where(known, shades, BLANK).astype(np.uint8).tobytes())
        latest = list(each.latest) if each.latest and np.isfinite(each.latest).all() else None
        place = {"xRange": _edges(each.x), "yRange": _edges(each.y), "shape": z.shape}
        layers.append(place | {"latest": latest, "branch": branch if len(maps) > 1 else ""})
    labels = {"xLabel": every[0].x_label, "yLabel": every[0].y_label, "zLabel": every[0].z_label}
    return labels | {"high": high, "colours": SEQUENTIAL_COLOURS, "layers": layers}, b"".join(cells)


def _thinned(count: int) -> Any:
    """The index at the middle of each of the even parts."""
    parts = min(count, _MOST_CELLS)
    return ((np.arange(parts) + 0.5) * count / parts).astype(int)


def _edges(middles: Floats) -> list[float]:
    half = float(middles[1] - middles[0]) / 2 if len(middles) > 1 else 0.0
    half = half or 1e-6 * abs(float(middles[0])) or 0.5
    return [float(middles[0]) - half, float(middles[-1]) + half]
