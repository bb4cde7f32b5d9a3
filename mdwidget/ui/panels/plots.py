"""The plot pane's half in the kernel: it keeps the averages, and sends the page on show."""

import itertools
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from ...analysis.strain import stretches
from ...base import checks
from ...base.checks import Floats
from ...core.checkpoint import Checkpoint
from ...forces.variables import CollectiveVariable
from ...simulation import Simulation
from ..physics import analyses, observables
from ..physics.analyses import ANALYSES
from ..physics.measurements import PANELS, Averages, Measurements
from ..physics.observables import AGAINST, FREE_ENERGY, OBSERVABLE
from ..physics.page import Menu, Page
from ..physics.spectrum import MODES, Spectrum
from ..runtime.session import Feature, Session
from ..runtime.timeline import Entry
from ..transport.charts import encode
from ..transport.frames import Frame
from ..transport.maps import encode_maps
from . import plot_export
from .observable_pages import ObservablePage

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
        self._analyses = ANALYSES if session.shows("analyses") else {}
        self._choices: dict[str, dict[str, str]] = {}  # by page, of each of its menus
        self._own = self._own_pages()
        opening = observables.opening_page(session.simulation)
        self.page = opening if opening in self._own else "energy"
        self._variables: list[CollectiveVariable] = []  # that the page plots
        elements = list(dict.fromkeys(session.simulation.system.elements))[:_MOST_ELEMENTS]
        self._pairs = list(itertools.combinations_with_replacement(elements, 2))
        self._pair = min(1, len(self._pairs) - 1)  # an unlike pair, if there is one
        self._runs = [Measurements(session.simulation, self._pairs[self._pair], self._choices)]
        self._sent: object = None  # what the last page was of
        self._next_at = 0.0
        self._is_stretched = False  # a stretch brings its curve on show, in place of the energies
        # Averages are forgotten with their checkpoints.
        self._past: WeakKeyDictionary[Checkpoint, Averages] = WeakKeyDictionary()
        session.timeline.on_keep, session.timeline.on_return = self._keep, self._go_back
        session.run = self._run

    def panels(self) -> dict[str, str]:
        """The label of every page, by its name."""
        return {**PANELS, **{name: kind.label for name, kind in self._analyses.items()}, **self._own}

    def open(self, page: str) -> None:
        """Show this page, if there is one. Call it on the runner's thread, with the simulation's lock."""
        self._notice_pages()
        if page in self.panels():
            self.page, self._sent = page, None

    def variables_on_show(self) -> list[CollectiveVariable]:
        return self._variables

    def on_show(self, panel: str) -> tuple[str, str | None]:
        """What `data` takes to give this page as its menus stand: the panel, and what it is against."""
        with self._locked():
            if not (panel.startswith(OBSERVABLE) and panel in self._own_pages()):
                return panel, None
            page = self._observable_page(panel)
        is_taken = page.entry in (*PANELS, *ANALYSES, MODES, FREE_ENERGY[:-1]) or ":" in page.entry
        return OBSERVABLE * is_taken + page.entry, page.against

    def _own_pages(self) -> dict[str, str]:
        shown = self.session.shows("observables") and self.session.shows(self.name)
        return observables.pages_of(self.session.simulation) if shown else {}

    def _notice_pages(self) -> None:
        """A new observable or free energy comes on show, and one that has gone makes way for another."""
        before, self._own = self._own, self._own_pages()
        if before == self._own:
            return
        for gone in before.keys() - self._own.keys():
            self._choices.pop(gone, None)
        if new := [page for page in self._own if page not in before]:
            self.page = new[0]
        elif self.page not in self.panels():
            self.page = next(reversed(self._own), "energy")
        self._sent = None
        self.session.request_frame()

    def _observable_page(self, page: str) -> ObservablePage:
        return ObservablePage(self.session, page, self._choices.get(page, {}))

    def _run(self, sim: Simulation, steps: int) -> None:
        """Take these steps, and stop at each one at which a correlation function on show needs a sample."""
        run, page = next((run for run in self._runs if run.simulation is sim), None), self.page
        if run is None or not (every := run.interval(page)):
            sim.run(steps)
            return
        first = min(steps, every - sim.step % every)
        for count, period in ((first, every - sim.step % every), (steps - first, every)):
            sim.run(count, callback=lambda _: run.sample_now(page), every=period)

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
            self._notice_pages()
            before, self._is_stretched = self._is_stretched, stretches(self.session.simulation.deformation)
            if self._is_stretched and not before and self.page == "energy":
                self.open("stress")
                self.session.request_frame()
            for run in self._runs:
                run.sample(self.page)

    def receive(self, message: Mapping[str, Any]) -> None:
        match message:
            case {"type": "plot-page", "page": str(page)}:
                self._submit(lambda: self.open(page), "plot-page")
            case {"type": "plot-choice", "page": str(page), "menu": str(menu), "value": str(value)}:
                self._submit(lambda: self._set_menu(page, menu, value), f"plot-choice {menu}")
            case {"type": "plot-action", "page": str(page), "action": str(action)}:
                self._submit(lambda: self._act(page, action), f"plot-action {action}")
            case {"type": "plot-pair", "pair": int(pair)} if 0 <= pair < len(self._pairs):
                self._submit(lambda: self._choose(pair), "plot-pair")
            case {"type": "plot-restart"}:
                self._submit(self._restart, "plot-restart")

    def extend(self, frame: Frame, fresh: bool) -> None:
        with self._locked():
            self._notice_pages()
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

    def data(self, panel: str, against: str | None = None) -> dict[str, Floats]:
        if panel == MODES and against is None:
            return Spectrum(self.session.stage.spectrum).arrays()
        with self._locked():
            pages = self._exported(panel, against)
            if panel in PANELS or panel in ANALYSES:
                return plot_export.joined([run.arrays(panel) for run in self._runs])
        return plot_export.joined([plot_export.arrays_of(page) for page in pages])

    def csv(self, panel: str, against: str | None = None) -> str:
        if panel == MODES and against is None:
            return Spectrum(self.session.stage.spectrum).csv()
        with self._locked():
            pages = self._exported(panel, against)
        return plot_export.table(pages)

    def figure(self, panel: str, against: str | None = None) -> "Figure":
        if panel == MODES and against is None:
            return Spectrum(self.session.stage.spectrum).figure()
        with self._locked():
            pages = self._exported(panel, against)
        return plot_export.figure(pages)

    def _exported(self, panel: str, against: str | None) -> list[Page]:
        """The page of each branch. An observable goes by its bare name too, unless a panel has that."""
        sim, built_in = self.session.simulation, (*PANELS, *ANALYSES, MODES)
        series = observables.series_of(sim)
        hills = [page for page in observables.pages_of(sim) if page.startswith(FREE_ENERGY)]
        if not (
            isinstance(panel, str) and panel.startswith(OBSERVABLE) and panel[len(OBSERVABLE) :] in series
        ):
            checks.one_of("panel", panel, (*built_in, *series, *[FREE_ENERGY[:-1]] * bool(hills), *hills))
        if hills and panel == FREE_ENERGY[:-1]:
            filled = list(sim.context.forcefield.hills)
            if len(filled) > 1:
                raise ValueError(f"several terms have hills: name one of {', '.join(map(repr, hills))}")
            panel = FREE_ENERGY + filled[0] if filled else hills[0]
        if against is not None and (panel in built_in or panel in hills):
            raise ValueError(f"only an observable can be plotted against another, and {panel!r} is none")
        if panel in built_in:
            self._require_curve(panel)
            return [Page(run.charts(panel), "") for run in self._runs]
        if panel in hills:
            pages = [self._observable_page(panel).of(run.simulation) for run in self._runs]
        else:
            name = panel if panel in series else panel.removeprefix(OBSERVABLE)
            view = "" if against is None else AGAINST + checks.one_of("against", against, tuple(series))
            pages = [observables.observable_page(run.simulation, name, view) for run in self._runs]
        if not any(page.charts or page.heat_map for page in pages):
            raise ValueError(f"{panel!r} has nothing to show. {pages[0].result}")
        return pages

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
                    self._runs.append(Measurements(branch, self._pairs[self._pair], self._choices))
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

    def _menus(self, page: str) -> list[Menu]:
        if page in self._own:
            return self._observable_page(page).menus
        return analyses.menus(self.session.simulation, page) if page in ANALYSES else []

    def _set_menu(self, page: str, name: str, value: str) -> None:
        self._notice_pages()
        if any(menu.name == name and value in menu.options for menu in self._menus(page)):
            self._choices.setdefault(analyses.sampled_as(page), {})[name] = value

    def _act(self, page: str, action: str) -> None:
        self._notice_pages()
        if page in self._own:
            self._observable_page(page).act(action)

    def _restart(self) -> None:
        self._notice_pages()
        if self.page in self._own:
            self._observable_page(self.page).restart()
            return
        for run in self._runs:
            run.restart()

    def _attach_page(self, frame: Frame) -> None:
        started = time.perf_counter()
        own = self._observable_page(self.page) if self.page in self._own else None
        if own:
            pages = [own.of(run.simulation) for run in self._runs]
        else:
            pages = [] if self.page == "energy" else [run.page(self.page) for run in self._runs]
        self._variables = own.variables() if own else []
        drawn = [page for page in pages if page.charts]
        charts, values = encode(
            [analyses.cropped(self.page, page.charts) for page in drawn],
            [page.histogram for page in drawn if page.histogram],
        )
        charts = [spec | {"onlyB": not pages[0].charts} for spec in charts]
        heat_map, shades = encode_maps(
            [page.heat_map for page in pages], blank_zeros=bool(own and own.against)
        )
        prefixes, choices = (
            plot_export.prefixes(len(pages)),
            self._choices.get(analyses.sampled_as(self.page), {}),
        )
        state = {
            "page": self.page,
            "charts": charts,
            "map": heat_map,
            "results": [pre + page.result for pre, page in zip(prefixes, pages, strict=False) if page.result],
            "note": pages[0].note if pages else "",
            "averaged": pages[0].averaged if pages else "",
            "pairs": ["{}–{}".format(*pair) for pair in self._pairs] if self.page == "structure" else [],
            "pair": self._pair,
            "periodic": self.session.simulation.box is not None,
            "deformed": any(run.deformed for run in self._runs),
            "own": list(self._own.items()),
            "more": [(name, kind.label, kind.tab) for name, kind in self._analyses.items()],
            "menus": [
                menu._asdict() | {"options": list(menu.options.items()), "value": menu.chosen(choices)}
                for menu in self._menus(self.page)
            ],
            "actions": [action._asdict() for action in own.actions()] if own else [],
        }
        frame.attach(self.name, state, values=values, shades=shades)
        # A longer one was compiling, or is a huge system's.
        cost = min(time.perf_counter() - started, 2 * _SHARE)
        self._next_at = started + max(
            _INTERVAL, cost / _SHARE, (len(values) + len(shades)) / _BYTES_PER_SECOND
        )
