import gc

import pytest


@pytest.fixture(scope="module", autouse=True)
def seldom_collecting():
    """Numba keeps millions of objects, which each collection would go through."""
    before = gc.get_threshold()
    gc.set_threshold(200_000)
    yield
    gc.set_threshold(*before)
