"""`append=True`, as a job that is started again uses it."""

import contextlib
from pathlib import Path

import ase.io
import numpy as np
import pytest
from MDAnalysis.coordinates.core import get_reader_for

import mdwidget as md

pytestmark = pytest.mark.filterwarnings("ignore:DCDReader currently", "ignore:Reload offsets")

DT = 0.004


@pytest.fixture(params=["dcd", "xtc", "xyz"])
def path(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(f"run.{request.param}")


def gas(shape=(3, 2, 2), box=(3, 3, 3), **atoms):
    system = md.System(np.indices(shape).reshape(3, -1).T * 0.5, box=box, **atoms)
    return md.Simulation(system, (), md.Langevin(dt=DT, temperature=120.0), "cpu")


def steps_in(path):
    """Each frame's time, as a number of steps of DT."""
    if str(path).endswith("xyz"):
        times = [atoms.info["time"] for atoms in ase.io.read(path, ":")]
    else:
        name = Path(path).name  # on Windows, MDAnalysis opens only paths that are all ASCII
        with contextlib.chdir(Path(path).parent), get_reader_for(name)(name) as frames:
            times = [frame.time for frame in frames]
    return [round(time / DT, 3) for time in times]


def job(path, steps, every=10, *, saves=True):
    sim = md.load("state.npz", "cpu") if Path("state.npz").exists() else gas()
    with sim.record(path, every, append=True) as recorder:
        sim.run(steps)
    if saves:
        sim.save("state.npz")
    return recorder


def unbroken(path, steps):
    sim = gas()
    with sim.record(f"whole{path.suffix}", 10) as recorder:
        sim.run(steps)
    return Path(recorder.path).read_bytes()


def trajectories():
    return sorted(path for path in Path().glob("run*") if path.suffix != ".pdb")


def runs():
    return sorted(path.stem for path in trajectories())


@pytest.mark.parametrize("lengths", [(20, 20, 20), (25, 3, 0, 32), (0, 4, 56)], ids=str)
def test_restarts_give_the_file_of_one_run(path, lengths):
    for steps in lengths:
        recorder = job(path, steps)
    assert (runs(), recorder.frames) == (["run"], 7)
    assert path.read_bytes() == unbroken(path, 60)


@pytest.mark.parametrize("saved_at", [0, 20, 25])
def test_frames_past_the_checkpoint_move_to_a_file_of_their_own(path, saved_at):
    job(path, saved_at)
    job(path, 50 - saved_at, saves=False)
    job(path, 60 - saved_at)
    assert path.read_bytes() == unbroken(path, 60)
    assert runs() == ["run", "run.abandoned.001"]
    assert steps_in(f"run.abandoned.001{path.suffix}") == list(range(saved_at // 10 * 10 + 10, 51, 10))


@pytest.mark.slow
def test_a_file_that_is_cut_short_anywhere_is_mended(path):
    job(path, 20)
    whole, sim = path.read_bytes(), md.load("state.npz", "cpu")
    for length in range(len(unbroken(path, 10)), len(whole)):
        path.write_bytes(whole[:length])
        sim.record(path, 10, append=True).close()
        assert path.read_bytes() == whole
    first, sim = unbroken(path, 0), gas()
    for length in range(len(first)):
        path.write_bytes(first[:length])
        sim.record(path, 10, append=True).close()
        assert path.read_bytes() == first
    assert runs() == ["run"]


def test_another_stride_or_a_gap_has_the_right_times(path):
    job(path, 20)
    recorder = job(path, 8, every=4)
    assert [step for each in recorder.paths for step in steps_in(each)] == [0, 10, 20, 24, 28]
    sim = md.load("state.npz", "cpu")
    sim.run(9)
    sim.record(path, 4, append=True)
    sim.run(4)
    assert [step for each in trajectories() for step in steps_in(each)][5:] == [37, 41]
    assert len(runs()) == (3 if path.suffix == ".dcd" else 1)


def test_restarts_after_a_new_time_step(path):
    sim = gas()
    sim.run(7)
    sim.integrator = md.Langevin(dt=0.003, temperature=120.0)
    sim.save("state.npz")
    for _ in range(3):
        job(path, 15)
    assert (runs(), steps_in(path)) == (["run"], [7, 14.5, 22, 29.5, 37])


@pytest.mark.parametrize("step", [10**9 + 1, 2**31 - 15, 10**10 + 1])
def test_restarts_late_in_a_long_run(path, step):
    sim = gas()
    sim.stepper.step = step
    sim.save("state.npz")
    for _ in range(3):
        recorder = job(path, 17)
    assert (runs(), recorder.frames) == (["run"], 6)
    assert steps_in(path) == pytest.approx(step + 10 * np.arange(6), rel=2e-7)


def test_it_takes_over_from_a_recorder_that_is_still_open(path):
    sim = gas()
    earlier = sim.record(path, 10)
    sim.run(15)
    sim.record(path, 10, append=True)
    sim.run(15)
    assert earlier.closed
    assert steps_in(path) == [0, 10, 20, 30]


def test_the_file_of_another_run_is_kept_whole(path):
    job(path, 20)
    before, sim = path.read_bytes(), gas(shape=(2, 2, 3))
    sim.record(path, 10, append=True)
    assert (Path(f"run.001{path.suffix}").read_bytes(), steps_in(path)) == (before, [0])


def test_a_file_of_version_0_1_is_continued(path):
    stored = (Path(__file__).parent / "stored" / f"recording-0.1{path.suffix}").read_bytes()
    path.write_bytes(stored.replace(b"\r", b"") if path.suffix == ".xyz" else stored)  # Git may add \r
    sim = gas()
    sim.run(25)
    sim.record(path, 10, append=True)
    sim.run(15)
    assert (runs(), steps_in(path)) == (["run"], [0, 10, 20, 30, 40])


def refused(sim, path, words):
    before = path.read_bytes()
    with pytest.raises(ValueError, match=f"cannot append to .*{words}.*leave out append=True"):
        sim.record(path, 10, append=True)
    assert (runs(), path.read_bytes()) == (["run"], before)


def test_a_file_that_does_not_fit_is_refused_and_left_alone(path):
    sim = gas()
    recorder = sim.record(path, 10)
    sim.run(20)
    refused(gas(shape=(2, 2, 2)), path, "12 atoms, and the simulation has 8")
    refused(gas(shape=(4, 4, 4)), path, "12 atoms, and the simulation has 64")
    if path.suffix == ".dcd":
        refused(gas(box=None), path, "has a box")
    if path.suffix == ".xyz":
        refused(gas(elements="Ne"), path, "atom 0 is Ar, and the simulation's is Ne")
    assert not recorder.closed
    path.write_bytes(path.read_bytes() + b"Not a frame\n" * 100)
    refused(sim, path, "damaged after")
    path.write_bytes(b"My notes\n")
    refused(sim, path, "not")
