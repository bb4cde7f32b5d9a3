"""What the Terms drawer shows of a material's terms: several functions, each a formula or a table."""

from html import escape
from typing import Any, NamedTuple

import numpy as np

from ...base.checks import Floats
from ...expr.evaluate import evaluate
from ...expr.graph import Real, constant, symbol
from ...expr.mathml import typeset
from ...forces.by_species import names_in, stem_of
from ...forces.interaction import Interaction, TracedEnergy
from ...forces.pair import Pair
from ...forces.tabulated import Tabulated
from ...forces.triplet import Triplet
from ...forces.two_functions import BondOrder, Embedding, TwoFunctions
from ...model.system import System
from . import table_curves, textbook

_MOST_FORMULAS = 4  # of one function that differs by element
_SCOPES = {
    Embedding: "For each atom, in the density \u03c1 from its neighbours j within {}.",
    BondOrder: "For each atom and each neighbour j within {}, with \u03b6 from its other neighbours k.",
    Triplet: "For each atom, and each two of its neighbours within {}.",
    Pair: "For each pair within {}",
}
_NO_STEP, _STEP = 1e-6, 1e-3  # a function at its cutoff, as a share of its size further in


class _Function(NamedTuple):
    name: str
    coordinates: tuple[str, ...]
    given: dict[Any, Real | Floats]  # by the elements that each is for; the key of one for all is ()
    summed_over: str = ""


def _functions(term: Interaction) -> list[_Function]:
    """Its energy, and then what is summed for it."""

    def by_elements(given: Any) -> dict[Any, Any]:
        own = given if isinstance(given, dict) else {(): given}
        return {key: x.energy if isinstance(x, TracedEnergy) else x for key, x in own.items()}

    if isinstance(term, TwoFunctions):
        (summed, inner), (_, outer) = term.FUNCTIONS.items()
        return [
            _Function("U", outer, by_elements(term.energy)),
            _Function(outer[-1], inner, by_elements(term.settings[summed]), "k" if term.BY_ARM else "j"),
        ]
    if isinstance(term, Tabulated):
        r = term.r
        inside = (r > 0) & (r <= max(_cutoffs(term).max(), r[3]))
        over = r[inside] if term.times_r else 1.0
        tables = by_elements(term.energy).items()
        return [_Function("U", ("r",), {key: np.array([r[inside], y[inside] / over]) for key, y in tables})]
    coordinates = ("rij", "rik", "cos_theta") if term.BY_ARM else ("r",)
    return [_Function("U", coordinates, {(): term.traced.energy})]


def _graphs(term: Interaction) -> list[Real]:
    return [x for function in _functions(term) for x in function.given.values() if isinstance(x, Real)]


def _forms(term: Interaction) -> list[textbook.Form]:
    return [form for graph in _graphs(term) if (form := textbook.forms().get(graph.key))]


def _cutoffs(term: Interaction) -> Floats:
    cutoff = term.settings["cutoff"]
    return np.array(list(cutoff.values()) if isinstance(cutoff, dict) else [cutoff or np.inf])


def is_built_in(term: Interaction) -> bool:
    return bool(_forms(term))


def adjustable(term: Interaction) -> list[str]:
    """The settings that get a slider. The cutoff does only if the energy still falls to zero there."""
    used = {
        stem_of(x) if term.BY_ARM else x
        for graph in (term.traced.energy, *_graphs(term))
        for x in graph.symbols
    }
    used |= {"cutoff"} if isinstance(term, Pair) and term.truncation != "plain" else set()
    used -= {key for form in _forms(term) for key in form.fixed}
    outer = {stem_of(x) for x in term.traced.energy.symbols}
    keys = sorted(term.variable_names(), key=lambda key: stem_of(key) not in outer)  # as the formulas come
    return [key for key in (*keys, "cutoff") if key in used]


def markup(term: Interaction, system: System) -> str:
    """The equations, and a picture of each table. Only the system's elements are shown."""
    present, equations, pictures = set(system.species[0]), [], []
    for name, coordinates, given, summed_over in _functions(term):
        own = {key: x for key, x in given.items() if present.issuperset(names_in(key))}
        graphs = {_named(key): x for key, x in own.items() if isinstance(x, Real)}
        if tables := _distinct({key: x for key, x in own.items() if not isinstance(x, Real)}):
            letter = "f" if summed_over else "F" if coordinates == ("rho",) else "\u03c6"
            table = symbol(f"{letter}({coordinates[0]})")
            is_scaled = not summed_over and not any(isinstance(x, Real) for x in given.values())
            is_scaled = is_scaled and "scale" in term.traced.energy.symbols
            graphs[", ".join(tables) if graphs else ""] = symbol("scale") * table if is_scaled else table
            pictures.append(
                table_curves.picture(tables, letter + " (kJ/mol)" * (not summed_over), coordinates[0])
            )
        for elements, graph in list(graphs.items())[:_MOST_FORMULAS]:
            form = textbook.forms().get(graph.key) or textbook.Form(graph)
            equation = typeset(form.graph, coordinates, name=name, summed_over=summed_over)
            words = f"<mtext>&nbsp; for {escape(elements)}</mtext>" * bool(elements)
            equations.append(equation.replace("</math>", f"{words}</math>"))
            equations += [typeset(meaning, (), name=key) for key, meaning in form.where]
            fixed = {key: term.settings[key] for key in form.fixed if key in form.graph.symbols}
            equations += [
                typeset(constant(x), (), name=key) for key, x in fixed.items() if isinstance(x, float)
            ]
        if len(graphs) > _MOST_FORMULAS:
            equations.append(f"<span>and {len(graphs) - _MOST_FORMULAS} more</span>")
    if pictures:
        equations = [f'<div class="mdw-equations mdw-stacked">{"".join(equations)}</div>']
    return f'<div class="mdw-equations">{"".join(equations + pictures)}</div>'


def _named(key: Any) -> str:
    return "\u2013".join(names_in(key))


def _distinct(tables: dict[Any, Floats]) -> dict[str, Floats]:
    """Without a pair's reverse, where that has the same table."""
    kept: dict[tuple[str, ...], Floats] = {}
    for key, table in tables.items():
        if not np.array_equal(kept.get(names_in(key)[::-1], ()), table):
            kept[names_in(key)] = table
    return {_named(key): table[:2] for key, table in kept.items()}


def scope(term: Interaction, ending: str) -> str:
    """What it is summed over, in words. `ending` is a pair term's truncation."""
    cutoffs = _cutoffs(term)
    reach = " to ".join(dict.fromkeys(f"{each:.3g}" for each in (cutoffs.min(), cutoffs.max()))) + " nm"
    first = next(words for kind, words in _SCOPES.items() if isinstance(term, kind)).format(reach)
    if isinstance(term, Pair):
        first += "." if term.truncation == "plain" else f", {ending}."
    has_table = any(not isinstance(x, Real) for each in _functions(term) for x in each.given.values())
    sentences = [first, *{form.words for form in _forms(term)}]
    sentences.append("Each curve is drawn from a table." * has_table)
    sentences.append("A slider changes this term only." * is_built_in(term))
    return " ".join(filter(None, sentences))


def gains_a_step(old: Interaction, new: Interaction) -> bool:
    """Whether a function that fell to zero at the cutoff no longer does."""
    if isinstance(new, Pair) and new.truncation != "plain":
        return False
    return any(was < _NO_STEP and now > _STEP for was, now in zip(_steps(old), _steps(new), strict=True))


def _steps(term: Interaction) -> list[float]:
    """Each formula's share at the cutoff, as the last of its distances goes out to there.

    A value by elements is taken at its largest, so this sees only the likeliest steps of an alloy.
    """
    values = {key: term.settings[key] for key in (*term.traced.parameters, "cutoff")}
    values = {key: max(x.values()) if isinstance(x, dict) else x for key, x in values.items()}
    cutoff, shares = values["cutoff"], []
    for function in _functions(term):
        distances = [x for x in function.coordinates if x in ("r", "rij", "rik")]
        for graph in (x for x in function.given.values() if isinstance(x, Real) and distances):
            at = {x: values.get(x, values.get(stem_of(x), 0.6 * cutoff)) for x in graph.symbols}
            at[distances[-1]] = cutoff * np.linspace(0.5, 1 - 1e-9, 32)
            with np.errstate(all="ignore"):
                sizes = np.abs(evaluate(graph, at)) + np.zeros(32)
                shares.append(float(sizes[-1] / sizes.max()))
    return shares
