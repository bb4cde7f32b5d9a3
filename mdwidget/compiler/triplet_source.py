"""The routines of arms as Python source. An arm's numbers lie `stride` apart."""

from collections.abc import Sequence

from ..expr.graph import Real
from .ir import Routine
from .print_python import print_body, print_function
from .source import notes_of, pair_inputs
from .triplets import ArmRoutines

_SHARED = "stride, constants, table"


def print_triplets(arms: ArmRoutines | None, columns: Sequence[str], constants: Sequence[Real]) -> str:
    """A GPU takes each two arms in both orders, so every energy is counted twice."""
    if arms is None:
        return ""
    places = {name: f"[{k} * stride]" for k, name in enumerate(arms.numbers)}
    inputs = {f"{name}_{arm}": f"arm_{arm}{place}" for name, place in places.items() for arm in "jk"}
    inputs = pair_inputs(columns) | inputs | {f"sum_{k}": f"sums[{k}]" for k in range(arms.sums)}

    def printed(routine: Routine, arguments: str, share: str = "") -> str:
        body, outputs = print_body(
            routine, pair_inputs(columns) if routine is arms.arm else inputs, notes_of(constants)
        )
        for name, text in outputs.items():
            if name in places:
                body.append(f"arm_j{places[name]} = {text}")
            elif name.startswith("energy_"):
                body.append(f"energies[{name.removeprefix('energy_')}] += {share}{text}")
            elif name.startswith("sum_") and name.endswith("_j"):
                body.append(f"sums[{name[4:-2]}] += {text}")
        body += (
            [f"return {outputs['by_cosine']}, {outputs['by_length_j']}"] if routine is arms.triplet else []
        )
        return print_function(routine.name, f"{arguments}, {_SHARED}", routine.doc, body)

    blocks = [f"# An arm, from an atom to a near neighbour, is ({', '.join(arms.numbers)})."]
    blocks.append(printed(arms.arm, "r2, atom_i, atom_j, arm_j"))
    if arms.environment and arms.bond:
        blocks.append(printed(arms.environment, "cos_theta, atom_i, arm_j, arm_k, sums"))
        blocks.append(printed(arms.bond, "sums, atom_i, arm_j, energies", "real(2.0) * "))
    blocks.append(printed(arms.triplet, "cos_theta, atom_i, arm_j, arm_k, energies"))
    return "".join(f"\n\n{block}\n" for block in blocks)
