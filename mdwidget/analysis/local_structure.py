"""The crystal structure around each atom of a simulation as it is now."""

import numpy as np
from numpy.typing import NDArray

from ..model.box import cell_of
from ..model.crystal_structure import STRUCTURES, structures
from ..model.system import System
from ..simulation import Simulation


def local_structure(source: Simulation | System) -> NDArray[np.str_]:
    """For each atom "fcc", "hcp", "bcc", "diamond", "hexagonal diamond" or "other".

    It is common neighbour analysis with no cutoff to choose, and takes no notice of the elements. Atoms at a
    surface, beside a vacancy, in a dislocation's core or in a melt are "other". In an fcc crystal, one layer
    of "hcp" is a twin boundary and two are a stacking fault.

    Args:
        source: a Simulation, as it is now, or a System.
    """
    if isinstance(source, Simulation):
        with source.lock:
            system, positions, box = source.system, np.asarray(source.positions), source.box
    elif isinstance(source, System):
        system, positions, box = source, source.positions, source.box
    else:
        raise TypeError(f"local_structure() takes a Simulation or a System, not {type(source).__name__}")
    if system.dimensions != 3:
        raise ValueError("these crystal structures have three dimensions, and this System has two")
    return np.array(STRUCTURES)[structures(positions, cell_of(box))]
