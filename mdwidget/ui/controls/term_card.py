"""One interaction in the Terms drawer: its formula, and a slider for each of its numbers."""

import functools
from collections.abc import Callable
from html import escape

from ...core import forcefield, switching
from ...expr.mathml import plain_symbol
from ...forces.catalogue.ewald import Ewald
from ...forces.formula import Formula
from ...forces.interaction import Interaction
from ...forces.listed import External
from ...forces.pair import Pair
from ..jupyter import widgets
from ..jupyter.layout import button, close_tree, row
from ..physics import parameters
from ..runtime.session import Session
from .slider import Dial, Notice

_ENDINGS = {
    "shifted": "shifted to zero at the cutoff",
    "plain": "cut off with no shift",
    "force-shifted": "force-shifted to zero at the cutoff",
    "switched": "switched off smoothly before the cutoff",
}


class TermCard:
    """`opening` is the term as it first appeared. It sets the sliders' ranges, and Restore returns to it."""

    def __init__(self, session: Session, opening: Interaction) -> None:
        self._session, self._sim, self.opening = session, session.simulation, opening
        self._system = self._sim.system
        self._formula, self._note, self._notice = widgets.HTML(), widgets.HTML(), Notice(session)
        self._knobs = {knob.key: knob for knob in parameters.knobs(opening, self._system)}
        self._dials: dict[str, Dial] = {}
        self._numbers: dict[str, float] = {}
        self._term: Interaction | None = None
        self._prepared = ""  # the kernel's source when its twin was last asked for
        self._restore = button("Restore", "", "Back to this term's first values", self._ask_to_restore)
        actions = [self._restore]
        if isinstance(opening, Formula):
            actions.append(button("Remove", "", "Take this term away", self._remove))
        self._grid = widgets.Box().add_class("mdw-dials")
        left = widgets.VBox([self._formula, row(self._note, *actions)]).add_class("mdw-formula")
        self.widget = widgets.Box([left, self._grid, self._notice.widget]).add_class("mdw-card")

    def follow(self, term: Interaction, on: bool) -> None:
        if term is not self._term:
            self._read(term)
        for key, dial in self._dials.items():
            dial.follow(self._numbers[key], *self._knobs[key].limits(self._system, self._sim.box))
        self._restore.disabled = term is self.opening
        if on and self._prepared != self._sim.kernel_source:
            self._prepared = self._sim.kernel_source
            if parameters.from_atoms(term, self._system):
                self._session.compile(self._prepare, lambda error: None)  # the slider would meet it again

    def _read(self, term: Interaction) -> None:
        self._term, values = term, parameters.settings(term, self._system)
        title, equation = escape(term.description), parameters.formula(term, self._system)
        self._formula.value = f'<div class="mdw-equation" tabindex="0" title="{title}">{equation}</div>'
        self._note.value = f'<div class="mdw-note">{escape(self._scope(term))}</div>'
        dropped, dials = self._dials, {}
        for fresh in parameters.knobs(term, self._system):
            key, knob = fresh.key, self._knobs.get(fresh.key)
            number = knob.number(values[key]) if knob else None
            if number is None:
                self._knobs[key], number = fresh, fresh.number(values[key])
                dials[key] = self._dial(fresh, term)
            else:
                dials[key] = dropped.pop(key) if key in dropped else self._dial(self._knobs[key], term)
            self._numbers[key] = number or 0.0
        self._dials = dials
        self._grid.children = tuple(dial.widget for dial in dials.values())
        for dial in dropped.values():
            close_tree(dial.widget)

    def _scope(self, term: Interaction) -> str:
        if isinstance(term, Ewald):  # type: ignore[arg-type]
            return "For pairs within the cutoff. A mesh adds the rest."
        if isinstance(term, Pair):
            return (
                f"For each pair, {'at any distance' if term.cutoff is None else _ENDINGS[term.truncation]}."
            )
        count = self._system.n_atoms if term.indices is None else len(term.indices)
        thing = "atom" if isinstance(term, External) else term.GEOMETRY
        return f"For one {thing}." if count == 1 else f"For each of {count:,} {thing}s."

    def _dial(self, knob: parameters.Knob, term: Interaction) -> Dial:
        label = plain_symbol(knob.key, term.traced.energy.symbols)
        tooltip = f"Multiplies every value of {knob.key}" if knob.is_factor else knob.key
        apply = functools.partial(self._turn, knob)
        return Dial(self._session, label, knob.unit, tooltip, apply, self._notice, whole=knob.whole)

    def _explicit(self, term: Interaction) -> Interaction:
        return term.replace(**parameters.from_atoms(term, self._system))

    def _prepare(self) -> None:
        """A term with a sigma and epsilon of its own has another kernel. Have it ready for the sliders."""
        field = self._sim.context.forcefield
        terms = tuple(self._explicit(t) if self._is_mine(t) else t for t in field.interactions)
        forcefield.build(self._sim.context.engine, self._sim.box, terms, field.enabled, field.placements)

    def _is_mine(self, term: Interaction) -> bool:
        return term.name == self.opening.name and term.traced is self.opening.traced

    def _turn(self, knob: parameters.Knob, number: float) -> None:
        def turned(old: Interaction) -> Interaction:
            new = self._explicit(old) if knob.key in Pair.PROPERTIES else old
            new = new.replace(**{knob.key: knob.setting(number)})
            where = parameters.undefined_at(new, self._system)
            if where is not None and parameters.undefined_at(old, self._system) is None:
                raise ValueError(
                    f"with {number:g}, the energy is infinite or undefined at r = {where:.2g} nm"
                )
            return new

        self._edit(turned)

    def _edit(self, change: Callable[[Interaction], Interaction]) -> None:
        """Overlaps that the change makes are eased apart, as after a tick."""
        switching.change(
            self._sim.stepper,
            lambda old: (tuple(change(t) if self._is_mine(t) else t for t in old.interactions), old.enabled),
            relax=self.opening.name in self._sim.enabled,
        )

    def _ask_to_restore(self) -> None:
        self._notice.clear()
        self._session.compile(lambda: self._edit(lambda _: self.opening), self._refused)

    def _remove(self) -> None:
        def remove() -> None:
            if any(map(self._is_mine, self._sim.interactions)):  # a double click asks twice
                self._sim.remove(self.opening.name)

        self._session.compile(remove, self._refused)

    def _refused(self, error: Exception) -> None:
        if isinstance(error, ValueError):
            self._notice.refuse(f"The term was left as it was: {error}.")
        else:
            self._session.alert.show_error("The term was left as it was.", error)
