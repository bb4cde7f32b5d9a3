"""The GPU backend's logic in Numba's CUDA simulator. Each script needs a process of its own."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


def simulate(script, *arguments):
    pytest.importorskip("numba_cuda", reason="numba-cuda has no build for this platform")
    command = [sys.executable, Path(__file__).parent / "simulator" / script, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    "plan, space",
    [
        ("resident", "periodic"),
        ("graph", "periodic"),
        ("graph", "open"),
        ("graph", "tilted-rigid"),
    ],
)
def test_launch_plan_matches_the_cpu(plan, space):
    simulate("run.py", plan, space)


@pytest.mark.parametrize(
    "plan, case", [("resident", "barostat"), ("graph", "thermostat"), ("graph", "shear")]
)
def test_global_operations_match_the_cpu(plan, case):
    simulate("couple.py", plan, case)


@pytest.mark.parametrize(
    "plan, case",
    [
        ("resident", "barostat"),
        ("graph", "first-block"),
        ("graph", "calculator"),
        ("graph", "solvent"),
        ("graph", "sites"),
        ("resident", "tiles"),
    ],
)
def test_steering_matches_the_cpu(plan, case):
    simulate("steer.py", plan, case)


@pytest.mark.parametrize("difference", ["order", "skin"])
def test_a_run_saved_under_one_plan_has_its_forces_under_another(difference):
    simulate("resume.py", "resident", difference)


@pytest.mark.parametrize("plan, case", [("resident", "resident"), ("graph", "graph"), ("resident", "tiles")])
def test_moving_groups_match_the_cpu(plan, case):
    simulate("move.py", plan, case)


@pytest.mark.parametrize("box", ["roomy", "tilted"])
def test_the_half_list_matches_the_cpu(box):
    simulate("half.py", "graph", box)


def test_charges_that_go_through_a_patch_land_where_they_would_without():
    simulate("spread.py", "graph")


def test_the_minimiser_matches_the_cpu():
    simulate("minimize.py", "graph")


@pytest.mark.parametrize("plan, box", [("resident", "strained"), ("graph", "tilted")])
def test_small_transfers_match_the_cpu(plan, box):
    simulate("transfer.py", plan, box)


def test_analyses_match_the_cpu():
    simulate("observe.py", "graph")


@pytest.mark.parametrize("plan", ["resident", "graph"])
def test_a_slow_card_gets_short_launches(plan):
    simulate("limit.py", plan)
