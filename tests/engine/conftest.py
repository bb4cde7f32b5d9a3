import pytest


@pytest.fixture(params=["single", "double"])
def precision(request):
    return request.param
