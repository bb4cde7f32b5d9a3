import os
from pathlib import Path

import pytest
from hypothesis import settings

from mdwidget.backends.gpu.probe import probe

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

# One folder for the whole checkout: kernels compile once, and the user's own cache stays clean.
os.environ.setdefault("MDWIDGET_CACHE", str(Path(__file__).parents[1] / ".pytest_cache" / "kernels"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not probe().usable:
        if probe().present:
            pytest.fail(probe().summary)
        pytest.skip(f"needs an NVIDIA GPU: {probe().summary}")


@pytest.fixture(
    params=["cpu", *(pytest.param(plan, marks=pytest.mark.gpu) for plan in ("cuda", "cuda-graph"))]
)
def backend(request, monkeypatch):
    """Small systems get the resident plan on a GPU; "cuda-graph" gives them the plan for large ones."""
    if request.param == "cuda-graph":
        from mdwidget.backends.gpu.plans import Resident

        monkeypatch.setattr(Resident, "ATOMS_PER_PROCESSOR", 0)
    return request.param.removesuffix("-graph")
