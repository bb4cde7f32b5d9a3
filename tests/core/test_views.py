"""Positions and velocities live on the device, but read and write like NumPy arrays."""

import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from support.oracle import assert_matches, pair_sum
from support.systems import THREE, argon_simulation, mixture, now, three_terms

import mdwidget as md

# Each runs on a Simulation and on plain arrays, with `s` for either.
EDITS = {
    "item": "s.X[3, 0] = 1.0",
    "negative_item": "s.X[-1, -1] = 1.0",
    "row": "s.X[3] = (0.1, 0.2, 0.3)",
    "slice": "s.X[2:9:3, 1:] = 0.5",
    "list": "s.X[[5, 1]] = s.X[[1, 5]]",
    "mask": "s.X[s.X[:, 0] > 0.1] *= 2",
    "whole_mask": "s.X[s.X > 0.1] = 0",
    "whole": "s.X = s.X[::-1]",
    "ellipsis": "s.X[...] = s.X * 2",
    "plus_equals": "s.X += [0.1, 0.2, 0.3]",
    "modulo_equals": "s.X %= 0.7",
    "item_plus_equals": "s.X[3, 0] += 0.25",
    "slice_plus_equals": "s.X[:10] += 0.25",
    "column_minus_equals": "s.X[:, 2] -= s.X[:, 2].mean()",
    "chained": "s.X[3][0] = 1.0",
    "chained_plus_equals": "s.X[2:][1:5][0] += 1.0",
    "held_view": "view = s.X; view[0] = 1.0; view *= 2",
    "held_row": "row = s.X[4]; row += 1.0; row[2] = 7.0",
    "fill": "s.X.fill(0.5)",
    "fill_row": "s.X[3].fill(0.5)",
    "out": "np.negative(s.X, out=s.X)",
    "out_where": "np.negative(s.X[:9], out=s.X[:9], where=s.X[:9] > 0.1)",
    "at": "np.add.at(s.X, [1, 1, 2], 0.5)",
    "at_column": "np.add.at(s.X[:, 0], [1, 1, 2], 0.5)",
    "copy_is_apart": "c = s.X.copy(); c[0] = 9.0; c = s.X[1].copy(); c[0] = 9.0; c = np.array(s.X); c += 1",
}


@pytest.fixture
def sim(backend):
    sim = argon_simulation(backend)
    sim.run(30)
    return sim


@pytest.mark.parametrize("name", ["positions", "velocities"])
def test_edits_do_what_they_do_to_an_array(name, sim):
    start = {"positions": np.array(sim.positions), "velocities": np.array(sim.velocities)}
    for label, edit in EDITS.items():
        setattr(sim, name, start[name])
        plain = SimpleNamespace(**{key: values.copy() for key, values in start.items()})
        for subject in (sim, plain):
            exec(edit.replace("X", name), {"s": subject, "np": np})
        assert np.array_equal(sim.positions, plain.positions), label
        assert np.array_equal(sim.velocities, plain.velocities), label


def test_forces_neighbours_and_steps_follow_an_edit(backend, precision):
    sim = md.Simulation(mixture(), three_terms(), backend=backend, precision=precision)
    sim.run(4)
    sim.forces()
    sim.positions[[3, 100]] = sim.positions[[100, 3]]
    sim.positions[3, 0] += 5 * 2.4 + 0.02
    sim.velocities[7] = 0.0
    assert_matches(sim, {kind: pair_sum(now(sim), kind, 0.8) for kind in THREE})
    fresh = md.Simulation(now(sim), three_terms(), backend=backend, precision=precision)
    assert sim.kinetic_energy() == pytest.approx(fresh.kinetic_energy(), rel=1e-6)
    sim.run(3)
    fresh.run(3)
    np.testing.assert_allclose(sim.positions, fresh.positions, rtol=0, atol=1e-5)


def test_reading(sim):
    view, array = sim.positions, np.asarray(sim.positions)
    assert (view.shape, view.dtype, len(view), array.flags.writeable) == ((216, 3), np.float64, 216, True)
    assert view.mean() == np.mean(view) == array.mean() and view.tolist() == array.tolist()
    assert np.array_equal(list(view), array) and np.array_equal(2 * view - array, array)
    assert np.array_equal(np.concatenate([view, view])[216:], array)
    assert np.array_equal(pickle.loads(pickle.dumps(view)), array)
    assert repr(view) == repr(array)


def test_a_view_is_live_and_what_is_taken_from_it_is_not(sim):
    view, array, row = sim.positions, np.asarray(sim.positions), sim.positions[3]
    sim.run(5)
    assert np.array_equal(row, array[3]) and not np.array_equal(view, array)
    assert np.array_equal(view, sim.positions)


def test_writing_through_an_old_row_changes_only_what_is_written(sim):
    row = sim.positions[3]
    sim.run(5)
    expected = np.array(sim.positions)
    expected[3, 1] = row[1] = 0.5
    assert np.array_equal(sim.positions, expected)


@pytest.mark.parametrize("edit", ["X.T[0] = 1", "X.flat[0] = 1", "X[:2].T[0] = 1", "next(iter(X))[0] = 1"])
def test_a_write_that_cannot_reach_the_simulation_is_refused(edit, sim):
    with pytest.raises(ValueError, match="read-only"):
        exec(edit, {"X": sim.positions})


def test_arrays_that_are_given_or_returned_are_not_shared(sim):
    given, forces = np.array(sim.velocities), sim.forces().copy()
    sim.velocities = given
    given[:] = sim.forces()[:] = 0
    assert sim.velocities.any()
    np.testing.assert_allclose(sim.forces(), forces, atol=0.02)


def test_arithmetic_on_a_slice_kept_from_earlier_leaves_the_run_alone(backend):
    sim = argon_simulation(backend)
    start = sim.positions[:]
    sim.run(20)
    moved = np.array(sim.positions)
    start -= start.mean(axis=0)
    assert np.array_equal(sim.positions, moved)
    assert np.allclose(start.mean(axis=0), 0)


def test_copying_a_simulation_is_refused_with_the_remedy():
    with pytest.raises(TypeError, match=r"sim\.fork\(\)"):
        pickle.dumps(argon_simulation("cpu"))


@pytest.mark.parametrize("box, offset", [(None, 1e4), ((1000.0,) * 3, 500.0)], ids=["open", "huge_box"])
def test_single_precision_keeps_its_digits_far_from_the_origin(backend, box, offset):
    cluster = argon_simulation("cpu").system
    system = cluster.replace(positions=cluster.positions + offset, box=box)
    single, double = (
        argon_simulation(backend, system=system, precision=precision).forces()
        for precision in ("single", "double")
    )
    assert np.abs(single - double).max() < 5e-4 * np.abs(double).max()


UPDATES = [
    "s.X *= 1.0",
    "s.X[:] *= 1.0",
    "s.X[3] += 0",
    "s.X[3, 0] -= 0",
    "s.X[3][0] /= 1",
    "s.X[[1, 5]] *= 1",
]


@pytest.mark.parametrize("name", ["positions", "velocities"])
@pytest.mark.parametrize("update", UPDATES)
def test_an_update_in_place_undoes_no_step_of_another_thread(update, name):
    """Steps are taken at every instant at which another thread could have the lock."""
    sim, twin = (argon_simulation("cpu", precision="double") for _ in range(2))

    def step(frame, event, _):
        if event == "call" and not sim.lock._is_owned() and sim.step < 150:
            sim.run(1)

    code = compile(update.replace("X", name), "cell", "exec")
    sys.setprofile(step)
    try:
        exec(code, {"s": sim})
    finally:
        sys.setprofile(None)
    twin.run(sim.step)
    assert 3 < sim.step < 150 and np.allclose(sim.positions, twin.positions, rtol=0, atol=1e-9)
    assert np.allclose(sim.velocities, twin.velocities, rtol=0, atol=1e-9)


def test_a_kept_row_is_written_as_it_is(sim):
    view = sim.positions
    row, number = view[3], view[4, 0]
    expected = [*(np.array(row) + 1), number + 1]
    sim.run(50)
    row += 1
    number += 1
    view[3], view[4, 0] = row, number
    assert [*view[3], view[4, 0]] == expected
