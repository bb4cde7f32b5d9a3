"""A point sees on its worker what it would see in a plain loop."""

import importlib
import random
import sys
import threading

import numpy as np
import pytest
from support.sweeps import point

import mdwidget as md
from mdwidget.sweeps.modules import is_users_own

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
HELPERS = """
import dataclasses, enum, functools, threading
import mdwidget as md

STEPS = 100
Phase = enum.Enum("Phase", "SOLID LIQUID")

@md.pair
def well(r, depth=1.0): return -depth * r

@functools.lru_cache(maxsize=9)
def count(n): return count(n - 1) + 1 if n else STEPS

@dataclasses.dataclass
class Run:
    def steps(self): return STEPS

class Protocol:
    lock = threading.Lock()
    @functools.cached_property
    def steps(self): return STEPS

def make(phase, kind): return {"solid": phase == Phase.SOLID, "mine": kind is well}
"""


@pytest.fixture
def helpers(tmp_path, monkeypatch):
    (tmp_path / "sweep_helpers.py").write_text(HELPERS)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("sweep_helpers")
    del sys.modules["sweep_helpers"]


def test_a_parameter_is_the_object_that_the_functions_know(client, helpers):
    table = md.sweep(helpers.make, {"phase": helpers.Phase, "kind": [helpers.well, md.Morse]}, dict, client)
    assert (list(table.solid), list(table.mine)) == ([True, True, False, False], [True, False] * 2)


def test_a_module_goes_as_it_is_now_and_each_point_has_its_own(client, helpers):
    def measure(point):
        helpers.STEPS += point["x"]
        return {"steps": helpers.STEPS, "counted": helpers.count(2)}

    helpers.STEPS = 5
    table = md.sweep(point, {"x": [1, 2]}, measure, client)
    assert (list(table.steps), list(table.counted), helpers.STEPS) == ([6, 7], [8, 9], 5)


def test_a_lock_does_not_keep_its_module_from_going_as_it_is_now(client, helpers):
    def measure(point):
        with helpers.lock, helpers.Protocol.lock:
            return {"y": helpers.Protocol().steps + 1 + point["x"]}

    helpers.lock, helpers.STEPS = threading.Lock(), 5
    helpers.live = md.Simulation(md.System([[0, 0, 0]]), backend="cpu")
    assert list(md.sweep(point, {"x": [0, 1]}, measure, client).y) == [6, 7]
    table = md.sweep(point, {"x": [0, 1]}, lambda p: {"y": p["x"] and helpers.live.step}, client)
    assert table.error[1].startswith("TypeError: sweep_helpers.live cannot be sent to a worker: make it")


@pytest.mark.parametrize("files", [["__init__.py"], []], ids=["regular", "namespace"])
def test_a_package_goes_as_it_is_now(client, tmp_path, monkeypatch, files):
    (tmp_path / "sweep_package").mkdir()
    for name in (*files, "helpers.py"):
        (tmp_path / "sweep_package" / name).write_text(HELPERS)
    monkeypatch.syspath_prepend(tmp_path)
    package = __import__("sweep_package.helpers")

    def measure(point):
        package.helpers.STEPS += point["x"]
        return {"y": package.helpers.count(0)}

    try:
        package.helpers.STEPS = 5
        assert list(md.sweep(point, {"x": [1, 2]}, measure, client).y) == [6, 7]
        assert package.helpers.STEPS == 5
    finally:
        del sys.modules["sweep_package"], sys.modules["sweep_package.helpers"]


def test_a_variable_that_cannot_go_is_named(client):
    steps, live = 5, md.Simulation(md.System([[0, 0, 0]]), backend="cpu")
    with pytest.raises(TypeError, match="measure uses `live`, which cannot be sent"):
        md.sweep(point, {"x": 1}, lambda p: {"y": steps * len(live.system)}, client)


def test_a_class_that_comes_back_is_left_as_it_was(client, helpers):
    run = md.sweep(point, {"x": 1}, lambda p: {"run": helpers.Run()}, client).run[0]
    helpers.STEPS = 5
    assert type(run) is helpers.Run and run.steps() == 5


@pytest.mark.parametrize("kind", [np.random.default_rng, np.random.RandomState, random.Random])
def test_a_generator_from_outside_is_refused(client, kind):
    rng = kind(0)
    with pytest.raises(ValueError, match="would draw the same numbers"):
        md.sweep(point, {"x": [1, 2]}, lambda p: {"y": rng.random()}, client)
    md.sweep(point, {"rng": [kind(0), kind(1)]}, lambda p: {"y": p["rng"].random()}, client)


def test_a_generator_that_is_not_used_is_no_fault(client, helpers):
    helpers.rng = np.random.default_rng(0)
    assert list(md.sweep(point, {"x": [1, 2]}, lambda p: {"y": helpers.STEPS}, client).y) == [100, 100]


@pytest.mark.parametrize("draw", [np.random.rand, random.random], ids=["numpy", "python"])
def test_a_librarys_generator_is_not_copied(client, draw):
    assert md.sweep(point, {"x": range(3)}, lambda p: {"y": draw()}, client).y.nunique() == 3


def test_a_module_installed_in_any_folder_is_not_the_users_own(helpers, tmp_path):
    assert is_users_own(helpers.__name__)
    (tmp_path / "sweep_helpers-1.0.dist-info").mkdir()
    assert not is_users_own(helpers.__name__)
