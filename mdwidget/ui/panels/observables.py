"""Looks after a run's observables: branch B gets them too, and their errors show in the widget."""

from weakref import WeakSet

from ...core.observables import Observable, observables_of
from ...simulation import Simulation
from ..physics.diagnosis import warning_in_plain_words
from ..physics.observables import failure
from ..runtime.quiet import quietly
from ..runtime.session import Feature, Session
from ..transport.frames import Frame


class Observables(Feature):
    """Their pages are the plot pane's."""

    name = "observables"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._failed: WeakSet[Observable] = WeakSet()
        self._warned = {None, session.simulation.stepper.warning}

    def extend(self, frame: Frame, fresh: bool) -> None:
        """So that B is on a new observable's first page."""
        if branch := self.session.branch:
            _mirror(observables_of(self.session.simulation.stepper), branch)

    def follow(self) -> None:
        session = self.session
        own = observables_of(session.simulation.stepper)
        if branch := session.branch:
            _mirror(own, branch)
        if session.alert.is_warning:  # which matters more, so this waits
            return
        for sim in session.timeline.branches:
            for name, observable in observables_of(sim.stepper).items():
                if observable.error and name in own and own[name] not in self._failed:
                    self._failed.add(own[name])
                    text = failure(sim.observables[name], f"The function that is observed as “{name}”")
                    session.inform(f"{text} The run goes on without those samples.")
                    return
            if (warning := sim.stepper.warning) and warning not in self._warned:
                self._warned.add(warning)
                session.inform(warning_in_plain_words(warning, sim))
                return


def _mirror(own: dict[str, Observable], branch: Simulation) -> None:
    """Have the branch observe what has been added since the fork, and drop what has been closed."""
    with branch.lock:
        theirs = observables_of(branch.stepper)
        for name in theirs.keys() - own.keys():
            branch.observables[name].close()
        for name, observable in own.items():
            if observable.quantity is not None and not (name in theirs and theirs[name].follows(observable)):
                with quietly():
                    branch.observe(name, observable.quantity, observable.trigger.every)
                observables_of(branch.stepper)[name].follow(observable)
