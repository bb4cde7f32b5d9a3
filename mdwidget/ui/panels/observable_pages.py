"""The menus and buttons of the pages of observables and free energies."""

from typing import NamedTuple

from ...forces.interaction import Interaction
from ...forces.metadynamics import metadynamics_terms
from ...forces.variables import CollectiveVariable
from ...observing.series import TimeSeries
from ...simulation import Simulation
from ..physics import biases, observables
from ..physics.observables import AGAINST, FREE_ENERGY, OBSERVABLE
from ..physics.page import Menu, Page
from ..runtime.quiet import quietly
from ..runtime.session import Session


class Action(NamedTuple):
    """A button under a page's chart."""

    name: str
    label: str
    title: str


_RESTRAIN = Action(
    "restrain", "Restrain", "Add a spring that holds it where it is now, with sliders under Terms"
)
_METADYNAMICS = Action(
    "metadynamics", "Metadynamics", "Add hills that fill its wells, and plot its free energy"
)
_REMOVE = Action("remove", "Remove", "Stop observing it, and forget its samples")


class ObservablePage:
    """The page of this name, as its menus now stand. Make and use it with the simulation's lock."""

    def __init__(self, session: Session, page: str, choices: dict[str, str]) -> None:
        self._session, self._sim = session, session.simulation
        self._term = page.removeprefix(FREE_ENERGY) if page.startswith(FREE_ENERGY) else None
        self._name = page.removeprefix(OBSERVABLE)
        self.menus: list[Menu] = [] if self._term else observables.menus(self._sim, self._name, choices)
        chosen = {menu.name: menu.chosen(choices) for menu in self.menus}
        self.entry, self.view = chosen.get("entry", self._name), chosen.get("view", "")

    @property
    def against(self) -> str | None:
        return self.view.removeprefix(AGAINST) if self.view.startswith(AGAINST) else None

    def of(self, sim: Simulation) -> Page:
        if self._term:
            return observables.free_energy_page(sim, self._term)
        with quietly():  # a user's numbers may overflow
            return observables.observable_page(sim, self.entry, self.view)

    def variables(self) -> list[CollectiveVariable]:
        if self._term:
            term = observables.metadynamics_named(self._sim, self._term)
            return list(term.variables) if term else []
        return [series.variable for series in self._series(self._sim) if series.variable]

    def actions(self) -> list[Action]:
        if not (observed := self._series(self._sim)):
            return []
        found = []
        if self._session.shows("bias") and all(series.variable for series in observed):
            there = self._sim.context.forcefield.biases_on(self.variables())
            taken = {term.name for term in self._sim.interactions}
            found += [_RESTRAIN] * (
                len(observed) == 1 and biases.term_name("Restraint", observed) not in taken
            )
            # Two would share the filling, and each would find a part of the free energy.
            filling = (
                term.name in self._sim.enabled or {*term.variables} == {*self.variables()}
                for term in metadynamics_terms(there)
            )
            found += [_METADYNAMICS] * (
                not any(filling) and biases.term_name("Metadynamics", observed) not in taken
            )
        preset = self._sim.stepper.preset  # no click could bring its own back
        removable = len(observed) == 1 and not (preset and self._name in preset.observed)
        return found + [_REMOVE] * (removable and self._session.shows("measure"))

    def act(self, name: str) -> None:
        if name not in (action.name for action in self.actions()):
            return
        observed = self._series(self._sim)
        if name == _REMOVE.name:
            observed[0].close()
        elif name == _RESTRAIN.name:
            self._add(biases.restraint(self._sim, observed[0]))
        else:
            self._add(biases.metadynamics(self._sim, observed))

    def restart(self) -> None:
        for sim in self._session.timeline.branches:
            for series in self._series(sim):
                series.clear()

    def _series(self, sim: Simulation) -> list[TimeSeries]:
        """Those on show, along x and then along y."""
        every = {} if self._term else observables.series_of(sim)
        return [every[name] for name in (self.against, self.entry) if name in every]

    def _add(self, term: Interaction) -> None:
        session, sim = self._session, self._sim

        def add() -> None:
            if term.name not in (other.name for other in sim.interactions):  # a double click asks twice
                sim.add(term)

        def refused(error: Exception) -> None:
            if isinstance(error, ValueError):
                session.alert.show(f"{term.name} was not added:", f"{error}.")
            else:
                session.refused(error)

        session.compile(add, refused)
