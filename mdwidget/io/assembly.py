"""From what a reader found to a System: the user's choice of elements, and what follows from them."""

import numpy as np

from ..model.elements import VIRTUAL, element, symbols_of
from ..model.system import System
from .formats.content import Content, listing, usual_masses
from .formats.file_units import ANGSTROM
from .formats.name_check import correct_by_distance
from .formats.pair_coeffs import atom_parameters


def system_of(content: Content, chosen: dict[str, str]) -> System:
    """The System, with the `chosen` elements. What had to be assumed is added to the content's notes."""
    notes = content.notes
    if content.box is not None and (not content.box.any() or np.allclose(content.box, ANGSTROM * np.eye(3))):
        content.box = None
    system = System(content.positions, content.box, dimensions=content.dimensions)
    if not content.reduced:
        correct_by_distance(content, system)
    labels = _labels(content, chosen)
    kinds = sorted(set(labels))
    symbols = dict(zip(kinds, symbols_of(kinds), strict=True))
    unknown = {label for label, symbol in symbols.items() if not symbol} - {VIRTUAL}
    mass = content.mass
    if mass is None and unknown:
        mass = usual_masses([symbols[label] or "" for label in labels])
    elif mass is not None and (weightless := (mass >= 0) & (mass < 1e-6)).any():
        notes.append(f"{weightless.sum()} atoms have no mass, and were given 1 amu")
        mass = np.where(weightless, 1.0, mass)
    parameters = atom_parameters(content, labels)
    if content.reduced and not any(symbols.values()):
        parameters = {"sigma": 1.0, "epsilon": 1.0} | parameters
    if (unknown := unknown - {*chosen.values()}) and not content.reduced:
        given = ["a mass of 1 amu"] * (content.mass is None)
        given += ["argon's sigma and epsilon"] * (not parameters)
        notes.append(
            f"found no element for {listing(unknown)}: kept as labels"
            f"{', with ' * bool(given)}{' and '.join(given)}. Pass elements={{name: symbol}} to choose"
        )
    if VIRTUAL in symbols:
        notes.append(f"{labels.count(VIRTUAL)} virtual sites were kept as {VIRTUAL}")
    system = system.replace(
        mass=mass,
        charge=0.0 if content.charge is None else content.charge,
        elements=labels,
        velocities=content.velocities,
        bonds=content.bonds,
        fixed=content.fixed,
        names=content.names,
        residue_names=content.residue_names,
        residue_ids=content.residue_ids,
        chains=content.chains,
        insertion_codes=content.insertion_codes if any(content.insertion_codes) else None,
        **parameters,
    )
    vars(system)["mixing_conflict"] = content.unmixable
    return system


def _labels(content: Content, chosen: dict[str, str]) -> list[str]:
    names, types = content.names, content.types or content.names
    if unused := chosen.keys() - {*names, *types}:
        raise ValueError(f"elements= names {listing(unused)}, but its atoms are {listing({*names, *types})}")
    atoms = list(zip(names, types, content.elements, strict=True))
    guesses = {
        f"{key} as {label}"
        for name, kind, label in set(atoms)
        if name not in chosen and kind not in chosen and element(label)
        for key in {name, kind} & content.doubtful
    }
    if guesses:
        content.notes.append(
            f"guessed elements: {listing(guesses)}. Pass elements={{name: symbol}} to choose"
        )
    return [chosen.get(name) or chosen.get(kind, label) for name, kind, label in atoms]
