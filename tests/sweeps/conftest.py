import pytest
from support.sweeps import cluster_in_this_process


@pytest.fixture(scope="module")
def client(request):
    """One worker in this process, of three threads unless parametrised. It must not outlive these tests."""
    with cluster_in_this_process(getattr(request, "param", 3)) as client:
        yield client
