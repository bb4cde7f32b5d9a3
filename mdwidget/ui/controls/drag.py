"""Dragging an atom: a transient harmonic tether from the atom towards the pointer."""

import contextlib
import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...analysis.strain import stretch_since
from ...base.checks import Floats, Indices
from ...core import switching
from ...core.ledger import DRAG
from ...forces.catalogue.external import Tether
from ...forces.interaction import Interaction
from ...forces.transient import DRAG_SPRING, TOO_FAST_KT
from ...model.box import minimum_image
from ...plotting.style import display_radii
from ...simulation import Simulation
from ..runtime.session import Session
from ..runtime.worker import Worker

PATIENCE = 2.0  # seconds without a word from the view that holds an atom, after which the drag ends
_PHASE = 0.05  # radians of the spring's vibration per step. Verlet fails at 2.
_STRETCH = 0.8  # of the atom's radius: the furthest that the anchor is ever put from it
_MOST_ENERGY = 60.0  # kJ/mol in the stretched spring: enough to pull an ion from salt


@dataclass(frozen=True)
class _Pull:
    atom: int
    start: Floats  # where the view showed the atom when it was grabbed, nm
    to: Floats


def spring(simulation: Simulation, atom: int | Indices) -> tuple[Any, Any]:
    """The stiffness and the longest stretch. They move an atom at most some 4% of its radius a step."""
    system = simulation.system
    stretch = _STRETCH * display_radii(system.sigma[atom])
    stiffness = system.mass[atom] * (_PHASE / simulation.integrator.dt) ** 2
    return np.minimum(stiffness, 2 * _MOST_ENERGY / stretch**2), stretch


def slack_spring() -> Interaction:
    """The drag's term with zero stiffness. It has the same kernel as a drag of any atom."""
    term: Interaction = Tether([[0]], name=DRAG_SPRING, k=0.0, x0=0.0, y0=0.0, z0=0.0)
    return term


class Drag:
    """Takes a view's "pull" and "release" messages.

    The spring's anchor is kept near the atom, and the atom is damped while the pointer moves or it is far
    too fast. So however the pointer shakes it, nothing goes faster than the time step allows.
    """

    def __init__(self, session: Session) -> None:
        self._session, self._simulation = session, session.simulation
        self._slack = slack_spring()
        self._pull: _Pull | None = None
        self._heard_at = 0.0
        self._changing = False  # the term is being added or removed
        self._held: _Pull | None = None  # as last applied
        self._image = np.zeros(3)  # from the view's wrapped coordinates to the atom's own
        self._image_of: tuple[Floats, float] | None = None  # the box, which may deform, and the time
        self._last_applied: tuple[object, int] = (None, 0)  # the history and step at the last pull
        self._drift: Floats | None = None  # the centre of mass's velocity, if only the drag can change it
        self._kT = 0.0  # when the atom was grabbed
        self._watchdog = Worker("mdwidget-drag", self._watch, lambda error: self._release())

    def receive(self, message: Mapping[str, Any]) -> None:
        if message.get("type") == "release":
            self._release()
        elif message.get("type") == "pull" and (pull := self._parsed(message)):
            self._pull, self._heard_at = pull, time.perf_counter()
            self._watchdog.wake()

    def follow(self, *, playing: bool = True) -> None:
        """Call between runs, with the simulation's lock. Only a pull on atoms that move changes anything."""
        if self._changing:
            return
        pull = self._pull
        active = self._is_in(self._simulation)
        if pull and not active and (not playing or np.array_equal(pull.start, pull.to)):
            return
        if active != (pull is not None):
            self._changing = True
            self._session.compile(self._add_or_remove)
        elif pull is not None:
            with self._booking():
                self._apply(pull)
        if (branch := self._session.branch) is not None and self._is_in(branch):
            self._session.compile(lambda: self._is_in(branch) and branch.remove(DRAG_SPRING))  # type: ignore[func-returns-value]

    def close(self) -> None:
        self._watchdog.close()
        self._pull = None
        self._remove()

    def _parsed(self, message: Mapping[str, Any]) -> _Pull | None:
        system, atom = self._simulation.system, message.get("atom")
        try:
            points = np.array([message.get("start"), message.get("to")], dtype=np.float64)
        except (TypeError, ValueError):
            return None
        known = type(atom) is int and 0 <= atom < system.n_atoms and system.inverse_mass[atom] > 0
        if not (known and points.shape == (2, 3) and np.all(np.abs(points) < 1e9)):
            return None
        return _Pull(message["atom"], *points)

    def _watch(self) -> float | None:
        if self._pull is None:
            return None
        if time.perf_counter() - self._heard_at < PATIENCE:
            return PATIENCE / 4
        self._release()
        return None

    def _release(self) -> None:
        self._pull = None
        self._session.runner.wake()
        self._watchdog.wake()

    def _is_in(self, simulation: Simulation) -> bool:
        """Whether it has this drag's spring. By identity, so that another widget's drag is left alone."""
        return any(term.traced is self._slack.traced for term in simulation.interactions)

    def _add_or_remove(self) -> None:
        sim = self._simulation
        try:
            if self._pull is None:
                self._remove()
            elif DRAG_SPRING not in (term.name for term in sim.interactions):
                self._add()
                if self._pull is None:
                    self._remove()
            elif not self._is_in(sim):
                self._pull = None  # another widget's drag has the name
        except Exception:
            self._pull = None
            raise
        finally:
            self._changing = False

    def _add(self) -> None:
        sim = self._simulation

        def slack() -> Interaction:
            x0, y0, z0 = np.array(sim.positions[0])  # in the atom's own image, as later anchors are
            return self._slack.replace(x0=x0, y0=y0, z0=z0)

        # Compiled first, so that the atoms move on meanwhile.
        switching.prepare(sim.stepper, (*sim.interactions, slack()), [*sim.enabled, DRAG_SPRING])
        with sim.lock, self._booking():
            isolated = not (sim.context.forcefield.is_external or len(sim.system.fixed))
            self._drift, self._held = self._centre_velocity() if isolated else None, None
            self._kT = sim.context.kT
            sim.add(slack())

    def _remove(self) -> None:
        sim = self._simulation
        if not self._is_in(sim):
            return
        switching.prepare(sim.stepper, sim.interactions, {*sim.enabled} - {DRAG_SPRING})
        with sim.lock, self._booking():
            if self._is_in(sim):  # a rewind may have taken it meanwhile
                sim.remove(DRAG_SPRING)
            # Left in, the drag's momentum would pass for heat and for diffusion ever after.
            if self._drift is not None and self._held is not None and self._last_applied[0] is sim.history:
                sim.velocities = np.asarray(sim.velocities) + self._drift - self._centre_velocity()
        self._drift = self._held = None

    @contextlib.contextmanager
    def _booking(self) -> Iterator[None]:
        """Book all changes to the ledger's drag account. Hold the simulation's lock."""
        self._simulation.stepper.account = DRAG
        try:
            yield
        finally:
            self._simulation.stepper.account = None

    def _centre_velocity(self) -> Floats:
        sim = self._simulation
        velocity: Floats = np.average(np.asarray(sim.velocities), axis=0, weights=sim.system.mass)
        return velocity

    def _apply(self, pull: _Pull) -> None:
        sim, held, (history, step) = self._simulation, self._held, self._last_applied
        position = np.asarray(sim.positions)[pull.atom]
        same = held is not None and held.atom == pull.atom and np.array_equal(held.start, pull.start)
        if not same or history is not sim.history:
            away = position - pull.start
            self._image, step = away - minimum_image(away, sim.box), sim.step
        elif step == sim.step:
            return  # while paused, moving the anchor would only fill the ledger
        elif self._image_of and self._image_of[0] is not sim.box:
            self._image = self._image @ stretch_since(sim, *self._image_of)
        self._image_of = None if sim.box is None else (sim.box, sim.time)
        self._held, self._last_applied = pull, (sim.history, sim.step)
        stiffness, stretch = map(float, spring(sim, pull.atom))
        reach = (pull.to + self._image - position) * (np.arange(3) < sim.system.dimensions)
        x0, y0, z0 = position + reach * stretch / max(stretch, float(np.linalg.norm(reach)))
        spring_now = next(term for term in sim.interactions if term.name == DRAG_SPRING)
        anchor = spring_now.x0, spring_now.y0, spring_now.z0
        if not (same and spring_now.k == stiffness and np.allclose(anchor, (x0, y0, z0), rtol=0, atol=1e-9)):
            sim.update(DRAG_SPRING, indices=[[pull.atom]], k=stiffness, x0=x0, y0=y0, z0=z0)
        mass, velocities = sim.system.mass[pull.atom], np.array(sim.velocities)
        moved = held is not None and not np.array_equal(held.to, pull.to)
        too_fast = mass * np.sum(velocities[pull.atom] ** 2) / 2 > TOO_FAST_KT * self._kT
        if sim.step > step and (moved or too_fast):
            frequency = math.sqrt(stiffness / mass)
            velocities[pull.atom] *= math.exp(-frequency * (sim.step - step) * sim.integrator.dt)
            sim.velocities = velocities
