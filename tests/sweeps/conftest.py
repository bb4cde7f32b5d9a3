import sys

import pytest
from support.sweeps import cluster_in_this_process


@pytest.fixture(scope="module", autouse=True)
def no_other_test_modules(request):
    """A sweep takes every collected file for the user's own module, and may try to pickle all of them."""
    with pytest.MonkeyPatch.context() as patch:
        for name, module in list(sys.modules.items()):
            if name.rpartition(".")[2].startswith("test_") and module is not request.module:
                patch.delitem(sys.modules, name)
        yield


@pytest.fixture(scope="module")
def client(request):
    """One worker in this process, of three threads unless parametrised. It must not outlive these tests."""
    with cluster_in_this_process(getattr(request, "param", 3)) as client:
        yield client
