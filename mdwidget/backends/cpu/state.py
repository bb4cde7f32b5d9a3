"""The one structure that every CPU kernel takes: counters, and the addresses of the engine's arrays.

A "row" is four numbers, x, y, z and zero. Arrays of rows are in sorted order unless marked, and are
padded with zeros. A position is split, so that single precision does not decay as atoms diffuse:

    unwrapped position = anchor . stretch + moved        (anchor is in double precision)
    what forces see    = home . stretch + moved          (home is anchor - origin, wrapped)

Only a sort changes `anchor` and `home`, and the neighbour list depends on `home` alone.

A large system is cut into slices of consecutive atoms, which threads share out. Each slice has a state of its
own, and takes the shared fields from the leader's before every job. A small system has the leader alone.
"""

import ctypes
from typing import Any

LANES = 8
ROW = 4
BLOCK = 64  # groups of eight pairs whose buffers stay in the first-level cache
TILE = 64  # atoms: slices begin on a tile, and keep track of the tiles that their pairs touch
LINE = 8  # words in a cache line
BINS_PER_RADIUS = 8  # along x
# In `listed`, per routine: its geometry's kernel, indices, values, rows, slot, one of the next three, its
# constants' places, and its energy's kernel.
LISTED_WORDS = 8
INTERNAL_ROWS, STRESS_ROWS, FIELD_ROWS = 0, 1, 2  # the last two are external: see `Rows.is_stress`
STAGE_WORDS = 4  # the addresses of its indices, values and points, and the number of its rows
TRIPLE = 3 * LANES  # x, y and z of eight vectors
ATOM_WORK, LINK_WORK = 4 * TRIPLE, 2 * TRIPLE
WEIGHT, VELOCITY, MOVE, SPARE = 0, TRIPLE, 2 * TRIPLE, 3 * TRIPLE  # within an atom's work
LEAST, STRAINED = 3 * ROW, 3 * ROW + 1  # in `stretch`: the product of the least stretches, and 1 after any
# In `frames`. Rows of the matrix that takes a point to where the grid sees it, each axis across two faces
# of the cell; rows of the rotation that stands the cell upright, with its vectors a lower triangle; and
# that triangle's bx / by, cx / cz and cy / cz.
SKEW, UPRIGHT, TILTS = 0, 3 * ROW, 6 * ROW
TILTED = False  # a loop that reads this is compiled for either value, without the other branch
# `sums` has eight lanes for each of these: a virial and an impulse, both as xx, yy, zz, xy, xz and yz, from
# the forces of a step; the same from a measurement; its jump; and its energies.
TENSOR = 6
MEASURED, JUMP, FIRST_ENERGY = 2 * TENSOR, 4 * TENSOR, 4 * TENSOR + 1
PAIR_VALUES = BLOCK * LANES  # in `pair_values`: so many of r2 or force / r, and then of impulse / r
POINT = 2 * LANES  # of a line of an FFT
# In `fft_passes`: kernel, butterflies, the distance between a butterfly's points, and the addresses of each
# butterfly's first point and of its twiddle factors.
PASS_WORDS = 5
# In `mesh_frames`: the matrix from a position to fractions of the cell, and from a gradient to a force.
TO_MESH, TO_FORCE = 0, 3 * ROW
KIND_WORDS = 5  # in `cluster_kinds`

# A kind with a star is an address. "real" is the working precision.
_SHARED = {
    "n_atoms": "int64",
    "padded": "int64",  # n_atoms, rounded up to eight; eight more rows follow, for lists to pad with
    # Rows in the System's order.
    "anchor": "float64*",
    "given_weight": "real*",
    "given_mass": "real*",
    "given_columns": "real*",
    "spare_home": "real*",
    "spare_velocity": "real*",
    # Sorted rows.
    "home": "real*",
    "moved": "real*",
    "position": "real*",
    "velocity": "real*",
    "force": "real*",
    "noise": "real*",
    "weight": "real*",  # inverse mass; this and `mass` are zero along an axis that is frozen
    "mass": "real*",
    "columns": "real*",  # the first four columns of every atom, then the next four likewise
    "column_sets": "int64",
    "order": "int32*",  # the System's index of each sorted atom
    "rank": "int32*",  # the inverse of `order`
    # The box. An open direction has zero length and zero inverse.
    "variables": "float64*",  # of the step's global operations. They begin with the cell.
    "real_cell": "real*",
    "sorted_cell": "float64*",  # at the last sort, like the next two
    "sorted_box": "real*",  # two rows: the heights and their inverses
    "lengths": "float64*",  # between opposite faces
    "origin": "float64*",
    "next_origin": "float64*",
    "stretch": "float64*",  # a matrix, since the last sort
    "frames": "float64*",
    # The grid of bins.
    "radius": "float64",  # cutoff plus skin; infinite if there is nothing to gain from bins
    "skin": "float64",
    "slack": "float64",  # what is left of the skin after the box has shrunk
    "period": "float64*",
    "bin_counts": "float64*",
    "most_cells": "int64",
    "bin_of": "int32*",  # in the System's order
    "bin_starts": "int32*",
    "home_x": "real*",
    "home_y": "real*",
    "home_z": "real*",
    # The half list. An entry is ROW times an atom's rank; each group of eight has one owner.
    "skipped_starts": "int32*",
    "skipped": "int32*",
    "set_bits": "uint8*",  # for each byte, the positions of its set bits
    # Forces.
    "constants": "real*",
    "constant_places": "int64*",  # for each routine but the listed ones, where its constants and slots lie
    "table": "real*",
    "table_last": "float64",
    "listed": "int64*",
    "n_listed": "int64",
    "measuring": "int64",
    "with_virial": "int64",
    "with_impulse": "int64",
    "n_sums": "int64",  # the leader's `sums` are followed by those of its slices
    "sums_size": "int64",
    # Arrays of atoms, as in `compiler.many_body`.
    "passes": "int64*",  # three kernels each: for neighbours, for skipped pairs or zero, and for atoms
    "n_passes": "int64",
    "summing": "int64",  # while one runs, the first of those. It takes the place of the pair forces.
    "skipped_pairs": "int32*",  # column by column, padded as listed rows are
    "n_skipped_pairs": "int64",
    # Ewald meshes.
    "meshes": "int64*",  # the addresses of their states
    "n_meshes": "int64",
    "mesh": "int64",  # the one that is being worked on
    "fit_meshes": "int64",  # a function of the host's
    "mesh_forces": "int64",  # this and the next five are kernels
    "list_charges": "int64",
    "spread_charges": "int64",
    "convolve": "int64",
    "restore_planes": "int64",
    "interpolate": "int64",
    # Arms, as in `compiler.triplets`.
    "triplets": "int64",  # the loop that finds them, or zero
    "arm_forces": "int64",  # the kernel that it calls
    "arm_reach": "int64",
    "most_arms": "int64",  # and candidates, of one atom
    # Virtual sites, column by column and padded as listed rows are.
    "site_atoms": "int32*",
    "site_weights": "real*",
    "n_sites": "int64",
    "place_sites": "int64",  # this kernel and the next are zero with none
    "spread_sites": "int64",
    # Stages, as in `compiler.stages`.
    "stage_variables": "float64*",
    "stage_table": "float64*",
    "stage_rows": "int64*",  # STAGE_WORDS for each sum
    # The time, as in `compiler.timetable`.
    "timetable": "float64*",  # from the step `first_draw`
    "timetable_width": "int64",  # zero while the time stands still
    "first_draw": "int64",
    "work_done": "float64",
    # A watch, as in `backends.engine`.
    "watched_atoms": "int32*",
    "n_watched": "int64",
    "watched": "float64*",  # a row for each of them in each frame
    "watched_frames": "int64",
    "watch_period": "int64",
    "next_watch": "int64",  # the step
    # Stepping.
    "move_constants": "float64*",
    "drift_time": "float64",
    "seed": "uint64",
    "draw": "int64",
    "steps_left": "int64",
    "sorts": "int64",
    # Groups that move at a set velocity.
    "moving_atoms": "int32*",
    "n_moving": "int64",
    "shifts": "float64*",  # a row for each
    "shift_digit": "float64",  # a power of two, whose multiples `moved` holds exactly
    "shift_groups": "int64",  # this and the next are kernels
    "add_half_work": "int64",
    # Global operations.
    "operations": "int64*",  # kernel, period, flags
    "n_operations": "int64",
    "stress_period": "int64",  # of the steps whose forces come with the virial, or zero
    "opening": "int64",
    "host_virial": "float64*",
    "n_trees": "int64",  # as `model.constraints.Trees`
    "tree_starts": "int32*",
    "tree_members": "int32*",
    "tree_parents": "int32*",
    "in_tree": "uint8*",  # but no virtual site; in the System's order, like the next two
    "offsets": "float64*",
    "centre_velocities": "float64*",
    # Constraints. Atoms, links and the matrix's slots are numbered within a cluster; slot k is link k's own.
    # Per kind: atoms, links, first row of `links`, and its starts in `all_members` and `all_squares`.
    "cluster_kinds": "int64*",
    "n_kinds": "int64",
    "cluster_led": "int32*",  # in the System's order: for a cluster's first atom its kind and number, else -1
    "all_members": "int32*",
    "all_squares": "float64*",
    "links": "int64*",  # two atoms, then the range of rows in `couplings` and that in `updates`
    "couplings": "int64*",  # a later link, the slot, the atom that they share, and a sign or zero
    "updates": "int64*",  # the slot that loses the product of two others, and those two
    "tolerance": "float64",
    # Kernels call each other by address, so that each is compiled once.
    "sort": "int64",
    "fold": "int64",
    "assign_bins": "int64",
    "arrange": "int64",
    "search": "int64",
    "fit_frames": "int64",
    "evaluate": "int64",
    "forces": "int64",
    "stages": "int64",  # zero with none
    "add_from_host": "int64",  # a function of the host's, or zero
    "drift": "int64",
    "place": "int64",
    "kick": "int64",
    "rattle": "int64",
    "start_velocity": "int64",  # this and the next three are for `rattle`
    "add_noise": "int64",  # zero with no noise
    "mean_velocity": "int64",
    "end_velocity": "int64",
    "draw_noise": "int64",
    "sum_kinetic": "int64",
    "couple": "int64",
    "sum_stress": "int64",
    "strain": "int64",
    "pair_force": "int64",  # zero with no pair term
    "pair_energies": "int64",
    "skipped_force": "int64",
    "share": "int64",  # this and the next five are zero in a small system
    "team_evaluate": "int64",
    "team_drift": "int64",
    "slice_forces": "int64",
    "touch": "int64",
    "gather": "int64",
    # Slices.
    "leader": "int64",  # the address of its state
    "slices": "int64*",  # likewise
    "n_slices": "int64",
    "n_tiles": "int64",
    "all_touched": "uint8*",  # every slice's `touched`
    "row_forces": "real*",  # in the System's order, from each slice's share of the listed rows
    "row_tiles": "uint8*",  # the tiles of those that are used
    "source_starts": "int64*",  # for each tile, its range in the next
    "sources": "int64*",  # where the parts of `row_forces` that use it begin
    "job": "int64",  # the kernel that every slice is to run
    "next_job": "int64",  # and one to follow it, or zero
    "after_pairs": "int64",  # one to follow the pair forces, or zero
}
_OWN = {
    "is_slice": "int64",  # zero in the leader
    "number": "int64",  # among the slices
    "first_atom": "int64",
    "end_atom": "int64",
    "end_padded": "int64",
    # The half list of these atoms.
    "neighbours": "uint32*",
    "owners": "uint32*",
    "capacity": "int64",  # in groups
    "most_capacity": "int64",
    "groups": "int64",  # held now
    "groups_needed": "int64",
    "next_atom": "int64",  # the first atom whose neighbours are not held
    "list_is_whole": "int64",
    "list_overflowed": "int64",
    "chunk_starts": "int32*",
    "chunk_ends": "int32*",
    "pencil_bins": "int64*",
    "pencil_centres": "float64*",
    "search_x": "real*",  # `home_x`, or a copy of its touched tiles: the search writes to it
    # Their forces.
    "separations": "real*",
    "pair_values": "real*",
    "own_force": "real*",  # from this slice's pairs, in the touched tiles
    "touched": "uint8*",
    "touch_from": "int64",
    "touch_to": "int64",
    "row_force": "real*",  # its part of `row_forces`
    "row_vectors": "real*",  # of eight listed rows, and then the gradients by them
    "work": "float64*",  # eight lanes, which each evaluation adds to; laid out like `sums`
    # The clusters whose first atoms they are.
    "clusters_sort": "int64",  # the sort that they are listed for
    "kind_starts": "int32*",  # in `clusters`
    "clusters": "int32*",
    "members": "int32*",  # ROW times the System's index of each member of one batch
    "places": "int32*",  # likewise its rank
    "squared_distances": "float64*",
    "atom_work": "float64*",
    "link_work": "float64*",
    "matrix": "float64*",
    "drifting": "int64",
    # Their arms.
    "candidates": "uint32*",  # entries as in the half list
    "candidate_starts": "int64*",
    "candidates_room": "int64",  # past which no further eight atoms begin
    "candidates_sort": "int64",  # the sort that they are all listed for, or -1
    "near": "uint32*",  # for each of eight atoms, the places of its arms among the candidates
    "arm_counts": "int32*",
    "arm_scratch": "real*",
    # Results.
    "sums": "float64*",
    "extent": "float64*",  # three rows: the lowest and highest `home`, and the origin's drift
    "farthest": "float64",  # the two largest squares of `moved`
    "next_farthest": "float64",
    "heat": "float64",
    "kinetic": "float64",
    "exploded": "int64",
    # A thread's view of the team.
    "counters": "int64*",  # a cache line each: the job's number, slices done, and each slice's last job
    "thread": "int64",
    "n_threads": "int64",
    "yield_core": "int64",  # two functions of the operating system
    "sleep": "int64",
    "sleep_time": "int64",  # what to pass to `sleep`
}
# A mesh has a state of its own, with these fields alone.
_OF_A_MESH = {
    "nx": "int64",
    "ny": "int64",
    "nz": "int64",
    "mesh_shape": "float64*",  # the same as a row
    "slot": "int64",  # of its energy
    "sharpness": "float64",  # (pi / alpha)^2
    "fitted_cell": "float64*",  # the vectors that the next two are for
    "mesh_frames": "float64*",
    "influence": "real*",  # halved, by group, x, y and lane
    # The atoms.
    "charges": "real*",  # in the System's order
    "spline": "real*",  # for each power from the highest, its coefficient in each point's weight
    "plane_starts": "int32*",  # for each slice and plane, where its atoms begin in the next two
    "starts_size": "int64",
    "first_points": "int32*",  # rows, that end in the atom's rank
    "fractions": "real*",  # rows, that end in its charge
    # The charges, and later their potential.
    "points": "real*",
    "width": "int64",
    "plane_size": "int64",
    # The spectrum, as lines along x by y and group; and from `scratch` on, lines for each slice to work in.
    "lines": "real*",
    "line_size": "int64",
    "n_groups": "int64",
    "scratch": "int64",
    "scratch_size": "int64",
    "fft_passes": "int64*",
    "first_passes": "int64*",  # of each axis
    # For each wave along an axis.
    "x_places": "int32*",
    "y_places": "int32*",
    "z_places": "int32*",
    "mirror_places": "int32*",  # of the opposite wave along z
    "z_inputs": "int32*",  # this and the next are where an inverse transform takes those two
    "mirror_inputs": "int32*",
    "x_waves": "float64*",  # its signed number
    "y_waves": "float64*",
    "z_waves": "float64*",
    "wave_weights": "float64*",  # along z, in the energy
}
# In a web page, loops do the host's work too: see `backends.wasm`.
_OF_A_PAGE = {
    "words": "int64*",  # the state itself
    "layers": "int64*",  # the addresses of their states: those with forces, and then those only measured
    "n_layers": "int64",
    "n_measured": "int64",
    "layer": "int64",  # the one that is entered
    "layer_words": "int32*",
    "n_layer_words": "int64",
    "layer_forces": "int64",  # this and the next six are kernels
    "idle": "int64",
    "derive": "int64",
    "measure": "int64",
    "settle": "int64",
    "work_out_constants": "int64",
    "advance": "int64",
    "layer_force": "real*",
    # The numbers that controls and the time change.
    "numbers": "float64*",
    "share_places": "int32*",  # for each share: the number that it adds to, and the one that it scales
    "share_slopes": "float64*",
    "n_shares": "int64",
    "patches": "int64*",  # PATCH_WORDS each. A layer has its own, as of the next.
    "n_patches": "int64",
    "is_driven": "int64",
    # The run.
    "dt": "float64",
    "time_at_zero": "float64",  # of step 0, had the time step always been this
    "has_thermostat": "int64",
    "stops_drift": "int64",  # while no force comes from outside
    "heat_place": "int64",  # among the variables
    "energies": "float64*",  # the terms', the observed variables' values, and then the drag's
    "n_terms": "int64",
    "n_energies": "int64",
    "continuous": "float64",
    "temperature": "float64",  # of the kinetic energy
    "error": "float64",
    "allowance": "float64",
    "reference_step": "int64",
    "has_failed": "int64",
    # The last stable state, and the first: rows in the System's order.
    "kept_positions": "float64*",
    "kept_velocities": "float64*",
    "kept_variables": "float64*",
    "kept_draw": "int64",
    "first_positions": "float64*",
    # Easing overlaps.
    "atom_size": "float64",
    "last_moves": "float64*",  # rows in the System's order, which end in the longest move allowed
    "term_rows": "int64*",  # for each term that holds atoms in place, how many rows it has
    "ticked": "int64",  # the term that has just come back, or -1
    "has_restarted": "int64",
    # The periodic images on which external terms act, as in `wasm.loops.placement`.
    "placed_rows": "int32*",
    "placed_points": "float64*",
    "n_placed": "int64",
    # Dragging.
    "pulled": "int64",
    "drag": "float64*",  # rows, as `wasm.loops.dragging` names them
    "springs": "float64*",  # for each atom, its stiffness and its longest stretch
    "pulled_at": "int64",  # the step
    # Only a layer has these.
    "columns_sort": "int64",  # the sort that its columns are in the order of
    "energy_sources": "int64*",  # for each: a place in `energies`, its kind, and where it is found
    "n_energy_sources": "int64",
    "fixed_energies": "float64*",
    "cutoffs": "float64*",
    "n_cutoffs": "int64",
    "freedom": "float64",
    "is_external": "int64",
    "stiffness": "float64*",  # of each atom's bonded terms
    "hill_term": "int64",
    "hill_every": "int64",  # zero with no metadynamics
    "hill_numbers": "float64*",  # as `wasm.loops.hills` names them
}
FIELDS = _SHARED | _OWN | _OF_A_MESH | _OF_A_PAGE
SHARED_WORDS = len(_SHARED)
WORD = {name: index for index, name in enumerate(FIELDS)}
_CTYPES: dict[str, Any] = {"float64": ctypes.c_double, "int64": ctypes.c_int64}


class KernelState(ctypes.Structure):
    """Every field is one 64-bit word."""

    _fields_ = tuple((name, _CTYPES.get(kind, ctypes.c_uint64)) for name, kind in FIELDS.items())
