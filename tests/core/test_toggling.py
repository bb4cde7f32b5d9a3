"""The tuple changes; the state does not."""

import itertools

import numpy as np
import pytest
from support.oracle import assert_matches, pair_sum
from support.systems import THREE, mixture, now, state, three_terms

import mdwidget as md


def answers(sim):
    return {term.name: pair_sum(now(sim), term.name, term.cutoff) for term in sim.interactions}


@pytest.fixture
def sim(backend):
    return md.Simulation(mixture(), three_terms(), backend=backend, precision="double")


def test_all_eight_combinations_by_every_single_toggle(backend, precision):
    sim = md.Simulation(mixture(), three_terms(), backend=backend, precision=precision)
    expected, sources = answers(sim), {}
    for switches, name in itertools.product(itertools.product([False, True], repeat=3), THREE):
        on = set(itertools.compress(THREE, switches))
        sim.select(on)
        sim.forces()  # so that there are forces to be left over
        sim.toggle(name)
        assert sim.enabled == tuple(kind for kind in THREE if kind in on ^ {name})
        assert_matches(sim, expected)
        assert tuple(kind for kind in THREE if kind in sim.kernel_source) == sim.enabled
        assert sources.setdefault(sim.enabled, sim.kernel_source) == sim.kernel_source
    assert len(set(sources.values())) == 8
    assert np.array_equal(sim.positions, sim.system.positions)


@pytest.mark.slow
def test_toggles_and_new_cutoffs_between_steps(sim):
    rng = np.random.default_rng(0)
    for _ in range(25):
        name = str(rng.choice(THREE))
        positions, velocities, step = np.array(sim.positions), np.array(sim.velocities), sim.step
        sim.toggle(name)
        sim.update(name, cutoff=rng.uniform(0.4, 1.2))
        assert np.array_equal(sim.positions, positions) and np.array_equal(sim.velocities, velocities)
        assert sim.step == step
        sim.run(2)
        assert_matches(sim, answers(sim))


def test_the_first_step_after_a_toggle_uses_the_new_forces(sim, backend):
    sim.run(10)
    sim.toggle("coulomb", False)
    fresh = md.Simulation(now(sim), three_terms()[::2], backend=backend, precision="double")
    sim.run(1)
    fresh.run(1)
    np.testing.assert_allclose(sim.velocities, fresh.velocities, rtol=0, atol=1e-12)


def test_a_new_value_compiles_nothing(sim):
    source = sim.kernel_source
    sim.update("lennard_jones", cutoff=1.1)
    assert sim.compilation.cached and sim.kernel_source == source
    assert sim.interactions[0].cutoff == 1.1
    assert_matches(sim, answers(sim))


def test_an_update_of_a_term_that_is_off_holds_when_it_returns(sim):
    sim.toggle("coulomb", False)
    sim.update("coulomb", cutoff=1.15)
    assert "coulomb" not in sim.enabled
    sim.toggle("coulomb", True)
    assert sim.energies()["coulomb"] == pytest.approx(pair_sum(sim.system, "coulomb", 1.15).energy, rel=1e-8)


def test_add(backend):
    first, *others = three_terms()
    sim = md.Simulation(mixture(), first, backend=backend, precision="double")
    for term in others:
        sim.run(3)
        sim.add(term)
        assert_matches(sim, answers(sim))
    assert sim.enabled == THREE


def test_prepare_changes_nothing_and_makes_the_switch_instant(sim):
    before = state(sim)
    sim.prepare(["coulomb", "soft_sphere"])
    assert state(sim) == before
    sim.toggle("lennard_jones", False)
    assert sim.compilation.cached


def test_history_marks_only_real_changes(sim):
    sim.run(20)
    sim.toggle("coulomb", True)
    sim.toggle("coulomb", False)
    sim.run(5)
    sim.select(["coulomb", "soft_sphere"])
    marks = [(event.step, event.name, event.enabled) for event in sim.history.events]
    assert marks == [(20, "coulomb", False), (25, "lennard_jones", False), (25, "coulomb", True)]
    first, *_, last = sim.history.samples
    assert (first.step, tuple(first.energies)) == (0, THREE)
    assert (last.step, tuple(last.energies)) == (25, THREE[::2])


def test_history_stays_bounded_and_keeps_both_ends():
    sim = md.Simulation(mixture(8), backend="cpu")
    for _ in range(4500):
        sim.run(1)
    steps = [sample.step for sample in sim.history.samples]
    assert len(steps) <= 4000 and steps == sorted(set(steps)) and (steps[0], steps[-1]) == (0, 4500)
