import numpy as np
import pytest
from matplotlib.colors import to_rgb
from scipy.spatial.distance import pdist

from mdwidget.plotting import style


def test_each_term_has_a_colour_of_its_own_that_later_terms_do_not_change():
    names = ["mine", "attraction", "lennard_jones", "coulomb", "damped_coulomb", "repulsion", "yours"]
    colours = style.term_colours(names)
    taken = {*colours.values(), style.KINETIC_COLOUR, style.TOTAL_COLOUR}
    assert len(taken) == len(names) + 2
    assert style.term_colours(names[:3]).items() <= colours.items()


def test_labels_that_are_no_elements_can_be_told_apart():
    colours = style.element_colours(["B", "A", "O", "bead", "A"])
    assert len(set(colours.values())) == 4
    assert colours["O"] == style.element_colours(["O"])["O"]


def test_colours_never_run_out():
    assert len(style.term_colours(f"term_{i}" for i in range(30))) == 30


def test_an_atom_with_no_size_can_still_be_seen():
    sized, point = style.display_radii([0.34, 0.0])
    assert sized == 0.17
    assert 0 < point < sized


def test_removing_a_term_recolours_no_other():
    names = ["repulsion", "attraction", "coulomb", "harmonic_bond", "harmonic_angle", "spherical_container"]
    colours = style.term_colours([*names, "mine"])
    for gone in names[:3]:
        assert style.term_colours(name for name in colours if name != gone).items() <= colours.items()


# On linear RGB, at full severity: Machado, Oliveira and Fernandes (2009), as commonly quoted.
EYES = {
    "normal": np.eye(3),
    "protanopia": [[0.1523, 1.0526, -0.2049], [0.1145, 0.7863, 0.0992], [-0.0039, -0.0481, 1.0520]],
    "deuteranopia": [[0.3673, 0.8606, -0.2280], [0.2801, 0.6725, 0.0474], [-0.0118, 0.0429, 0.9689]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
PLOTTED = [*style.PALETTE[:8], style.KINETIC_COLOUR, style.TOTAL_COLOUR]


def xyz(colours, eye="normal"):
    srgb = np.array([to_rgb(colour) for colour in colours])
    linear = np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    return np.clip(linear @ np.transpose(EYES[eye]), 0, 1) @ TO_XYZ.T


def cielab(colours, eye):
    x, y, z = np.cbrt(xyz(colours, eye) / TO_XYZ.sum(axis=1)).T
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


@pytest.mark.parametrize("eye", EYES)
def test_eight_terms_and_the_sums_can_be_told_apart(eye):
    assert pdist(cielab(PLOTTED, eye)).min() > 12  # five times the least difference that can be seen


@pytest.mark.parametrize("eye", EYES)
def test_colour_bars_can_be_read(eye):
    assert np.diff(cielab(style.SEQUENTIAL_COLOURS, eye)[:, 0]).min() > 5
    assert pdist(cielab(style.DIVERGING_COLOURS, eye)).min() > 40


@pytest.mark.parametrize("paper", ["#ffffff", "#111111"], ids=["light", "dark"])
def test_plotted_colours_stand_out_from_both_themes(paper):
    ratio = (xyz(PLOTTED)[:, 1] + 0.05) / (xyz([paper])[0, 1] + 0.05)
    assert np.maximum(ratio, 1 / ratio).min() > 2.2
