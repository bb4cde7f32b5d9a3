"""A tree of plain data and arrays in one .npz file, with no pickle. The tree itself is JSON."""

import json
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ..base.atomic import replacing
from ..base.memory import free_bytes

_TREE, _ARRAY = "tree", "$array"
_PARSED = 10  # about how many bytes of memory a byte of JSON becomes


def write(path: Path, tree: dict[str, Any]) -> None:
    """Write atomically: `path` holds either what it held before or the whole tree."""
    arrays: dict[str, Any] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.hasobject:
            raise TypeError(f"{value!r} cannot be saved: use numbers, text and arrays of numbers")
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {_ARRAY: name}

    arrays[_TREE] = np.frombuffer(json.dumps(tree, default=set_aside).encode(), np.uint8)
    with replacing(path) as file:
        np.savez(file, **arrays)


def read(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        needed = sum(
            e.file_size * (_PARSED if e.filename == f"{_TREE}.npy" else 1) for e in archive.infolist()
        )
        free = free_bytes()
        if needed > free:
            raise ValueError(f"it needs {needed / 1e9:.3g} GB, and {free / 1e9:.3g} GB of memory are free")

        def array(name: str) -> Any:
            entry = archive.getinfo(f"{name}.npy")
            with archive.open(entry) as file:
                np.lib.format.read_magic(file)
                shape, _, dtype = np.lib.format.read_array_header_1_0(file)
                if math.prod(shape) * dtype.itemsize > entry.file_size:
                    raise ValueError(f"its {name} claims to be larger than it can be")
                file.seek(0)
                return np.lib.format.read_array(file, allow_pickle=False)

        unread = set(archive.namelist())
        if f"{_TREE}.npy" not in unread:
            raise ValueError("it is an archive of something else")

        def put_back(entry: dict[str, Any]) -> Any:
            if _ARRAY not in entry:
                return entry
            unread.remove(f"{entry[_ARRAY]}.npy")  # each once, so that memory stays within `needed`
            return array(entry[_ARRAY])

        return json.loads(array(_TREE).tobytes(), object_hook=put_back)
