"""From a file to an OpenMM System, step by step."""

import contextlib
import random
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from . import contents, heavy_atoms, hydrogens
from .chains import chains_of
from .contents import UnknownResiduesError
from .entry import Entry
from .force_field import ForceField, NoTemplateError
from .residues import Residue
from .solvation import solvate

_ONE_AT_A_TIME = threading.RLock()  # Modeller and the Reference platform draw from global random numbers


class Options(NamedTuple):
    """As `md.protein` has them."""

    leave_out: str | None
    keep: str | None
    ph: float | None
    padding: float
    hydrogen_mass: float | None


class Prepared(NamedTuple):
    system: Any
    model: Any  # a Modeller, with the topology and the positions
    residues: list[Residue]  # for their labels


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    with _ONE_AT_A_TIME:
        state = random.getstate()
        random.seed(seed)
        try:
            yield
        finally:
            random.setstate(state)


def prepare(
    entry: Entry,
    field: ForceField,
    options: Options,
    seed: int,
    stage: Callable[[str], None],
    report: list[str],
) -> Prepared:
    with _seeded(seed):
        residues, bonds = contents.chosen(entry, field, options.leave_out, options.keep, report)
        chains = chains_of(residues, bonds, entry, report)
        stage("Adding missing atoms")
        heavy_atoms.complete(chains, seed, report)
        residues = [residue for chain in chains for residue in chain]
        given = sum(len(residue.atoms) - len(residue.heavy) for residue in residues)
        if options.ph is not None:
            hydrogens.strip(chains)
            for residue in residues:
                residue.variant = None
        ph = hydrogens.NEUTRAL_PH if options.ph is None else options.ph
        stage("Adding hydrogens")
        while True:
            model = hydrogens.with_hydrogens(chains, bonds, field, ph)
            try:
                _add_sites(model, field)
                break
            except NoTemplateError as error:
                residue = _culprit(error, model, field, residues)
                if not residue.is_standard or residue.atoms == residue.heavy:
                    raise UnknownResiduesError(field, [residue], _why(residue), options.leave_out) from None
                report.append(f"The file's hydrogens do not fit {residue}, so all were placed anew.")
                hydrogens.strip(chains)
        hydrogens.describe(model.topology, residues, given, options.ph, report)
        if field.in_water:
            stage("Adding water")
            solvate(model, residues, field, options.padding, report)
        stage("Assigning parameters")
        return Prepared(field.system(model.topology, options.hydrogen_mass), model, residues)


def _add_sites(model: Any, field: ForceField) -> None:
    """As `ForceField.add_sites`, where caps may be patches."""
    from openmm.app import Modeller

    merged = Modeller(field.matchable(model.topology), model.positions)
    if merged.topology is model.topology:
        field.add_sites(model)
        return
    field.add_sites(merged)
    # A cap is no residue by itself here, so the chains that have one stay as they are. They have no sites.
    capped = [
        len([*own.residues()]) > len([*other.residues()])
        for own, other in zip(model.topology.chains(), merged.topology.chains(), strict=True)
    ]
    last = max(k for k, has_cap in enumerate(capped) if has_cap)
    model.delete([*model.topology.chains()][last + 1 :])
    merged.delete([*merged.topology.chains()][: last + 1])
    model.add(merged.topology, merged.positions)


def _culprit(error: NoTemplateError, model: Any, field: ForceField, residues: list[Residue]) -> Residue:
    atoms = [*[*field.matchable(model.topology).residues()][error.index].atoms()]
    middle = [*model.topology.atoms()][atoms[len(atoms) // 2].index]  # which is not of a cap
    return residues[int(middle.residue.index)]


def _why(residue: Residue) -> str:
    if not residue.is_standard:
        return " with these atoms and bonds"
    names = [atom.name for atom in residue.heavy]
    usual = {*contents.heavy_atoms().get(residue.name, names), "OXT"}
    if odd := [name for name in names if name not in usual or names.count(name) > 1]:
        return f" with the atoms {' '.join(dict.fromkeys(odd))}"
    return " as it is bonded here: by itself, or to more than its neighbours in the chain"
