"""The forces of an OpenMM System as tables of plain numbers, and what is refused among them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...base.checks import Floats, Indices
from .barostats import BAROSTATS

# For each class: the word in its getters' names, its atoms per row, and all its numbers per row.
_BONDED = {
    "HarmonicBondForce": ("Bond", 2, 4),
    "HarmonicAngleForce": ("Angle", 3, 5),
    "PeriodicTorsionForce": ("Torsion", 4, 7),
    "RBTorsionForce": ("Torsion", 4, 10),
}
CUSTOM = (
    "CMAPTorsionForce", "CustomBondForce", "CustomAngleForce", "CustomTorsionForce", "CustomExternalForce",
    "CustomCompoundBondForce", "CustomNonbondedForce", "CustomGBForce",
)  # fmt: skip
_OTHERS = "AndersenThermostat", "NonbondedForce", "GBSAOBCForce", "CMMotionRemover"
_KNOWN = (*_BONDED, *BAROSTATS, *CUSTOM, *_OTHERS)
_REMEDIES = {  # by how the class's name starts
    ("Drude", "Amoeba", "Hippo"): "choose a force field with fixed charges, such as amber14-all.xml",
    ("Custom",): "take it out with system.removeForce, then write its energy as a term for sim.add",
    ("",): "take it out with system.removeForce, if you can do without it",
}


def plain(value: Any) -> Any:
    """The number that one of OpenMM's getters returned. Their units are ours, but for pressure in bar."""
    return value.value_in_unit(value.unit) if hasattr(value, "unit") else value


def table(getter: Callable[[int], Any], count: int, width: int) -> Floats:
    return np.array([[plain(x) for x in getter(i)] for i in range(count)], np.float64).reshape(count, width)


class Nonbonded(NamedTuple):
    force: Any
    particles: Floats  # rows of charge, sigma, epsilon
    exceptions: Floats  # rows of i < j, charge product, sigma, epsilon, sorted

    @classmethod
    def read(cls, force: Any) -> Nonbonded:
        rows = table(force.getExceptionParameters, force.getNumExceptions(), 5)
        rows[:, :2].sort(axis=1)
        particles = table(force.getParticleParameters, force.getNumParticles(), 3)
        return cls(force, particles, rows[np.lexsort((rows[:, 1], rows[:, 0]))])

    @property
    def pairs(self) -> Indices:
        return self.exceptions[:, :2].astype(np.int32)


class Forces:
    """The forces of an OpenMM System. `problems` says which cannot be represented."""

    def __init__(self, system: Any) -> None:
        self._system, self._all = system, system.getForces()
        self._bonded = [(force, name, _bonded_rows(force)) for name in _BONDED for force in self.of(name)]
        # OpenMM switches a barostat off by a frequency of 0.
        self.barostats = [
            (force, name) for name in BAROSTATS for force in self.of(name) if force.getFrequency()
        ]
        self.nonbonded = [Nonbonded.read(force) for force in self.of("NonbondedForce")]
        # One force may hold the charges and another Lennard-Jones.
        self.charged = [n for n in self.nonbonded if n.particles[:, 0].any() or n.exceptions[:, 2].any()]
        self.sized = [n for n in self.nonbonded if n.particles[:, 2].any() or n.exceptions[:, 4].any()]
        # Each with rows of charge, radius and scale.
        self.solvents = [
            (force, table(force.getParticleParameters, force.getNumParticles(), 3))
            for force in self.of("GBSAOBCForce")
        ]
        self.problems = [*self._unknown(), *self._nonbonded_problems(), *self._solvent_problems()]

    def describe(self, force: Any) -> str:
        """Its class and its place in the System, and any name of its own."""
        name, index = _class_name(force), next(k for k, each in enumerate(self._all) if each is force)
        own = f", {force.getName()!r}" * (force.getName() != name)
        return f"{name} (force {index}{own})"

    def of(self, *names: str) -> list[Any]:
        return [force for force in self._all if _class_name(force) in names]

    def rows(self, name: str) -> Floats:
        """The atoms and parameters of all the bonded forces of that class, in one table."""
        tables = [rows for _, kind, rows in self._bonded if kind == name]
        return np.concatenate([np.zeros((0, _BONDED[name][2])), *tables])

    def without_images(self) -> Iterator[tuple[str, str, Indices]]:
        """Each force whose rows ignore the box: its name, the setter that changes that, and the atoms."""
        for force, name, rows in self._bonded:
            if not force.usesPeriodicBoundaryConditions():
                yield name, "setUsesPeriodicBoundaryConditions", rows[:, : _BONDED[name][1]].astype(np.int32)
        for one in self.nonbonded:
            if not one.force.getExceptionsUsePeriodicBoundaryConditions():
                acting = one.exceptions[:, [2, 4]].any(axis=1)
                if one.force.getNonbondedMethod() in (one.force.Ewald, one.force.PME):
                    acting |= one.particles[one.pairs, 0].all(axis=1)  # it is taken out of the mesh
                setter = "setExceptionsUsePeriodicBoundaryConditions"
                yield "an exception of NonbondedForce", setter, one.pairs[acting]

    def _unknown(self) -> Iterator[str]:
        for force in self._all:
            if (name := _class_name(force)) not in _KNOWN:
                remedy = next(text for starts, text in _REMEDIES.items() if name.startswith(starts))
                yield f"{self.describe(force)}: {remedy}"
        if len(self.barostats) > 1:
            yield f"more than one barostat ({', '.join(name for _, name in self.barostats)}): keep one"
        if len(self.of("AndersenThermostat")) > 1:
            yield "more than one AndersenThermostat: keep one"

    def _solvent_problems(self) -> Iterator[str]:
        for force, rows in self.solvents:
            if len(rows) != (n := self._system.getNumParticles()):
                yield f"GBSAOBCForce with {len(rows)} particles, not {n}: add one for each"
            elif any(not np.array_equal(one.particles[:, 0], rows[:, 0]) for one in self.charged):
                yield "GBSAOBCForce with other charges than the NonbondedForce: give both the same"
            if self._system.usesPeriodicBoundaryConditions() and not force.usesPeriodicBoundaryConditions():
                yield "GBSAOBCForce in open space beside a periodic force: make both periodic, or neither"
        if len(self.solvents) > 1:
            yield "more than one GBSAOBCForce: keep one"

    def _nonbonded_problems(self) -> Iterator[str]:
        for one in self.nonbonded:
            force, n = one.force, self._system.getNumParticles()
            if len(one.particles) != n:
                yield f"NonbondedForce with {len(one.particles)} particles, not {n}: add one for each"
            if force.getNonbondedMethod() == force.LJPME:
                yield "NonbondedForce with LJPME: use PME with the dispersion correction"
            if force.getNumParticleParameterOffsets() or force.getNumExceptionParameterOffsets():
                yield "NonbondedForce with parameter offsets: add them into the particles and exceptions"
            if not force.getIncludeDirectSpace():
                yield "NonbondedForce without its direct space: call setIncludeDirectSpace(True)"
            if self._system.usesPeriodicBoundaryConditions() and not force.usesPeriodicBoundaryConditions():
                yield "NonbondedForce in open space beside a periodic force: make both periodic, or neither"
            if len(np.unique(one.pairs, axis=0)) < len(one.pairs):
                yield "NonbondedForce with two exceptions for one pair: keep one"
        for what, holders in (("charges", self.charged), ("Lennard-Jones", self.sized)):
            if len(holders) > 1:
                yield f"more than one NonbondedForce with {what}: merge them"
        acting = [*self.charged, *self.sized]
        if any(not np.array_equal(one.pairs, acting[0].pairs) for one in acting):
            yield "NonbondedForces with exceptions for different pairs: list the same pairs in each"


def _bonded_rows(force: Any) -> Floats:
    word, _, width = _BONDED[_class_name(force)]
    return table(getattr(force, f"get{word}Parameters"), getattr(force, f"getNum{word}s")(), width)


def _class_name(force: Any) -> str:
    return type(force).__name__
