"""Which points of a sweep a store already holds, from the same code, values and files."""

from __future__ import annotations

import asyncio
import hashlib
import json
import os
import sqlite3
from collections import defaultdict
from typing import Any, NamedTuple

from .fingerprint import Fingerprint
from .grid import Point
from .keys import described, keys_of
from .modules import installed_version
from .provenance import Digests, Files, could_be_path, digests, is_unchanged, looks_like_path
from .report import tell, warn
from .shipping import Payloads
from .store import Row, Store, store_path
from .task import Finished


class _Inputs(NamedTuple):
    """What a result depends on, through the two functions or through one value in the grid."""

    digest: str
    names: frozenset[str]  # which may be those of files
    paths: frozenset[str]  # those of them that are meant to be

    @classmethod
    def of(cls, found: Fingerprint, payloads: Payloads) -> _Inputs:
        sources = payloads.sources(found)
        texts = found.texts | sources.texts
        return cls(
            json.dumps([found.digest, sources.digests], sort_keys=True),
            frozenset(filter(could_be_path, texts | found.paths)),
            frozenset((*filter(looks_like_path, texts), *filter(could_be_path, found.paths))),
        )


class StoredSweep:
    """One sweep's points in a store."""

    def __init__(self, store: Any, points: list[Point], payloads: Payloads) -> None:
        values = described(points)
        self._keys = keys_of(points, values)
        functions = _Inputs.of(payloads.fingerprint, payloads)
        inputs = {identity: _Inputs.of(value.fingerprint, payloads) for identity, value in values.items()}
        self._inputs = [[functions, *(inputs[id(point[name])] for name in sorted(point))] for point in points]
        self._release, self._warned = str(installed_version("mdwidget")), False
        self._store = Store(store_path(store))

    def close(self) -> None:
        self._store.close()

    def results(self, client: Any, rerun_changed: bool, progress: bool) -> dict[int, dict[str, Any]]:
        """The results of the points that need not run. If others must, the store is made ready for them."""
        rows, damaged = self._store.read(self._keys)
        chosen = {} if rerun_changed else {index: found[-1] for index, found in rows.items()}
        chosen |= self._current(rows, client)
        results = {index: self._store.results(row) for index, row in chosen.items()}
        if len(results) < len(self._keys):
            self._store.prepare_to_write()
        of_all = f"of these {len(self._keys):,} points"
        if count := len(damaged - chosen.keys()):
            warn(f"{count:,} {of_all} are damaged in {self._store.path}, and will run again")
        if progress and (count := len(rows.keys() - chosen.keys() - damaged)):
            tell(
                f"{count:,} {of_all} run again, since they were stored with other code, values, files or "
                "versions. The old rows stay in the store: rerun_changed=False gives those."
            )
        return results

    def names(self, index: int) -> list[str]:
        """All that may be the name of a file for this point."""
        return sorted(frozenset().union(*(inputs.names for inputs in self._inputs[index])))

    def _functions(self, index: int) -> str:
        text = "\n".join([self._release, *(inputs.digest for inputs in self._inputs[index])])
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    def _current(self, rows: dict[int, list[Row]], client: Any) -> dict[int, Row]:
        """For each point, the newest of its rows whose functions and files are those of today."""
        same_code = [
            (index, row, row.files)
            for index in rows
            for row in rows[index]
            if row.files and row.functions == self._functions(index)
        ]
        outputs = {path for *_, files in same_code for path in files.written}
        left_by: defaultdict[tuple[str, str | None], set[int]] = defaultdict(set)
        for index, found in rows.items():
            for path_and_digest in (item for row in found if row.files for item in row.files.changed.items()):
                left_by[path_and_digest].add(index)

        def expected(index: int, files: Files) -> Digests:
            return files.expected((path for inputs in self._inputs[index] for path in inputs.paths), outputs)

        paths = {path for index, _, files in same_code for path in expected(index, files)}
        ignored = {path for path in paths if _is_same_file(path, self._store)}  # as in a dict of settings
        now = _digests_for_workers(sorted(paths - ignored), client)
        current = {}
        for index, row, files in same_code:
            wanted = {path: digest for path, digest in expected(index, files).items() if path not in ignored}
            if is_unchanged(files, wanted, now, left_by, index):
                current[index] = row
        return current

    def add(self, index: int, finished: Finished) -> None:
        try:
            self._store.write(self._keys[index], self._functions(index), finished.files, finished.results)
        except (sqlite3.Error, OverflowError) as error:  # raising would lose the finished points
            if not self._warned:
                warn(f"a point could not be kept in {self._store.path} ({error}): save the table yourself")
            self._warned = True


def _is_same_file(path: str, store: Store) -> bool:
    try:
        return os.path.samefile(os.path.expanduser(path), store.path)
    except (OSError, ValueError):
        return False


def _digests_for_workers(paths: list[str], client: Any) -> Digests:
    """The files' hashes as a worker sees them, or as this process does if there is no worker yet."""
    if paths and client is not None and (workers := list(client.nthreads())):
        answers = client.run(_digests_in_thread, paths, workers=workers[:1], on_error="ignore")
        if answers:
            return dict(answers[workers[0]])
    return digests(paths)


async def _digests_in_thread(paths: list[str]) -> Digests:
    return await asyncio.to_thread(digests, paths)
