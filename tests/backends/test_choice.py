"""Which backend runs, on machines that the tests make up."""

import logging

import pytest
from support.systems import argon

import mdwidget as md
from mdwidget.backends import choice
from mdwidget.backends.gpu.probe import Gpu

NONE = Gpu(False, False, "no NVIDIA GPU was found")
BROKEN = Gpu(True, False, "there is an NVIDIA GPU, but cupy cannot be imported: install it")
WORKING = Gpu(True, True, "NVIDIA Imaginary 9000")


@pytest.fixture
def machine(monkeypatch):
    def pretend(gpu):
        monkeypatch.setattr(choice, "probe", lambda: gpu)
        monkeypatch.setattr(choice, "_automatic", choice._automatic.__wrapped__)

    return pretend


@pytest.mark.filterwarnings("error")
def test_auto_without_a_gpu_says_so_quietly(machine, caplog):
    machine(NONE)
    with caplog.at_level(logging.INFO, "mdwidget"):
        sim = md.Simulation(argon())
    assert sim.backend == "cpu" and "cpu" in repr(sim)
    assert NONE.summary in sim.backend_reason and sim.backend_reason in caplog.text


def test_auto_warns_of_an_unusable_gpu_with_the_remedy(machine):
    machine(BROKEN)
    with pytest.warns(RuntimeWarning, match="cupy cannot be imported: install it"):
        sim = md.Simulation(argon())
    assert sim.backend == "cpu" and BROKEN.summary in sim.backend_reason
    assert BROKEN.summary in choice.report()


@pytest.mark.parametrize("name", ["auto", "cuda", "gpu"])
def test_a_working_gpu_is_chosen_and_named(name, machine):
    machine(WORKING)
    assert choice.choose(name).name == "cuda" and WORKING.summary in choice.choose(name).reason


@pytest.mark.parametrize("gpu", [NONE, BROKEN], ids=["none", "broken"])
@pytest.mark.parametrize("name", ["cuda", "gpu"])
def test_cuda_never_falls_back(name, gpu, machine):
    machine(gpu)
    for make in (
        lambda: md.Simulation(argon(), backend=name),
        lambda: md.presets.load("argon", backend=name),
    ):
        with pytest.raises(RuntimeError, match=gpu.summary):
            make()


def test_cpu_does_not_look_for_a_gpu(monkeypatch):
    monkeypatch.setattr(choice, "probe", lambda: pytest.fail("probed"))
    monkeypatch.setattr(choice, "_automatic", lambda: pytest.fail("probed"))
    assert md.presets.load("argon", backend="cpu").backend == "cpu"


def test_the_backend_that_is_asked_for_runs(backend):
    assert md.Simulation(argon(), backend=backend).backend == backend
