"""A parameterised OpenMM System as a Simulation. OpenMM is imported only when one is converted."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...base import checks
from ...base.checks import Floats, Indices
from ...forces.compound import geometry_of
from ...forces.interaction import Interaction
from ...forces.listed import Bond, Listed
from ...forces.stiffness import harmonic_fits, squared_frequencies
from ...integrate.integrators import DefaultStep, Integrator, Langevin, VelocityVerlet
from ...model.box import minimum_image
from ...model.elements import VIRTUAL
from ...model.system import System
from ...simulation import Simulation
from . import atoms, terms
from .barostats import BAROSTATS
from .custom import custom_terms
from .forces import Forces, plain, table
from .sites import virtual_sites

_LONG_STEP, _SHORT_STEP = 0.002, 0.0005  # ps
_SHORTEST_PERIOD = 0.016  # ps, for the long step: C=O takes about 0.024 and C-H 0.011


def from_openmm(
    system: Any, positions: Any, *, topology: Any = None, velocities: Any = None, **keywords: Any
) -> Simulation:
    """A Simulation with the forces, constraints, virtual sites and default box of an `openmm.System`.

    Args:
        system: an `openmm.System`.
        positions: an OpenMM quantity, or plain numbers in nm.
        topology: an `openmm.app.Topology` gives elements and bonds; otherwise masses and forces do.
        velocities: an OpenMM quantity, or plain numbers in nm/ps.
        **keywords: those of Simulation, such as `integrator` and `backend`.

    Raises:
        ValueError: naming all that the System has and mdwidget cannot represent.
    """
    try:
        import openmm
    except ModuleNotFoundError as error:
        remedy = 'in mdwidget\'s folder, run pip install ".[openmm]"'
        raise ModuleNotFoundError(f"from_openmm needs OpenMM: {remedy}") from error
    if not isinstance(system, openmm.System):
        raise TypeError(
            f"system is a {type(system).__name__}: give an openmm.System, as ForceField.createSystem returns"
        )
    forces, n = Forces(system), system.getNumParticles()
    positions = _vectors("positions", positions, openmm.unit.nanometer, n)
    if velocities is not None:
        velocities = _vectors("velocities", velocities, openmm.unit.nanometer / openmm.unit.picosecond, n)
    box = None
    if system.usesPeriodicBoundaryConditions():
        box = np.array([plain(vector) for vector in system.getDefaultPeriodicBoxVectors()])
    sites, skipped = virtual_sites(system, forces.problems), terms.skipped_pairs(forces)
    interactions = [*terms.bonded(forces), *terms.nonbonded(forces, box)] if not forces.problems else []
    custom = custom_terms(forces, skipped, box is not None, (term.name for term in interactions))
    if forces.problems:
        listing = "".join(f"\n- {problem}" for problem in dict.fromkeys(forces.problems))
        raise ValueError(f"this OpenMM System has what mdwidget cannot represent:{listing}")
    if box is not None:
        _check_whole([*forces.without_images(), *_without_images(custom, sites)], positions, box)
    interactions = sorted([*interactions, *(term for _, term in custom)], key=_place_among_checkboxes)

    mass = np.array([plain(system.getParticleMass(i)) for i in range(n)])
    constraints = table(system.getConstraintParameters, system.getNumConstraints(), 3)
    lengths = np.concatenate([forces.rows("HarmonicBondForce")[:, :3], constraints])
    elements, bonds = atoms.elements_and_bonds(topology, mass, lengths)
    is_site = np.isin(np.arange(n), sites[:, 0])
    elements = np.where(is_site, VIRTUAL, elements).tolist()
    fixed, bonds = (mass == 0) & ~is_site, bonds[~is_site[bonds].any(axis=1)]
    if velocities is not None and forces.of("CMMotionRemover") and mass.any():
        velocities = velocities - mass @ velocities / mass.sum()
    properties = terms.pair_properties(forces, n)
    properties["sigma"] = atoms.display_sizes(properties["sigma"], properties["epsilon"], elements, is_site)
    converted = System(
        positions,
        box,
        mass=np.where(fixed, 1.0, mass),
        elements=elements,
        velocities=velocities,
        fixed=fixed,
        bonds=bonds,
        constraints=constraints[~fixed[constraints[:, :2].astype(int)].all(axis=1)],
        virtual_sites=sites,
        **properties,
        **atoms.labels(topology),
    )
    return Simulation(
        converted, interactions, **_with_coupling(keywords, forces, _time_step(interactions, converted))
    )


def _place_among_checkboxes(term: Interaction) -> int:
    """Bonded terms, then Lennard-Jones and other pair terms, then electrostatics and the solvent."""
    if term.name in ("electrostatics", "solvent"):
        return 3 + (term.name == "solvent")
    return 2 if term.name == "lennard_jones_14" else int(not isinstance(term, Listed))


def _without_images(
    custom: list[tuple[Any, Interaction]], sites: Floats
) -> Iterator[tuple[str, str, Indices]]:
    """As `Forces.without_images`. A virtual site always ignores the box in OpenMM."""
    yield "a virtual site", "", sites[:, 1:4].astype(np.int32)
    for force, term in custom:
        if isinstance(term, Listed) and not force.usesPeriodicBoundaryConditions():
            for arm in geometry_of(term.GEOMETRY, term.traced.energy).arms:
                yield type(force).__name__, "setUsesPeriodicBoundaryConditions", term.indices[:, list(arm)]


def _vectors(what: str, value: Any, unit: Any, count: int) -> Floats:
    def bare(item: Any) -> Any:
        if not hasattr(item, "value_in_unit"):
            return item
        if not item.unit.is_compatible(unit):
            raise TypeError(f"{what} are in {item.unit}: give them in a unit such as {unit}")
        return item.value_in_unit(unit)

    value = bare(value)
    return checks.vectors(what, list(map(bare, value)) if isinstance(value, list | tuple) else value, count)


def _check_whole(chains: list[tuple[str, str, Indices]], positions: Floats, box: Floats) -> None:
    """Refuse split molecules: bonded terms always join nearest images, but OpenMM's only on request."""
    for name, remedy, rows in chains:
        vectors = np.diff(positions[rows], axis=1)
        far = np.argwhere(np.abs(vectors - minimum_image(vectors, box)).max(axis=2) > 1e-6)
        if len(far):
            i, j = rows[far[0, 0], far[0, 1] :][:2]
            raise ValueError(
                f"{name} joins atoms {i} and {j} directly, but they are nearer across the periodic box: "
                "give positions with whole molecules" + f", or call its {remedy}(True)" * bool(remedy)
            )


def _time_step(interactions: list[Interaction], system: System) -> float:
    """The long step, unless a bond that is not constrained vibrates too fast for it."""
    parts = {term.name: term.parts_in(system, system.box) for term in interactions if isinstance(term, Bond)}
    fits = harmonic_fits(parts, system.positions, system.box, ["bond"])
    fastest = max((squared_frequencies(fit, system).max() for fit in fits), default=0.0)
    return _SHORT_STEP if fastest > (2 * math.pi / _SHORTEST_PERIOD) ** 2 else _LONG_STEP


def _with_coupling(keywords: dict[str, Any], forces: Forces, dt: float) -> dict[str, Any]:
    """Simulation's keywords, with ours for OpenMM's thermostat and barostat: the ensembles are the same."""
    defaults: dict[str, Any] = {
        "integrator": VelocityVerlet(dt),
        "remove_drift": bool(forces.of("CMMotionRemover")),
    }
    for force, name in forces.barostats:
        if barostat := BAROSTATS[name](force):
            defaults["barostat"] = barostat
            defaults["integrator"] = Langevin(dt=dt, temperature=plain(force.getDefaultTemperature()))
    chosen = defaults | keywords
    if isinstance(chosen["integrator"], Integrator) and isinstance(chosen["integrator"].dt, DefaultStep):
        chosen["integrator"] = dataclasses.replace(chosen["integrator"], dt=dt)
    for thermostat in forces.of("AndersenThermostat"):
        given = chosen["integrator"] if "integrator" in keywords else VelocityVerlet(dt)
        if isinstance(given, VelocityVerlet):
            temperature = plain(thermostat.getDefaultTemperature())
            friction = plain(thermostat.getDefaultCollisionFrequency())
            chosen["integrator"] = Langevin(dt=given.dt, temperature=temperature, friction=friction)
    return chosen
