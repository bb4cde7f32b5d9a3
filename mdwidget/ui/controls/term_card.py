"""One interaction in the Terms drawer: its formula, and a slider for each of its numbers."""

import functools
from collections.abc import Callable
from html import escape

from ...core import forcefield, switching
from ...expr.mathml import plain_symbol
from ...forces.bias import OfVariables
from ...forces.calculator import Calculator
from ...forces.formula import Formula
from ...forces.interaction import Interaction
from ...forces.pair import Pair
from ..jupyter import widgets
from ..jupyter.layout import button, close_tree, mark, note, row
from ..physics import materials, parameters
from ..physics.scope import scope
from ..runtime.session import Session
from .slider import Notice, ParameterSlider


class TermCard:
    """`opening` is the term as it first appeared. It sets the sliders' ranges, and Restore returns to it."""

    def __init__(self, session: Session, opening: Interaction) -> None:
        self._session, self._sim, self.opening = session, session.simulation, opening
        self._system = self._sim.system
        self._formula, self._note, self._notice = widgets.HTML(), widgets.HTML(), Notice(session)
        self._note.add_class("tex2jax_ignore")  # a name may hold dollar signs
        self._specs = {spec.key: spec for spec in parameters.slider_specs(opening, self._system)}
        self._sliders: dict[str, ParameterSlider] = {}
        self._numbers: dict[str, float] = {}
        self._term: Interaction | None = None
        self._prepared = ""  # the kernel's source at the last `_prepare`
        self._restore = button("Restore", "", "Back to this term's first values", self._ask_to_restore)
        mark(self._restore, "mdw-hidden", isinstance(opening, Calculator))
        actions = [self._restore]
        if isinstance(opening, Formula) or (isinstance(opening, OfVariables) and session.shows("bias")):
            actions.append(button("Remove", "", "Take this term away", self._remove))
        self._grid = widgets.Box().add_class("mdw-sliders")
        left = widgets.VBox([self._formula, row(self._note, *actions)]).add_class("mdw-formula")
        self.widget = widgets.Box([left, self._grid, self._notice.widget]).add_class("mdw-card")

    def follow(self, term: Interaction, on: bool) -> None:
        if term is not self._term:
            self._read(term)
        for key, slider in self._sliders.items():
            slider.follow(self._numbers[key], *self._specs[key].limits(self._system, self._sim.box))
        self._restore.disabled = term is self.opening
        if on and self._prepared != self._sim.kernel_source:
            self._prepared = self._sim.kernel_source
            if parameters.from_atoms(term, self._system):
                self._session.compile(self._prepare, lambda error: None)  # the slider would meet it again

    def _read(self, term: Interaction) -> None:
        self._term, values = term, parameters.settings(term, self._system)
        title = escape(term.description)
        equation = title if isinstance(term, Calculator) else parameters.formula(term, self._system)
        self._formula.value = f'<div class="mdw-equation" tabindex="0" title="{title}">{equation}</div>'
        self._note.value = note(scope(term, self._sim))
        dropped, sliders = self._sliders, {}
        for fresh in parameters.slider_specs(term, self._system):
            key, spec = fresh.key, self._specs.get(fresh.key)
            number = spec.number(values[key]) if spec else None
            if number is None:
                self._specs[key], number = fresh, fresh.number(values[key])
                sliders[key] = self._slider(fresh, term)
            else:
                sliders[key] = dropped.pop(key) if key in dropped else self._slider(self._specs[key], term)
            self._numbers[key] = number or 0.0
        self._sliders = sliders
        self._grid.children = tuple(slider.widget for slider in sliders.values())
        for slider in dropped.values():
            close_tree(slider.widget)

    def _slider(self, spec: parameters.SliderSpec, term: Interaction) -> ParameterSlider:
        label = plain_symbol(spec.key, term.traced.energy.symbols)
        tooltip = f"Multiplies every value of {spec.key}" if spec.is_factor else spec.key
        apply = functools.partial(self._set, spec)
        return ParameterSlider(
            self._session, label, spec.unit, tooltip, apply, self._notice, whole=spec.whole
        )

    def _explicit(self, term: Interaction) -> Interaction:
        return term.replace(**parameters.from_atoms(term, self._system))

    def _prepare(self) -> None:
        """A term with a sigma and epsilon of its own has another kernel. Have it ready for the sliders."""
        field = self._sim.context.forcefield
        terms = tuple(self._explicit(t) if self._is_mine(t) else t for t in field.interactions)
        forcefield.build(self._sim.context.engine, self._sim.box, terms, field.enabled, field.placements)

    def _is_mine(self, term: Interaction) -> bool:
        return term.name == self.opening.name and term.traced is self.opening.traced

    def _set(self, spec: parameters.SliderSpec, number: float) -> None:
        def changed(old: Interaction) -> Interaction:
            new = self._explicit(old) if spec.key in Pair.PROPERTIES else old
            new = new.replace(**{spec.key: spec.setting(number)})
            where = parameters.undefined_at(new, self._system)
            if where is not None and parameters.undefined_at(old, self._system) is None:
                place = f"r = {where:.2g} nm"
                raise ValueError(f"with {number:g}, the energy is infinite or undefined at {place}")
            if new.TAKES_IMAGES and materials.gains_a_step(old, new):
                raise ValueError(f"with {number:g}, the energy would jump where atoms cross the cutoff")
            return new

        self._edit(changed)

    def _edit(self, change: Callable[[Interaction], Interaction]) -> None:
        """Change this term, and remove any overlaps that result, as when a term is switched on."""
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
