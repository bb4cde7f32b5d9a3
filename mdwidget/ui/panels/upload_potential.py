"""A potential for the atoms on show: from an uploaded file, or offered from the catalogue."""

import dataclasses
from collections.abc import Callable
from functools import partial
from html import escape
from typing import NamedTuple
from weakref import WeakKeyDictionary

from ...core import switching
from ...core.forcefield import longest_given_cutoff
from ...forces import transient
from ...forces.bias import OfVariables
from ...forces.by_species import closest
from ...forces.catalogue import materials
from ...forces.catalogue.potentials import Terms
from ...forces.listed import External
from ...forces.two_functions import Embedding
from ...importers import elastic
from ...integrate.integrators import Langevin
from ...model.system import System
from ...simulation import Simulation
from ..jupyter import widgets
from ..jupyter.layout import button, note, row
from ..runtime.session import Session

_CATALOGUE = {
    "Embedded atom model": (materials.EmbeddedAtom, materials.METALS),
    "Tersoff": (materials.Tersoff, materials.SEMICONDUCTORS),
    "Stillinger-Weber": (materials.StillingerWeber, materials.TETRAHEDRAL),
}
_TEMPERATURE, _FRICTION = 300.0, 2.0
_ROOM = 1.2  # half of a box is at least so many times the cutoff, so that it can shrink


class Potential(NamedTuple):
    name: str  # as the user knows it
    terms: Terms

    def lacks(self, system: System) -> list[str]:
        return [name for name in system.species[0] if name not in self.terms[0].elements]

    def check_covers(self, system: System) -> None:
        if not (others := self.lacks(system)):
            return
        known = self.terms[0].elements
        likes = [f"{name}={like}" for name in others if (like := closest(name, known))]
        again = "upload it again with Elements filled in"
        if len(likes) == len(others):
            remedy = f"Its names differ: {again}, as in {', '.join(likes)}"
        else:
            remedy = (
                "It is kept: upload a structure of its elements, and it is offered for that. "
                f"If these atoms only stand for its elements, {again}"
            )
        raise ValueError(
            f"it is for {', '.join(known)}, but there are atoms of {', '.join(others[:8])} on show. {remedy}"
        )


class Caption(NamedTuple):
    about: elastic.About  # the structure's title, and what was done to it on the way here
    text: str


# The file that was uploaded last, which is offered for the structures that follow.
UPLOADED: WeakKeyDictionary[Simulation, Potential] = WeakKeyDictionary()
# Of the simulations that were given a potential here.
CAPTIONS: WeakKeyDictionary[Simulation, Caption] = WeakKeyDictionary()


def _longest_step(system: System, terms: Terms) -> float:
    """In ps: 4 fs for copper, 1 for silicon and 0.5 for carbon, which holds in their melts too."""
    usual, mass = (0.004, 50.0) if isinstance(terms[-1], Embedding) else (0.001, 25.0)
    lightest = float(system.mass.min())
    return usual / next((x for x in (1, 2, 4) if lightest * x * x >= mass), 8)


def applied(potential: Potential, old: Simulation) -> Simulation:
    """The same atoms under this potential. A run goes on, with its conditions, walls and biases.

    Atoms that springs or bonds held lose those, and start again.
    """
    about, system = elastic.about(old), old.system
    earlier = about or (CAPTIONS[old].about if old in CAPTIONS else elastic.About("", []))
    system, notes = earlier.as_read or (system, earlier.notes)
    notes = [*notes]
    step = _longest_step(system, potential.terms)
    if about or len(system.excluded_partners[1]) or len(system.bonds):
        system = system.replace(bonds=(), exclusions=(), special=(), constraints=())
        system = elastic.with_room_for(system, _ROOM * longest_given_cutoff(potential.terms), notes)
        integrator = Langevin(step, old.integrator.temperature or _TEMPERATURE, _FRICTION)
        new = Simulation(system, potential.terms, integrator, old.backend, old.precision)
        new.set_temperature(integrator.temperature)
    else:
        new = old.fork()
        outer = (term for term in new.interactions if isinstance(term, External | OfVariables))
        terms = {term.name: term for term in (*potential.terms, *transient.persistent(outer))}
        off = {term.name for term in new.interactions} - {*new.enabled, *(t.name for t in potential.terms)}
        switching.change(new.stepper, lambda _: (tuple(terms.values()), terms.keys() - off))
        if new.integrator.dt > step:
            new.integrator = dataclasses.replace(new.integrator, dt=step)
    text = f"{', '.join(system.species[0])} with a real potential: {potential.name}."
    CAPTIONS[new] = Caption(elastic.About(earlier.title, notes), text)
    if old in UPLOADED:
        UPLOADED[new] = UPLOADED[old]
    return new


def _from_catalogue(name: str, system: System) -> Potential:
    return Potential(name, _CATALOGUE[name][0](system))


def choices_for(simulation: Simulation) -> dict[str, Callable[[], Potential]]:
    """The potentials that have all the elements of an illustrative model."""
    system, found = simulation.system, dict[str, Callable[[], Potential]]()
    if elastic.about(simulation) is None or system.dimensions == 2:
        return {}
    if (uploaded := UPLOADED.get(simulation)) and not uploaded.lacks(system):
        found[uploaded.name] = lambda: uploaded
    for name, (_, table) in _CATALOGUE.items():
        if table.keys() >= {*system.species[0]} and not {"C", "Ge"} <= {*system.species[0]}:
            found[name] = partial(_from_catalogue, name, system)
    return found


def offer(session: Session, choices: dict[str, Callable[[], Potential]]) -> widgets.Widget:
    menu, message = widgets.Dropdown(options=[*choices], layout={"width": "190px"}), widgets.HTML()

    def simulate() -> None:
        if go.disabled:  # a double click asks twice
            return
        go.disabled = True
        try:
            session.replace(applied(choices[menu.value](), session.simulation))
        except Exception as error:  # a handler's error would go to a log that nobody reads
            go.disabled = False
            markup = f"<b>It was not applied:</b> {escape(str(error))}"
            message.value = f'<div class="mdw-refusal tex2jax_ignore" role="alert">{markup}</div>'

    go = button("Simulate", "flask", "Take this model's place", simulate)
    lead = widgets.HTML(note("These atoms can have a real potential:"))
    return row(lead, menu, go, message)
