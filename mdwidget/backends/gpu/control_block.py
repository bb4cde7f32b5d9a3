"""The places in the control block: an int64 array through which kernels steer one another without the host.

A run of n steps has phases 0 to n: phase p finishes step p with the forces at its end, then starts p + 1.
"""

PHASE = 0  # two places, by the launch's parity: it reads one and writes the other
STALE = 2  # two places, by the phase's parity: a phase that needs a new neighbour list
BUILT = 4  # the phase for which the list was last built
NEEDED = 5  # the longest column of the list that did not fit
EXPLODED = 6  # the phase that runaway atoms keep from starting
LAST = 7
FRONT = 8  # which buffer of `positions` phase 0 reads
FIRST_DRAW = 9
SEED = 10
REBUILDS = 11
BARRIER = 12  # two counters
CONTROL_SIZE = 14
NEVER = 2**40
