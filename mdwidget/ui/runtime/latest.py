"""A dear result for each branch, which a thread renews for as long as it is read."""

import functools
import time
from collections.abc import Callable
from typing import Generic, TypeVar

from ...simulation import Simulation
from .session import Session
from .worker import Worker

_T = TypeVar("_T")
_REST = 4  # times as long as the work last took, which leaves a single core to the atoms
_SHORTEST_REST = 0.1  # seconds, and all the rest that there is in a pause


class _OfBranch(Generic[_T]):
    def __init__(self, owner: "Latest[_T]", simulation: Simulation) -> None:
        self._session, self._prepare, self.simulation = owner.session, owner.prepare, simulation
        heading = f"The atoms' {owner.noun} could not be worked out."
        failed = functools.partial(self._session.alert.show_error, heading)
        self.worker = Worker(f"mdwidget-{owner.noun}", self._renew, failed)
        self._latest: _T | None = None
        self._of: tuple[int, int] | None = None  # its step and revision
        self._wanted, self._finished, self._cost = False, 0.0, 0.0

    def read(self) -> _T | None:
        if self._of != (self.simulation.step, self.simulation.revision):
            self._wanted = True
            self.worker.wake()
        return self._latest

    def _renew(self) -> float | None:
        if not self._wanted:
            return None
        rest = max(_SHORTEST_REST, _REST * self._cost * self._session.playing)
        if (left := self._finished + rest - time.perf_counter()) > 0:
            return left
        sim = self.simulation
        with sim.lock:
            self._wanted = False
            if (of := (sim.step, sim.revision)) == self._of:
                return None
            work = self._prepare(sim)
        started = time.thread_time()
        self._latest, self._of = work(), of
        self._finished, self._cost = time.perf_counter(), time.thread_time() - started
        if not self._session.playing:
            self._session.request_frame()
        return None


class Latest(Generic[_T]):
    """`prepare` is called with the simulation's lock, and what it returns without."""

    def __init__(
        self, session: Session, noun: str, prepare: Callable[[Simulation], Callable[[], _T]]
    ) -> None:
        self.session, self.noun, self.prepare = session, noun, prepare
        self._branches: dict[bool, _OfBranch[_T]] = {}  # by whether it is B

    def read(self, sim: Simulation) -> _T | None:
        """None until the first is ready."""
        is_b = sim is not self.session.simulation
        if is_b not in self._branches or self._branches[is_b].simulation is not sim:
            self._branches[is_b] = _OfBranch(self, sim)
        return self._branches[is_b].read()

    def follow(self) -> None:
        if self.session.branch is None and True in self._branches:
            self._branches.pop(True).worker.close()

    def close(self) -> None:
        for branch in list(self._branches.values()):
            branch.worker.close()
