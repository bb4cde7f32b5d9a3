"""From a simulation's present state to the engine of its page."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from ...backends.wasm.numbers import ANCHOR, FREEDOM, PULL_STIFFNESS, TEMPERATURE, Numbers, tag
from ...backends.wasm.recorder import Facts, HillGrid, Recorder
from ...base.constants import BOLTZMANN
from ...compiler.step import Step
from ...core.forcefield import parts_of
from ...core.relaxing import atom_size
from ...expr.graph import symbol
from ...forces.bias import OfVariables
from ...forces.calculator import Calculator
from ...forces.geometry import GEOMETRIES
from ...forces.hills import Hills
from ...forces.interaction import Interaction
from ...forces.listed import External
from ...forces.metadynamics import Metadynamics
from ...forces.parts import Parts, StagedPart
from ...forces.placement import ANCHORS, is_uniform
from ...forces.stiffness import stiffness_per_atom
from ...forces.transient import DRAG_SPRING
from ...model.box import cell_of
from ...simulation import Simulation
from ..controls.drag import slack_spring, spring
from ..transport.geometry import MOST_DRAWN_ATOMS
from .placement import Placements
from .sliders import PageTerm
from .tuples import Tuples, groups_of

MOST_TERMS = 48
_SPARE_NODES = 4000, 300  # beyond the hills so far, to either side of one open variable or of each of two


def check(sim: Simulation) -> None:
    """Refuse what only Python can run."""
    field = sim.context.forcefield
    terms, _ = field.persistent()
    for term in (term for term in terms if field.all_parts[term.name].host):
        if isinstance(term, Calculator):
            raise ValueError(
                f"{term.name} is a Python calculator, and a page has no Python: "
                f"call sim.remove({term.name!r}) first, on a fork if you want to keep it"
            )
        raise ValueError(
            f"the box is under twice the cutoff of {term.name}, which only Python can sum over its copies: "
            "export sim.replicate(2, 2, 2) instead"
        )
    for name in sim.stepper.coupling.straining:
        raise ValueError(f"a page's box cannot change, so it can have no {name}: set sim.{name} = None first")
    for count, most, things in (
        (sim.system.n_atoms, MOST_DRAWN_ATOMS, "atoms"),
        (len(terms), MOST_TERMS, "terms"),
    ):
        if count > most:
            raise ValueError(f"a page holds at most {most:,} {things}, not {count:,}: export one with fewer")


class Recorded(NamedTuple):
    recording: dict[str, Any]  # as in page/engine.ts
    blobs: list[bytes]
    terms: list[PageTerm]
    sources: list[str]  # of the layers


class PageEngine:
    """Make it with the simulation's lock, which `record` does not need."""

    def __init__(self, sim: Simulation, controls: Collection[str]) -> None:
        check(sim)
        context, self._controls = sim.context, controls
        self._system, self._precision, self._now = sim.system, sim.precision, sim.stepper.checkpoint()
        now = self._now
        self._numbers = Numbers()
        self._placements = Placements(sim.system, now, self._numbers)
        self._cell, self._atoms = cell_of(now.box, sim.system.dimensions), (now.positions, now.velocities)
        if context.rigid and not now.on_constraints:
            positions = context.rigid.positions(now.positions, self._cell)
            self._atoms = positions, context.rigid.velocities(now.velocities, positions, self._cell)
        self._variables, self._size = now.coupling.inputs(context), atom_size(context)
        self._freedom = {each: context.freedom_under(each) for each in (False, True)}
        self._springs = np.transpose(spring(sim, np.arange(sim.system.n_atoms, dtype=np.int32)))
        self.interactions, self.enabled = now.forcefield.persistent()
        observed = {name: each.variable for name, each in sim.observables.items() if each.variable}
        self.observed = observed if {"plots", "observables"} <= {*controls} else {}
        self.temperature = (
            sim.temperature() if now.integrator.temperature is None else now.integrator.temperature
        )
        self._hills = {
            term.name: self._grid(term, [variable(sim) for variable in term.by_symbol.values()])
            for term in self.interactions
            if isinstance(term, Metadynamics)
        }

    def _grid(self, term: Metadynamics, centre: list[float]) -> Hills:
        """Its hills, with room for those to come."""
        hills = self._now.forcefield.hills.get(term.name) or term.no_hills()
        hills = hills.plus(0.0, 0.0, np.array(centre), term.widths)
        is_open = ~np.array(hills.periodic)
        spare = is_open * _SPARE_NODES[len(centre) - 1]
        coefficients = np.pad(hills.coefficients, np.column_stack([spare, spare]))
        return dataclasses.replace(
            hills, first=tuple((hills.first - spare).tolist()), coefficients=coefficients
        )

    def _parts_of(self, term: Interaction) -> Parts:
        parts = parts_of(term, self._system, self._now.box, False)
        if isinstance(term, External):
            return self._placements.applied(term, parts)
        if isinstance(term, Metadynamics):
            (part,) = term.with_hills(parts, self._hills[term.name]).staged
            return Parts(staged=(dataclasses.replace(part, table=np.zeros(0)),))  # the base holds that
        return parts

    def _hill_grid(self, own: PageTerm) -> HillGrid:
        term, hills = own.term, self._hills[own.term.name]
        assert isinstance(term, OfVariables)
        height = tag(float(own.sliders[0].place)) if own.sliders else term.height
        axes = list(zip(term.widths, hills.spacing, hills.first, hills.periodic, strict=True))
        return HillGrid(hills.coefficients, term.every, height, term.bias_factor, axes)

    def _step(self, numbers: Numbers) -> tuple[Step, dict[str, float]]:
        """With the variables of its operations. Both follow the page's temperature."""
        now, dimensions = self._now, self._system.dimensions
        step = now.coupling.step_with(now.integrator, dimensions, self._precision)
        if now.integrator.temperature is None:
            return step, self._variables
        (kT,) = numbers.linear(np.zeros(1), {TEMPERATURE: np.array([BOLTZMANN])}).tolist()
        values = {name: kT if name.endswith("_kT") else value for name, value in step.numbers.items()}
        constants = np.array(
            [0.0, *(numbers.constant(each, values) for each in step.program.moves.constants)]
        )
        return step._replace(constants=constants[1:]), self._variables | {"kT": kT, "freedom": tag(FREEDOM)}

    def _rows_held(self, parts: Parts) -> int:
        listed = (
            x for x in parts.bonded(*GEOMETRIES) if x.geometry != "external" or not is_uniform(x.energy)
        )
        return sum(len(part.indices) for part in (*listed, *parts.compound))

    def record(self) -> Recorded:
        now, system, numbers, integrator = self._now, self._system, self._numbers, self._now.integrator
        numbers.values[TEMPERATURE] = self.temperature
        terms = [
            PageTerm(term, self._parts_of, system, now.box, numbers, "terms" in self._controls)
            for term in self.interactions
        ]
        hills = {own.term.name: self._hill_grid(own) for own in terms if own.term.name in self._hills}
        recorder, has_thermostat = (
            Recorder(system, self._precision, now.seed, numbers),
            integrator.temperature is not None,
        )
        recorder.start(
            (*self._atoms, self._cell),
            *self._step(numbers),
            {
                "springs": self._springs,
                "term_rows": [self._rows_held(own.parts) for own in terms],
                "placed_rows": self._placements.rows,
                "placed_points": self._placements.points,
            },
            list(hills.values()),
            draw=now.step,
            dt=integrator.dt,
            time_at_zero=now.time - now.step * integrator.dt,
            has_thermostat=has_thermostat,
            stops_drift=integrator.atom_friction is None and (now.coupling.remove_drift or has_thermostat),
            n_terms=len(terms),
            n_energies=len(terms) + len(self.observed),
            n_placed=len(self._placements.rows),
            atom_size=self._size,
        )
        stiffness = [
            stiffness_per_atom(
                {"": now.forcefield.all_parts[own.term.name].at_time(now.time)}, now.positions, now.box
            )
            for own in terms
        ]
        tuples = Tuples(recorder, terms, hills, stiffness, self._freedom)
        ticks = [term.name in self.enabled for term in self.interactions]
        choices = {
            k: (False, True) if "checkboxes" in self._controls else (on,) for k, on in enumerate(ticks)
        }
        recording = {
            "groups": [tuples.group(members, choices) for members in groups_of(terms, hills)],
            "spring": tuples.add(
                {DRAG_SPRING: self._spring()}, Facts({DRAG_SPRING: len(terms) + len(self.observed)})
            ),
            "observed": self._observed(tuples),
            "layers": [{**layer.image._asdict(), "changed": layer.changed} for layer in tuples.layers],
        }
        recording |= recorder.finish()
        return Recorded(recording, list(recorder.blobs), terms, [layer.source for layer in tuples.layers])

    def _spring(self) -> Parts:
        (part,) = slack_spring().parts_in(self._system, self._now.box).listed
        values = {"k": tag(PULL_STIFFNESS)} | {key: tag(ANCHOR + k) for k, key in enumerate(ANCHORS)}
        return Parts(listed=(dataclasses.replace(part, values={**part.values, **values}),))

    def _observed(self, tuples: Tuples) -> int | None:
        """A layer whose energies are the variables' values."""
        parts = {
            f"variable {k}": Parts(
                staged=(StagedPart(x.stages_in(self._system, "s", self._cell.tilted), symbol("s"), {}),)
            )
            for k, x in enumerate(self.observed.values())
        }
        places = {name: k for k, name in enumerate(parts, len(self.interactions))}
        return tuples.add(parts, Facts(places)) if parts else None
