"""Measurements with error bars: structure, diffusion, speeds, temperature, pressure and stress."""

from ..observing.blocks import Estimate, block_average
from ..plotting.charts import Chart
from .base import collect
from .diffusion import MeanSquareDisplacement
from .energies import energy_chart, ledger_chart, potential_chart
from .speeds import SpeedDistribution
from .stress import PressureTensor, StressStrain
from .structure import RadialDistribution
from .thermodynamics import Thermodynamics

__all__ = [
    "Chart",
    "Estimate",
    "MeanSquareDisplacement",
    "PressureTensor",
    "RadialDistribution",
    "SpeedDistribution",
    "StressStrain",
    "Thermodynamics",
    "block_average",
    "collect",
    "energy_chart",
    "ledger_chart",
    "potential_chart",
]
INTERFACE = ("base", "strain", "thermodynamics")
