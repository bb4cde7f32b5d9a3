"""A store gives back what it was given, for the right points, and says when the functions have changed."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from uses.sweep_rig import ENVIRONMENT, cluster_in_this_process, point

import mdwidget as md
from mdwidget.uses.sweep.fingerprint import fingerprint
from mdwidget.uses.sweep.keys import keys_of

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
VERSION_1 = Path(__file__).with_name("stored") / "sweep-version-1.sqlite"
VALUES = [
    1,
    0.1,
    True,
    None,
    "=argon ü",
    (1, "a"),
    {("A", "B"): 0.8},
    np.eye(2),
    md.Langevin(0.002, 80.0, 1.0),
    md.LennardJones,
    md.LennardJones(cutoff=0.9),
    md.LennardJones(cutoff=1.0),
    md.Formula("k*r", name="mine", k=3.0),
    md.System([[0, 0, 0], [1, 0, 0]]),
    1,
]
RESULTS = {
    "count": 2**70,
    "number": 0.1 + 0.2,
    "infinite": -np.inf,
    "unknown": np.nan,
    "flag": True,
    "text": "1.0",
    "phase": 1 - 2j,
    "estimate": md.analysis.Estimate(1.5, 0.25),
    "array": np.arange(6, dtype=np.float32).reshape(2, 3),
    "nested": {("A", "B"): [1, (2.0, None)], "npy": "text"},
}


@pytest.fixture(scope="module")
def client():
    with cluster_in_this_process() as client:
        yield client


@pytest.fixture
def store(tmp_path):
    return tmp_path / "new folder" / "runs.sqlite"


def clock(point):
    return {"time": time.monotonic_ns()}


def everything(point):
    return RESULTS


def assert_holds_everything(table):
    for row in table.to_dict("records"):
        assert repr({key: row[key] for key in RESULTS}) == repr(RESULTS) and row["error"] is None


def test_the_table_is_the_same_without_a_store_into_one_and_out_of_one(client, store):
    first, *others = [
        md.sweep(point, {"x": [1, 2]}, everything, client, store=s) for s in (None, store, store)
    ]
    for table in others:
        pd.testing.assert_frame_equal(table, first, check_exact=True)
        assert_holds_everything(table)


def test_version_1_opens(client, tmp_path):
    with pytest.warns(UserWarning, match="15 of these 15 points"):
        table = md.sweep(point, {"x": VALUES}, clock, client, store=shutil.copy(VERSION_1, tmp_path))
    assert "time" not in table and len(table) == len(VALUES)
    assert_holds_everything(table)


def test_a_grown_and_reordered_grid_runs_only_its_new_points(client, store):
    old = md.sweep(point, {"a": [1, 2, 2], "b": [(1, 2)]}, clock, client, store=store).time
    grid = {"b": [np.array([1.0, 2.0])], "a": [3, 2.0, np.float32(1), 2, True]}
    new = md.sweep(point, grid, clock, client, store=str(store)).time
    assert list(new[1:4]) == [old[1], old[0], old[2]] and old[1] != old[2]
    assert min(new[0], new[4]) > old.max()


def test_different_values_have_different_keys():
    values = [
        *VALUES[:-1],
        "1",
        2**60,
        2**60 + 1,
        np.nan,
        np.inf,
        (),
        md.Mie,
        np.zeros(999),
        np.eye(1, 999)[0],
    ]
    assert len({text for text, _ in keys_of([{"x": value} for value in values])}) == len(values)


def test_a_failed_point_is_tried_again(client, store, tmp_path):
    def read(point):
        return {"text": (tmp_path / point["name"]).read_text()}

    (tmp_path / "a").write_text("first")
    grid = {"name": ["a", "b"]}
    assert md.sweep(point, grid, read, client, store=store).error[1].startswith("FileNotFoundError")
    for name in "ab":
        (tmp_path / name).write_text("second")
    assert list(md.sweep(point, grid, read, client, store=store).text) == ["first", "second"]


def test_other_functions_are_warned_of_every_time(client, store):
    md.sweep(point, {"x": [1]}, lambda p: {"y": 1}, client, store=store)
    with warnings.catch_warnings(record=True, action="default") as caught:
        for _ in range(2):
            table = md.sweep(point, {"x": [1, 2]}, lambda p: {"y": 2}, client, store=store)
    said = [warning for warning in caught if warning.category is UserWarning]
    assert list(table.y) == [1, 2]
    assert [(str(w.message)[:19], w.filename) for w in said] == [("1 of these 2 points", __file__)] * 2


NOTEBOOK = """
import functools, numpy as np, mdwidget as md
steps, names, start = 100, {"a", "b", "c"}, np.zeros(3)
system, term = md.System([[0, 0, 0]]), md.Formula("k*r", k=3.0)
@md.pair
def well(r, depth=1.0): return -depth * r
class Settings:
    def dt(self): return 0.002
    @classmethod
    def friction(cls): return 1.5
@functools.cache
def helper(n): return n and helper(n - 1) + 7
def outer(scale):
    def measure(sim, every=10):
        return [steps * scale, names, start, system, term, well(), Settings().dt(), helper(2), lambda: np.sin]
    return measure
measure = functools.partial(outer(5), every=20)
"""
EDITS = {
    "global": ("100", "200"),
    "set": ('"c"', '"d"'),
    "array": ("zeros", "ones"),
    "system": ("0, 0]]", "0, 1]]"),
    "formula": ("k*r", "k/r"),
    "interaction": ("-depth", "depth"),
    "method": ("0.002", "0.004"),
    "class-method": ("1.5", "2.5"),
    "helper": ("+ 7", "+ 8"),
    "closure": ("outer(5)", "outer(6)"),
    "keyword": ("every=20", "every=30"),
    "inner-function": ("np.sin", "np.cos"),
}


def fingerprint_of(source):
    scope = {"__name__": "__main__"}
    exec(source, scope)
    return fingerprint(scope["measure"])


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edit_is_noticed(edit):
    assert fingerprint_of(NOTEBOOK.replace(*edit)) != fingerprint_of(NOTEBOOK)


@pytest.mark.parametrize(
    "more", ["dt = sin = 3", "md.Simulation(system, backend='cpu')"], ids=["name", "use"]
)
def test_later_cells_are_no_edit(more):
    assert fingerprint_of(NOTEBOOK + more) == fingerprint_of(NOTEBOOK)


def test_comments_and_a_new_process_are_no_edit():
    script = f"# A comment\n\n{NOTEBOOK}\nfrom {fingerprint.__module__} import *\nprint(fingerprint(measure))"
    printed = subprocess.check_output([sys.executable, "-c", script], env=os.environ | ENVIRONMENT, text=True)
    assert printed.strip() == fingerprint_of(NOTEBOOK)


def test_what_cannot_be_stored_is_named(client, store):
    with pytest.raises(TypeError, match=r"recognise x=.*function has no lasting identity"):
        md.sweep(point, {"x": [lambda: 1]}, clock, client, store=store)
    assert not store.exists()
    with pytest.warns(UserWarning, match="every point failed"):
        table = md.sweep(point, {"x": [1]}, lambda p: {"y": [object()]}, client, store=store)
    assert table.error[0].startswith("TypeError: 'y' holds a value of type object, which a store")


def execute(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute(statement)


FOREIGN = {
    "text": (lambda path: path.write_text("a,b\n"), "not the store of a sweep"),
    "database": (lambda path: execute(path, "CREATE TABLE points (x)"), "not the store of a sweep"),
    "cut-short": (lambda path: path.write_bytes(VERSION_1.read_bytes()[:5000]), "cannot be used"),
    "newer": (lambda path: execute(shutil.copy(VERSION_1, path), "PRAGMA user_version = 2"), "upgrade"),
}


@pytest.mark.parametrize(("make", "message"), FOREIGN.values(), ids=FOREIGN)
def test_another_file_is_refused_and_unharmed(client, tmp_path, make, message):
    make(path := tmp_path / "file")
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        md.sweep(point, {"x": [1]}, clock, client, store=path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("ending", ["", "/new/"], ids=["existing", "named-as-one"])
def test_a_folder_holds_the_store(client, tmp_path, ending):
    first, again = (md.sweep(point, {"x": [1]}, clock, client, store=f"{tmp_path}{ending}") for _ in range(2))
    assert first.time[0] == again.time[0] and Path(f"{tmp_path}{ending}", "sweep.sqlite").is_file()


def test_a_damaged_digit_is_run_again(client, store):
    def measure(point):
        return {"y": 1111 * point["x"]}

    md.sweep(point, {"x": [1, 2]}, measure, client, store=store)
    store.write_bytes(store.read_bytes().replace(b'"y": 2222', b'"y": 2322'))
    with pytest.warns(UserWarning, match="1 of these 2 points are damaged"):
        assert list(md.sweep(point, {"x": [1, 2]}, measure, client, store=store).y) == [1111, 2222]
    md.sweep(point, {"x": [1, 2]}, measure, client, store=store)


def test_a_write_that_was_cut_off_is_undone(client, store):
    before = md.sweep(point, {"x": range(3)}, clock, client, store=store)
    script = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("PRAGMA cache_size = 1")
database.execute("UPDATE points SET results = zeroblob(1000000)")
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script, store], check=True)
    assert store.stat().st_size > 1e6
    pd.testing.assert_frame_equal(md.sweep(point, {"x": range(3)}, clock, client, store=store), before)
