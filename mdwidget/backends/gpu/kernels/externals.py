"""The names that kernels use and `toolchain` defines, anew for each program. `linker` joins the two.

To call another generated function from any kernel or device function, declare it here and define it there.
"""

from typing import Any


class External:
    """Stands for a function or a compile-time constant until a kernel is linked."""

    def __init__(self, name: str) -> None:
        self.name = name


real: Any = External("real")  # Numba's float32 or float64

# Numba drops the branch that one of these rules out, so it may call a function that the program lacks.
HAS_PAIRS: Any = External("HAS_PAIRS")
HAS_ROWS: Any = External("HAS_ROWS")
HAS_MESH: Any = External("HAS_MESH")
HAS_CONSTRAINTS: Any = External("HAS_CONSTRAINTS")
HAS_STAGES: Any = External("HAS_STAGES")
RUNS_STAGES: Any = External("RUNS_STAGES")  # whether the step's kernel does, in a block of their own
HAS_SKIPPED_SUMS: Any = External("HAS_SKIPPED_SUMS")
HAS_SKIPPED_FORCE: Any = External("HAS_SKIPPED_FORCE")
HAS_PASSES: Any = External("HAS_PASSES")
PASS: Any = External("PASS")  # which of them the kernel runs
PASSES: Any = External("PASSES")  # how many
WIDTHS: Any = External("WIDTHS")  # how many of the sums of each bear on the forces
MANY_COLUMNS: Any = External("MANY_COLUMNS")  # more than five
HAS_COMPOUNDS: Any = External("HAS_COMPOUNDS")
ARM_SIZE: Any = External("ARM_SIZE")  # three times the most vectors that a compound row has
HAS_TRIPLETS: Any = External("HAS_TRIPLETS")
HAS_BONDS: Any = External("HAS_BONDS")  # whether arms have sums
BOND_SUMS: Any = External("BOND_SUMS")  # these three as in `ArmRoutines`
ARM_NUMBERS: Any = External("ARM_NUMBERS")
ARM_REACH: Any = External("ARM_REACH")
HAS_HOST: Any = External("HAS_HOST")
ROWS_ARE_DRIVEN: Any = External("ROWS_ARE_DRIVEN")
TIMED_CONSTANTS: Any = External("TIMED_CONSTANTS")
FEW_CONSTANTS: Any = External("FEW_CONSTANTS")  # whether the routines of pairs read only `first_constants`
HAS_JUMPS: Any = External("HAS_JUMPS")
HAS_NOISE: Any = External("HAS_NOISE")
HAS_GROUPS: Any = External("HAS_GROUPS")  # that move at a set velocity
BOX_CHANGES: Any = External("BOX_CHANGES")
NEEDS_VIRIAL: Any = External("NEEDS_VIRIAL")  # whether a global operation reads it
TERMS: Any = External("TERMS")  # how many energies, but at least 1; and the work of driven rows

# Printed by compiler/source.py, compiler/hessian.py, compiler/stencil.py, compiler/step.py,
# compiler/stage_source.py, compiler/triplet_source.py and compiler/sites.py.
pair_force: Any = External("pair_force")
pair_energies: Any = External("pair_energies")
listed_row: Any = External("listed_row")
pair_curvature: Any = External("pair_curvature")
listed_tangent: Any = External("listed_tangent")
stencil_point: Any = External("stencil_point")
start_velocity: Any = External("start_velocity")
add_noise: Any = External("add_noise")
mean_velocity: Any = External("mean_velocity")
end_velocity: Any = External("end_velocity")
operate: Any = External("operate")
neighbour_sums: Any = External("neighbour_sums")
skipped_sums: Any = External("skipped_sums")
atom_values: Any = External("atom_values")
atom_energies: Any = External("atom_energies")
skipped_force: Any = External("skipped_force")
compound_row: Any = External("compound_row")
arm_values: Any = External("arm_values")
bond_sums: Any = External("bond_sums")
bond_slopes: Any = External("bond_slopes")
triplet_slopes: Any = External("triplet_slopes")
site_offset: Any = External("site_offset")
site_shares: Any = External("site_shares")
stage_sums: Any = External("stage_sums")
stage_scalars: Any = External("stage_scalars")
stage_gradient: Any = External("stage_gradient")
OF_STAGES = stage_sums, stage_scalars, stage_gradient
GENERATED = (
    *(pair_force, pair_energies, listed_row, pair_curvature, listed_tangent, stencil_point),
    *(start_velocity, add_noise, mean_velocity, end_velocity, operate),
    *(arm_values, bond_sums, bond_slopes, triplet_slopes),
    *(
        neighbour_sums,
        skipped_sums,
        atom_values,
        atom_energies,
        skipped_force,
        compound_row,
        site_offset,
        site_shares,
    ),
)
