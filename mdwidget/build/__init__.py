"""Starting states: crystals, gases, chains, water and thermal velocities."""

from .lattices import lattice
from .molecules import chains
from .placement import random
from .solvent import water
from .velocities import maxwell_boltzmann

__all__ = ["chains", "lattice", "maxwell_boltzmann", "random", "water"]
