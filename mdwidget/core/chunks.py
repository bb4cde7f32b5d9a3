"""Steps in chunks. Each is checked for stability, and entered in the history and the ledger."""

import copy
import math

from ..backends.engine import Exploded
from ..integrate.stability import REFERENCE_STEPS
from . import deposition
from .frames import FrameCopies
from .history import Sample
from .ledger import WORK
from .sampling import FIRST_CHUNK
from .stability import Reference, UnstableError, diagnosis, spread_group
from .stepper import Stepper
from .straining import BoxError


def _record(stepper: Stepper) -> None:
    totals = stepper.context.totals()
    sample = Sample(stepper.step, stepper.time, totals.kinetic, dict(totals.energies), stepper.ledger())
    stepper.history.add_sample(sample)


def advance(stepper: Stepper, most: int, copies: FrameCopies | None = None) -> int:
    """Take one chunk of at most `most` steps, and return how many. Chunks grow while it is stable."""
    stepper.settle_seed()
    copies = copies or FrameCopies()
    if not stepper.context.on_constraints:
        with stepper.transaction(moves_atoms=True):
            stepper.open_account("edits")
            stepper.context.constrain(*stepper.context.atoms())
    stepper.ensemble()
    steps = min(most, max(FIRST_CHUNK, stepper.step - stepper.stable_since))
    steps = deposition.steps_to_next_hill(stepper.context.forcefield, stepper.step, steps)
    if stepper.reference is None:
        stepper.prepare_step()
        stepper.stable_kT = stepper.context.kinetic_kT()
    if stepper.reference is None or stepper.step - stepper.reference.step >= REFERENCE_STEPS:
        stepper.reference = Reference.of(stepper.context, stepper.step, stepper.ledger()["error"])
    context, coupling, before = stepper.context, copy.copy(stepper.coupling), stepper.context.totals()
    if math.isfinite(before.continuous):
        _record(stepper)
    context.set_savepoint()
    try:
        reached, heat, work, driving = coupling.advance(context, stepper.clock, stepper.step, steps, copies)
        after = context.totals()
        driving += before.work_ahead - after.work_ahead
        error = after.continuous - before.continuous - heat - work - driving
        if stepper.reference.is_broken_by(stepper.books.accounts["error"] + error, after.kinetic):
            raise Exploded
        driving += deposition.deposit(context, reached)
        amounts = {"heat": heat, "box": work, "cutoffs": after.jump - before.jump, "error": error}
        ledger = stepper.books.after_steps(
            context.totals().energy, **amounts | ({WORK: driving} if driving else {})
        )
        copies.accept(context)
    except BaseException as failure:  # an interrupt too must leave a whole step behind
        context.roll_back()
        if not isinstance(failure, Exploded):
            raise
        if steps > FIRST_CHUNK:
            stepper.stable_since = stepper.step  # approach the explosion in short chunks
            return 0
        cause = str(failure)
        if not isinstance(failure, BoxError):
            cause = diagnosis(context, stepper.step + steps + 1, stepper.stable_kT)
        raise UnstableError(f"{cause} It is back at step {stepper.step}, the last sound state.") from None
    steps, stepper.step, stepper.coupling, stepper.books = reached - stepper.step, reached, coupling, ledger
    _record(stepper)
    if context.forcefield.program.stages and abs(error) > context.kT and (found := spread_group(context)):
        stepper.warning = found
    return steps
