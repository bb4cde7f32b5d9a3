"""When metadynamics leaves its hills: at the steps that are a multiple of its `every`, while it is on."""

from ..forces.metadynamics import Metadynamics, metadynamics_terms
from .context import Context
from .forcefield import ForceField


def depositing(field: ForceField) -> list[Metadynamics]:
    terms = metadynamics_terms(field.interactions) if field.program.stages else []
    return [term for term in terms if term.name in field.enabled]


def steps_to_next_hill(field: ForceField, step: int, most: int) -> int:
    return min([most, *(term.every - step % term.every for term in depositing(field))])


def deposit(context: Context, step: int) -> float:
    """Add the hills that are due. Returns by how much they raise the energy."""
    field = context.forcefield
    if not (due := [term for term in depositing(field) if step % term.every == 0]):
        return 0.0
    before, kT = context.totals(), context.kT
    for term in due:
        centre, hills = field.reported(term.name, before.variables), field.hills.get(term.name)
        hills = term.deposited(hills or term.no_hills(), context.time, centre, before.energies[term.name], kT)
        field = field.with_hills(term, hills)
    context.update_stages(field)
    return context.totals().energy - before.energy
