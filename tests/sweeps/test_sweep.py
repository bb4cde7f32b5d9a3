"""Grids, tables and bad input, on one worker of three threads."""

import itertools
import os
import subprocess
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest
from support.sweeps import argon, cluster_in_this_process, eventually, point, state

import mdwidget as md
from mdwidget.sweeps import local, report, running


def nothing(sim):
    return {}


def test_rows_follow_the_grid_and_not_the_clock(client):
    def slower_first(point):
        time.sleep(0.1 * (2 - point["a"]))
        return {"text": point["b"] * point["a"], "half": point["a"] / 2, "odd": np.bool_(point["a"] % 2)}

    table = md.sweep(point, {"a": np.arange(3), "b": ["x", "y"]}, slower_first, client)
    assert list(table.columns) == ["a", "b", "text", "half", "odd", "error"]
    assert list(table.text) == ["", "", "x", "y", "xx", "yy"]
    assert [table[name].dtype.kind for name in ("a", "half", "odd")] == ["i", "f", "b"]
    assert list(table.error) == [None] * 6


def test_threads_give_what_a_plain_loop_gives(client):
    table = md.sweep(argon, {"temperature": [60, 90, 120]}, state, client)
    for row in table.itertuples():
        expected = state(argon(row.temperature))
        assert (row.pressure, row.step) == (expected["pressure"], 50)
        assert type(row.first) is np.ndarray and np.array_equal(row.first, expected["first"])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        pytest.param(range(2), [0, 1], id="range"),
        pytest.param((x / 2 for x in (1, 2)), [0.5, 1.0], id="generator"),
        pytest.param("argon", ["argon"], id="bare-text"),
        pytest.param(np.array(2.5), [2.5], id="bare-number"),
        pytest.param(None, [None], id="bare-none"),
        pytest.param({"A": 1}, [{"A": 1}], id="bare-dict"),
        pytest.param([None, 0.9], [None, 0.9], id="none"),
        pytest.param([(1, 2), (3, 4)], [(1, 2), (3, 4)], id="tuples"),
        pytest.param({"b", "a"}, ["a", "b"], id="set"),
        pytest.param([7, 7], [7, 7], id="duplicates"),
        pytest.param([2**60 + 1, 0.5], [2**60 + 1, 0.5], id="long-seed"),
        pytest.param([True, 2], [True, 2], id="mixed"),
    ],
)
def test_values_reach_the_worker_and_the_table_unchanged(client, values, expected):
    table = md.sweep(point, {"x": values}, lambda point: {"seen": repr(point["x"])}, client)
    assert list(table.seen) == [repr(x) for x in table.x] == [repr(x) for x in expected]


def test_a_list_of_points_such_as_every_tuple(client):
    def make(enabled, temperature=90):
        sim = argon(temperature)
        sim.add(md.SoftSphere(cutoff=0.9))
        sim.select(enabled)
        return sim

    names = "lennard_jones", "soft_sphere"
    grid = [{"enabled": some} for n in range(3) for some in itertools.combinations(names, n)]
    table = md.sweep(make, [*grid, {"enabled": (), "temperature": 5}], md.Simulation.energies, client)
    assert list(table.columns) == ["enabled", "temperature", *names, "error"]
    assert [[name in enabled for name in names] for enabled in table.enabled] == (
        table[list(names)].notna().to_numpy().tolist()
    )
    assert table.error.isna().all()


def test_a_table_is_a_grid_too(client):
    grid = pd.DataFrame({"a": [1, 2], "b": [0.5, 0.75]}, index=[1, 0])
    grid["c"] = md.sweep(point, grid, lambda p: pd.Series({"c": p["a"] * p["b"]}), client).c
    assert list(grid.c) == [0.5, 1.5]
    assert list(md.sweep(point, {"x": grid}, lambda p: {"c": p["x"].c.sum()}, client).c) == [2]


def test_gaps_in_the_results_stay_gaps(client):
    def measure(point):
        return {"big": 1 / point["x"] > 0.7, "mean": np.ma.masked_equal([point["x"]], 2).mean()}

    table = md.sweep(point, {"x": range(3)}, measure, client)
    assert list(table[table.big].x) == [1] and list(table[~table.big].x) == [2]
    assert list(table["mean"].isna()) == [True, False, True]


def test_interactions_and_their_kinds_are_values(client):
    @md.pair
    def well(r, depth=2.0):
        return -depth * md.math.exp(-r)

    def make(kind, term):
        return md.Simulation(md.System([[0, 0, 0], [1, 0, 0]]), (kind(), term), backend="cpu")

    term = md.Formula("k*r", name="mine", k=3.0)
    table = md.sweep(make, {"kind": [well, md.Gaussian], "term": term}, md.Simulation.energies, client)
    assert table.well[0] == pytest.approx(-2 / np.e) and list(table.mine) == pytest.approx([3, 3])


def leave(point):
    sys.exit(3)


def explode(point):
    sim = argon(90)
    sim.integrator = md.VelocityVerlet(dt=1.0)
    sim.run(500)


def raise_the_unpicklable(point):
    raise ValueError("no", threading.Lock())


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        pytest.param(lambda point: 1 / 0, "ZeroDivisionError: division by zero", id="exception"),
        pytest.param(explode, "UnstableError: ", id="unstable"),
        pytest.param(leave, "SystemExit: 3", id="exit"),
        pytest.param(raise_the_unpicklable, "ValueError: ('no'", id="unpicklable-exception"),
        pytest.param(lambda point: 1.5, "TypeError: measure returned a float", id="no-dict"),
        pytest.param(lambda point: None, "TypeError: measure returned nothing", id="no-return"),
        pytest.param(lambda point: {1: 2}, "TypeError: measure returned the key 1", id="key"),
        pytest.param(
            lambda point: {"y": 1, "sim": argon(9)}, "TypeError: 'sim' holds a Sim", id="unpicklable"
        ),
    ],
)
def test_a_failure_is_a_row_with_no_measurements(client, fault, message):
    table = md.sweep(point, {"x": range(3)}, lambda p: fault(p) if p["x"] == 1 else {"y": p["x"]}, client)
    assert list(table.columns) == ["x", "y", "error"]
    assert table.error[1].startswith(message)
    assert list(table.error.isna()) == list(table.y.notna()) == [True, False, True]


def test_a_sweep_in_which_every_point_fails_says_why(client):
    with pytest.warns(UserWarning, match="every point failed, the first with KeyError: 'y'"):
        assert md.sweep(point, {"x": [1, 2]}, lambda p: p["y"], client).error.count() == 2


def test_a_result_never_overwrites_a_column(client):
    with pytest.warns(UserWarning, match="is under '(x_measured_measured|error_measured)'"):
        table = md.sweep(point, {"x": [1]}, lambda p: {"x": 2, "x_measured": 3, "error": 4}, client)
    assert table.to_dict("records") == [
        {"x": 1, "x_measured_measured": 2, "x_measured": 3, "error_measured": 4, "error": None}
    ]


def test_the_same_sweep_runs_again_and_leaves_the_cluster_as_it_was(client):
    def clock(point):
        return {"time": time.monotonic_ns(), "threads": os.environ["MDWIDGET_THREADS"]}

    before = dict(os.environ)
    tables = [md.sweep(point, {"x": [1, 1]}, clock, client) for _ in range(2)]
    assert len({*tables[0].time, *tables[1].time}) == 4
    assert set(tables[0].threads) == {before.get("MDWIDGET_THREADS", "1")} and os.environ == before
    eventually(lambda: not client.cluster.scheduler.tasks)


def test_an_interrupt_cancels_the_sweep_and_nothing_else(client, monkeypatch, tmp_path):
    def interrupt(*arguments, **keywords):
        raise KeyboardInterrupt

    def slow(point):
        (tmp_path / str(point["x"])).touch()
        time.sleep(0.2)
        return {}

    other = client.submit(abs, -1)
    monkeypatch.setattr(report.Bar, "add", interrupt)
    with pytest.raises(KeyboardInterrupt):
        md.sweep(point, {"x": range(100)}, slow, client)
    eventually(lambda: set(client.cluster.scheduler.tasks) == {other.key})
    assert other.result() == 1 and len(list(tmp_path.iterdir())) < 10


def test_a_cluster_with_no_workers_says_so_and_waits(monkeypatch):
    monkeypatch.setattr(running, "TIMEOUT", 0)
    said = []
    with cluster_in_this_process() as client:
        client.cluster.scale(0)
        eventually(lambda: not client.nthreads())
        monkeypatch.setattr(running, "warn", lambda text: (said.append(text), client.cluster.scale(1)))
        assert list(md.sweep(point, {"x": [1]}, nothing, client).error) == [None]
    assert len(said) == 1 and "no worker" in said[0]
    with pytest.raises(ValueError, match="client is closed"):
        md.sweep(point, {"x": [1]}, nothing, client)


def test_the_bar_counts_points_and_failures(client, capsys):
    md.sweep(point, {"x": [0, 1]}, lambda p: {"y": 1 / p["x"]}, client)
    assert "2/2 points" in (text := capsys.readouterr().err) and "1 worker, 1 failed" in text
    md.sweep(point, {"x": [0, 1]}, nothing, client, progress=False)
    assert "points" not in capsys.readouterr().err


@pytest.fixture
def no_cluster(monkeypatch):
    monkeypatch.setattr(running, "local_cluster", lambda *arguments: pytest.fail("a cluster was started"))


@pytest.mark.parametrize(
    ("grid", "columns"), [({}, []), ([], []), ({"a": [1], "b": []}, ["a", "b"])], ids=["dict", "list", "axis"]
)
def test_an_empty_grid_gives_an_empty_table(no_cluster, grid, columns):
    table = md.sweep(point, grid, nothing)
    assert len(table) == 0 and list(table.columns) == [*columns, "error"]


BAD = {
    "text-grid": ({"grid": "temperature"}, TypeError, "give a dict"),
    "list-of-numbers": ({"grid": [80, 90]}, TypeError, "point 0 of the grid is 80"),
    "number-as-name": ({"grid": {1: [2]}}, TypeError, "name each parameter with text"),
    "named-error": ({"grid": {"error": [2]}}, ValueError, "rename"),
    "huge-product": ({"grid": dict.fromkeys("abcdef", range(1000))}, ValueError, "up to 100,000"),
    "endless": ({"grid": {"a": itertools.count()}}, ValueError, "up to 100,000"),
    "unpicklable-value": ({"grid": {"a": [threading.Lock()]}}, TypeError, "a=.* cannot be sent"),
    "unpicklable-closure": (
        {"measure": lambda s, lock=threading.Lock(): {}},
        TypeError,
        "inside the function",
    ),
    "misspelt": ({"make_simulation": argon, "grid": {"T": [1]}}, TypeError, "cannot be called with T"),
    "not-a-function": ({"measure": {}}, TypeError, "give a function"),
    "two-arguments": ({"measure": lambda sim, point: {}}, TypeError, "one argument"),
    "address": ({"client": "tcp://127.0.0.1:1"}, TypeError, "give distributed.Client"),
    "no-workers": ({"workers": 0}, ValueError, "at least 1"),
    "store-out-of-reach": ({"store": "x" * 999}, ValueError, "store .* cannot be (opened|used)"),
    "store": ({"store": True}, TypeError, "path of a file"),
}


@pytest.mark.parametrize(("change", "kind", "message"), BAD.values(), ids=BAD)
def test_bad_input_is_refused_before_a_cluster_starts(no_cluster, change, kind, message):
    with pytest.raises(kind, match=message):
        md.sweep(**{"make_simulation": point, "grid": {"x": [1]}, "measure": nothing} | change)


@pytest.mark.parametrize(
    ("gpus", "workers", "points", "expected"),
    [
        pytest.param("", None, 9, "---", id="a-worker-per-core"),
        pytest.param("", None, 2, "--", id="no-more-than-points"),
        pytest.param("57", None, 9, "57", id="a-worker-per-gpu"),
        pytest.param("57", 5, 9, "57575", id="gpus-in-turn"),
    ],
)
def test_which_workers_start(monkeypatch, gpus, workers, points, expected):
    monkeypatch.setattr(local, "visible_devices", lambda: [{"GPU": gpu} for gpu in gpus])
    monkeypatch.setattr(local, "cpu_count", lambda: 3)
    assert "".join(each.get("GPU", "-") for each in local.environments(workers, points)) == expected


@pytest.mark.slow
def test_the_extra_is_imported_late_and_named_if_it_is_missing():
    script = """
import sys, mdwidget as md
assert not {"dask", "distributed", "pandas"} & sys.modules.keys()
sys.modules["distributed"] = None
md.sweep(dict, {}, dict)
"""
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert error.endswith('needs distributed: in mdwidget\'s folder, run pip install ".[sweep]"\n')
