"""A stored point runs again exactly when its code, its values or its files have changed."""

import dataclasses
import glob
import importlib
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support.sweeps import ROOT, point

import mdwidget as md
from mdwidget.sweeps import resuming
from mdwidget.sweeps.tracing import Trace

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::UserWarning")]
TWO = {"x": [0, 1]}


@pytest.fixture
def ran(client, tmp_path, monkeypatch):
    """Sweeps into one store, and tells which points ran. It works in a folder with a.txt and b.txt."""
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_text("1")
    Path("b.txt").write_text("2")

    def sweep(function, grid=TWO):
        def measure(point):
            return {"y": function(point["x"]), "time": time.monotonic_ns()}

        start = time.monotonic_ns()
        sweep.table = md.sweep(point, grid, measure, client, store="runs.sqlite", progress=False)
        assert sweep.table.error.isna().all(), list(sweep.table.error)
        return list(np.flatnonzero(sweep.table.time > start))

    return sweep


def edit(name, text):
    """Leaves the file's time as it was."""
    before = os.stat(name)
    Path(name).write_text(text)
    os.utime(name, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_change_runs_again_and_undoing_it_gives_the_old_rows(ran):
    settings = {"scale": 2}

    def scaled(x):
        return x * settings["scale"]

    for scale, expected in ((2, [0, 1]), (2, []), (3, [0, 1]), (2, []), (3, [])):
        settings["scale"] = scale
        assert ran(scaled) == expected and list(ran.table.y) == [0, scale]


def test_a_new_release_runs_again(ran, monkeypatch):
    ran(abs)
    monkeypatch.setattr(resuming, "installed_version", lambda name: "99")
    assert ran(abs) == [0, 1]


def test_a_function_in_the_grid_counts_for_its_own_points(ran):
    assert ran(lambda f: f(), {"x": [lambda: 1, lambda: 2]}) == [0, 1]
    assert ran(lambda f: f(), {"x": [lambda: 2, lambda: 3, lambda: 1]}) == [1]
    assert list(ran.table.y) == [2, 3, 1]


@pytest.mark.parametrize("decorator", [dataclasses.dataclass, lambda kind: kind], ids=["dataclass", "plain"])
def test_the_methods_of_an_object_in_the_grid_count(ran, decorator):
    def protocol(steps):
        @decorator
        class Protocol:
            def __call__(self):
                return steps

        return Protocol()

    assert [ran(lambda f: f(), {"x": [protocol(steps)]}) for steps in (1, 1, 2)] == [[0], [], [0]]


def unseen(name):
    """Reads with no audit event, as compiled code does."""
    return subprocess.check_output(
        [sys.executable, "-Sc", f"print(open({os.fspath(name)!r}).read())"]
    ).decode()


def in_a_thread(name):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(Path(f"{name}.txt").read_text).result()


CAT = [sys.executable, "-Sc", "import sys; print(open(sys.argv[1]).read())"]
READERS = {
    "text": (["a.txt", "b.txt"], lambda name: float(np.loadtxt(name))),
    "path": ([Path("a.txt"), Path("b.txt")], Path.read_text),
    "unseen": (["a.txt", Path("b.txt")], unseen),
    "nested": ([{"files": ["a.txt"]}, {"files": ["b.txt"]}], lambda x: unseen(x["files"][0])),
    "computed": (["a", "b"], lambda name: Path(f"{name}.txt").read_text()),
    "unseen-with-ending": (["a", "b"], lambda name: unseen(f"{name}.txt")),
    "argument-of-a-program": ([0, 1], lambda x: subprocess.check_output([*CAT, f"{'ab'[x]}.txt"], text=True)),
}


@pytest.mark.parametrize(("names", "read"), READERS.values(), ids=READERS)
def test_a_file_of_the_grid_counts_by_its_content(ran, names, read):
    assert ran(read, {"x": names}) == [0, 1]
    os.utime("a.txt", (1, 1))
    edit("b.txt", "3")
    assert ran(read, {"x": names}) == [1] and float(ran.table.y[1]) == 3
    edit("b.txt", "2")
    assert ran(read, {"x": names}) == [] and float(ran.table.y[1]) == 2


@pytest.mark.parametrize("client", [1], indirect=True, ids=["one-thread"])
def test_a_file_that_a_thread_of_the_point_reads_counts(ran):
    """One point at a time: such a read counts for every point that is running in the process."""
    test_a_file_of_the_grid_counts_by_its_content(ran, ["a", "b"], in_a_thread)


def test_a_file_beside_our_package_is_an_input_and_one_inside_it_is_not():
    trace, beside = Trace([]), str(ROOT / "README.md")
    trace.note_read(beside)
    trace.note_read(md.__file__)
    assert list(trace.files().read) == [beside]


def test_a_file_in_a_variable_counts_and_the_store_does_not(ran):
    settings = {"input": "a.txt", "store": "runs.sqlite"}

    def read(x):
        return unseen(settings["input"])

    assert (ran(read), ran(read)) == ([0, 1], [])
    edit("a.txt", "5")
    assert ran(read) == [0, 1]


def test_a_file_that_appears_counts_unless_it_only_shares_a_word(ran):
    def read(x):
        return "pressure", os.path.exists("extra.txt")

    ran(read)
    Path("pressure").touch()
    assert ran(read) == []
    Path("extra.txt").touch()
    assert ran(read) == [0, 1]


LISTINGS = {
    "glob": lambda x: len(glob.glob("inputs/*.txt")),
    "pathlib": lambda x: len(list(Path("inputs").glob("*.txt"))),
    "recursive": lambda x: len(list(Path().rglob("c*.txt"))),
    "listdir": lambda x: len(os.listdir("inputs")),
}


@pytest.mark.parametrize("kind", LISTINGS)
def test_the_names_that_a_search_finds_count(ran, kind):
    Path("inputs").mkdir()
    ran(LISTINGS[kind])
    Path("table.csv" if kind == "listdir" else "inputs/table.csv").touch()
    assert ran(LISTINGS[kind]) == []
    Path("inputs/c.txt").touch()
    assert ran(LISTINGS[kind]) == [0, 1]


def append_to_a_log(name):
    if name.startswith("a"):
        with open("log.txt", "a") as log:
            log.write(name)


def write_and_read_back(name):
    Path(name).write_text(str(time.monotonic_ns()))
    return Path(name).read_text()


def record_and_save(name):
    sim = md.Simulation(md.System([[0, 0, 0], [1, 0, 0]]), backend="cpu")
    sim.record(name, every=1)
    sim.run(2)
    sim.save(f"{name}.npz")


@pytest.mark.parametrize("write", [append_to_a_log, write_and_read_back, record_and_save])
def test_an_output_does_not_count(ran, write):
    grid = {"x": ["a.xyz", "b.xyz"]}
    Path("a.xyz").write_text("1\nolder\nAr 0 0 0\n")
    assert (ran(write, grid), ran(write, grid)) == ([0, 1], [])
    Path("log.txt" if write is append_to_a_log else "a.xyz").unlink()
    assert ran(write, grid) == []


def test_an_output_of_another_process_does_not_count(ran):
    def write(name):
        subprocess.run([sys.executable, "-Sc", f"open({name!r}, 'a').write('0')"], check=True)

    grid = {"x": ["a.txt", "new.txt"]}
    assert (ran(write, grid), ran(write, grid)) == ([0, 1], [])


def test_a_file_that_a_point_updates_counts_only_when_another_changes_it(ran):
    def update(name):
        Path(name).write_text(Path(name).read_text() + "0")

    grid = {"x": ["a.txt", "b.txt"]}
    assert (ran(update, grid), ran(update, grid)) == ([0, 1], [])
    edit("a.txt", "7")
    assert ran(update, grid) == [0]


def test_an_input_that_is_edited_while_its_point_runs_counts(ran):
    def read(name):
        text = Path(name).read_text()
        subprocess.run([sys.executable, "-Sc", f"open({name!r}, 'w').write('9')"], check=True)
        return text

    assert [ran(read, {"x": ["a.txt"]}) for _ in range(3)] == [[0], [0], []]


def test_a_saved_run_counts_and_a_copy_of_the_folder_resumes(ran, tmp_path, monkeypatch):
    def save(distance):
        md.Simulation(md.System([[0, 0, 0], [distance, 0, 0]]), backend="cpu").save("start.npz")

    def load(name):
        return md.load(f"{name}.npz", "cpu").positions[1, 0]

    save(1.0)
    ran(load, {"x": ["start"]})
    monkeypatch.chdir(shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-copy")))
    assert ran(load, {"x": ["start"]}) == []
    save(2.0)
    assert ran(load, {"x": ["start"]}) == [0] and ran.table.y[0] == 2


@pytest.fixture
def package(tmp_path, monkeypatch):
    (folder := tmp_path / "sweep_tools").mkdir()
    (folder / "__init__.py").touch()
    (folder / "api.py").write_text("from .constants import STEPS\ndef steps(): return STEPS\n")
    (folder / "constants.py").write_text("STEPS = 100\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield folder
    for name in [name for name in sys.modules if name.startswith("sweep_tools")]:
        del sys.modules[name]


def by_statement(name):
    from sweep_tools import api

    return api.steps()


@pytest.mark.parametrize(
    "steps", [by_statement, lambda name: importlib.import_module(name).steps()], ids=["statement", "name"]
)
def test_a_module_that_a_worker_imports_counts_by_its_source_and_is_imported_anew(ran, package, steps):
    grid = {"x": ["sweep_tools.api"] * 2}
    assert ran(steps, grid) == [0, 1]
    (package / "constants.py").write_text('"""Constants."""\n\nSTEPS = 100  # enough\n')
    assert ran(steps, grid) == []
    (package / "constants.py").write_text("STEPS = 200\n")
    assert ran(steps, grid) == [0, 1] and list(ran.table.y) == [200, 200]


def test_a_module_that_is_sent_counts_as_it_is_now(ran, package):
    api = importlib.import_module("sweep_tools.api")

    def steps(x):
        return api.steps()

    ran(steps)
    api.unused = 1
    assert ran(steps) == []
    api.STEPS = 300
    assert ran(steps) == [0, 1] and list(ran.table.y) == [300, 300]
