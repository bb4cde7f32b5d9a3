"""Colours and sizes, shared by the live view, the figures and the snapshots."""

import itertools
import zlib
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ..base.checks import Floats
from ..core.stepper import Stepper
from ..forces.transient import is_transient

# The first five are from the Okabe-Ito palette, as commonly quoted. Each later one is as far as can be from
# those before it, to normal, protanopic and deuteranopic eyes, among colours that show on white and black.
_BLUE, _VERMILION, _GREEN, _ORANGE, _SKY = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#56b4e9"
_WINE, _LEAF, _ROYAL = "#a82828", "#77bb66", "#1166ee"
PALETTE = (
    _BLUE, _VERMILION, _GREEN, _ORANGE, _SKY, _WINE, _LEAF, _ROYAL,
    "#22bbbb", "#3399ff", "#aa4499", "#8c6d4f", "#999933", "#ee9988",
)  # fmt: skip
_USUAL_TERM_COLOURS = {
    **dict.fromkeys(("attraction", "lennard_jones", "Like attracts like"), _BLUE),
    "repulsion": _VERMILION,
    **dict.fromkeys(("coulomb", "damped_coulomb", "ewald", "uniform_field", "gravity"), _GREEN),
    **dict.fromkeys(("Gravity", "A attracts B"), _GREEN),  # presets' own names
    **dict.fromkeys(("soft_sphere", "harmonic_bond", "fene_bond", "morse_bond"), _ORANGE),
    **dict.fromkeys(("harmonic_angle", "cosine_angle"), _SKY),
    **dict.fromkeys(("soft_walls", "spherical_container"), _LEAF),
}
_FOR_OTHER_TERMS = (_ORANGE, _SKY, _WINE, _LEAF, _ROYAL)

KINETIC_COLOUR = "#cc79a7"
TOTAL_COLOUR = "#6b6b6b"

# Evenly spaced stops, for colouring atoms by a number. The first grows steadily lighter.
SEQUENTIAL_COLOURS = ("#33309a", "#9640b8", "#e2687c", "#fba544", "#f5e636")
DIVERGING_COLOURS = ("#e0452b", "#dedede", "#2f7fe0")  # negative to positive

# The customary hues, with fcc and hcp apart in lightness too.
STRUCTURE_COLOURS = {
    "other": "#d4d4d4",
    "fcc": "#5fd38d",
    "hcp": "#d9402b",
    "bcc": "#4a5fe0",
    "diamond": "#56b4e9",
    "hexagonal diamond": "#e69f00",
}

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


def labels_and_colours(stepper: Stepper) -> tuple[dict[str, str], dict[str, str]]:
    """Both by name, of the present terms and then of removed ones in the history. Hold the lock."""
    own = {term.name: term.label for term in stepper.context.forcefield.interactions}
    labels = {
        name: own.get(name, name) for name in (*own, *stepper.history.term_names()) if not is_transient(name)
    }
    return labels, term_colours(labels)


def term_colours(names: Iterable[str]) -> dict[str, str]:
    """One colour per interaction. Pass every name, on or off, in the simulation's order.

    A name has a favourite colour, and gets it unless an earlier name has. So adding a term recolours nothing,
    and removing one recolours only a term that had to give way.
    """
    colours: dict[str, str] = {}
    for name in names:
        start = zlib.crc32(name.encode()) % len(_FOR_OTHER_TERMS)
        others = _FOR_OTHER_TERMS[start:] + _FOR_OTHER_TERMS[:start]
        choices = (_USUAL_TERM_COLOURS.get(name, others[0]), *others, *PALETTE)
        colours[name] = next((colour for colour in choices if colour not in colours.values()), choices[0])
    return colours


def element_colours(symbols: Iterable[str]) -> dict[str, str]:
    """A colour, as "#rrggbb", for each distinct element or label of a system, in sorted order."""
    spare = itertools.cycle(_SPECIES_PALETTE)
    return {symbol: _ELEMENT_COLOURS.get(symbol) or next(spare) for symbol in sorted(set(symbols))}


def display_radii(sigma: ArrayLike) -> Floats:
    """Each atom's radius in nm: half its diameter sigma, or a small ball for an atom that has no size."""
    diameters = np.asarray(sigma, dtype=np.float64)
    return np.where(diameters > 0, diameters / 2, _POINT_RADIUS)
