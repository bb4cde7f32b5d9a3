"""The equation of stochastic cell rescaling, and the estimate of the bulk modulus that it needs."""

from __future__ import annotations

import math
from typing import NamedTuple

LONGEST_INTERVAL = 20  # steps between two rescalings
RESCALINGS_PER_TAU = 20  # at least
_FIRST_STRAIN, _LARGEST_DRIFT = 1e-3, 0.01  # of ln V
_MEMORY = 0.9  # the weight of the earlier moves in the estimate


class BulkModulus(NamedTuple):
    """A running estimate of the bulk modulus, from the barostat's own moves. It sets only their rate."""

    modulus: float | None = None
    response: float = 0.0  # the sum of -(change of pressure) * strain, with the older ones fading
    weight: float = 0.0  # the same for strain^2

    def strain(
        self, excess: float, least_modulus: float, kT_per_volume: float, taus: float, normal: float
    ) -> float:
        """The change of ln V, when the pressure is `excess` above its target."""
        if self.modulus is None:
            return _FIRST_STRAIN
        modulus = max(self.modulus, least_modulus)
        if not modulus:
            return 0.0
        mobility = min(taus, 1 / RESCALINGS_PER_TAU) / modulus
        spread = math.sqrt(2 * kT_per_volume * mobility)
        limit = max(_LARGEST_DRIFT, spread)
        return min(max(mobility * excess, -limit), limit) + spread * normal

    def learn(self, strain: float, pressure_change: float) -> BulkModulus:
        response = _MEMORY * self.response - pressure_change * strain
        weight = _MEMORY * self.weight + strain**2
        measured = abs(response) / weight
        # A rate that followed every fluctuation would bias the volume.
        steady = self.modulus is not None and self.modulus / 4 <= measured <= 2 * self.modulus
        return BulkModulus(self.modulus if steady else measured, response, weight)
