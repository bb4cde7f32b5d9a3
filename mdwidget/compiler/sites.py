"""The two routines of a system's virtual sites, which depend only on how many weights those have."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

from ..expr.graph import Real
from ..model.sites import ARMS, FORCE, WEIGHTS, extra_virial, offset, shares
from .ir import Routine, Step
from .lowering import Builder, Constants
from .print_python import print_body, print_function


class SiteProgram(NamedTuple):
    """Both take the two vectors between a site's parents, and its weights as a row's values."""

    place: Routine  # gives the site's offset from its first parent
    spread: Routine  # takes the site's force too, and gives `model.sites.shares` and then the extra virial
    weights: int
    source: str


def _routine(name: str, doc: str, graphs: Mapping[str, Real]) -> Routine:
    builder = Builder(Constants(()))
    for column, weight in enumerate(WEIGHTS):
        builder.define(weight, Step("parameter", data=column))
    return builder.finish(name, doc, {key: builder.lower(graph) for key, graph in graphs.items()})


@functools.cache
def site_program(weights: int) -> SiteProgram:
    results = dict(zip(ARMS, shares(weights), strict=True)) | {
        f"virial_{k}": x for k, x in enumerate(extra_virial(weights))
    }
    place = _routine("site_offset", "From its first parent.", dict(zip("xyz", offset(weights), strict=True)))
    spread = _routine("site_shares", "The forces on its other two parents, and the extra virial.", results)
    inputs, blocks = {name: f"{name[0]}[{'xyz'.index(name[1])}]" for name in (*ARMS, *FORCE)}, []
    for routine, vectors in ((place, "a, b"), (spread, "a, b, f")):
        body, outputs = print_body(routine, inputs, {})
        texts = list(outputs.values())
        result = ", ".join(f"({', '.join(texts[k : k + 3])})" for k in range(0, len(texts), 3))
        blocks.append(
            print_function(routine.name, f"{vectors}, values, row", routine.doc, [*body, f"return {result}"])
        )
    return SiteProgram(place, spread, weights, "\n\n\n".join(blocks) + "\n")
