"""A solute made whole and centred."""

import numpy as np
import pytest
from support.proteins import DODECAHEDRON, together, villin

from mdwidget.model.box import fractional, minimum_image, wrapped
from mdwidget.model.centring import Centring

BOXES = pytest.mark.parametrize("box", [7 * np.eye(3), 7 * DODECAHEDRON], ids=["cube", "dodecahedron"])


def moved(system, by):
    return system.replace(positions=system.positions + by)


def beside(system, other):
    """`other`, moved until it just touches the system's end along x."""
    ends = [each.positions[each.select("heavy")] for each in (system, other)]
    return moved(other, ends[0][ends[0][:, 0].argmax()] - ends[1][ends[1][:, 0].argmin()] + [0.35, 0, 0])


@BOXES
@pytest.mark.parametrize("bonded", [True, False], ids=["bonds", "no-bonds"])
def test_a_dimer_stays_whole_and_centred_with_whole_water_around_it(box, bonded):
    chain = villin("protein")
    whole = together(chain, beside(chain, chain), villin("resid 40 to 400"), box=box)
    solute, rng = whole.select("protein"), np.random.default_rng(0)
    expected = whole.positions[solute] - whole.positions[solute].mean(axis=0) + box.sum(axis=0) / 2
    split = whole.replace(positions=wrapped(whole.positions + 3, box), bonds=whole.bonds if bonded else ())
    centring = Centring(split)
    for drift in rng.normal(scale=10, size=(5, 3)):
        positions = whole.positions + drift + rng.integers(-2, 3, whole.positions.shape) @ box
        drawn, shift = centring.place(positions, box)
        np.testing.assert_allclose(drawn[solute], expected, atol=1e-9)
        np.testing.assert_allclose(minimum_image(drawn - shift - positions, box), 0, atol=1e-9)
        waters = drawn[len(solute) :].reshape(-1, 3, 3)
        assert np.linalg.norm(waters - waters[:, :1], axis=2).max() < 0.11
        assert np.abs(fractional(waters.mean(axis=1), box) - 0.5).max() <= 0.5


def test_a_ligand_stays_bound_beyond_a_face_of_the_box_until_it_leaves():
    chain, box = villin("protein"), np.diag([2.6, 7, 7])
    system = together(chain, beside(chain, villin("resid 35")), box=box)
    centring = Centring(system)
    drawn, shift = centring.place(system.positions, box)
    assert drawn[-1, 0] > box[0, 0]
    np.testing.assert_allclose(drawn, system.positions + shift, atol=1e-9)
    assert (
        0
        < centring.place(system.positions + np.outer(np.arange(len(system)) == len(chain), [0, 2, 0]), box)[
            0
        ][-1, 0]
        < 1
    )


def test_the_copies_of_a_supercell_hold_still():
    system = villin("protein").replicate(2, 1, 1)
    centring, rng = Centring(system), np.random.default_rng(0)
    frames = [
        centring.place(system.positions + rng.normal(0, 0.01, (len(system), 3)), system.box)[0]
        for _ in range(9)
    ]
    assert np.ptp(frames, axis=0).max() < 0.1
    np.testing.assert_allclose(frames[0].mean(axis=0), system.box.sum(axis=0) / 2, atol=0.01)


@BOXES
def test_a_protein_that_flies_apart_stays_in_the_box_and_the_view_never_jumps(box):
    system = villin("protein").replace(box=box)
    system = system.replace(positions=wrapped(system.positions - 2, box))
    centring, velocities = Centring(system), np.random.default_rng(0).normal(size=(len(system), 3))
    frames, shifts = zip(
        *(centring.place(system.positions + t * velocities, box) for t in np.arange(0, 8, 0.05)), strict=True
    )
    assert np.abs(minimum_image(np.diff(shifts, axis=0), box)).max() < 0.01
    assert np.abs(fractional(frames[-1], box) - 0.5).max() < 0.6


def test_in_open_space_it_stays_where_it_began_whatever_is_hidden():
    system = villin("protein").replace(box=None)
    shown = system.select("name CA")
    drawn, shift = Centring(system, shown).place(system.positions + np.array([5, -3, 1]), None)
    np.testing.assert_allclose(drawn, system.positions[shown])
    np.testing.assert_allclose(shift, [-5, 3, -1])
