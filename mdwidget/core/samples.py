"""An observable's samples, in bounded memory. They never change, so a checkpoint needs no copy."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..base.checks import Floats

MOST_SAMPLES, MOST_NUMBERS, MOST_KEYS = 2**17, 2**20, 100
STEP, TIME, VALUES = range(3)  # in a row
ALONE = ""  # the key of an observable that is one number


@dataclass(frozen=True, eq=False)
class Samples:
    """When it is full, every second sample is dropped, of those to come too."""

    owner: object  # stands for the observable
    keys: tuple[str, ...] = ()
    blocks: tuple[Floats, ...] = ()  # of rows; each is less than half as long as the one before
    since: int = 0  # the first step of the present conditions
    stride: int = 1
    outdated: bool = False  # whether the conditions have changed since the last of them

    def __len__(self) -> int:
        return sum(map(len, self.blocks))

    @property
    def last_step(self) -> int | None:
        return int(self.blocks[-1][-1, STEP]) if self.blocks else None

    def rows(self) -> Floats:
        return np.concatenate([np.zeros((0, VALUES + len(self.keys))), *self.blocks])

    def with_keys(self, keys: list[str]) -> Samples:
        """A key that is new has NaN so far."""
        if not (new := tuple(key for key in keys if key not in self.keys)):
            return self
        wider = (np.pad(block, ((0, 0), (0, len(new))), constant_values=np.nan) for block in self.blocks)
        return replace(self, keys=self.keys + new, blocks=tuple(wider))

    def plus(self, rows: Floats, every: int) -> Samples:
        """With these rows, whose steps are `every` apart."""

        def kept(block: Floats, stride: int) -> Floats:
            return np.asarray(block[block[:, STEP] // every % stride == 0])

        stride, blocks = self.stride, [*self.blocks, kept(rows, self.stride)]
        while len(blocks) > 1 and 2 * len(blocks[-1]) >= len(blocks[-2]):
            blocks[-2:] = [np.concatenate(blocks[-2:])]
        while sum(map(len, blocks)) > min(MOST_SAMPLES, MOST_NUMBERS // rows.shape[1]):
            stride *= 2
            blocks = [kept(np.concatenate(blocks), stride)]
        return replace(self, blocks=tuple(block for block in blocks if len(block)), stride=stride)
