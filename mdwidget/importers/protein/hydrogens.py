"""Protonation states, and the missing hydrogens from OpenMM's Modeller."""

from typing import Any

from ...model.elements import element
from .chains import is_ring
from .force_field import ForceField
from .residues import AMINO_ACIDS, Atom, Bond, Chain, Residue, as_openmm, counted, distance, listing

NEUTRAL_PH = 7.0
_LONGEST, _COORDINATED = 0.15, 0.28  # nm, of a bond to hydrogen and of one to a metal
_TITRATED = ("ASP", "GLU", "LYS", "CYS")  # each is also the name of its usual variant


def strip(chains: list[Chain]) -> None:
    for residue in (residue for chain in chains for residue in chain if residue.is_standard):
        residue.atoms = residue.heavy


def with_hydrogens(chains: list[Chain], bonds: list[Bond], field: ForceField, ph: float) -> Any:
    """A Modeller of the chains with all their hydrogens."""
    import openmm
    from openmm.app import Modeller

    _discard_misfits(chains, bonds)
    model = Modeller(*as_openmm(chains, bonds))
    residues = [residue for chain in chains for residue in chain]
    metals = [a for r in residues if not r.is_standard for a in r.atoms if _binds_ligands(a)]
    bridged = {atom.residue.index for bond in disulfides(model.topology) for atom in bond}
    ends = {residue for chain in chains if not is_ring(chain) for residue in (chain[0], chain[-1])}
    variants = [
        "CYX" if k in bridged else _variant(residue, residue in ends, metals, field)
        for k, residue in enumerate(residues)
    ]
    model.addHydrogens(pH=ph, variants=variants, platform=openmm.Platform.getPlatformByName("Reference"))
    heads = [
        next(own.residues())
        for own, chain in zip(model.topology.chains(), chains, strict=True)
        if is_ring(chain)
    ]
    if heads:
        model.delete([atom for head in heads for atom in head.atoms() if atom.name in ("H2", "H3")])
    return model


def disulfides(topology: Any) -> list[Any]:
    return [bond for bond in topology.bonds() if all((a.name, a.residue.name) == ("SG", "CYS") for a in bond)]


def _binds_ligands(atom: Atom) -> bool:
    found = element(atom.element)
    return bool(found and found.metal) and atom.element not in ("Li", "Na", "K", "Rb", "Cs")


def _discard_misfits(chains: list[Chain], bonds: list[Bond]) -> None:
    """Hydrogens whose names OpenMM does not know or are of other atoms, and those of a former terminus."""
    for chain in chains:
        for residue in (residue for residue in chain if residue.name in AMINO_ACIDS):
            residue.discard("HXT", *("H2", "H3") * (residue is not chain[0] or is_ring(chain)))
    atoms = [atom for chain in chains for residue in chain for atom in residue.atoms]
    pairs = [(atoms[one.index], atoms[other.index]) for one, other in as_openmm(chains, bonds)[0].bonds()]
    fitting = {atom for pair in pairs if distance(*pair) < _LONGEST for atom in pair}
    for residue in (residue for chain in chains for residue in chain if residue.is_standard):
        named = {atom.name: atom for atom in residue.atoms}
        residue.atoms = [
            a for a in residue.atoms if a.element != "H" or (a in fitting and named[a.name] is a)
        ]


def _variant(residue: Residue, is_end: bool, metals: list[Atom], field: ForceField) -> Any:
    """What Modeller is to make of it. With None, that goes by the hydrogens that it has and by the pH."""

    def binds(name: str) -> bool:
        return any(distance(residue.atom(name), metal) < _COORDINATED for metal in metals)

    if not residue.is_standard:
        if (template := field.template(residue)) is None or residue.atoms != residue.heavy:
            return None
        elements, bonds, _ = template
        return [(h, other) for bond in bonds for h, other in (bond, bond[::-1]) if elements[h] == "H"]
    if is_end and residue.name in _TITRATED:  # force fields have termini in the usual state only
        return residue.name
    if residue.variant is None and residue.name == "CYS" and binds("SG"):
        return "CYX"
    if residue.variant is None and residue.name == "HIS" and (binds("NE2") or binds("ND1")):
        return "HID" if binds("NE2") else "HIE"
    return residue.variant


def describe(topology: Any, residues: list[Residue], given: int, ph: float | None, report: list[str]) -> None:
    """`given` counts the hydrogens that these residues had in the file."""
    kept = sum(len(residue.atoms) - len(residue.heavy) for residue in residues)
    added = sum(atom.element is not None and atom.element.symbol == "H" for atom in topology.atoms()) - kept
    if given > kept:
        report.append(f"Removed {counted(given - kept, 'hydrogen')} of the file.")
    if added > 0:
        report.append(f"Added {counted(added, 'hydrogen')}, for pH {NEUTRAL_PH if ph is None else ph:g}.")
    bridges = [[residues[atom.residue.index] for atom in bond] for bond in disulfides(topology)]
    if bridges:
        pairs = listing(
            f"{a.where}–{b.where}" for a, b in (sorted(b, key=lambda r: r.place) for b in bridges)
        )
        report.append(f"Made {counted(len(bridges), 'disulfide')}: {pairs}.")
    protonated, deprotonated = [], []
    for residue, own in zip(residues, topology.residues(), strict=True):
        names = {atom.name for atom in own.atoms()}
        if names >= {"ASP": {"HD2"}, "GLU": {"HE2"}, "HIS": {"HD1", "HE2"}}.get(own.name, {""}):
            protonated.append(residue)
        elif not names >= {"LYS": {"HZ1", "HZ2", "HZ3"}, "CYS": {"HG"}}.get(own.name, set()):
            deprotonated += [residue] * (not any(residue in bridge for bridge in bridges))
    for title, group in ("Protonated", protonated), ("Deprotonated", deprotonated):
        if group:
            report.append(f"{title}: {listing(group)}.")
