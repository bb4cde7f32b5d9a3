"""For a loop that runs slice by slice, whether there is a team or the leader is the only slice."""

from typing import Any

from ..simd.access import call


def run_job(s: Any, job: int) -> None:
    """Have every slice run the kernel `job`, and wait for them all."""
    s.job, s.next_job = job, 0
    call(s.share if s.share else job, s, 0, 0)


def own_share(s: Any, count: int) -> tuple[int, int]:
    """The first and the end of this slice's even share of `count` items."""
    return s.number * count // s.n_slices, (s.number + 1) * count // s.n_slices
