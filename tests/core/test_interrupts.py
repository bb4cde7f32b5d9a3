"""Whenever Ctrl-C comes, each change is whole or absent, and the lock is free."""

import random
import signal
import sys
import threading

import numpy as np
import pytest
from support.systems import argon

import mdwidget as md

BOND = md.HarmonicBond([(0, 1)], r0=0.37, k=50.0)
CHANGES = {
    "run": lambda sim: sim.run(1),
    "set_temperature": lambda sim: sim.set_temperature(200.0),
    "reset": lambda sim: sim.reset(relax=True),
    "positions": lambda sim: setattr(sim, "positions", np.array(sim.positions)[::-1]),
    "velocities": lambda sim: sim.velocities.__imul__(2.0),
    "item": lambda sim: sim.positions.__setitem__((3, 0), sim.positions[3, 0] + 0.01),
    "box": lambda sim: setattr(sim, "box", sim.box * 1.02),
    "integrator": lambda sim: setattr(sim, "integrator", md.NoseHoover(0.003, 80.0)),
    "barostat": lambda sim: setattr(sim, "barostat", md.Barostat(1.0)),
    "toggle": lambda sim: sim.toggle("lennard_jones", relax=True),
    "select": lambda sim: sim.select(["lennard_jones"]),
    "update": lambda sim: sim.update("lennard_jones", cutoff=0.6),
    "add": lambda sim: sim.add(md.Tether([1, 2], k=10.0)),
    "remove": lambda sim: sim.remove("harmonic_bond"),
    "minimize": lambda sim: sim.minimize(tolerance=20.0),
    "temperature": lambda sim: (sim.temperature(), sim.pressure(), sim.forces()),
}


def summary(sim):
    """Both what the simulation says of itself, and what its engine does next."""
    said = sim.step, sim.enabled, repr(sim.interactions), sim.integrator, sim.barostat, sim.history.events
    numbers = [sim.positions, sim.velocities, sim.box, sim.potential_energy(), [*sim.ledger().values()]]
    sim.run(2)
    return said, np.concatenate([np.ravel(x) for x in (*numbers, sim.positions, sim.velocities)])


def alike(one, other):
    return one[0] == other[0] and np.allclose(one[1], other[1], rtol=1e-7, atol=1e-7)


def is_free(lock):
    taken = []
    thread = threading.Thread(target=lambda: taken.append(lock.acquire(timeout=5) and lock.release() is None))
    thread.start()
    thread.join()
    return taken == [True]


def interrupted(action, at, interrupt):
    """Interrupt as the `at`th Python function begins, or a call into C returns: where signals are handled."""
    count = 0

    def profile(frame, event, _):
        nonlocal count
        if event in ("call", "c_return") and (count := count + 1) == at:
            interrupt()

    sys.setprofile(profile)
    try:
        action()
    finally:
        sys.setprofile(None)
    return count


@pytest.fixture
def ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, before)


def prepared(backend, name):
    terms = md.LennardJones(cutoff=0.7), BOND
    sim = md.Simulation(argon(64), terms, md.Langevin(0.004, 120.0), backend, "double")
    sim.run(20)
    start = sim.stepper.checkpoint()

    def fresh():
        sim.stepper.restore(start)
        return sim

    absent = summary(fresh())
    CHANGES[name](fresh())
    return sim, fresh, absent, summary(sim)


@pytest.mark.slow
@pytest.mark.parametrize("name", CHANGES)
def test_ctrl_c_at_any_point(name, backend, ctrl_c):
    sim, fresh, absent, whole = prepared(backend, name)
    fresh()
    points, rng, raised = interrupted(lambda: CHANGES[name](sim), 0, None), random.Random(0), 0
    for _ in range(65 if backend == "cpu" else 10):  # over 1,000 in all
        fresh()
        at = rng.randint(1, points)
        try:
            assert interrupted(lambda: CHANGES[name](sim), at, ctrl_c) < at, "the interrupt was lost"
        except KeyboardInterrupt:
            raised += 1
        assert is_free(sim.lock) and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        now = summary(sim)
        assert alike(now, absent) or alike(now, whole), at
    assert raised


@pytest.mark.parametrize(
    "name", ["set_temperature", "reset", "positions", "box", "update", "add", "minimize"]
)
@pytest.mark.parametrize("after", [False, True], ids=["before", "after"])
def test_an_engine_that_fails_halfway_is_put_back(name, after, backend, monkeypatch):
    sim, fresh, absent, _ = prepared(backend, name)
    engine, failed = fresh().context.engine, []

    def failing(method):
        def call(*arguments):
            if after or failed:
                method(*arguments)
            if not failed:
                failed.append(True)
                raise MemoryError

        return call

    for method in ("load", "install"):
        monkeypatch.setattr(engine, method, failing(getattr(engine, method)))
    with pytest.raises(MemoryError):
        CHANGES[name](sim)
    assert alike(summary(sim), absent)


def test_no_exception_of_any_signal_leaves_the_lock_held():
    lock = md.Simulation(argon(8)).lock

    def hold():
        with lock, lock:
            pass

    def time_out():
        raise TimeoutError

    for at in range(1, interrupted(hold, 0, None) + 1):
        with pytest.raises(TimeoutError):
            interrupted(hold, at, time_out)
        assert is_free(lock) and not lock.is_wanted


def test_a_second_ctrl_c_gets_through_a_change_that_hangs(ctrl_c, monkeypatch):
    sim, fresh, absent, _ = prepared("cpu", "positions")
    load, reached = fresh().context.engine.load, []

    def hanging(*arguments):
        load(*arguments)
        if not reached:
            ctrl_c()
            reached.append("the first waits")
            ctrl_c()
            reached.append("the second waits too")

    monkeypatch.setattr("mdwidget.base.interrupts._PATIENCE", -1.0)
    monkeypatch.setattr(sim.context.engine, "load", hanging)
    with pytest.raises(KeyboardInterrupt):
        CHANGES["positions"](sim)
    assert reached == ["the first waits"] and alike(summary(sim), absent)
