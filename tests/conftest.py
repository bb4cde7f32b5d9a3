import gc
import os
import signal
from pathlib import Path

import pytest
from support import rocm_limits

from mdwidget.backends.gpu.installed import compiles_for_amd, is_portable
from mdwidget.backends.gpu.probe import probe

# One folder for the whole checkout: kernels compile once, and the user's own cache stays clean.
os.environ.setdefault("MDWIDGET_CACHE", str(Path(__file__).parents[1] / ".pytest_cache" / "kernels"))

# Numba and the collected tests keep millions of objects, which each collection would go through.
gc.set_threshold(50_000)

AMD_TESTS = Path(__file__).parent / "backends" / "gpu" / "test_amd_kernels.py"
GPU_PLANS = ["cuda-portable"] if is_portable() else ["cuda", "cuda-graph", "cuda-portable"]
# One worker takes all of these, so that there is one browser at a time.
BROWSING = "tests/ui/browser/", "tests/project/test_servers.py"
# One of these, begun last, would leave the other workers idle.
LONGEST = *BROWSING, "tests/project/test_notebooks.py", "tests/ui/test_monkey.py", "tests/sweeps/"


def only_compiling_for_amd(config):
    """Then nothing is imported but mdwidget, NumPy, numba-hip and pytest."""
    return config.getoption("markexpr").strip() == "hip"


def pytest_configure(config):
    # A shell starts its background jobs with SIGINT ignored, and tests of Ctrl-C need it to raise.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if not only_compiling_for_amd(config):
        from hypothesis import settings

        settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
        settings.load_profile("seeded")


def pytest_ignore_collect(collection_path, config):
    if only_compiling_for_amd(config) and not AMD_TESTS.is_relative_to(collection_path):
        return True
    return None


def pytest_collection_modifyitems(config, items):
    if hasattr(config, "workerinput"):
        items.sort(key=lambda item: [not item.nodeid.startswith(path) for path in LONGEST])


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    from xdist.scheduler import LoadFileScheduling

    class ByFile(LoadFileScheduling):
        def _split_scope(self, nodeid):
            return "browser" if nodeid.startswith(BROWSING) else super()._split_scope(nodeid)

    return ByFile(config, log) if config.getoption("dist") == "loadfile" else None


def pytest_runtest_setup(item):
    if item.get_closest_marker("hip") and not compiles_for_amd():
        pytest.skip("needs numba-hip, in an environment without numba-cuda")
    if item.get_closest_marker("gpu") and not probe().usable:
        if probe().present:
            pytest.fail(probe().summary)
        pytest.skip(f"needs a GPU: {probe().summary}")


@pytest.fixture(scope="module", autouse=True)
def survivors_are_not_examined_again():
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def portable_plan_keeps_to_rocm(request, monkeypatch):
    if request.node.get_closest_marker("gpu"):
        asked = getattr(request.node, "callspec", None)
        if asked and asked.params.get("backend") == "cuda-portable":
            monkeypatch.setenv("MDWIDGET_GPU_PLAN", "portable")
        if is_portable() and not compiles_for_amd():
            rocm_limits.impose(monkeypatch)


@pytest.fixture(params=["cpu", *(pytest.param(plan, marks=pytest.mark.gpu) for plan in GPU_PLANS)])
def backend(request, monkeypatch):
    """On NVIDIA, "cuda-graph" gives every system the plan for large liquids."""
    if request.param == "cuda-graph":
        from mdwidget.backends.gpu.plans import HalfList, Resident, Tiled

        monkeypatch.setattr(Resident, "ATOMS_PER_PROCESSOR", 0)
        monkeypatch.setattr(HalfList, "PRECISIONS", ())
        monkeypatch.setattr(Tiled, "takes", lambda *_: False)
    return "cpu" if request.param == "cpu" else probe().backend


@pytest.fixture(params=["single", "double"])
def precision(request):
    return request.param
