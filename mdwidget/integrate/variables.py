"""The numbers that operations on the whole system share with an engine: one array, in double precision.

This part of it is the same for every step. The operations' own parameters and state follow.
"""

ROW, SIZE = 4, 384  # matrices that atoms are multiplied by have rows of four, for vector loads
AXES = "xyz"


def vector_names(name: str) -> list[str]:
    return [f"{name}_{axis}" for axis in AXES]


def matrix_names(name: str) -> list[list[str]]:
    return [[f"{name}_{a}{b}" for b in AXES] for a in AXES]


NAMES: list[str] = []


def _place(*rows: list[str], width: int = ROW) -> int:
    start = len(NAMES)
    for row in rows:
        NAMES.extend([*row, *[""] * (width - len(row))])
    return start


# The cell, as in `model.box.Cell`. An engine fills it in, and follows what an operation makes of it.
VECTORS = _place(*matrix_names("vectors"))
PLANES = _place(*matrix_names("planes"))
HEIGHTS = _place(vector_names("heights"))
INVERSE_HEIGHTS = _place(vector_names("inverse_heights"))
RECIPROCAL = _place(*matrix_names("reciprocal"))
ORIGIN = _place(vector_names("origin"))  # a point that moves with the box, for the engine's own use
CELL_SIZE = len(NAMES)

# What an operation asks for. A cluster is an atom, or the atoms that constraints join: its centre of mass
# X gains X . strain, and the centre's velocity V gains V . slowing. Then all velocities take the factor.
STRAIN = _place(*matrix_names("strain"))
SLOWING = _place(*matrix_names("slowing"))
VELOCITY_FACTOR = _place(["velocity_factor"], width=1)
LEAST_STRETCH = _place(["least_stretch"], width=1)  # no distance shrinks by a smaller factor
AGAIN = _place(["again"], width=1)  # if not 0, the operation runs again with other random numbers
HALT = _place(["halt"], width=1)  # if not 0, the run returns to the host after this step

# Sums that an engine takes before an operation; the tensors only for one that reads them.
KINETIC = _place(["kinetic"], width=1)
MOTION = _place(*matrix_names("motion"), width=3)  # M V_a V_b over the clusters
VIRIAL = _place(*matrix_names("virial"), width=3)  # -dU/d(strain_ab), of the forces that the pressure counts
FIELD_VIRIAL = _place(*matrix_names("field_virial"), width=3)  # the same of the others: see `Rows.is_stress`
IMPULSE = _place(*matrix_names("impulse"), width=3)  # the virial of the jumps at plain cutoffs
SUMS_SIZE = len(NAMES) - KINETIC

# Before each pass of an operation: how many came before it, and numbers that are uniform between 0 and 1.
# Those are (w + 0.5) / 2^32 for the words w of Philox4x32-10, with the seed as key, and the counters
# (2 pass, and then 2 pass + 1; step's low word, high word; the operation's place in the list, from 1).
PASSES = _place(["passes"], width=1)
UNIFORM = _place([f"uniform_{k}" for k in range(8)])
MOST_PASSES = 1000
