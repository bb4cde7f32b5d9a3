"""The refusal of a system that is too large, before any of it is built."""

from ..base import memory
from ..model.replicate import MOST_ATOMS, MOST_PAIRS

_ATOM_BYTES, _PAIR_BYTES = 220, 60  # at the peak of building a System


def check_size(what: str, remedy: str, n_atoms: int, n_pairs: int = 0) -> None:
    """Raise if `what` is too large. `n_pairs` counts its bonds, exclusions and special pairs."""
    for things, count, most in (("atoms", n_atoms, MOST_ATOMS), ("listed pairs", n_pairs, MOST_PAIRS)):
        if count > most:
            raise ValueError(f"{what} would have {count:,} {things}, and {most:,} is the most: {remedy}")
    needed = _ATOM_BYTES * n_atoms + _PAIR_BYTES * n_pairs
    if needed > memory.NEGLIGIBLE and needed > (free := memory.free_bytes()):
        raise MemoryError(
            f"{what} would have {n_atoms:,} atoms, which take about {needed / 1e9:.3g} GB to build, but "
            f"{free / 1e9:.3g} GB of memory are free, enough for about "
            f"{memory.most_that_fit(n_atoms, needed, free)} atoms: {remedy}"
        )
