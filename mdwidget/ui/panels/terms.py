"""The Terms drawer: the formula and sliders of one interaction at a time, and a box for typing another."""

import functools

from ...forces.interaction import Interaction
from ..controls.checkboxes import TermRow
from ..controls.formula_box import FormulaBox
from ..controls.term_card import TermCard
from ..jupyter import widgets
from ..jupyter.layout import button, close_tree, mark, row
from ..runtime.session import Feature, Session


class Terms(Feature):
    name = "terms"
    title = "Terms"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._seen: tuple[Interaction, ...] | None = None
        self._opening: dict[str, Interaction] = {}  # each term as it first appeared
        self._chosen = ""
        self._cards: dict[str, TermCard] = {}

    def build(self) -> widgets.Widget:
        self._box = FormulaBox(self.session, self._choose)
        self._holder = widgets.Box()
        self._chips = TermRow(self._chip)
        self._show()
        top = row(self._chips.box.add_class("mdw-chips"), self._box.widget)
        return widgets.VBox([top, self._box.notice.widget, self._holder]).add_class("mdw-terms")

    def close(self) -> None:
        for card in list(self._cards.values()):
            close_tree(card.widget)

    def _choose(self, name: str) -> None:
        self.session.submit(lambda: setattr(self, "_chosen", name), replaces="chosen term")

    def follow(self) -> None:
        terms = self.session.simulation.interactions
        if terms is not self._seen:
            self._seen, before = terms, self._opening
            self._opening = {
                t.name: before[t.name] if t.name in before and before[t.name].traced is t.traced else t
                for t in self.session.terms
            }
        if self.is_open:
            self._show()

    def _show(self) -> None:
        sim, opening = self.session.simulation, self._opening
        terms = {t.name: t for t in self.session.terms if t.name in opening}
        if self._chosen not in terms:
            self._chosen = next(iter(terms), "")
        self._chips.follow(list(terms.values()))
        for name, chip in self._chips.controls.items():
            chip.description = terms[name].label
            mark(chip, "mdw-current", name == self._chosen)
            mark(chip, "mdw-off", name not in sim.enabled)
        stale = [name for name, card in self._cards.items() if card.opening is not opening.get(name)]
        dropped = [self._cards.pop(name) for name in stale]
        showing = []
        if name := self._chosen:
            if name not in self._cards:
                self._cards[name] = TermCard(self.session, opening[name])
            self._cards[name].follow(terms[name], name in sim.enabled)
            showing.append(self._cards[name].widget)
        self._holder.children = tuple(showing)
        for card in dropped:
            close_tree(card.widget)

    def _chip(self, term: Interaction) -> widgets.Button:
        choose = functools.partial(self._choose, term.name)
        return button(term.label, "", "Show its formula and sliders", choose)
