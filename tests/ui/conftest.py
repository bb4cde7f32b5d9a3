import pytest
from ui.driver import Driver, eventually, widget_threads

import mdwidget as md
from mdwidget.backends.gpu.probe import probe


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def backend(request):
    return "cpu" if request.param == "cpu" else probe().backend


@pytest.fixture
def small_argon(backend):
    """The 500 atoms of the CPU's preset, on any backend."""
    argon = md.presets.load("argon", backend="cpu")
    return md.Simulation(argon.system, argon.interactions, argon.integrator, backend)


@pytest.fixture
def drive(backend):
    """Opens an explorer on a preset or a Simulation. No view is watching it yet."""
    drivers = []

    def open_explorer(source="argon", controls=None):
        keywords = {"backend": backend} if isinstance(source, str) else {}
        drivers.append(Driver(md.explore(source, controls=controls, **keywords)))
        return drivers[-1]

    yield open_explorer
    for driver in drivers:
        driver.explorer.close()
    eventually(lambda: not widget_threads())
