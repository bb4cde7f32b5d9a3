"""A store gives back what it was given, for the right points, in every format."""

import contextlib
import shutil
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.sweeps import point

import mdwidget as md
from mdwidget.sweeps import store as store_module
from mdwidget.sweeps.keys import described, keys_of
from mdwidget.sweeps.provenance import Files, digests
from mdwidget.sweeps.store import Store

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
VERSION_1, VERSION_2 = (Path(__file__).with_name("stored") / f"sweep-version-{n}.sqlite" for n in (1, 2))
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


def keys(values):
    points = [{"x": value} for value in values]
    return keys_of(points, described(points))


def execute(path, statement):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement).fetchall()


@pytest.mark.parametrize("original", [VERSION_1, VERSION_2], ids=["1", "2"])
def test_every_version_opens_whole_and_is_not_changed_by_reading(client, tmp_path, original):
    store = Path(shutil.copy(original, tmp_path))
    table = md.sweep(point, {"x": VALUES}, clock, client, store=store, rerun_changed=False)
    assert "time" not in table and len(table) == len(VALUES)
    assert_holds_everything(table)
    assert store.read_bytes() == original.read_bytes()


def test_version_2_tells_which_files_a_point_used(tmp_path):
    (tmp_path / "argon.txt").write_text("argon")
    with contextlib.closing(Store(Path(shutil.copy(VERSION_2, tmp_path)))) as store:
        rows, damaged = store.read(keys(VALUES))
    assert not damaged and rows[0][-1].files == Files(digests(["argon.txt"], tmp_path), {}, {}, ["log.txt"])


def test_points_of_version_1_run_again_and_its_rows_stay(client, tmp_path, capsys):
    store, query = shutil.copy(VERSION_1, tmp_path), "SELECT point, repeat, functions, results FROM points"
    before = execute(store, query)
    first, again = (md.sweep(point, {"x": VALUES[:3]}, clock, client, store=store) for _ in range(2))
    assert first.time.notna().all() and list(first.time) == list(again.time)
    assert capsys.readouterr().err.count("3 of these 3 points run again") == 1
    assert execute(store, "PRAGMA user_version") == [(2,)] and set(before) < set(execute(store, query))
    table = md.sweep(point, {"x": VALUES}, everything, client, store=store, rerun_changed=False)
    assert table.time[:3].notna().all()  # the newest rows
    assert_holds_everything(table[3:].astype({"flag": bool}))


def test_a_migration_that_fails_leaves_version_1(client, tmp_path, monkeypatch):
    monkeypatch.setitem(store_module._MIGRATIONS, 1, [*store_module._MIGRATIONS[1][:3], "SELECT missing"])
    store = Path(shutil.copy(VERSION_1, tmp_path))
    with pytest.raises(ValueError, match="cannot be used"):
        md.sweep(point, {"x": [1]}, clock, client, store=store)
    assert store.read_bytes() == VERSION_1.read_bytes()


def test_sql_in_a_store_does_not_run(client, store):
    md.sweep(point, {"x": [1]}, clock, client, store=store)
    execute(store, "CREATE TRIGGER wipe AFTER INSERT ON points BEGIN DELETE FROM points; END")
    with pytest.warns(UserWarning, match="could not be kept"):
        md.sweep(point, {"x": [2]}, clock, client, store=store)
    assert execute(store, "SELECT point FROM points") == [('{"x": 1}',)]


def test_a_store_holds_none_of_the_functions_values(client, store):
    token = "https://example.org/very-private"
    md.sweep(point, {"x": [1]}, lambda p: {"y": len(token)}, client, store=store)
    assert b"very-private" not in store.read_bytes()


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
        lambda: 1,
        lambda: 2,
        md.System([[0, 0, 0], [1, 0, 0]], names="CA"),
        np.zeros(999),
        np.eye(1, 999)[0],
    ]
    assert len({text for text, _ in keys(values)}) == len(values)


def test_a_failed_point_is_tried_again(client, store, tmp_path):
    def read(point):
        return {"text": (tmp_path / point["name"]).read_text()}

    (tmp_path / "a").write_text("first")
    grid = {"name": ["a", "b"]}
    assert md.sweep(point, grid, read, client, store=store).error[1].startswith("FileNotFoundError")
    (tmp_path / "b").write_text("second")
    assert list(md.sweep(point, grid, read, client, store=store).text) == ["first", "second"]


def test_what_cannot_be_stored_is_named(client, store):
    with pytest.warns(UserWarning, match="every point failed"):
        table = md.sweep(point, {"x": [1]}, lambda p: {"y": [object()]}, client, store=store)
    assert table.error[0].startswith("TypeError: 'y' holds a value of type object, which a store")


FOREIGN = {
    "text": (lambda path: path.write_text("a,b\n"), "not the store of a sweep"),
    "database": (lambda path: execute(path, "CREATE TABLE points (x)"), "not the store of a sweep"),
    "cut-short": (lambda path: path.write_bytes(VERSION_1.read_bytes()[:5000]), "cannot be used"),
    "newer": (lambda path: execute(shutil.copy(VERSION_1, path), "PRAGMA user_version = 3"), "upgrade"),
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
