"""The line under a term's formula, which says what it acts on."""

from ...core.observables import name_of
from ...expr.mathml import plain_symbol
from ...forces.bias import OfVariables
from ...forces.calculator import Calculator
from ...forces.catalogue.born import GeneralizedBorn
from ...forces.catalogue.ewald import Ewald
from ...forces.custom.cmap import CMAP
from ...forces.custom.nonbonded import CustomGB
from ...forces.interaction import Interaction
from ...forces.metadynamics import Metadynamics
from ...forces.pair import Pair
from ...simulation import Simulation
from . import materials
from .changes import listed

_ENDINGS = {
    "shifted": "shifted to zero at the cutoff",
    "plain": "cut off with no shift",
    "force-shifted": "force-shifted to zero at the cutoff",
    "switched": "switched off smoothly before the cutoff",
}
_SMALL_BOX = " The box is under twice the cutoff, so it is summed over copies of the box, which is slower."


def scope(term: Interaction, sim: Simulation) -> str:
    return _acts_on(term, sim) + " t is the time, in ps." * term.is_driven


def _acts_on(term: Interaction, sim: Simulation) -> str:
    if isinstance(term, Calculator):
        return "It has no formula or sliders: it is called at every step, with all the atoms."
    if isinstance(term, OfVariables):
        return _variables(term, sim)
    if isinstance(term, Ewald):  # type: ignore[arg-type]
        return "For pairs within the cutoff. A mesh adds the rest."
    if term.TAKES_IMAGES:
        ending = _ENDINGS[term.truncation] if isinstance(term, Pair) else ""
        on_host = sim.context.forcefield.all_parts.get(term.name)
        return materials.scope(term, ending) + _SMALL_BOX * bool(on_host and on_host.host)
    if isinstance(term, Pair):
        ending = "at any distance" if term.cutoff is None else _ENDINGS[term.truncation]
        return f"For each pair, {ending}."
    if isinstance(term, GeneralizedBorn):
        return "For each pair, with Born radii B. An atom also has its own, and pays for its open surface."
    if isinstance(term, CustomGB):
        computed = listed([key for key, *_ in term.computed])
        return f"For each pair, once each atom's {computed} are known. Point at it for the rest."
    count = sim.system.n_atoms if term.indices is None else len(term.indices)
    if isinstance(term, CMAP):
        return f"The map is a table of energies, over two torsions in a row. It acts in {count:,} places."
    thing = {"external": "atom", "compound": "group"}.get(term.GEOMETRY, term.GEOMETRY)
    return f"For one {thing}." if count == 1 else f"For each of {count:,} {thing}s."


def _variables(term: OfVariables, sim: Simulation) -> str:
    meanings = [
        f"{plain_symbol(key, term.traced.energy.symbols)} is {name_of(sim.stepper, variable)}"
        + f" ({variable.unit})" * bool(variable.unit)
        for key, variable in term.by_symbol.items()
    ]
    if not isinstance(term, Metadynamics):
        return f"{listed(meanings)}."
    pace = f"Another is left every {term.every:,} steps, lower as a well fills."
    return f"One hill, with its centre at c, where {listed(meanings)}. {pace}"
