"""Dask's scheduler and worker without their HTTP servers. This relies on Dask's internals."""

from typing import Any

import distributed


class _NoHttp:
    """Dask opens an HTTP port even with no dashboard, and asks for no certificate there."""

    def start_http_server(self, *arguments: Any, **options: Any) -> None:
        pass


class Scheduler(_NoHttp, distributed.Scheduler):  # type: ignore[misc]
    pass


class Worker(_NoHttp, distributed.Worker):  # type: ignore[misc]
    pass
