"""Two branches from one state: A is the simulation itself, and B a fork that steps in time with it."""

import contextlib
import functools

from ...core.stability import UnstableError
from ...forces.registry import catalogue_name
from ...simulation import Simulation
from ..controls import checkboxes
from ..jupyter import widgets
from ..jupyter.layout import button, mark, note, row
from ..physics.changes import listed
from ..runtime.session import BranchError, Feature, Session
from ..runtime.switcher import Switcher
from ..runtime.timeline import restore
from ..transport.frames import Frame, FrameEncoder

_BEFORE = "Copies the run as it is now into a branch B, and plays both side by side."
_DURING = "A has the solid curves, and takes all the other controls. B has the dashed ones."

_WALLS = "SoftWalls", "SphericalContainer"  # which only keep atoms in view


class Compare(Feature):
    name = "compare"
    title = "Compare"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._simulation = session.simulation
        self._box: widgets.VBox | None = None
        self._switcher: Switcher | None = None
        self._encoder = session.encoder  # B's own, from the first fork on
        self._stopped_at: tuple[float, float] | None = None  # a calculator that fails may leave them apart
        self._forking = False
        self._offered: list[tuple[str, str]] | None = None
        session.advance = self._advance

    def build(self) -> widgets.Widget:
        self._choice = widgets.Dropdown(description="Switch in B")
        fork = button("Fork", "code-fork", "Start the comparison", self._fork)
        self._checkboxes = checkboxes.TermCheckboxes(self._switch, suffix=" in B")
        self._before = row(self._choice, fork)
        self._during = row(self._checkboxes.row.box, self._keep_button("A"), self._keep_button("B"))
        self._note = widgets.HTML()
        self._box = widgets.VBox([self._before, self._during, self._note])
        self._show()
        return self._box

    def follow(self) -> None:
        branch = self.session.branch
        if branch is not None and not self._in_step(branch):
            self._end(keep_branch=False)
            self.session.inform("The comparison has ended, because a cell moved the run on without B.")
        if self._box is not None:
            self._show()

    def extend(self, frame: Frame, fresh: bool) -> None:
        if (branch := self.session.branch) is not None:
            with branch.lock:
                self._encoder.visible = frame.drawn.layout.visible
                own = self._encoder.frame(playing=frame.header["playing"], fresh=fresh)
                for feature in self.session.features:
                    feature.extend_branch(own, branch, fresh)
            header = own.header | {"caption": self._difference(branch)}
            extras = {f"extra{index}": buffer for index, buffer in enumerate(own.buffers[2:])}
            frame.attach(self.name, header, positions=own.positions, rows=own.rows, **extras)

    def close(self) -> None:
        if self._switcher is not None:
            self._switcher.close()

    def _show(self) -> None:
        branch, switcher = self.session.branch, self._switcher
        offered = [(term.label, term.name) for term in self.session.terms]
        if offered != self._offered:
            self._offered = offered
            self._choice.options = [*offered, ("Nothing", "")]
            telling = [k for k, term in enumerate(self.session.terms) if catalogue_name(term) not in _WALLS]
            self._choice.index = max(telling, default=0)
        if branch is not None and switcher is not None:
            self._checkboxes.follow(branch.interactions, switcher.wanted)
        mark(self._before, "mdw-hidden", branch is not None)
        mark(self._during, "mdw-hidden", branch is None)
        self._note.value = note("Forking…" if self._forking else _BEFORE if branch is None else _DURING)

    def _difference(self, branch: Simulation) -> str:
        labels = {t.name: t.label for t in (*branch.context.forcefield.persistent()[0], *self.session.terms)}
        a, b = self._simulation.enabled, branch.enabled
        changes = [
            f"{word} {listed([label for name, label in labels.items() if name in names])}"
            for word, names in (("with", {*b} - {*a}), ("without", {*a} - {*b}))
            if names & labels.keys()
        ]
        return f"B: {'; '.join(changes)}" if changes else "B"

    # What the user does, on the kernel's thread.

    def _fork(self) -> None:
        if not self._forking and self.session.branch is None:
            self._forking, name = True, self._choice.value
            self.session.compile(lambda: self._prepare(name), self._refused)
            self.session.runner.wake()

    def _switch(self, requests: dict[str, bool]) -> None:
        if (switcher := self._switcher) is not None:
            switcher.request(requests)

    def _keep_button(self, name: str) -> widgets.Button:
        end = functools.partial(self._end, keep_branch=name == "B")
        tooltip = f"End the comparison, and go on with {name}"
        return button(f"Keep {name}", "", tooltip, lambda: self.session.submit(end))

    # On the compiler's thread, while A plays on.

    def _prepare(self, name: str) -> None:
        branch = self._simulation.fork()
        if name:
            branch.prepare({*branch.enabled} ^ {name})
        self.session.submit(lambda: self._begin(branch, name))

    def _refused(self, error: Exception) -> None:
        self._forking = False
        self.session.alert.show_error("The run could not be forked.", error)

    # On the runner's thread.

    def _begin(self, branch: Simulation, name: str) -> None:
        session, self._forking = self.session, False
        with self._simulation.lock:
            restore(branch, self._simulation.stepper.checkpoint())
            self._encoder = FrameEncoder(branch, session.encoder)
            self._switcher = Switcher(
                branch,
                may_prepare=lambda: False,
                on_switch=lambda: session.submit(self._switched),
                after_command=session.runner.wake,
                on_error=session.refused,
            )

            def differ() -> None:
                if name:
                    branch.toggle(name, relax=name not in branch.enabled)

            session.timeline.fork(branch, differ)
        session.request_frame()
        session.play()

    def _switched(self) -> None:
        self.session.on_switch()
        self.session.request_frame()

    def _end(self, *, keep_branch: bool) -> None:
        session, branch = self.session, self.session.branch
        if branch is None:
            return
        self.close()
        self._switcher, self._encoder = None, session.encoder  # so that B's memory is freed
        with self._simulation.lock:
            session.timeline.join(keep_branch=keep_branch)
            if blow_up := session.blow_up:
                if (blow_up.simulation is branch) == keep_branch:
                    session.explain(self._simulation, blow_up.error)
                else:
                    session.play()
        session.request_frame()

    def _in_step(self, branch: Simulation) -> bool:
        """Whether the two are at one time, as nearly as their time steps allow."""
        sim = self._simulation
        together = abs(sim.time - branch.time) <= 0.51 * max(sim.integrator.dt, branch.integrator.dt)
        return together or self._stopped_at == (sim.time, branch.time)

    def _advance(self, steps: int) -> None:
        """Step both branches to one time. If either blows up, both stop where that one was last stable."""
        sim, branch = self._simulation, self.session.branch
        if branch is None:
            self.session.run(sim, steps)
            return
        with sim.lock, branch.lock:
            if not self._in_step(branch):
                return  # `follow` ends the comparison
            self._stopped_at = None
            try:
                self._advance_both(branch, max(steps, _steps_until(sim, branch.time)))
            except Exception:
                self._stopped_at = sim.time, branch.time
                raise

    def _advance_both(self, branch: Simulation, steps: int) -> None:
        sim, start, error = self._simulation, branch.stepper.checkpoint(), None
        try:
            self.session.run(branch, _steps_until(branch, sim.time + steps * sim.integrator.dt))
        except UnstableError as unstable:
            error, steps = BranchError(str(unstable)), _steps_until(sim, branch.time)
        except Exception:  # a calculator's
            if branch.step != start.step:  # going back needs its forces anew
                branch.stepper.restore(start)
            raise
        try:
            self.session.run(sim, steps)
        except Exception:
            branch.stepper.restore(start)
            with contextlib.suppress(UnstableError):
                _run_until(branch, sim.time)
            raise
        if error:
            raise error


def _steps_until(simulation: Simulation, time: float) -> int:
    return max(0, round((time - simulation.time) / simulation.integrator.dt))


def _run_until(simulation: Simulation, time: float) -> None:
    simulation.run(_steps_until(simulation, time))
