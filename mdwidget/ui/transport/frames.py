"""What a view is told about a simulation. The other half is frontend/src/transport/protocol.ts."""

import functools
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Any

import numpy as np

from ...core.history import Event
from ...forces.transient import is_transient
from ...plotting import cartoon, style
from ...simulation import Simulation
from . import geometry
from .layout import Drawn, Layout, Visible
from .slicing import Filter

PLOT_ROWS = 900  # half a minute of play


@dataclass(frozen=True)
class Frame:
    header: dict[str, Any]
    drawn: Drawn
    rows: bytes  # float64 (samples, 2 + terms): ps, then kinetic and term energies per atom; NaN when off
    _attached: list[bytes] = field(default_factory=list)

    @functools.cached_property
    def positions(self) -> bytes:
        """Of the drawn atoms: float32 (atoms, 3), in nm."""
        return self.drawn.positions.astype("<f4").tobytes()

    @property
    def buffers(self) -> list[bytes]:
        return [self.positions, self.rows, *self._attached]

    def attach(self, name: str, data: Any = None, **buffers: bytes) -> None:
        """A view finds these in `frame.extras[name]`. `data` is for JSON, and so may hold no NaN."""
        places = {key: len(self.buffers) + index for index, key in enumerate(buffers)}
        self._attached.extend(buffers.values())
        self.header.setdefault("extras", {})[name] = {"data": data, "buffers": places}


@dataclass(frozen=True)
class _Row:
    time: float
    kinetic: float
    energies: dict[str, float]


class FrameEncoder:
    """Encodes a simulation as frames, each with the energies and toggles since the one before.

    It keeps the plotted samples itself, because the simulation's history thins them as they age.
    Hold the simulation's lock around `opening` and `frame`.
    """

    def __init__(self, simulation: Simulation, like: "FrameEncoder | None" = None) -> None:
        """It draws the atoms that the other branch's encoder does, if that is given."""
        self._simulation = simulation
        self.filter: Filter = like.filter if like else Filter()
        system = simulation.system
        self.visible: Visible = like.visible if like else Visible(system, cartoon.opening_atoms(system))
        self._layout: Layout | None = None  # the last that was sent
        self._rows: deque[_Row] = deque(maxlen=PLOT_ROWS)
        self._names: list[str] = []
        self._history: object = None
        self._box, self._images = (
            simulation.box,
            geometry.images(simulation.box, simulation.system.dimensions),
        )
        self._step = -1
        self._revision = -1
        self._last_event: Event | None = None

    @property
    def behind(self) -> bool:
        """Whether the simulation has changed since the last frame."""
        return (self._simulation.step, self._simulation.revision) != (self._step, self._revision)

    def opening(self, extend: Callable[[Frame], None]) -> dict[str, Any]:
        """All that a view needs to draw itself before its first message."""
        frame = self.frame(playing=False, fresh=True)
        extend(frame)
        return {
            "atoms": geometry.opening_atoms(self._simulation),
            "plots": {"kinetic": style.KINETIC_COLOUR, "total": style.TOTAL_COLOUR, "rows": PLOT_ROWS},
            "header": frame.header,
            "buffers": frame.buffers,
        }

    def frame(self, *, playing: bool, fresh: bool) -> Frame:
        """The present state. A fresh frame carries the whole of the plots."""
        sim = self._simulation
        if sim.history is not self._history:
            self._history, self._step = sim.history, -1
            self._rows.clear()
            fresh = True
        terms, _ = sim.context.forcefield.persistent()
        names = [term.name for term in terms]
        fresh = fresh or names != self._names
        self._names = names

        rows = self._new_rows()
        self._rows.extend(rows)
        events = sim.history.events
        if not fresh:
            events = [*takewhile(lambda event: event is not self._last_event, reversed(events))][::-1]
        self._last_event = events[-1] if events else self._last_event
        self._step, self._revision = sim.step, sim.revision

        if (box := sim.box) is not self._box:
            self._box, self._images = box, geometry.images(box, sim.system.dimensions)
        colours = style.term_colours(names)
        drawn = self.visible.draw(
            np.asarray(sim.positions), box, self.filter.slice, self.filter.kept(sim), self._layout
        )
        header = {
            "playing": playing,
            "step": sim.step,
            "time": sim.time,
            "temperature": sim.temperature(),
            "box": None if box is None else box[: sim.system.dimensions].tolist(),
            "images": self._images,
            "sweep": geometry.swept_boxes(sim),
            "shift": drawn.shift.tolist(),
            "layoutSerial": drawn.layout.serial,
            "fresh": fresh,
            "terms": [
                {"name": t.name, "label": t.label, "colour": colours[t.name], "on": t.name in sim.enabled}
                for t in terms
            ],
            "markers": [
                {"time": event.time, "name": event.name, "on": event.enabled}
                for event in events
                if event.time >= self._rows[0].time and not is_transient(event.name)
            ],
        }
        frame = Frame(header, drawn, self._table(list(self._rows) if fresh else rows))
        if fresh or drawn.layout is not self._layout:
            self._layout = drawn.layout
            frame.attach("layout", drawn.layout.data, **drawn.layout.buffers)
        return frame

    def _new_rows(self) -> list[_Row]:
        """The samples of runs made from other cells, then the present."""
        if not self.behind:
            return []
        sim = self._simulation
        step, latest = sim.step, islice(reversed(sim.history.samples), PLOT_ROWS)
        missed = [*takewhile(lambda sample: sample.step > self._step, latest)][::-1]
        rows = [_Row(sample.time, sample.kinetic, sample.energies) for sample in missed if sample.step < step]
        return [*rows, _Row(sim.time, sim.kinetic_energy(), sim.energies())]

    def _table(self, rows: list[_Row]) -> bytes:
        table = np.empty((len(rows), 2 + len(self._names)), dtype="<f8")
        for line, row in zip(table, rows, strict=True):
            line[:] = row.time, row.kinetic, *(row.energies.get(name, math.nan) for name in self._names)
        table[:, 1:] /= self._simulation.system.n_atoms
        return table.tobytes()
