"""Several threads, with one simulation each or one between them."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.oracle import assert_matches, pair_sum
from support.systems import THREE, argon_simulation, mixture, now, state, three_terms

import mdwidget as md
from mdwidget.base.interrupts import yielding_lock


def test_two_threads_simulate_as_they_would_alone(backend):
    def story(seed):
        sim = argon_simulation(backend, md.Langevin(0.005, 150.0), seed=seed)
        for _ in range(20):
            sim.run(30)
        return state(sim)

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(story, [1, 2])) == [story(1), story(2)]


def test_toggles_reads_and_writes_get_the_lock_during_a_run(backend):
    sim = md.Simulation(mixture(), three_terms(), md.Langevin(0.002, 150.0, 5.0), backend, "double")
    done = threading.Event()

    def play():
        while not done.is_set():
            sim.run(10)

    def click(name):
        for _ in range(5):
            sim.toggle(name)
            with sim.lock:
                step, energies = sim.step, sim.energies()
                assert tuple(energies) == sim.enabled and sim.step == step
            sim.velocities[0] = 0.0

    with ThreadPoolExecutor(3) as pool:
        playing = pool.submit(play)
        try:
            list(pool.map(click, ["coulomb", "soft_sphere"], timeout=120))
        finally:
            done.set()
        playing.result()
    assert sim.enabled == ("lennard_jones",) and sim.step > 0
    assert_matches(sim, {kind: pair_sum(now(sim), kind, 0.8) for kind in THREE})


def test_two_threads_that_run_one_simulation_share_the_steps(backend):
    shared, alone = argon_simulation(backend), argon_simulation(backend)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(shared.run, [300, 200]))
    alone.run(500)
    assert shared.step == 500 and np.array_equal(shared.positions, alone.positions)


def test_a_run_that_gives_way_ends_its_chunk_early_and_comes_out_the_same(backend, monkeypatch):
    alone, yielding = (argon_simulation(backend, md.Langevin(0.005, 150.0)) for _ in range(2))
    alone.run(16)
    with yielding_lock(yielding.lock, 3):
        monkeypatch.setattr(type(yielding.lock), "is_wanted", True)
        yielding.run(16)
    assert [sample.step for sample in yielding.history.samples] == [0, 3, 6, 9, 12, 15, 16]
    assert state(yielding) == state(alone)
    assert yielding.ledger() == pytest.approx(alone.ledger(), abs=1e-2)


def test_a_lock_knows_when_another_thread_wants_it():
    sim = argon_simulation("cpu")
    with ThreadPoolExecutor(1) as pool, sim.lock:
        assert not sim.lock.is_wanted
        reading, deadline = pool.submit(sim.energies), time.monotonic() + 60
        while not sim.lock.is_wanted:
            assert time.monotonic() < deadline
            time.sleep(0.001)
    assert reading.result() and not sim.lock.is_wanted
