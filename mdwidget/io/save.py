"""A whole simulation in one file. docs/saving.md describes the format, which later releases must read."""

import dataclasses
import os
import warnings
import zipfile
import zlib
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from ..backends.choice import Choice
from ..base import checks
from ..base.interrupts import HeldInterrupt
from ..core import forcefield, straining
from ..core.coupling import Coupling
from ..core.history import Bookmark, Event, Sample
from ..core.ledger import ACCOUNTS, WORK, Ledger, standard_accounts
from ..core.seeding import as_seed
from ..core.stepper import Stepper
from ..forces.calculator import Calculator
from ..forces.hills import Hills
from ..forces.interaction import Interaction
from ..forces.listed import External
from ..forces.metadynamics import metadynamics_terms
from ..forces.placement import Placement
from ..integrate.barostat import Barostat
from ..integrate.deformation import Deformation
from ..integrate.integrators import DefaultStep, Integrator
from ..integrate.motion import with_group
from ..model.box import as_box
from ..model.system import System, as_vectors
from . import archive, stored_observables, stored_terms

FORMAT, VERSION = "mdwidget simulation", 6
_BY_ELEMENT = ("mass", "sigma", "epsilon")
_LABELS = ("elements", "names", "residue_names", "chains", "insertion_codes")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, LookupError, ValueError, TypeError)


def save(stepper: Stepper, path: str | os.PathLike[str]) -> None:
    target = _path(path)
    with stepper.lock, HeldInterrupt():
        now, exact = stepper.checkpoint(), stepper.engine.export()
        observed = stored_observables.stored(stepper)
    system, field, coupling = stepper.engine.system, now.forcefield, now.coupling
    terms, enabled = field.persistent()
    left_out = [[term.name, type(term.calculator).__name__] for term in terms if isinstance(term, Calculator)]
    terms = [term for term in terms if not isinstance(term, Calculator)]
    placed = {term.name: field.placements[term.name] for term in terms if term.name in field.placements}
    tree = {
        "format": FORMAT,
        "version": VERSION,
        "system": _stored_system(system),
        "interactions": [stored_terms.stored(term) for term in terms],
        "placements": [[name, own.start, own.images] for name, own in placed.items()],
        "hills": [
            [name, own.rows, own.spacing, own.first, own.coefficients] for name, own in field.hills.items()
        ],
        "calculators": left_out,
        "enabled": enabled,
        "report": stepper.report,
        "observed": observed,
        "integrator": {"kind": type(now.integrator).__name__, **dataclasses.asdict(now.integrator)},
        "step given": not isinstance(now.integrator.dt, DefaultStep),
        "barostat": coupling.barostat and dataclasses.asdict(coupling.barostat),
        "deformation": coupling.deformation and dataclasses.asdict(coupling.deformation),
        "moving groups": [[group.atoms, group.velocity] for group in coupling.groups],
        "precision": stepper.engine.precision,
        "seed": now.seed,
        "seed given": now.seed_given,
        "step": now.step,
        "epoch": now.epoch,
        "positions": now.positions,
        "velocities": now.velocities,
        "on constraints": now.on_constraints,
        "box": now.box,
        "mesh box": field.box,
        "coupling": {
            "given box": coupling.given_box,
            "state": dict(coupling.state),
            "may drift": coupling.may_drift,
            "remove drift": coupling.remove_drift,
            "centre": coupling.centre,
        },
        "ledger": {"accounts": standard_accounts(now.ledger.accounts), "level": now.ledger.level},
        "history": _stored_history(now.history),
        "engine": {"backend": stepper.choice.name, "arrays": exact},
    }
    archive.write(target, tree)
    _warn_of_calculators(target, left_out)


def _warn_of_calculators(path: Path, left_out: list[list[str]]) -> None:
    if left_out:
        calls = " and ".join(f"sim.add(md.Calculator({kind}(...), name={name!r}))" for name, kind in left_out)
        warnings.warn(
            f"{path} holds the whole run but for its calculators, which are Python objects: after md.load, "
            f"call {calls}",
            UserWarning,
            stacklevel=4,
        )


def load(path: str | os.PathLike[str], choice: Choice, precision: str | None, seed: int | None) -> Stepper:
    source = _path(path)
    reseeded = {} if seed is None else {"seed": seed, "seed given": True}
    try:
        tree = archive.read(source)
        version = tree["version"] if tree["format"] == FORMAT else 0
        if version in range(1, VERSION + 1):
            for migrate in _MIGRATIONS[int(version) - 1 :]:
                tree = migrate(tree)
            stepper = _restored(tree | reseeded, choice, precision or tree["precision"])
            _warn_of_calculators(source, tree["calculators"])
            return stepper
    except (*_DAMAGE, AttributeError, ArithmeticError, RecursionError) as error:
        detail = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise ValueError(
            f"{source} is not a whole file from sim.save ({detail.rstrip('.')}). If it was cut short, "
            "copy it again; if it holds a structure, use md.read"
        ) from error
    raise ValueError(
        f"{source} is in format {tree['format']!r}, version {tree['version']!r}, and this mdwidget reads "
        f"{FORMAT!r} up to version {VERSION}: upgrade mdwidget"
    )


def _from_version_1(tree: dict[str, Any]) -> dict[str, Any]:
    return tree | {
        "placements": [],
        "step given": True,
        "seed given": True,
        "baths": tree["baths"] | {"remove drift": False, "centre": None},
        "history": _stored_history(_history_of_version_1(tree["history"])),
    }


def _from_version_2(tree: dict[str, Any]) -> dict[str, Any]:
    """Its barostat was isotropic, so one side stood for all three."""
    baths, given = tree["baths"], None
    if tree["box"] is not None:
        given = (
            tree["box"] * checks.number("side", baths["given side"], above=0) / np.linalg.norm(tree["box"][0])
        )
    modulus, response, weight = baths["piston"]
    state = {f"friction_{k}": friction for k, friction in enumerate(baths["frictions"])}
    state |= {"modulus": modulus or 0.0, "response": response, "weight": weight}
    return tree | {"deformation": None, "coupling": baths | {"given box": given, "state": state}}


def _from_version_3(tree: dict[str, Any]) -> dict[str, Any]:
    terms = [stored_terms.from_version_3(entry) for entry in tree["interactions"]]
    history = {"work": np.zeros(len(tree["history"]["steps"]))} | tree["history"]
    return tree | {"interactions": terms, "history": history, "hills": [], "calculators": [], "observed": []}


def _from_version_4(tree: dict[str, Any]) -> dict[str, Any]:
    return tree | {"report": ""}


def _from_version_5(tree: dict[str, Any]) -> dict[str, Any]:
    return tree | {"moving groups": []}


_MIGRATIONS = _from_version_1, _from_version_2, _from_version_3, _from_version_4, _from_version_5


def _path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path is a {type(path).__name__}: give a file's name, such as 'state.npz'")
    return Path(path).expanduser()


def _restored(tree: dict[str, Any], choice: Choice, precision: str) -> Stepper:
    system = _system(tree["system"])
    options = dict(tree["integrator"])
    if not tree["step given"]:
        options["dt"] = DefaultStep(checks.number("dt", options["dt"], above=0))
    integrator = Integrator.KINDS[checks.one_of("integrator", options.pop("kind"), Integrator.KINDS)](
        **options
    )
    coupling = _coupling(tree, system.dimensions)
    for atoms, velocity in tree["moving groups"]:
        coupling.groups = with_group(
            coupling.groups, system, system.indices("a moving group", atoms), velocity
        )
    terms = forcefield.as_interactions(map(stored_terms.restored, tree["interactions"]))
    box, mesh_box = (as_box(tree[key], system.dimensions) for key in ("box", "mesh box"))
    if len({each is None for each in (box, mesh_box, coupling.given_box, system.box)}) > 1:
        raise ValueError("its box comes and goes")

    precision = checks.one_of("precision", precision, ("single", "double"))
    stepper = Stepper.create(system, (), integrator, choice, precision, as_seed(tree["seed"]), coupling)
    placements, hills = _placements(tree["placements"], terms, system), _hills(tree["hills"], terms)
    same_box = box is None or mesh_box is None or np.array_equal(box, mesh_box)
    positions, velocities = (
        as_vectors(key, tree[key], system.dimensions, system.n_atoms) for key in ("positions", "velocities")
    )
    ledger = tree["ledger"]
    now = dataclasses.replace(
        stepper.checkpoint(),
        step=checks.whole_number("step", tree["step"]),
        epoch=(checks.whole_number("epoch", tree["epoch"][0]), checks.number("time", tree["epoch"][1])),
        positions=positions,
        velocities=velocities,
        on_constraints=bool(tree["on constraints"]),
        box=box,
        integrator=integrator,
        seed_given=bool(tree["seed given"]),
        forcefield=forcefield.build(
            stepper.engine, box if same_box else mesh_box, terms, tree["enabled"], placements, hills=hills
        ),
        coupling=coupling,
        ledger=Ledger(_accounts(ledger["accounts"]), ledger["level"] and float(ledger["level"])),
        history=_history(tree["history"]),
    )
    stepper.restore(now)
    stepper.report = str(tree["report"])
    for cause in coupling.straining:
        straining.check_system(stepper.context, cause)
    engine = stepper.engine
    alike = (tree["engine"]["backend"], tree["precision"]) == (choice.name, precision)
    if alike and engine.resume(tree["engine"]["arrays"]):
        # Another release may mean something else by the same arrays.
        pairs = (engine.positions(), positions), (engine.velocities(), velocities)
        if not all(np.allclose(*pair, rtol=1e-5, atol=1e-5) for pair in pairs):
            stepper.restore(now)
    for entry in tree["observed"]:
        stored_observables.restore(stepper, entry)
    if any(name in tree["enabled"] for name, _ in tree["calculators"]):
        stepper.pending_account = "toggles"  # as if they had been switched off
    return stepper


def _coupling(tree: dict[str, Any], dimensions: int) -> Coupling:
    stored = tree["coupling"]
    return Coupling(
        tree["barostat"] and Barostat(**tree["barostat"]),
        tree["deformation"] and Deformation(**tree["deformation"]),
        as_box(stored["given box"], dimensions),
        {str(name): checks.number(name, value) for name, value in stored["state"].items()},
        bool(stored["may drift"]),
        bool(stored["remove drift"]),
        None if stored["centre"] is None else checks.vectors("centre", [stored["centre"]], 1)[0],
    )


def _stored_system(system: System) -> dict[str, Any]:
    """The System's arguments, with masses and sizes from the table of elements, which may change."""
    given = system.arguments()
    stored = given | {key: getattr(system, key) for key in _BY_ELEMENT}
    for key in _LABELS:
        if given[key] is not None:
            places = {label: place for place, label in enumerate(dict.fromkeys(given[key]))}
            indices = np.array([places[label] for label in given[key]], "i4")
            stored[key] = {"species": list(places), "of atoms": indices}
    return stored | {"by element": [key for key in _BY_ELEMENT if given[key] is None]}


def _system(stored: dict[str, Any]) -> System:
    arguments = dict(stored)
    by_element = arguments.pop("by element", [])
    for key in _LABELS:
        if (labels := arguments.get(key)) is not None:
            arguments[key] = [labels["species"][index] for index in labels["of atoms"].tolist()]
    system = System(**arguments)
    if by_element:
        implied = system.replace(**dict.fromkeys(by_element))
        if all(np.array_equal(getattr(implied, key), getattr(system, key)) for key in by_element):
            return implied
    return system


def _placements(stored: list[Any], terms: Iterable[Interaction], system: System) -> dict[str, Placement]:
    rows = {term.name: len(term.rows_in(system)) for term in terms if isinstance(term, External)}
    return {
        name: Placement(*(checks.finite_array(name, array).reshape(rows[name], 3) for array in arrays))
        for name, *arrays in stored
    }


def _hills(stored: list[Any], terms: Iterable[Interaction]) -> dict[str, Hills]:
    found, known = {}, {term.name: term.no_hills().periodic for term in metadynamics_terms(terms)}
    for name, rows, spacing, first, coefficients in stored:
        periodic, grid = known[name], checks.finite_array(name, coefficients)
        if {grid.ndim, len(spacing), len(first)} != {len(periodic)} or min(grid.shape) < 4:
            raise ValueError(f"the hills of {name!r} do not fit its variables")
        spacing = tuple(checks.number("spacing", each, above=0) for each in spacing)
        rows = checks.finite_array(name, rows).reshape(-1, 2 + 2 * len(periodic))
        found[name] = Hills(rows, periodic, spacing, tuple(map(int, first)), grid)
    return found


def _accounts(given: dict[str, Any]) -> dict[str, float]:
    return {key: float(given[key]) for key in (*ACCOUNTS, *[WORK] * bool(given.get(WORK)))}


def _stored_history(history: Bookmark) -> dict[str, Any]:
    """The history as arrays. Each sample has the index of its tuple of enabled terms."""
    samples = history.samples[: history.length]
    tuples = {names: k for k, names in enumerate(dict.fromkeys(tuple(s.energies) for s in samples))}
    names = {name: k for k, name in enumerate(dict.fromkeys(name for each in tuples for name in each))}
    totals = [[s.time, s.kinetic, *map(standard_accounts(s.ledger).get, ACCOUNTS)] for s in samples]
    return {
        "names": list(names),
        "tuples": np.array([names[name] for each in tuples for name in each], np.int32),
        "tuple lengths": np.array([len(each) for each in tuples], np.int32),
        "steps": np.array([[s.step, tuples[tuple(s.energies)]] for s in samples], np.int64),
        "totals": np.array(totals, float),
        "energies": np.array([energy for s in samples for energy in s.energies.values()], float),
        "work": np.array([s.ledger.get(WORK, 0.0) for s in samples], float),
        "events": history.events,
    }


def _history(stored: dict[str, Any]) -> Bookmark:
    names = (str(stored["names"][k]) for k in stored["tuples"].tolist())
    tuples = [tuple(islice(names, length)) for length in stored["tuple lengths"].tolist()]
    energies, samples = map(float, stored["energies"].tolist()), []
    rows = zip(stored["steps"].tolist(), stored["totals"].tolist(), stored["work"].tolist(), strict=True)
    for (step, k), (time, kinetic, *accounts), work in rows:
        own = dict(zip(tuples[k], islice(energies, len(tuples[k])), strict=True))
        ledger = _accounts(dict(zip(ACCOUNTS, accounts, strict=True)) | {WORK: work})
        samples.append(Sample(int(step), float(time), float(kinetic), own, ledger))
    return Bookmark(samples, len(samples), _events(stored["events"]), {})


def _events(stored: list[Any]) -> list[Event]:
    return [Event(int(step), float(time), str(name), bool(on)) for step, time, name, on in stored]


def _history_of_version_1(stored: dict[str, Any]) -> Bookmark:
    samples = []
    for step, time, kinetic, energies, ledger in stored["samples"]:
        by_term = {str(name): float(energy) for name, energy in energies}
        samples.append(Sample(int(step), float(time), float(kinetic), by_term, _accounts(ledger)))
    return Bookmark(samples, len(samples), _events(stored["events"]), {})
