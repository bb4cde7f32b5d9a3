"""The layers of every tuple that a page's checkboxes can make.

The terms are put in groups, and each choice among a group's terms has a layer: the kernels for exactly those.
A few terms are one group. With more, a tuple is a layer from each group, so that the page grows linearly.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...backends.wasm.recorder import Facts, HillGrid, Layer, Recorder
from ...base.checks import Floats
from ...forces.fading import HOLDING, geometries_of
from ...forces.parts import Parts
from .sliders import PageTerm

_MOST_IN_ONE, _MOST_FUSED = 8, 4


def _is_fused(parts: Parts) -> bool:
    """Whether its kernel differs with the other terms. One of listed rows does not."""
    return bool(parts.pair or parts.many_body or parts.triplet or parts.staged)


def groups_of(terms: Sequence[PageTerm], with_hills: Mapping[str, object]) -> list[list[int]]:
    """Terms that are fused stay together, and a group has the hills of at most one."""
    order = sorted(range(len(terms)), key=lambda k: not _is_fused(terms[k].parts))
    is_few = len(terms) <= _MOST_IN_ONE and sum(_is_fused(each.parts) for each in terms) <= _MOST_FUSED
    groups: list[list[int]] = [[]]
    for k in order:
        hills = sum(terms[each].term.name in with_hills for each in (*groups[-1], k))
        if hills > 1 or (not is_few and len(groups[-1]) == _MOST_FUSED):
            groups.append([])
        groups[-1].append(k)
    return groups


class Tuples:
    def __init__(
        self,
        recorder: Recorder,
        terms: Sequence[PageTerm],
        hills: Mapping[str, HillGrid],
        stiffness: Sequence[Floats],
        freedom: Mapping[bool, int],
    ) -> None:
        """`freedom` is the number of degrees of freedom with a force from outside, and without."""
        self._recorder, self._terms, self._hills = recorder, terms, hills
        self._stiffness, self._freedom = stiffness, freedom
        self.layers: list[Layer] = []
        self._numbers: dict[object, int] = {}

    def add(self, parts: Mapping[str, Parts], facts: Facts) -> int:
        """Returns the layer's number."""
        is_external = any(part.geometry == "external" for own in parts.values() for part in own.listed)
        is_held = is_external or len(self._recorder.system.fixed) > 0
        facts = replace(facts, freedom=self._freedom[is_external], is_external=is_held)
        self.layers.append(self._recorder.layer(parts, facts))
        return len(self.layers) - 1

    def _layer(self, chosen: list[int], off: set[str], explicit: bool) -> int:
        parts = {self._terms[k].term.name: self._terms[k].tagged(off, explicit) for k in chosen}
        key = tuple(parts.values())
        if key not in self._numbers:
            values = Parts.join(parts.values()).values_over_neighbours
            cutoffs = [np.ravel(each.get("cutoff", np.inf)) for each in values]
            facts = Facts(
                dict(zip(parts, chosen, strict=True)),
                np.concatenate([np.zeros(0), *cutoffs]),
                sum((self._stiffness[k] for k in chosen), np.zeros(self._recorder.system.n_atoms)),
                next(((name, self._hills[name]) for name in parts if name in self._hills), None),
            )
            self._numbers[key] = self.add(parts, facts)
        return self._numbers[key]

    def group(self, members: list[int], choices: Mapping[int, Sequence[bool]]) -> dict[str, Any]:
        """As `Group` in page/engine.ts. `choices` says how each term may be ticked."""
        geometries = [geometries_of(each.parts) for each in self._terms]
        others = [k for k in range(len(self._terms)) if k not in members]
        holders = [[k for k in others if geometry in geometries[k]] for geometry in HOLDING]
        layers = {}
        for ticks in itertools.product(*(choices[k] for k in members)):
            chosen = list(itertools.compress(members, ticks))
            off = {geometry for k in members if k not in chosen for geometry in geometries[k]}
            for *loose, explicit in itertools.product(*((False, True)[: 1 + bool(x)] for x in (*holders, 1))):
                key = sum(bit << k for k, bit in enumerate((*ticks, *loose, explicit)))
                layers[key] = self._layer(chosen, off | {*itertools.compress(HOLDING, loose)}, explicit)
        return {"terms": members, "holders": holders, "layers": layers}
