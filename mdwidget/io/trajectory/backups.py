"""The numbered names under which earlier trajectories are kept: run.001.dcd, run.002.dcd and so on."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def numbered(path: Path, label: str = "") -> Iterator[Path]:
    """A new, empty file for the block to replace, numbered above all those beside `path`."""
    stem = f"{path.stem}.{label}" if label else path.stem
    pattern = re.compile(rf"{re.escape(stem)}\.([0-9]{{3,9}}){re.escape(path.suffix)}")
    taken = [int(found[1]) for name in os.listdir(path.parent) if (found := pattern.fullmatch(name))]
    for number in itertools.count(max(taken, default=0) + 1):
        name = path.with_name(f"{stem}.{number:03}{path.suffix}")
        with contextlib.suppress(FileExistsError):  # another process was quicker
            name.touch(exist_ok=False)
            break
    try:
        yield name
    except BaseException:
        with contextlib.suppress(OSError):
            if not name.stat().st_size:
                name.unlink()
        raise
