"""The Modes panel's half in the kernel. The other half is frontend/src/plots/modes.ts."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...forces.interaction import Interaction
from ...integrate.barostat import Barostat
from ...simulation import Simulation
from ..physics.vibrations import NoModesError, Vibrations, find
from ..runtime.worker import Worker
from ..transport import geometry
from ..transport.stage import Stage


@dataclass(frozen=True, eq=False)
class _Job:
    interactions: tuple[Interaction, ...]
    names: tuple[str, ...]
    cell: bool | Barostat


class _SupersededError(Exception):
    """The ticks changed, or the panel closed."""


class ModesPanel:
    """While it is open, the checkboxes choose the terms of a copy of the simulation, whose modes it finds.

    What it shows is the stage's state, which a reloaded page gets back. No method waits for the work.
    """

    def __init__(
        self, simulation: Simulation, stage: Stage, run_terms: Callable[[], tuple[str, ...]]
    ) -> None:
        self._simulation, self._stage, self._run_terms = simulation, stage, run_terms
        self._worker = Worker("mdwidget-modes", self._work, lambda error: None)
        self._lock = threading.RLock()
        self.is_open = False
        self._requests: dict[str, bool] = {}
        self._relax_box = False
        self._job: _Job | None = None
        self._started: _Job | None = None
        self._found: Vibrations | None = None
        self._serial = 0  # tells a click on this spectrum from a late one on the last

    def set_open(self, is_open: bool) -> None:
        with self._lock:
            self.is_open, self._requests, self._job, self._found = is_open, {}, None, None
            self._stage.mode = {}
            self._stage.spectrum = (
                {"busy": True, "summary": "Minimising…", **self._options} if is_open else {}
            )

    @property
    def _options(self) -> dict[str, bool]:
        return {} if self._simulation.system.box is None else {"relaxBox": self._relax_box}

    def close(self) -> None:
        with self._lock:
            self.is_open, self._job, self._found = False, None, None
        self._worker.close()

    def request(self, requests: Mapping[str, bool]) -> None:
        with self._lock:
            self._requests.update(requests)

    def wanted(self) -> tuple[str, ...]:
        """The terms that are ticked: the run's, with the clicks made since the panel opened."""
        run = self._run_terms()
        names = (term.name for term in self._simulation.interactions)
        with self._lock:
            return tuple(name for name in names if self._requests.get(name, name in run))

    def follow(self) -> None:
        """Start afresh if the ticks, the terms or `cell` have changed. Call it between two runs."""
        with self._lock:
            if not self.is_open:
                return
            cell = self._relax_box and (self._simulation.barostat or True)
            old, new = self._job, _Job(tuple(self._simulation.interactions), self.wanted(), cell)
            same = old and (old.names, old.cell) == (new.names, new.cell)
            if old and same and [*map(id, old.interactions)] == [*map(id, new.interactions)]:
                return
            self._job = new
            self._report(new, "Minimising…")
        self._worker.wake()

    def receive(self, message: Mapping[str, Any]) -> None:
        """Take a view's choice of a mode, or of whether the box relaxes."""
        with self._lock:
            match message:
                case {"type": "mode", "serial": self._serial, "index": int(index)}:
                    self._select(index)
                case {"type": "relax-box", "on": bool(on)} if self._options:
                    self._relax_box = on

    def _select(self, index: int) -> None:
        if self._found is not None and 0 <= index < len(self._found.wavenumbers):
            vector = self._found.vectors[index].astype("<f4").tobytes()
            self._stage.mode = {"serial": self._serial, "index": index, "vector": vector}

    def _work(self) -> None:
        job = self._job
        if job is None or job is self._started:
            return
        self._started = job
        try:
            self._show(job, find(self._simulation, job.names, lambda text: self._report(job, text), job.cell))
        except _SupersededError:
            pass
        except NoModesError as error:
            self._show_failure(job, str(error))
        except Exception as error:
            self._show_failure(job, f"The modes could not be found. {type(error).__name__}: {error}")

    def _report(self, job: _Job, text: str) -> None:
        with self._lock:
            if job is not self._job:
                raise _SupersededError
            self._stage.spectrum = self._stage.spectrum | {
                "busy": True,
                "summary": text,
                "caution": "",
                **self._options,
            }

    def _show(self, job: _Job, found: Vibrations) -> None:
        with self._lock, self._stage.hold_sync():
            if job is not self._job:
                return
            before, self._found = self._found, found
            self._serial += 1
            self._stage.spectrum = {
                "busy": False,
                "summary": found.summary,
                "caution": found.caution,
                "serial": self._serial,
                "wavenumbers": found.wavenumbers.tolist(),
                "before": [] if before is None else before.wavenumbers.tolist(),
                "positions": found.positions.astype("<f4").tobytes(),
                **self._options,
                **self._outline(found),
            }
            self._select(int(np.argmax(found.wavenumbers > 0)))

    def _outline(self, found: Vibrations) -> dict[str, Any]:
        if found.box is None:
            return {}
        dimensions = self._simulation.system.dimensions
        return {
            "cell": {"box": found.box[:dimensions].tolist(), "images": geometry.images(found.box, dimensions)}
        }

    def _show_failure(self, job: _Job, text: str) -> None:
        with self._lock, self._stage.hold_sync():
            if job is self._job:
                self._found = None
                self._stage.spectrum = {"busy": False, "summary": "", "caution": text, **self._options}
                self._stage.mode = {}
