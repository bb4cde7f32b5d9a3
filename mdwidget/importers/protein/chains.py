"""Residues joined into chains, with a plan for each gap: to build the missing loop, or to cap its ends."""

from .entry import Entry
from .residues import AMINO_ACIDS, CAPS, Bond, Chain, Residue, counted, distance, listing

_LONGEST_LOOP = 10  # residues
_LINK, _NEXT_CA, _REACH = 0.2, 0.45, 0.35  # nm: a bond; neighbours' alpha carbons; what a residue can span


def _link(first: Residue, second: Residue) -> float:
    if first.kind != second.kind or not first.is_polymer or first.name == "NME":
        return float("inf")
    tail, head = ("C", "N") if first.kind == "protein" else ("O3'", "P")
    return distance(first.atom(tail), second.atom(head))


def _are_neighbours(first: Residue, second: Residue) -> bool:
    """Also where the atoms of the bond between them are missing, or badly placed."""
    in_a_row = first.chain == second.chain and second.number - first.number in (0, 1)
    in_a_row &= first.kind == second.kind == "protein" and not first.atom("OXT")
    return _link(first, second) < _LINK or (
        in_a_row and distance(first.atom("CA"), second.atom("CA")) < _NEXT_CA
    )


def _pieces(residues: list[Residue]) -> list[Chain]:
    """A residue may be listed out of its order, as some programs do with modified ones."""
    pieces: list[Chain] = []
    for residue in residues:
        if pieces and _are_neighbours(pieces[-1][-1], residue):
            pieces[-1].append(residue)
        else:
            pieces.append([residue])
    for piece in pieces:
        while piece and (
            later := next(
                (p for p in pieces if p and p is not piece and _link(piece[-1], p[0]) < _LINK), None
            )
        ):
            piece += later
            later.clear()
    return [piece for piece in pieces if piece]


def is_ring(chain: Chain) -> bool:
    return len(chain) > 1 and _link(chain[-1], chain[0]) < _LINK


def chains_of(residues: list[Residue], bonds: list[Bond], entry: Entry, report: list[str]) -> list[Chain]:
    """Polymers first. Residues that are to be built have no atoms. A ring adds to `bonds`."""
    amino_acids = [residue for residue in residues if residue.name in AMINO_ACIDS and residue.is_standard]
    if 2 * sum(len(residue.heavy) < 3 for residue in amino_acids) > len(amino_acids):
        raise ValueError(
            f"most residues of {entry.path.name} lack their backbone, as in a trace of alpha carbons: "
            "rebuild it with a modelling program, or use md.elastic_model"
        )
    pieces = _pieces([residue for residue in residues if residue.is_polymer])
    chains = pieces[:1]
    for piece in pieces[1:]:
        last, first = chains[-1][-1], piece[0]
        if _is_gap(last, first, entry) and (loop := _loop(last, first, entry)):
            chains[-1] += [*loop, *piece]
            names = listing(residue.name for residue in loop)
            report.append(f"Built the missing {names} between {last} and {first}: their shape is a guess.")
            continue
        if _is_gap(last, first, entry):
            capped = last.name in AMINO_ACIDS and first.name in AMINO_ACIDS
            if capped:
                chains[-1].append(Residue("NME", last.number + 1, "", last.chain, "protein"))
                piece.insert(0, Residue("ACE", first.number - 1, "", first.chain, "protein"))
            report.append(
                f"Left the gap between {last} and {first} open" + ", and capped its ends" * capped + "."
            )
        chains.append(piece)
    for chain in chains:
        if is_ring(chain) and (tail := chain[-1].atom("C")) and (head := chain[0].atom("N")):
            bonds.append((tail, head))
            report.append(f"Joined {chain[-1]} to {chain[0]} in a ring.")
        elif chain[0].kind == "nucleic" and chain[0].atom("P"):
            chain[0].discard("P", "OP1", "OP2", "OP3", "HOP2", "HOP3")
            report.append(f"Removed the 5' phosphate of {chain[0]}.")
    if count := sum(map(entry.unseen_ends, {chain[0].chain for chain in chains})):
        report.append(f"Did not build {counted(count, 'residue')} that the file lacks at the ends of chains.")
    return chains + [[residue] for residue in residues if not residue.is_polymer]


def _is_gap(last: Residue, first: Residue, entry: Entry) -> bool:
    """Whether the two are of one molecule. Files with no chain names start to count again, or end in OXT."""
    if (last.chain, last.kind) != (first.chain, first.kind) or {last.name, first.name} & CAPS:
        return False
    if (before := entry.in_sequence(last)) and (after := entry.in_sequence(first)):
        return after[1] > before[1]
    is_free = last.atom("OXT") or first.atom("H3")
    return not is_free and (first.number, first.insertion) > (last.number, last.insertion)


def _loop(last: Residue, first: Residue, entry: Entry) -> Chain:
    """The residues between the two, if the file names and lacks them, and they are few."""
    before, after = entry.in_sequence(last), entry.in_sequence(first)
    if not (before and after) or first.place != last.place + 1:
        return []
    names = [
        name if name in AMINO_ACIDS else entry.parent(name) for name in before[0][before[1] + 1 : after[1]]
    ]
    spans = distance(last.atom("CA"), first.atom("CA")) < _REACH * (len(names) + 1) + 0.05
    if len(names) > _LONGEST_LOOP or not spans or not AMINO_ACIDS.issuperset(names):
        return []
    last.discard("OXT")
    if first.number - last.number > len(names):
        labels = [(last.number + k, "") for k in range(1, len(names) + 1)]
    else:
        labels = [(last.number, chr(ord(last.insertion or "@") + k)) for k in range(1, len(names) + 1)]
    return [
        Residue(str(name), *label, last.chain, "protein") for name, label in zip(names, labels, strict=True)
    ]
