"""Colours and sizes, shared by the live view, the figures and the snapshots."""

import itertools
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

# From the Okabe-Ito and Tol palettes, as commonly quoted: the colours that show on both white and black.
_BLUE, _VERMILION, _GREEN, _ORANGE, _SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#56b4e9"
_TERM_PALETTE = (
    _BLUE, _VERMILION, _GREEN, _ORANGE, _SKY, "#999933", "#aa4499", "#8c6d4f", "#7b6fd0",
    "#ee3355", "#33bbaa", "#66aa22", "#ee9988", "#557788",
)  # fmt: skip
_USUAL_TERM_COLOURS = {
    "repulsion": _VERMILION,
    "attraction": _BLUE,
    "lennard_jones": _BLUE,
    "coulomb": _GREEN,
    "damped_coulomb": _GREEN,
    "soft_sphere": _ORANGE,
}

KINETIC_COLOUR = "#cc79a7"
TOTAL_COLOUR = "#808080"

# Chemists' customary hues, with pairs that often meet (Na and Cl, Ar and Kr) kept apart in lightness too.
_ELEMENT_COLOURS = {
    "H": "#f2f2f2",
    "He": "#d9ffff",
    "Li": "#cc80ff",
    "C": "#909090",
    "N": "#3050f8",
    "O": "#e8392e",
    "F": "#90e050",
    "Ne": "#f5a36c",
    "Na": "#9a5cf2",
    "Mg": "#8ad400",
    "Si": "#f0c8a0",
    "P": "#ff8000",
    "S": "#f2d930",
    "Cl": "#7fdc8c",
    "Ar": "#80d1e3",
    "K": "#8f40d4",
    "Ca": "#3dc23d",
    "Fe": "#e06633",
    "Cu": "#c88033",
    "Zn": "#7d80b0",
    "Br": "#a62929",
    "Kr": "#e69f00",
    "I": "#940094",
    "Xe": "#429eb0",
}
# For labels that name no element above, such as the "A" and "B" of a model mixture.
_SPECIES_PALETTE = (_SKY, _ORANGE, _GREEN, "#cc79a7", "#f0e442", _BLUE, _VERMILION, "#b8bfd1")

_POINT_RADIUS = 0.06  # nm


def term_colours(names: Iterable[str]) -> dict[str, str]:
    """One colour per interaction. Pass every name, on or off, in the simulation's order.

    A colour depends only on the names before it, so adding a term recolours nothing.
    """
    colours: dict[str, str] = {}
    for index, name in enumerate(names):
        free = [colour for colour in _TERM_PALETTE if colour not in colours.values()]
        usual = _USUAL_TERM_COLOURS.get(name)
        if usual is not None and usual in free:
            colours[name] = usual
        else:
            colours[name] = free[0] if free else _TERM_PALETTE[index % len(_TERM_PALETTE)]
    return colours


def element_colours(symbols: Iterable[str]) -> dict[str, str]:
    """A colour, as "#rrggbb", for each distinct element or label of a system, in sorted order."""
    spare = itertools.cycle(_SPECIES_PALETTE)
    return {symbol: _ELEMENT_COLOURS.get(symbol) or next(spare) for symbol in sorted(set(symbols))}


def display_radii(sigma: ArrayLike) -> NDArray[np.float64]:
    """Each atom's radius in nm: half its diameter sigma, or a small ball for an atom that has no size."""
    diameters = np.asarray(sigma, dtype=np.float64)
    return np.where(diameters > 0, diameters / 2, _POINT_RADIUS)
