"""Starting states: crystals, slabs, gases, chains, water and thermal velocities."""

from .joining import insert, stack
from .lattices import lattice
from .molecules import chains
from .placement import random
from .slabs import slab
from .solvent import water
from .velocities import maxwell_boltzmann

__all__ = ["chains", "insert", "lattice", "maxwell_boltzmann", "random", "slab", "stack", "water"]
