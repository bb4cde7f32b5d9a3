"""What sweeps use of cloudpickle's and Dask's internals is still there."""

import io
import pickletools

import cloudpickle
import distributed
import pytest


def test_cloudpickle_shares_globals_through_globals_ref():
    pickler = cloudpickle.Pickler(io.BytesIO())
    pickler.dump(lambda: None)
    assert id(globals()) in pickler.globals_ref, "cloudpickle has changed: adapt sweeps/pickling.py"


def test_cloudpickle_fills_a_class_in_with_class_setstate():
    names = [argument for _, argument, _ in pickletools.genops(cloudpickle.dumps(type("Local", (), {})))]
    assert "_class_setstate" in names, "cloudpickle has changed: adapt sweeps/pickling.py"


@pytest.mark.parametrize("server", [distributed.Scheduler, distributed.Worker])
def test_dask_opens_its_http_port_in_start_http_server(server):
    called = {*server.__init__.__code__.co_names, *server.start_unsafe.__code__.co_names}
    assert "start_http_server" in called, "Dask has changed: adapt sweeps/no_http.py"
