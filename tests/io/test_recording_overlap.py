"""Frames are copied out within a chunk, and written beside the next one."""

import errno
import signal
import threading
import time

import numpy as np
import pytest

import mdwidget as md
from mdwidget.backends.engine import Exploded
from mdwidget.core import schedule
from mdwidget.io.trajectory import recorder as recording
from mdwidget.io.trajectory.dcd import Dcd

TILTED = [[1.6, 0, 0], [0.39, 1.7, 0], [0, 0.39, 1.8]]


def liquid(backend, box=(1.6, 1.7, 1.8), fixed=(), **keywords):
    system = md.System(np.indices((4, 4, 4)).reshape(3, -1).T * 0.39 - 7.0, box=box, fixed=fixed)
    thermostat = md.Langevin(dt=0.004, temperature=200.0)
    return md.Simulation(system, md.LennardJones(cutoff=0.7), thermostat, backend, seed=1, **keywords)


@pytest.fixture
def disk(monkeypatch):
    """A slow disk, which every batch reaches by the writer's thread. It keeps the frames that it is given."""

    class Disk:
        def __init__(self):
            self.frames, self.threads, self.full_at = [], set(), None

    found, encode = Disk(), Dcd.encode

    def slowly(self, frame):
        time.sleep(0.002)
        if frame.step == found.full_at:
            raise OSError(errno.ENOSPC, "No space left on device")
        found.frames.append(frame._replace(positions=frame.positions.copy()))
        found.threads.add(threading.current_thread().name)
        return encode(self, frame)

    monkeypatch.setattr(Dcd, "encode", slowly)
    monkeypatch.setattr(recording, "_WORTH_A_THREAD", 0)
    return found


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"box": None},
        {"box": TILTED},
        {"fixed": [0, 9]},
        {"barostat": md.Barostat(5.0)},
        {"remove_drift": True},
    ],
    ids=["periodic", "open", "tilted", "fixed", "barostat", "recentred"],
)
def test_frames_are_the_states_of_their_steps(backend, keywords, disk, tmp_path):
    sim, twin = liquid(backend, **keywords), liquid(backend, **keywords)
    sim.record(tmp_path / "run.dcd", every=7)
    sim.run(300)
    assert [frame.step for frame in disk.frames] == list(range(0, 301, 7))
    assert "mdwidget-writer" in disk.threads
    for frame in disk.frames:
        twin.run(frame.step - twin.step)
        np.testing.assert_allclose(frame.positions, twin.positions, rtol=0, atol=1e-13)
        assert frame.time == twin.time and np.array_equal(frame.box, twin.box)
    twin.run(300 - twin.step)
    assert np.array_equal(sim.positions, twin.positions)


def test_a_frame_ends_no_chunk(backend, tmp_path):
    sim, twin = liquid(backend), liquid(backend)
    sim.record(tmp_path / "run.dcd", every=3)
    sim.run(100), twin.run(100)
    assert [each.step for each in sim.history.samples] == [each.step for each in twin.history.samples]


def test_a_chunk_ends_when_its_frames_fill_their_memory(backend, tmp_path, monkeypatch):
    monkeypatch.setattr(schedule, "_MOST_BYTES", 2 * 24 * 64)
    sim = liquid(backend)
    recorders = sim.record(tmp_path / "a.dcd", every=2), sim.record(tmp_path / "b.xtc", every=3)
    sim.run(60)
    assert [each.frames for each in recorders] == [31, 21]
    assert np.diff([each.step for each in sim.history.samples]).max() <= 4


@pytest.mark.parametrize("failure", [md.UnstableError, KeyboardInterrupt])
def test_a_chunk_that_is_rolled_back_leaves_no_frame(backend, failure, disk, tmp_path, monkeypatch):
    sim = liquid(backend)
    sim.record(tmp_path / "run.dcd", every=2)
    advance = sim.context.engine.advance

    def failing(steps, step, first, *others):
        if first == 46 and failure is KeyboardInterrupt:
            signal.raise_signal(signal.SIGINT)
        elif first == 46:
            raise Exploded
        return advance(steps, step, first, *others)

    monkeypatch.setattr(sim.context.engine, "advance", failing)
    with pytest.raises(failure):
        sim.run(100)
    assert sim.step == 40 and [frame.step for frame in disk.frames] == list(range(0, 41, 2))


@pytest.mark.parametrize("step", [24, 84, 100], ids=["early", "last-but-one-chunk", "last-frame"])
def test_a_full_disk_is_raised_by_the_run_that_meets_it(backend, step, disk, tmp_path):
    sim, disk.full_at = liquid(backend), step
    recorder, other = sim.record(tmp_path / "run.dcd", every=4), sim.record(tmp_path / "run.xtc", every=4)
    with pytest.raises(OSError, match=f"cannot add step {step} .*No space left"):
        sim.run(100)
    assert recorder.closed and (recorder.frames, other.frames) == (step // 4, sim.step // 4 + 1)
    sim.run(10)


def test_another_thread_finds_every_frame_so_far(backend, disk, tmp_path):
    sim = liquid(backend)
    recorder, runner = (
        sim.record(tmp_path / "run.dcd", every=2),
        threading.Thread(target=sim.run, args=(200,)),
    )
    runner.start()
    while runner.is_alive():
        with sim.lock:
            assert recorder.frames == sim.step // 2 + 1
        time.sleep(0.001)
    assert recorder.frames == 101
