"""A launch ends long before a display driver would reset the card, and where it ends changes no bit."""

import numpy as np
import pytest

import mdwidget as md
from mdwidget.backends.gpu import launch_limit
from mdwidget.backends.gpu.launch_limit import TARGET, LaunchLimit


@pytest.fixture
def launch(monkeypatch):
    def launch(limit, steps, seconds):
        monkeypatch.setattr(launch_limit, "perf_counter", iter((0.0, seconds)).__next__)
        limit.start()
        limit.finish(steps)
        return limit.steps

    return launch


def test_the_limit_follows_the_last_launch(launch):
    limit = LaunchLimit(16)
    assert limit.steps == 16
    assert launch(limit, 16, TARGET / 64) == 1024
    assert launch(limit, 1024, 4 * TARGET) == 256
    assert launch(limit, 256, 1000 * TARGET) == 16


def test_a_launch_with_no_step_says_nothing_of_the_rate(launch):
    limit = LaunchLimit(16)
    assert launch(limit, 16, TARGET / 2) == launch(limit, 0, TARGET) == launch(limit, 1, 0.0) == 32


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["argon", "salt", "water"])
def test_the_shortest_launches_give_the_same_bits(name, backend, monkeypatch):
    usual, shortest = (md.presets.load(name, backend=backend) for _ in range(2))
    usual.run(300)
    monkeypatch.setattr(launch_limit, "TARGET", 0.0)
    shortest.run(300)
    np.testing.assert_array_equal(shortest.positions, usual.positions)
    np.testing.assert_array_equal(shortest.velocities, usual.velocities)
    assert shortest.ledger() == usual.ledger()
