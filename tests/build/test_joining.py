"""Removing and joining atoms."""

import numpy as np
import pytest
from scipy.spatial import KDTree

import mdwidget as md
from mdwidget.model import editing


def molecules():
    """Three waters with a site each, and every argument that a System has."""
    water = md.build.water(3, model="opc", periodic=False)[0]
    rng = np.random.default_rng(0)
    return water.replace(
        box=(4, 4, 4),
        velocities=rng.normal(size=(12, 3)),
        special=[(0, 4), (5, 9)],
        fixed=[1, 8],
        chains=list("AAAABBBBCCCC"),
        insertion_codes=list("aaaabbbbcccc"),
        magnetic_moments=rng.normal(size=12),
    )


def assert_same(one, other):
    for key in md.System.__annotations__:
        np.testing.assert_array_equal(getattr(one, key), getattr(other, key), key)


def test_every_argument_of_a_system_is_carried():
    given = molecules().arguments()
    assert editing.without(given, [3]).keys() == editing.joined(given, given).keys()
    assert given.keys() - editing.joined(given, given).keys() == {"box", "dimensions"}


def test_parts_add_up_to_the_whole():
    whole = molecules()
    first, rest = whole.without("not chain A"), whole.without(range(4))
    assert rest.fixed.tolist() == [4] and rest.special.tolist() == [[1, 5]] and rest.sites.tolist() == [3, 7]
    assert_same(first + rest, whole.replace(special=[(5, 9)]))
    assert_same(whole.without([]), whole)


def test_a_vacancy_has_the_energy_of_its_missing_bonds():
    crystal = md.build.lattice("fcc", 4, constant=0.53)
    perfect, vacancy = (
        md.Simulation(each, md.LennardJones(cutoff=0.9), backend="cpu", precision="double").potential_energy()
        for each in (crystal, crystal.without([17]))
    )
    assert vacancy == pytest.approx(perfect * (1 - 2 / 256), rel=1e-12)


def test_what_only_one_system_has_is_filled_in():
    water = molecules()
    both = md.System([(3, 3, 3)], elements="Ne") + water
    assert both.names[:2] == ("Ne", water.names[0]) and both.mass[0] == pytest.approx(20.18, abs=0.01)
    assert both.residue_indices.tolist() == [0, *[1] * 4, *[2] * 4, *[3] * 4] and both.box[0, 0] == 4
    twice = water + water.translated((2, 0, 0))
    assert len(set(twice.residue_ids)) == 6 and twice.positions[12, 0] == water.positions[0, 0] + 2
    bent = md.System(np.eye(4, 3) / 5 + 3, virtual_sites=[(3, 0, 1, 2, 0.1, 0.1, 2.0)])
    np.testing.assert_allclose((water + bent).positions, np.vstack([water.positions, bent.positions]))


def test_a_label_keeps_its_mass_in_other_company():
    mixture = md.System(np.eye(3), elements=["A", "B", "B"])
    assert mixture.without([0]).mass.tolist() == mixture.mass[1:].tolist()
    boron = md.System([(3, 3, 3)], elements="B")
    assert (mixture + boron).mass[3] == boron.mass[0]


def closest(system, n_first):
    sides = system.box.diagonal()
    trees = (KDTree(part % sides, boxsize=sides) for part in np.split(system.positions, [n_first]))
    first, second = trees
    return first.query(second.data)[0].min()


@pytest.mark.parametrize("axis", "xyz")
def test_like_crystals_stack_into_one(axis):
    crystal = md.build.lattice("diamond", 2, constant=0.5431, elements="Si")
    far = crystal.translated(3 * crystal.box.diagonal())
    stacked, expected = (
        md.build.stack(crystal, far, axis),
        crystal.replicate([1 + (a == axis) for a in "xyz"]),
    )
    np.testing.assert_allclose(stacked.positions, expected.positions, atol=1e-12)
    np.testing.assert_allclose(stacked.box, expected.box)


def test_a_solid_runs_beside_its_melt(backend):
    crystal, term = md.build.lattice("fcc", 4, constant=0.54), md.LennardJones(cutoff=0.9)
    hot = md.Simulation(crystal, term, md.Langevin(0.005, temperature=300, friction=5), backend, seed=1)
    hot.box = (2.3, 2.3, 2.3)
    hot.run(600)
    melt = hot.current_system()
    np.testing.assert_array_equal(melt.velocities, hot.velocities)
    again = md.Simulation(melt, term, backend=backend)
    assert again.potential_energy() == pytest.approx(hot.potential_energy(), rel=1e-4)
    with pytest.raises(ValueError, match="fit=True"):
        md.build.stack(crystal, melt)
    tight = md.build.stack(crystal, melt, fit=True, gap=0.1)
    assert np.linalg.det(tight.box) == pytest.approx(2.16**3 + 2.3**3 + 0.2 * 2.16**2)
    both = md.build.stack(crystal, melt, fit=True)
    assert closest(both, 256) > 0.27
    sim = md.Simulation(both, term, md.VelocityVerlet(0.005), backend)
    sim.run(200)
    assert abs(sim.ledger()["error"]) < 0.01 * sim.kinetic_energy()


def test_molecules_stay_whole_and_make_room():
    water = md.build.water(64, model="tip3p")[0]
    broken = water.replace(positions=(water.positions + 0.15) % water.box.diagonal())
    both = md.build.stack(broken, broken, "y", gap=0.3)
    i, j = both.constrained_pairs.T
    np.testing.assert_allclose(
        np.linalg.norm(both.positions[i] - both.positions[j], axis=1), both.constraints[:, 2]
    )
    solution = md.build.insert(broken, md.System([(0.0, 0.0, 0.0)], elements="Xe"), clearance=0.35)
    n = len(solution) - 1
    assert 150 < n < 192 and len(solution.constraints) == n and closest(solution, n) > 0.35


CRYSTAL = md.build.lattice("sc", 4, constant=0.35)
RING = CRYSTAL.replace(bonds=[(0, 1), (1, 2), (2, 3), (3, 0)])


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: CRYSTAL.without("all"), "leave at least one"),
        (lambda: CRYSTAL.without("element Cu"), "matches no atom"),
        (lambda: CRYSTAL.without([64]), "64"),
        (lambda: molecules().without([0]), "site 3 would lose its parent, atom 0"),
        (lambda: CRYSTAL + CRYSTAL.translated((1.41, 0, 0)), "overlap: atom .* 0.01 nm"),
        (lambda: CRYSTAL + CRYSTAL.replace(box=(2, 2, 2)), "different boxes"),
        (lambda: CRYSTAL + md.build.lattice("square", 4, constant=0.35), "lies in a plane"),
        (lambda: molecules() + md.System([(3, 3, 3)], elements="Cu"), "none for Cu"),
        (lambda: CRYSTAL.translated(1.0), "one vector"),
        (lambda: md.build.stack(RING, CRYSTAL), "bonds reach round the box along z"),
        (lambda: md.build.stack(CRYSTAL, CRYSTAL.replace(box=None)), "open space"),
        (lambda: md.build.insert(CRYSTAL, CRYSTAL), "all of the host"),
    ],
)
def test_what_cannot_be_done_is_refused(call, message):
    with pytest.raises((ValueError, IndexError), match=message):
        call()
