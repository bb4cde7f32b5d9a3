"""How much more of the host's memory this process can take, within a container's or a job's limit."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

NEGLIGIBLE = 30_000_000  # bytes: less than this is not worth asking the operating system about
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By the controller's name in version 2 and in version 1 of Linux's control groups: the files of the limit and
# of the use, and the entries of memory.stat for cached files, which count as use but can be reclaimed.
_CONTROLS = {
    "": ("memory.max", "memory.current", ("active_file", "inactive_file")),
    "memory": (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ("total_active_file", "total_inactive_file"),
    ),
}


def free_bytes() -> int:
    import psutil

    limits = [int(psutil.virtual_memory().available), *_left_in_groups()]
    if sys.platform == "linux":
        import resource

        most = resource.getrlimit(resource.RLIMIT_AS)[0]  # ulimit -v
        if most != resource.RLIM_INFINITY:
            limits.append(most - psutil.Process().memory_info().vms)
    return max(min(limits), 0)


def most_that_fit(count: int, needed: float, free: float) -> str:
    """As text, a round number of items that fit in `free` bytes, if `count` of them take `needed`."""
    return f"{float(f'{0.9 * count * free / needed:.2g}'):,.0f}"


def _left_in_groups() -> Iterator[int]:
    """A limit may be on the process's own group or on any above it. A container sees its own as the top."""
    try:
        lines = _OWN_GROUPS.read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError:
        return
    for line in lines:
        controller, _, name = line.partition(":")[2].partition(":")
        if controller not in _CONTROLS:
            continue
        limit, use, cached = _CONTROLS[controller]
        own = Path(name.lstrip("/"))
        for group in (own, *own.parents):
            folder = _GROUPS / controller / group
            with contextlib.suppress(OSError, ValueError):  # it is not mounted, or its limit is "max"
                left = int((folder / limit).read_bytes()) - int((folder / use).read_bytes())
                entries = map(str.split, (folder / "memory.stat").read_text(encoding="ascii").splitlines())
                yield left + sum(int(value) for key, value in entries if key in cached)
