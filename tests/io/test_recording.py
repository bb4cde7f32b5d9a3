"""Trajectory files, as MDAnalysis and ASE read them."""

import contextlib
import struct
from pathlib import Path

import ase.io
import MDAnalysis
import numpy as np
import pytest
from MDAnalysis.lib.formats.libmdaxdr import XTCFile
from MDAnalysis.lib.mdamath import triclinic_box
from scipy.spatial.transform import Rotation

import mdwidget as md

pytestmark = pytest.mark.filterwarnings("ignore:Reader has no dt", "ignore:DCDReader currently")

each_format = pytest.mark.parametrize("kind", ["dcd", "xtc", "xyz"])
ERROR = {"dcd": 1e-4, "xtc": 0.0051, "xyz": 1e-4}  # Å
TILTED = np.array([[2.0, 0, 0], [0.5, 2.1, 0], [-0.4, 0.6, 2.2]])
TURNED = TILTED @ Rotation.from_rotvec([0.3, -1.1, 0.7]).as_matrix()
BOXES = {"tilted": TILTED, "turned": TURNED, "left-handed": TURNED[[1, 0, 2]]}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def liquid(backend="cpu", box=(1.6, 1.7, 1.8), **keywords):
    system = md.System(np.indices((4, 4, 4)).reshape(3, -1).T * 0.39, box=box)
    thermostat = md.Langevin(dt=0.004, temperature=120.0)
    return md.Simulation(system, md.LennardJones(cutoff=0.7), thermostat, backend, **keywords)


def read(path):
    """Positions, boxes and times. On Windows, MDAnalysis opens only paths that are all ASCII."""
    with contextlib.chdir(Path(path).parent):
        frames = [
            (ts.positions.copy(), None if ts.dimensions is None else ts.dimensions.copy(), ts.time)
            for ts in MDAnalysis.Universe(Path(path).name, to_guess=()).trajectory
        ]
    return tuple(zip(*frames, strict=True))


@pytest.mark.slow
@each_format
def test_frames_are_those_of_a_run_that_nobody_records(kind, backend):
    sim, twin = (liquid(backend, barostat=md.Barostat(pressure=5.0)) for _ in range(2))
    sim.run(7)
    recorder = sim.record(f"run.{kind}", every=30)
    for steps in (1, 70, 25):
        sim.run(steps)
    positions, boxes, times = read(f"run.{kind}")
    assert len(positions) == recorder.frames == 4
    if kind == "xyz":
        images = ase.io.read("run.xyz", ":")
        boxes, times = [a.cell.cellpar() for a in images], [a.info["time"] for a in images]
    for index, steps in enumerate((7, 30, 30, 30)):
        twin.run(steps)
        np.testing.assert_allclose(positions[index], 10 * twin.positions, atol=ERROR[kind], rtol=0)
        np.testing.assert_allclose(boxes[index], [*10 * twin.box.diagonal(), 90, 90, 90], rtol=1e-6)
        assert times[index] == pytest.approx(twin.time, rel=1e-6)
    assert boxes[0][0] != boxes[-1][0]
    twin.run(6)
    assert np.array_equal(sim.positions, twin.positions)


@pytest.mark.parametrize("kind", ["dcd", "xtc"])
@pytest.mark.parametrize("name", BOXES)
def test_atoms_turn_with_their_box_and_are_not_mirrored(kind, name):
    box, x = BOXES[name], np.random.default_rng(0).uniform(-2, 4, (20, 3))
    md.Simulation(md.System(x, box=box), backend="cpu").record(f"run.{kind}")
    ts = MDAnalysis.Universe(f"run.{kind}", to_guess=()).trajectory[0]
    np.testing.assert_allclose(ts.dimensions, triclinic_box(*10 * box), rtol=1e-5)
    fractions = ts.positions @ np.linalg.inv(ts.triclinic_dimensions)
    np.testing.assert_allclose(fractions, np.sign(np.linalg.det(box)) * x @ np.linalg.inv(box), atol=1e-3)
    assert np.linalg.det(ts.positions[:3] / 10) == pytest.approx(np.linalg.det(x[:3]), rel=0.01)


def test_xyz_keeps_the_box_as_it_is():
    md.Simulation(md.System([[0.1, 0.2, 0.3]], box=TURNED), backend="cpu").record("run.XYZ")
    atoms = ase.io.read("run.XYZ", format="extxyz")
    np.testing.assert_allclose(atoms.cell, 10 * TURNED, atol=1e-9)
    np.testing.assert_allclose(atoms.positions, [[1, 2, 3]])


@each_format
@pytest.mark.parametrize("box", [None, (2.0, 3.0)], ids=["open", "periodic"])
def test_two_atoms_in_a_plane(kind, box):
    system = md.System([[0, 0], [1, 0]], box=box, velocities=[[0, 1], [0, -1]], dimensions=2)
    sim = md.Simulation(system, backend="cpu")
    sim.record(f"run.{kind}", every=5)
    sim.run(10)
    positions, boxes, _ = read(f"run.{kind}")
    np.testing.assert_allclose(positions[2], [[0, 0.2, 0], [10, -0.2, 0]], atol=1e-4)
    if kind == "xyz":
        assert ase.io.read("run.xyz").pbc.tolist() == [bool(box), bool(box), False]
        assert ase.io.read("run.xyz").info["dimensions"] == 2
    else:
        assert boxes[2] is None if box is None else boxes[2] == pytest.approx([20, 30, 10, 90, 90, 90])


def test_several_at_once_and_closing():
    sim = liquid()
    sim.record("a.xtc", every=7)
    with sim.record("b.dcd", every=10) as recorder:
        sim.run(30)
        sim.fork().run(30)
    sim.run(30)
    assert recorder.closed
    assert read("a.xtc")[2] == pytest.approx(0.028 * np.arange(9))
    assert len(read("b.dcd")[0]) == struct.unpack_from("=i", Path("b.dcd").read_bytes(), 8)[0] == 4


def test_a_reset_loses_nothing():
    sim = liquid()
    sim.record("run.xtc", every=10)
    recorder = sim.record("run.dcd", every=10)
    sim.run(20)
    sim.reset()
    sim.run(10)
    assert read("run.xtc")[2] == pytest.approx([0, 0.04, 0.08, 0, 0.04])
    assert [Path(path).name for path in recorder.paths] == ["run.001.dcd", "run.dcd"]
    assert "run.001.dcd" in repr(recorder)
    assert read("run.001.dcd")[2] == pytest.approx([0, 0.04, 0.08])
    assert read("run.dcd")[2] == pytest.approx([0, 0.04])


def test_a_step_that_is_taken_again_after_a_rewind_is_written_again():
    sim = liquid()
    recorder = sim.record("run.dcd", every=10)
    sim.run(15)
    checkpoint = sim.stepper.checkpoint()
    sim.run(5)
    sim.stepper.restore(checkpoint)
    sim.run(15)
    assert [time for path in recorder.paths for time in read(path)[2]] == pytest.approx(
        [0, 0.04, 0.08, 0.08, 0.12]
    )


@pytest.mark.parametrize("dt", [0.002, 0.003, 0.001 * np.pi])
@pytest.mark.parametrize("before", [0, 20, 27])
def test_dcd_has_the_right_times_after_a_new_time_step(before, dt):
    sim = liquid()
    sim.record("run.xtc", every=10)
    recorder = sim.record("run.dcd", every=10)
    sim.run(before)
    sim.integrator = md.Langevin(dt=dt, temperature=120.0)
    sim.run(40)
    assert len(recorder.paths) == (2 if before else 1)
    times = [time for path in recorder.paths for time in read(path)[2]]
    assert times == pytest.approx(read("run.xtc")[2], rel=1e-6)


def test_no_frame_outlives_an_explosion():
    system = md.System([[0, 0, 0], [3, 0, 0]], velocities=[[20, 0, 0], [-20, 0, 0]])
    sim = md.Simulation(system, md.LennardJones(cutoff=0.7), md.VelocityVerlet(dt=0.0051), "cpu")
    sim.record("run.xtc", every=3)
    with pytest.raises(md.UnstableError):
        sim.run(100)
    assert sim.step > 0
    assert read("run.xtc")[2] == pytest.approx(0.0051 * np.arange(0, sim.step + 1, 3))


def test_a_cell_that_is_run_again_keeps_the_earlier_file():
    first, second = liquid(), liquid()
    earlier = first.record("run.dcd", every=5)
    first.run(20)
    kept = Path("run.dcd").read_bytes()
    second.record("./run.dcd", every=5)
    first.run(20)
    second.run(5)
    assert earlier.closed
    assert (Path(earlier.path).name, Path(earlier.path).read_bytes()) == ("run.001.dcd", kept)
    assert len(read("run.dcd")[0]) == 2


@each_format
def test_no_recording_deletes_an_earlier_one(kind):
    sim, folder = liquid(), Path("José 水")
    folder.mkdir()
    recorders = []
    for _ in range(4):
        recorders.append(sim.record(folder / f"run.{kind}", every=5))
        sim.run(10)
    names = [f"run.001.{kind}", f"run.002.{kind}", f"run.003.{kind}", f"run.{kind}"]
    topologies = [name.replace(kind, "pdb") for name in names]
    assert sorted(path.name for path in folder.iterdir()) == sorted(names + topologies)
    assert [Path(each.topology).name for each in recorders] == topologies
    assert [(Path(each.path).name, len(read(each.path)[0])) for each in recorders] == [(n, 3) for n in names]


def test_a_recording_that_cannot_begin_leaves_the_old_one_in_place():
    resource = pytest.importorskip("resource")
    sim = liquid()
    recorder, limits = sim.record("run.dcd", every=5), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        with pytest.raises(OSError, match="File too large"):
            sim.record("run.dcd")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    sim.run(5)
    assert ({path.name for path in Path().iterdir()}, recorder.frames) == ({"run.dcd", "run.pdb"}, 2)


def scattered(n_atoms, span):
    return np.random.default_rng(0).uniform(-0.5, 0.5, (n_atoms, 3)) * span


SHAPES = {
    "nine-atoms": lambda: scattered(9, 5),
    "ten-atoms": lambda: scattered(10, 5),
    "one-point": lambda: np.full((30, 3), -1.25),
    "sheet": lambda: scattered(200, (9, 9, 0)),
    "water": lambda: md.build.water(300, periodic=False).system.positions,
    "chain": lambda: np.cumsum(scattered(1000, 0.2), axis=0),
    "over-64-bits": lambda: np.repeat(scattered(40, 16_000), 3, axis=0) + scattered(120, 0.1),
    "over-24-bits-an-axis": lambda: np.repeat(scattered(40, (2e6, 4e4, 3)), 2, axis=0),
}


@pytest.mark.parametrize("name", SHAPES)
def test_xtc_rounds_to_a_thousandth_and_is_as_small_as_the_reference(name):
    x = SHAPES[name]()
    md.Simulation(md.System(x), backend="cpu", precision="double").record("run.xtc")
    with XTCFile("reference.xtc", "w") as file:
        file.write(x, np.zeros((3, 3)), 0, 0.0)
    with XTCFile("run.xtc") as file:
        np.testing.assert_allclose(file.read().x, x if len(x) < 10 else x.round(3), rtol=3e-7, atol=1e-7)
    assert Path("run.xtc").stat().st_size <= 1.1 * Path("reference.xtc").stat().st_size


def test_xtc_refuses_an_atom_beyond_its_reach():
    with pytest.raises(ValueError, match=r"1,000,000 nm from the origin\. Record to \.xyz"):
        md.Simulation(md.System(scattered(20, 1e7)), backend="cpu").record("run.xtc")
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("path", "every", "error", "words"),
    [
        pytest.param("run.txt", 1, ValueError, ".dcd, .xtc, .xyz", id="extension"),
        pytest.param("no/run.dcd", 1, FileNotFoundError, "make the folder", id="folder"),
        pytest.param("run.dcd", 0, ValueError, "every is 0", id="zero"),
        pytest.param("run.dcd", 2.5, TypeError, "whole number", id="fraction"),
        pytest.param(None, 1, TypeError, "file name", id="no-path"),
    ],
)
def test_bad_input_loses_nothing(path, every, error, words):
    sim = liquid()
    recorder = sim.record("run.dcd", every=5)
    with pytest.raises(error, match=words):
        sim.record(path, every)
    sim.run(5)
    assert recorder.frames == 2
    assert {each.name for each in Path().iterdir()} == {"run.dcd", "run.pdb"}


@each_format
def test_a_disk_that_fills_up_keeps_whole_frames(kind):
    resource = pytest.importorskip("resource")
    sim = liquid()
    sim.run(1)
    recorder, limits = sim.record(f"run.{kind}", every=1), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (70_001, limits[1]))
    try:
        with pytest.raises(OSError, match=f"run.{kind}: File too large") as raised:
            sim.run(1000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(read(f"run.{kind}")[0]) == recorder.frames < sim.step < 1000
    assert f"cannot add step {recorder.frames + 1} " in str(raised.value)
    size = Path(f"run.{kind}").stat().st_size
    assert 0 <= 70_001 - size < 1.1 * size / recorder.frames, "every frame that fits is written"
    sim.run(5)


def test_a_file_that_something_else_has_changed_is_left_alone():
    sim = liquid()
    sim.record("run.xyz", every=5)
    other = sim.record("run.dcd", every=5)
    Path("run.xyz").write_text("mine")
    with pytest.raises(OSError, match="Something else"):
        sim.run(5)
    assert (Path("run.xyz").read_text(), other.frames) == ("mine", 2)


def test_labels_cannot_break_a_file():
    system = md.System(np.eye(5, 3), elements=["", "a b", "C\n2", "%s{α}", "Na+"])
    md.Simulation(system, backend="cpu").record("run.xyz")
    atoms = MDAnalysis.Universe("run.xyz", to_guess=()).atoms
    assert atoms.names.tolist() == ["X", "a_b", "C_2", "_s___", "Na+"]
    np.testing.assert_allclose(atoms.positions, 10 * np.eye(5, 3))
