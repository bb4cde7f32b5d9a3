"""The thread that compiles for the checkboxes, while the old kernel keeps running."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping

from ...simulation import Simulation
from .worker import Worker

# Seconds of rest before each compilation that nobody has asked for yet: a compiler competes for the GIL.
_REST = 1.5


class Switcher:
    """Brings the simulation's tuple to what has been asked for. Clicks made during a compilation merge.

    It holds requests, never a copy of the tuple, so a toggle from another cell is not undone by a click.
    When idle, and `may_prepare()` allows, it compiles the tuples that are one click away.
    """

    def __init__(
        self,
        simulation: Simulation,
        *,
        may_prepare: Callable[[], bool],
        on_switch: Callable[[], None],
        after_command: Callable[[], None],
        on_error: Callable[[Exception], None],
    ) -> None:
        self._simulation = simulation
        self._may_prepare, self._on_switch, self._on_error = may_prepare, on_switch, on_error
        self._after_command = after_command
        self._worker = Worker("mdwidget-compiler", self._work, on_error)
        self._lock = threading.Lock()
        self._requests: dict[str, bool] = {}
        self._commands: deque[tuple[Callable[[], object], Callable[[Exception], None]]] = deque()
        self._prepared: set[tuple[str, ...]] = set()
        self._rest_until: float | None = None

    @property
    def busy(self) -> bool:
        return bool(self._requests or self._commands)

    def wanted(self) -> tuple[str, ...]:
        """The tuple that will be in use once every request is met."""
        with self._lock:
            requests = dict(self._requests)
        return self._tuple_with(requests)

    def request(self, requests: Mapping[str, bool]) -> None:
        """Ask for terms to be on or off. Never waits."""
        with self._lock:
            self._requests.update(requests)
        self.wake()

    def submit(self, command: Callable[[], object], on_error: Callable[[Exception], None]) -> None:
        """Call `command` on this thread, after those submitted before it. Never waits."""
        self._commands.append((command, on_error))
        self.wake()

    def wake(self) -> None:
        self._worker.wake()

    def close(self) -> None:
        self._worker.close()

    def _tuple_with(self, requests: Mapping[str, bool]) -> tuple[str, ...]:
        enabled = self._simulation.enabled
        names = (interaction.name for interaction in self._simulation.interactions)
        return tuple(name for name in names if requests.get(name, name in enabled))

    def _work(self) -> float | None:
        if self._commands:
            command, on_error = self._commands[0]
            try:
                command()
            except Exception as error:
                on_error(error)
            finally:
                self._commands.popleft()
                self._after_command()
            return 0.0
        with self._lock:
            requests = dict(self._requests)
        if not requests:
            return self._prepare_a_neighbour()
        self._rest_until = None
        try:
            self._switch(requests)
        except Exception as error:
            self._forget(requests)
            self._on_error(error)
        else:
            self._forget(requests)
            self._on_switch()
        return 0.0

    def _switch(self, requests: dict[str, bool]) -> None:
        sim = self._simulation
        present = {term.name for term in sim.interactions}  # a Remove may have come before the tick
        changes = {name: on for name, on in requests.items() if on != (name in sim.enabled)}
        changes = {name: on for name, on in changes.items() if name in present}
        relax = any(changes.values())
        if len(changes) == 1:
            # Unlike select, this keeps whatever another cell switches during the compilation.
            sim.toggle(*changes.popitem(), relax=relax)
        elif changes:
            sim.select(self._tuple_with(changes), relax=relax)

    def _forget(self, requests: dict[str, bool]) -> None:
        with self._lock:
            self._requests = {name: on for name, on in self._requests.items() if requests.get(name) != on}

    def _prepare_a_neighbour(self) -> float | None:
        terms, enabled = self._simulation.context.forcefield.persistent()
        neighbours = (self._tuple_with({term.name: term.name not in enabled}) for term in terms)
        names = next((names for names in neighbours if names not in self._prepared), None)
        if names is None or not self._may_prepare():
            self._rest_until = None
            return None
        now = time.perf_counter()
        self._rest_until = self._rest_until or now + _REST
        if now < self._rest_until:
            return self._rest_until - now
        self._prepared.add(names)
        # A tuple that does not compile is reported if and when somebody asks for it.
        with contextlib.suppress(Exception):
            self._simulation.prepare(names)
        self._rest_until = None
        return 0.0
