"""Two builds of CuPy in one environment are noticed, whether or not a kernel runs."""

import pytest
from backends.test_gpu_probe import CUDA, TWO_NVIDIA, machine  # noqa: F401

from mdwidget.backends import choice

REMEDY = "pip uninstall -y cupy-cuda12x cupy-cuda13x"


@pytest.mark.parametrize(
    ("failure", "backend"), [(None, "cuda"), ("no libnvrtc", "cpu")], ids=["runs", "fails"]
)
def test_the_reason_and_doctor_give_the_remedy(machine, failure, backend):  # noqa: F811
    machine((*CUDA, "cupy_cuda12x"), cuda=TWO_NVIDIA, failure=failure)
    chosen = choice.choose("auto")
    assert chosen.name == backend and REMEDY in chosen.reason
    assert choice.report().count(REMEDY) == 1


def test_doctor_gives_it_with_no_card_too(machine):  # noqa: F811
    machine((*CUDA, "cupy_cuda12x"))
    assert REMEDY in choice.report()


def test_a_package_that_is_only_named_after_cupy_is_no_build(machine):  # noqa: F811
    machine((*CUDA, "cupy_xarray"), cuda=TWO_NVIDIA)
    assert choice.choose("auto").reason == "Running on Imaginary 9000."
