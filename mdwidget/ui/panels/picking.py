"""Atoms that are picked in the view, to plot their distance, angle or torsion. See scene/picking.ts."""

from collections.abc import Callable, Mapping
from typing import Any

from ... import cv
from ...forces.variables import CollectiveVariable, InternalCoordinate
from ...observing.series import TimeSeries
from ...simulation import Simulation
from ..physics.observables import OBSERVABLE
from ..runtime.session import Feature, Session
from ..transport.frames import Frame
from .plots import Plots

_EVERY = 10  # steps between samples
_VARIABLES: dict[int, Callable[..., CollectiveVariable]] = {2: cv.distance, 3: cv.angle, 4: cv.torsion}
_NEXT = (
    "Pick two, three or four atoms",
    "Pick a second atom for a distance",
    "Pick a third for an angle",
    "Pick a fourth for a torsion",
)


class Picking(Feature):
    """Each atom from the second on replaces the observable of those before it."""

    name = "measure"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._allowed = all(map(session.shows, (self.name, "plots", "observables")))
        system = session.simulation.system
        self._most = min(system.dimensions + 1, system.n_atoms)  # a plane has no torsions
        self._atoms: list[int] | None = None  # in order; None while nothing is being picked
        self._name = ""  # under which they are observed
        self._made: TimeSeries | None = None  # unless they were observed already
        self._page_before = ""

    def receive(self, message: Mapping[str, Any]) -> None:
        if not self._allowed:
            return
        match message:
            case {"type": "pick", "atom": int(atom)} if 0 <= atom < self.session.simulation.system.n_atoms:
                self._submit(lambda: self._pick(int(atom)))
            case {"type": "pick-start"}:
                self._submit(self._start)
            case {"type": "pick-undo"}:
                self._submit(lambda: self._choose((self._atoms or [])[:-1]))
            case {"type": "pick-done"}:
                self._submit(self._finish)

    def follow(self) -> None:
        sim = self.session.simulation
        is_biased = self._made and sim.context.forcefield.biases_on([self._made.variable])
        if is_biased or (self._name and self._name not in sim.observables):  # or it has been removed
            self._finish()
            self.session.request_frame()

    def extend(self, frame: Frame, fresh: bool) -> None:
        self.extend_branch(frame, self.session.simulation, fresh)

    def extend_branch(self, frame: Frame, simulation: Simulation, fresh: bool) -> None:
        plotted = self.session.feature(Plots).variables_on_show()
        rows = [atoms for atoms in map(_single_atoms, plotted) if atoms and atoms != self._atoms]
        data = {"allowed": self._allowed, "picked": self._atoms, "plotted": rows, "hint": self._hint()}
        frame.attach(self.name, data)

    def _hint(self) -> str:
        if self._atoms is None:
            return ""
        if len(self._atoms) == self._most and self._name:
            return f"Plotting {self._name}"
        return _NEXT[len(self._atoms)] if self._atoms or self._most > 3 else "Pick two or three atoms"

    def _submit(self, change: Callable[[], None]) -> None:
        def command() -> None:
            with self.session.simulation.lock:
                try:
                    change()
                except ValueError as error:
                    self.session.inform(f"Nothing was plotted: {error}.")
            self.session.request_frame()

        self.session.submit(command)

    def _start(self) -> None:
        self._finish()
        self._atoms = []

    def _finish(self) -> None:
        self._atoms, self._name, self._made = None, "", None

    def _pick(self, atom: int) -> None:
        """An atom that is picked already is let go."""
        self.follow()
        if atom in (atoms := self._atoms or []):
            self._choose([other for other in atoms if other != atom])
            return
        if len(atoms) == self._most:
            self._finish()
        self._choose([*(self._atoms or []), atom])

    def _choose(self, atoms: list[int]) -> None:
        sim, plots = self.session.simulation, self.session.feature(Plots)
        had_page = bool(self._name)
        if not had_page:
            self._page_before = plots.page
        if self._made:
            self._made.close()
        self._finish()
        if len(atoms) > 1:
            variable = _VARIABLES[len(atoms)](*atoms)
            same = (variable, _VARIABLES[len(atoms)](*atoms[::-1]))
            name = next((name for name, series in sim.observables.items() if series.variable in same), "")
            if not name:
                name = f"{variable.kind} {'-'.join(map(str, atoms))}"
                self._made = sim.observe(name, variable, _EVERY)
            self._name = name
            plots.open(OBSERVABLE + name)
        elif had_page:
            plots.open(self._page_before)
        self._atoms = atoms or None


def _single_atoms(variable: CollectiveVariable) -> list[int]:
    """Its atoms in order, if it is a distance, an angle or a torsion of single atoms."""
    if isinstance(variable, InternalCoordinate) and all(len(group) == 1 for group in variable.groups):
        return [group[0] for group in variable.groups]
    return []
