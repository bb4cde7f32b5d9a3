"""How many steps to take in a chunk, after which the energy is checked and sampled for the history."""

from typing import NamedTuple

FIRST_CHUNK = 16
CALCULATOR_CHUNK = 10  # each of its steps may take seconds, and Ctrl-C takes back the chunk
_SHORTEST_CHUNK = 50
_SAMPLES_PER_RUN = 500
# So that a first short run plots smoothly too, the first samples may cost more, if that is only milliseconds.
_FIRST_SAMPLES, _DENSEST, _CHEAP_SAMPLE = 150, 10, 4e-4


class _Costs(NamedTuple):
    """Rough, in seconds, for a Lennard-Jones liquid."""

    step: float
    atom_step: float
    sample: float  # beside the two steps' worth of forces
    share: float  # of the run's time that sampling may take
    chunk_work: int  # atom-steps: some tens of milliseconds, so that other threads get the lock
    longest_chunk: int


_COSTS = {
    "cpu": _Costs(2e-6, 1e-7, 1e-4, 0.02, 400_000, 2000),
    "cuda": _Costs(2.3e-6, 4e-10, 3e-4, 0.01, 250_000_000, 12_000),
    "hip": _Costs(2.5e-5, 4e-10, 4e-4, 0.01, 250_000_000, 2000),  # the portable plan's, on NVIDIA
}


def chunk_for(backend: str, n_atoms: int, steps: int, samples: int) -> int:
    """For a run of `steps` steps, with `samples` in the history so far."""
    costs = _COSTS[backend]
    step = costs.step + costs.atom_step * n_atoms
    sample = costs.sample + 2 * step
    longest = min(max(costs.chunk_work // n_atoms, _SHORTEST_CHUNK), costs.longest_chunk)
    if samples < _FIRST_SAMPLES and sample < _CHEAP_SAMPLE:
        return min(longest, max(steps // _FIRST_SAMPLES, _DENSEST))
    return min(longest, max(steps // _SAMPLES_PER_RUN, int(sample / step / costs.share)))
