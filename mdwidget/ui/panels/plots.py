"""The plot pane's half in the kernel: it keeps the averages, and sends the page on show."""

import itertools
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from ...base import checks
from ...base.checks import Floats
from ...core.checkpoint import Checkpoint
from ...plotting.charts import csv_text
from ..physics.measurements import PANELS, Averages, Measurements
from ..physics.spectrum import MODES, Spectrum
from ..runtime.session import Feature, Session
from ..runtime.timeline import Entry
from ..transport.charts import encode
from ..transport.frames import Frame

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INTERVAL = 0.3  # seconds between charts, at least
_SHARE = 0.03  # of one core, for making them
_BYTES_PER_SECOND = 25_000  # a tenth of 2 Mbit/s
_MOST_ELEMENTS = 12  # whose pairs are on offer


class Plots(Feature):
    """The simulation's lock guards everything here."""

    name = "plots"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.page = "energy"
        elements = list(dict.fromkeys(session.simulation.system.elements))[:_MOST_ELEMENTS]
        self._pairs = list(itertools.combinations_with_replacement(elements, 2))
        self._pair = min(1, len(self._pairs) - 1)  # an unlike pair, if there is one
        self._runs = [Measurements(session.simulation, self._pairs[self._pair])]
        self._sent: object = None  # what the last page was of
        self._next_at = 0.0
        # Averages are forgotten with their checkpoints.
        self._past: WeakKeyDictionary[Checkpoint, Averages] = WeakKeyDictionary()
        session.timeline.on_keep, session.timeline.on_return = self._keep, self._go_back

    def _keep(self, entry: Entry) -> None:
        with self._locked():
            for run, checkpoint in zip(self._runs, (entry.checkpoint, entry.branch), strict=False):
                if checkpoint is not None:
                    self._past[checkpoint] = run.averages()

    def _go_back(self, entry: Entry) -> None:
        with self._locked():
            for run, checkpoint in zip(self._runs, (entry.checkpoint, entry.branch), strict=False):
                if checkpoint is not None and (averages := self._past.get(checkpoint)):
                    run.go_back_to(averages)

    def follow(self) -> None:
        with self._locked():
            for run in self._runs:
                run.sample(self.page)

    def receive(self, message: Mapping[str, Any]) -> None:
        match message:
            case {"type": "plot-page", "page": str(page)} if page in PANELS:
                self._submit(lambda: setattr(self, "page", page), "plot-page")
            case {"type": "plot-pair", "pair": int(pair)} if 0 <= pair < len(self._pairs):
                self._submit(lambda: self._choose(pair), "plot-pair")
            case {"type": "plot-restart"}:
                self._submit(self._restart, "plot-restart")

    def extend(self, frame: Frame, fresh: bool) -> None:
        with self._locked():
            subject = [
                (
                    run.simulation.context.forcefield.persistent(),
                    run.simulation.deformation,
                    run.simulation.history,
                )
                for run in self._runs
            ]
            stale = not frame.header["playing"] or time.perf_counter() >= self._next_at
            if fresh or subject != self._sent or (stale and self.page != "energy"):
                self._sent = subject
                self._attach_page(frame)

    def data(self, panel: str) -> dict[str, Floats]:
        if panel == MODES:
            return Spectrum(self.session.stage.spectrum).arrays()
        checks.one_of("panel", panel, PANELS)
        with self._locked():
            self._require_curve(panel)
            arrays, *others = (run.arrays(panel) for run in self._runs)
        for other in others:
            for key, values in other.items():
                arrays[_unused(f"{key}_b", arrays)] = values
        return arrays

    def csv(self, panel: str) -> str:
        """Columns stand side by side, and the shorter ones end in empty cells."""
        if panel == MODES:
            return Spectrum(self.session.stage.spectrum).csv()
        with self._locked():
            self._require_curve(panel)
            runs = [run.charts(panel) for run in self._runs]
        columns: dict[str, Floats] = {}
        for prefix, charts in zip(_prefixes(len(runs)), runs, strict=True):
            for index, chart in enumerate(charts):
                shares_x = index > 0 and np.array_equal(chart.x, charts[0].x)
                for place, (_, heading, values) in enumerate(chart.columns()):
                    if place > 0 or not shares_x:
                        own = f"{heading} for {chart.y_label}" if index > 0 and place == 0 else heading
                        columns[_unused(prefix + own, columns)] = values
        rows = max(map(len, columns.values()))
        padded = {key: np.append(one, np.full(rows - len(one), np.nan)) for key, one in columns.items()}
        return csv_text(padded)

    def figure(self, panel: str) -> "Figure":
        from ...plotting.figures import chart_figure  # matplotlib takes a second to load

        if panel == MODES:
            return Spectrum(self.session.stage.spectrum).figure()
        checks.one_of("panel", panel, PANELS)
        with self._locked():
            self._require_curve(panel)
            charts, *others = (run.charts(panel) for run in self._runs)
        return chart_figure(charts, others[0] if others else None)

    def _require_curve(self, panel: str) -> None:
        if panel == "stress" and not any(run.deformed for run in self._runs):
            raise ValueError("the box has not been deformed: tick Deform, under Conditions")

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Hold both branches' locks, and see that each has its measurements."""
        with self.session.simulation.lock, ExitStack() as stack:
            branch = self.session.branch
            if branch is not None:
                stack.enter_context(branch.lock)
            if branch is not (self._runs[1].simulation if len(self._runs) > 1 else None):
                del self._runs[1:]
                for averages in list(self._past.values()):  # B's may be kept, but not its engine
                    averages.attach(self.session.simulation)
                if branch is not None:
                    self._runs[0].restart()  # so that both cover the same time
                    self._runs.append(Measurements(branch, self._pairs[self._pair]))
            yield

    def _submit(self, change: Callable[[], None], kind: str) -> None:
        def command() -> None:
            with self._locked():
                change()
                self._sent = None
            self.session.request_frame()

        self.session.submit(command, replaces=kind)

    def _choose(self, pair: int) -> None:
        self._pair = pair
        for run in self._runs:
            run.pair = self._pairs[pair]

    def _restart(self) -> None:
        for run in self._runs:
            run.restart()

    def _attach_page(self, frame: Frame) -> None:
        started = time.perf_counter()
        pages = [] if self.page == "energy" else [run.page(self.page) for run in self._runs]
        charts, values = encode([page.charts for page in pages if page.charts])
        prefixes = _prefixes(len(pages))
        state = {
            "page": self.page,
            "charts": charts,
            "results": [prefix + page.result for prefix, page in zip(prefixes, pages, strict=False)],
            "note": pages[0].note if pages else "",
            "averaged": pages[0].averaged if pages else "",
            "pairs": ["{}–{}".format(*pair) for pair in self._pairs] if self.page == "structure" else [],
            "pair": self._pair,
            "periodic": self.session.simulation.box is not None,
            "deformed": any(run.deformed for run in self._runs),
        }
        frame.attach(self.name, state, values=values)
        # A longer one was compiling, or is a huge system's.
        cost = min(time.perf_counter() - started, 2 * _SHARE)
        self._next_at = started + max(_INTERVAL, cost / _SHARE, len(values) / _BYTES_PER_SECOND)


def _prefixes(branches: int) -> tuple[str, ...]:
    return ("A: ", "B: ") if branches > 1 else ("",)


def _unused(key: str, taken: Mapping[str, object]) -> str:
    while key in taken:
        key += "_"
    return key
