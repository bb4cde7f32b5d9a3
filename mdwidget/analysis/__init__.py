"""Measurements with error bars: structure, profiles, transport, spectra, thermodynamics, free energy."""

from ..observing.blocks import Estimate, block_average
from ..observing.free_energy import FreeEnergy
from ..observing.series import TimeSeries
from ..plotting.charts import Chart
from ..plotting.maps import Map
from .autocorrelation import VelocityAutocorrelation
from .base import collect
from .contacts import hydrogen_bonds, salt_bridges
from .diffusion import MeanSquareDisplacement
from .energies import energy_chart, ledger_chart, potential_chart
from .heat_capacity import HeatCapacity
from .local_structure import local_structure
from .profiles import DensityProfile, VelocityProfile
from .speeds import SpeedDistribution
from .stress import PressureTensor, StressStrain
from .structure import RadialDistribution
from .structure_factor import StructureFactor
from .thermodynamics import Thermodynamics
from .umbrella_sampling.joining import umbrella
from .umbrella_sampling.sampling import umbrella_window, umbrella_windows
from .viscosity import GreenKuboViscosity
from .widom import WidomInsertion

__all__ = [
    "Chart",
    "DensityProfile",
    "Estimate",
    "FreeEnergy",
    "GreenKuboViscosity",
    "HeatCapacity",
    "Map",
    "MeanSquareDisplacement",
    "PressureTensor",
    "RadialDistribution",
    "SpeedDistribution",
    "StressStrain",
    "StructureFactor",
    "Thermodynamics",
    "TimeSeries",
    "VelocityAutocorrelation",
    "VelocityProfile",
    "WidomInsertion",
    "block_average",
    "collect",
    "energy_chart",
    "hydrogen_bonds",
    "ledger_chart",
    "local_structure",
    "potential_chart",
    "salt_bridges",
    "umbrella",
    "umbrella_window",
    "umbrella_windows",
]
INTERFACE = ("base", "strain", "thermodynamics")
