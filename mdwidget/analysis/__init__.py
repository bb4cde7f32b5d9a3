"""Measurements with error bars: structure, diffusion, speeds, temperature and pressure."""

from ..plotting.charts import Chart
from .base import collect
from .blocks import Estimate, block_average
from .diffusion import MeanSquareDisplacement
from .energies import energy_chart, ledger_chart, potential_chart
from .speeds import SpeedDistribution
from .structure import RadialDistribution
from .thermodynamics import Thermodynamics

__all__ = [
    "Chart",
    "Estimate",
    "MeanSquareDisplacement",
    "RadialDistribution",
    "SpeedDistribution",
    "Thermodynamics",
    "block_average",
    "collect",
    "energy_chart",
    "ledger_chart",
    "potential_chart",
]
INTERFACE = ("base", "blocks")
