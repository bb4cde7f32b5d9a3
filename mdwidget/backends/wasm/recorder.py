"""A CPU engine that runs nothing, and records what a page's memory must hold.

The *base* has the atoms and the step. A *layer* has what `install` adds for some terms: a page enters one by
copying a few words of its state over the base's. So its forces are those of the CPU for just those terms.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...base.checks import Floats
from ...compiler.bind import assemble, bind
from ...compiler.program import Arguments, Program
from ...compiler.stages import TIMES, TIMES_AT
from ...compiler.step import Step
from ...forces.hills import REACH
from ...forces.parts import Parts
from ...integrate.variables import SIZE
from ...model.box import Cell
from ...model.system import System
from ..cpu.engine import CpuEngine
from ..cpu.simd.translate import loop_ir
from ..cpu.state import FIELDS, LANES, ROW, WORD
from ..cpu.threads.slices import Slice
from . import images, toolchain
from .images import Blobs, Image, Segment, words_of
from .loops import dragging, easing, layers, running
from .numbers import NOW, TEMPERATURE, Numbers, tag, tags_in

# The loops that a page calls, or that are called by address, each from the field of its name.
_LOOPS = (
    *(layers.forces, layers.derive, layers.measure, layers.idle, easing.relax),
    *(running.settle, running.resume, running.set_temperature, running.run),
    *(dragging.grab, dragging.pull, dragging.release),
)
_GROUPS_PER_ATOM, _FEWEST_GROUPS = (
    96,
    2**18,
)  # in the list, which never grows: one that is too long goes in pieces


class HillGrid(NamedTuple):
    """A term's hills, which the base holds, so that they outlast its layers."""

    coefficients: Floats
    every: int
    height: float  # or a tag
    bias_factor: float
    axes: Sequence[tuple[float, float, int, bool]]  # the width, the spacing, the first node, and if periodic


@dataclass(frozen=True)
class Facts:
    """What the loops must know of a layer's terms, beside their program."""

    places: Mapping[str, int]  # in `energies`
    cutoffs: Floats = field(default_factory=lambda: np.zeros(0))  # or tags
    stiffness: Floats | None = None
    hills: tuple[str, HillGrid] | None = None
    freedom: int = 0
    is_external: bool = False


class Layer(NamedTuple):
    image: Image
    changed: list[int]  # the words of its state that are not the base's
    source: str


class Recorder(CpuEngine):
    """Call `start`, then `layer` for each, and then `finish`."""

    HAS_THREADS, COMPILER = False, toolchain.compiled

    def __init__(self, system: System, precision: str, seed: int, numbers: Numbers) -> None:
        super().__init__(system, system.inverse_mass, system.dimensions, precision, seed)
        self.numbers, self.blobs, self._leader = numbers, Blobs(), self._slices[0]
        self._layer_words: set[int] = set()

    def _run(self, kernel: str) -> None:
        pass

    def _check_room_for(self, arguments: Arguments) -> None:
        pass

    def start(
        self,
        atoms: tuple[Floats, Floats, Cell],
        step: Step,
        variables: Mapping[str, float],
        arrays: Mapping[str, Any],
        hills: Sequence[HillGrid],
        **fields: float,
    ) -> None:
        """`variables` and the step's constants may hold tags. `arrays` and `fields` are the state's."""
        s, n, leader = self._state, self._n, self._leader
        self.expected = step.program, atoms[2].tilted
        self.load(*atoms)
        program, arguments = assemble({}, self.system)
        self.install(program, self.compile(program), arguments)
        self._use_step(step)
        for name, value in fields.items():
            setattr(s, name, value)
        for name, values in arrays.items():
            leader.fill(name, np.asarray(values))
        own, places = self._arrays["variables"], step.program.places
        for name in variables.keys() & places.keys():
            own[places[name]] = variables[name]
        s.heat_place, s.seed, s.next_watch, s.fit_meshes = places.get("heat", SIZE - 1), self.seed, -1, 0
        leader.fill("kept_variables", own)
        for name in ("first_positions", "kept_positions"):
            leader.allocate(name, n, ROW)[:, :3] = atoms[0]
        leader.allocate("kept_velocities", n, ROW)[:, :3] = atoms[1] * self._free
        leader.allocate("layer_force", s.padded + LANES, ROW)
        leader.allocate("last_moves", n, ROW)
        leader.allocate("drag", dragging.DRAG_SIZE)
        leader.allocate("energies", s.n_energies + 1)  # the last is the spring's
        leader.allocate("layers", s.n_terms + 3)
        every_pair = n * (n // (2 * LANES) + 2)
        s.most_capacity = s.groups_needed = max(
            min(every_pair, max(_FEWEST_GROUPS, _GROUPS_PER_ATOM * n)), s.capacity
        )
        s.list_overflowed = 1
        leader.grow_list()
        s.words, s.layer_forces, s.kept_draw = leader.address, s.forces, s.draw
        self.entries = {each.__name__: self._loop(each) for each in _LOOPS}
        for name in self.entries.keys() & FIELDS.keys():
            setattr(s, name, self.entries[name].address)
        self._base: list[Segment] = [*images.arrays_in(leader), *(each.coefficients for each in hills)]
        self._base_numbers = {images.address_of(each): k for k, each in enumerate(self._base)}
        self._words, self._base_arrays, self._base_field = (
            words_of(leader).copy(),
            {**leader.arrays},
            self._field,
        )

    def _loop(self, loop: Any) -> toolchain.Module:
        printed = partial(loop_ir, loop, self.precision)
        module: toolchain.Module = toolchain.compiled(
            (loop.__name__, self.precision), printed, optimise=True
        )[0]
        return module

    def layer(self, parts: Mapping[str, Parts], facts: Facts) -> Layer:
        """The parts' values may hold tags, and none may be the host's."""
        program, arguments = self._assembled(parts)
        kernels, self._field = self.compile(program), copy.copy(self._base_field)
        self.install(program, kernels, arguments)
        self._fit_meshes()
        own = Slice(self._real, 0, 0)
        own.arrays, words = {**self._arrays}, words_of(own)
        words[:] = words_of(self._leader)
        for name in self.entries.keys() & FIELDS.keys():
            words[WORD[name]] = self._words[WORD[name]]
        if facts.hills:
            own.state.stage_table = facts.hills[1].coefficients.ctypes.data
        changed = np.flatnonzero(words != self._words).tolist()
        self._layer_words.update(changed)
        words[words == self._words] = 0
        self._describe(own, program, parts, kernels.code.columns, facts)
        meshes = [[*vars(mesh).values()] for _, mesh in self._field.meshes]
        held = [own, meshes, [*vars(self._field).values()], [*vars(kernels.code).values()]]
        known = [each for each in images.arrays_in(held) if each is not self._leader]
        image = self._image(own, [], known, self._base_numbers)
        words_of(self._leader)[:] = self._words
        self._arrays.clear()
        self._arrays.update(self._base_arrays)
        return Layer(image, changed, program.source)

    def _assembled(self, parts: Mapping[str, Parts]) -> tuple[Program, Arguments]:
        program, arguments = assemble(parts, self.system)
        values, times = bind(parts, self.system).uniform, tag(NOW + np.arange(len(TIMES), dtype=np.float64))
        if arguments.timetable:
            values |= zip(TIMES, times.tolist(), strict=True)
            if arguments.stages:
                arguments.stages.variables[TIMES_AT : TIMES_AT + len(TIMES)] = times
        constants = np.array([self.numbers.constant(graph, values) for graph in program.constants])
        return program, replace(arguments, constants=constants, timetable=None, reach=0.0)

    def _describe(
        self, own: Slice, program: Program, parts: Mapping[str, Parts], columns: Sequence[str], facts: Facts
    ) -> None:
        s, stages, places = own.state, program.stages, [facts.places.get(name) for name in program.names]
        fixed = [
            (slot, part.energy) for slot, name in enumerate(program.names) for part in parts[name].constant
        ]
        sources = [(slot, layers.IN_SUMS, slot) for slot in range(len(places))]
        sources += [(slot, layers.IS_FIXED, k) for k, (slot, _) in enumerate(fixed)]
        sources += [
            (slot, layers.IN_COLUMN, columns.index(program.columns[k])) for slot, k in program.atom_energies
        ]
        sources += [(slot, layers.IN_STAGES, place) for slot, place in (stages.energies if stages else ())]
        own.fill("energy_sources", np.array([(places[slot], *rest) for slot, *rest in sources], np.int64))
        own.fill("fixed_energies", np.array([energy for _, energy in fixed]))
        own.fill("cutoffs", facts.cutoffs)
        own.fill("stiffness", np.zeros(self._n) if facts.stiffness is None else facts.stiffness)
        s.n_energy_sources, s.n_cutoffs, s.freedom = len(sources), len(facts.cutoffs), facts.freedom
        s.is_driven, s.is_external = program.timed_constants is not None, facts.is_external
        s.words, s.columns_sort = own.address, -1
        if facts.hills and stages:
            name, hills = facts.hills
            staged = [(key, part) for key in program.names for part in parts[key].staged]
            (part, at), *_ = (
                (x[1], at) for x, at in zip(staged, stages.of_terms, strict=True) if x[0] == name
            )
            numbers = [hills.height, hills.bias_factor]
            for key, nodes, axis in zip(part.reports, hills.coefficients.shape, hills.axes, strict=True):
                numbers += at[key], *axis[:3], nodes, axis[3] * math.ceil(REACH * axis[0] / math.tau)
            own.fill("hill_numbers", np.array([*numbers, 0, 0, 0, 0, 1, 0], np.float64))
            s.hill_term, s.hill_every = facts.places[name], hills.every

    def _image(
        self, root: Slice, others: list[Segment], known: list[Segment], base: Mapping[int, int]
    ) -> Image:
        """With the patches that put numbers in the place of its tags."""
        rows: list[list[int]] = []
        held: list[Segment] = []
        for each in images.reachable([root, *others], known, base)[0]:
            if isinstance(each, np.ndarray) and each.dtype.kind == "f":
                targets, sources = tags_in(each.reshape(-1))
                if len(targets):
                    held += targets, sources
                    addresses = map(images.address_of, (each, targets, sources))
                    rows.append([*addresses, len(targets), each.dtype == np.float64])
        root.fill("patches", np.array(rows, np.int64))
        root.state.n_patches = len(rows)
        known = [*known, *held, root.arrays["patches"]]
        return images.image_of(*images.reachable([root, *others], known, base), self.blobs)

    def finish(self) -> dict[str, Any]:
        """The base, and how a page finds its way in it."""
        s, leader = self._state, self._leader
        leader.fill("layer_words", np.array(sorted(self._layer_words)))
        leader.fill("numbers", np.array(self.numbers.values))
        places, slopes = self.numbers.shares()
        leader.fill("share_places", places)
        leader.fill("share_slopes", slopes)
        s.n_layer_words, s.n_shares = len(self._layer_words), len(slopes)
        s.work_out_constants = self.numbers.kernel().address
        return {
            "base": self._image(leader, self._base[1:], [*images.arrays_in(leader)], {})._asdict(),
            "words": WORD,
            "entries": {name: self.blobs.of_kernel(each) for name, each in self.entries.items()},
            "fused": self.blobs.fused,
            "temperature": TEMPERATURE,
        }
