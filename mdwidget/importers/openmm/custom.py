"""OpenMM's custom forces and CMAP as terms. Their expressions stay text, which the terms parse."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ...base.checks import Floats, Indices
from ...forces.catalogue import molecular
from ...forces.custom.base import parameter_key
from ...forces.interaction import LONGEST_NAME, Interaction, snake_case
from .forces import CUSTOM, Forces, plain

# For each class of listed force: its term, and the word in its getters' names.
_LISTED: dict[str, tuple[Callable[..., Interaction], str]] = {
    "CustomBondForce": (molecular.CustomBond, "Bond"),
    "CustomAngleForce": (molecular.CustomAngle, "Angle"),
    "CustomTorsionForce": (molecular.CustomTorsion, "Torsion"),
    "CustomExternalForce": (molecular.CustomExternal, "Particle"),
    "CustomCompoundBondForce": (molecular.CustomCompoundBond, "Bond"),
}
LENNARD_JONES, LENNARD_JONES_14 = (
    ("lennard_jones", "Lennard-Jones"),
    ("lennard_jones_14", "Lennard-Jones 1-4"),
)
_IMPROPERS = "impropers", "Impropers"
# The names that OpenMM's ForceField and its readers of Amber and GROMACS files give: a term's name and label.
_NAMED = {
    **dict.fromkeys(("LennardJones", "LennardJonesForce"), LENNARD_JONES),
    **dict.fromkeys(("LennardJones14", "LennardJonesExceptions"), LENNARD_JONES_14),
    **dict.fromkeys(("Impropers", "ImproperTorsionForce", "HarmonicTorsionForce"), _IMPROPERS),
    "GROMOSBondForce": ("gromos_bond", "GROMOS bonds"),
    "GROMOSAngleForce": ("gromos_angle", "GROMOS angles"),
    "CustomGBForce": ("solvent", "Solvent"),
}
# The forces that those leave unnamed, by their class and how their text starts.
_WRITTEN = {
    ("CustomTorsionForce", ("k*(theta-theta0)^2", "k*min(dtheta,", "0.5*k*(thetap-theta0)^2")): _IMPROPERS,
    ("CustomNonbondedForce", ("(a/r6)^2-b/r6",)): LENNARD_JONES,
    ("CustomNonbondedForce", ("-c/r^4;c=ccoef(",)): ("induced_dipole", "Ion-induced dipoles"),
}


def exclusions_of(force: Any) -> Indices:
    pairs = np.array(_each(force, "getExclusionParticles", "Exclusions"), np.int32).reshape(-1, 2)
    return np.unique(np.sort(pairs, axis=1), axis=0)


def custom_terms(
    forces: Forces, skipped: Indices, periodic: bool, taken: Iterable[str]
) -> list[tuple[Any, Interaction]]:
    """Each force with its term. What cannot be represented is added to the forces' `problems`."""
    found, names = [], set(taken)
    for force in forces.of(*CUSTOM):
        stem, label = name_and_label(force)
        numbered = (f"{stem}_{k}" for k in itertools.count(2))
        name = next(each for each in itertools.chain([stem], numbered) if each not in names)
        try:
            term = _term(force, skipped, periodic, name, label if name == stem else None)
        except ValueError as error:
            forces.problems.append(f"{forces.describe(force)}: {error}")
        else:
            found += [(force, term)] if term else []
            names |= {name} if term else set()
    return found


def name_and_label(force: Any) -> tuple[str, str | None]:
    """With no label, the term has its usual one."""
    kind, given = type(force).__name__, " ".join(force.getName().split())[: LONGEST_NAME - 10]
    if given in _NAMED:
        return _NAMED[given]
    if given and given != kind and given.isprintable():
        return given, None
    for (own, starts), named in _WRITTEN.items():
        if own == kind and "".join(force.getEnergyFunction().split()).startswith(starts):
            return named
    return snake_case(kind.removesuffix("Force")).removesuffix("torsion" * kind.startswith("CMAP")), None


def _term(force: Any, skipped: Indices, periodic: bool, name: str, label: str | None) -> Interaction | None:
    """None for one with no rows."""
    kind = type(force).__name__
    if kind == "CMAPTorsionForce":
        rows = np.array(_each(force, "getTorsionParameters", "Torsions")).reshape(-1, 9)
        maps = [np.reshape(plain(values), (n, n)).T for n, values in _each(force, "getMapParameters", "Maps")]
        used, numbers = np.unique(rows[:, 0], return_inverse=True)
        return molecular.CMAP(rows[:, 1:], [maps[k] for k in used], numbers, name=name) if len(rows) else None
    names = _each(force, "getGlobalParameterName", "GlobalParameters")
    defaults = map(force.getGlobalParameterDefaultValue, range(len(names)))
    settings = dict(zip(_keys(names), defaults, strict=True))
    settings |= {"tables": _tables(force), "name": name, "label": label}
    if kind in _LISTED:
        return _listed(force, *_LISTED[kind], settings)
    if periodic and not force.usesPeriodicBoundaryConditions():
        raise ValueError("it is in open space beside a periodic force, so make both periodic, or neither")
    settings["per_particle"] = _each(force, "getPerParticleParameterName", "PerParticleParameters")
    _keys(settings["per_particle"])
    settings["particles"] = _each(force, "getParticleParameters", "Particles")
    if force.getNonbondedMethod() != force.NoCutoff:
        settings["cutoff"] = plain(force.getCutoffDistance())
    return (_nonbonded if kind == "CustomNonbondedForce" else _generalised_born)(force, skipped, settings)


def _keys(names: list[str]) -> list[str]:
    """Names such as the micro sign and the letter mu differ in OpenMM, but not here."""
    first: dict[str, str] = {}
    for name in names:
        if (other := first.setdefault(parameter_key(name), name)) != name:
            raise ValueError(f"the parameters {other!r} and {name!r} read alike, so rename one")
    return list(map(parameter_key, names))


def _each(force: Any, getter: str, things: str) -> list[Any]:
    return list(map(getattr(force, getter), range(getattr(force, f"getNum{things}")())))


def _tables(force: Any) -> list[tuple[str, Floats, Floats | None, bool]]:
    """OpenMM's values run fastest along the first argument."""
    found = []
    for k in range(force.getNumTabulatedFunctions() if hasattr(force, "getNumTabulatedFunctions") else 0):
        function = force.getTabulatedFunction(k)
        kind, given = type(function).__name__, function.getFunctionParameters()
        axes = int(kind.removesuffix("DFunction")[-1])
        given = [given] if kind == "Discrete1DFunction" else given
        shape, (values, *limits) = (given[:axes], given[axes:]) if axes > 1 else ([-1], given)
        ends = np.reshape(limits, (axes, 2)) if limits else None
        found.append(
            (
                force.getTabulatedFunctionName(k),
                np.reshape(values, shape, order="F"),
                ends,
                function.getPeriodic(),
            )
        )
    return found


def _listed(
    force: Any, make: Callable[..., Interaction], word: str, settings: dict[str, Any]
) -> Interaction | None:
    if not (rows := _each(force, f"get{word}Parameters", f"{word}s")):
        return None
    names = _each(force, f"getPer{word}ParameterName", f"Per{word}Parameters")
    if wrong := [len(row[-1]) for row in rows if len(row[-1]) != len(names)]:
        raise ValueError(f"a row has {wrong[0]} parameters for {len(names)} names, so give one for each")
    _keys([*names, *_each(force, "getGlobalParameterName", "GlobalParameters")])
    settings |= {key: np.array([row[-1][k] for row in rows]) for k, key in enumerate(_keys(names))}
    if make is molecular.CustomCompoundBond:
        settings["periodic"] = force.usesPeriodicBoundaryConditions()
    return make(force.getEnergyFunction(), np.array([np.ravel(row[:-1]) for row in rows]), **settings)


def _check_exclusions(force: Any, skipped: Indices) -> None:
    if not np.array_equal(exclusions_of(force), skipped):
        raise ValueError("it excludes other pairs than the other forces do, so list the same pairs in each")


def _nonbonded(force: Any, skipped: Indices, settings: dict[str, Any]) -> Interaction:
    _check_exclusions(force, skipped)
    settings["tail"] = force.getUseLongRangeCorrection() and force.usesPeriodicBoundaryConditions()
    if force.getUseSwitchingFunction() and "cutoff" in settings:
        settings |= {"truncation": "switched", "switch_distance": plain(force.getSwitchingDistance())}
    computed = _each(force, "getComputedValueParameters", "ComputedValues")
    groups = _each(force, "getInteractionGroupParameters", "InteractionGroups")
    return molecular.CustomNonbonded(force.getEnergyFunction(), computed=computed, groups=groups, **settings)


def _generalised_born(force: Any, skipped: Indices, settings: dict[str, Any]) -> Interaction:
    scopes = {force.SingleParticle: "atom", force.ParticlePairNoExclusions: "all pairs"}
    scopes[force.ParticlePair] = "neighbours" if force.getNumExclusions() else "all pairs"
    computed = [
        (*own, scopes[kind]) for *own, kind in _each(force, "getComputedValueParameters", "ComputedValues")
    ]
    energies = [(text, scopes[kind]) for text, kind in _each(force, "getEnergyTermParameters", "EnergyTerms")]
    if any(each[-1] == "neighbours" for each in (*computed, *energies)):
        _check_exclusions(force, skipped)
    return molecular.CustomGB(computed, energies, **settings)
