"""Run a plan in the CUDA simulator, on a fast card and on a slow one. The clock counts the steps taken."""

import sys

import run  # first: it sets NUMBA_ENABLE_CUDASIM

# isort: split
import numpy as np

import mdwidget as md
from mdwidget.backends.gpu import control_block, launch_limit

STEPS = 14


class Card(run.HostDevice):
    """Notes how many steps it has taken each time that the host waits for it."""

    threads = 4

    def __init__(self, seconds_per_step):
        self.seconds_per_step, self.now, self.launches, self.phase = seconds_per_step, 0.0, [], 0
        self.control = None

    def write(self, array, values):
        super().write(array, values)
        if array.dtype == np.int64 and array.size == control_block.CONTROL_SIZE:
            self.control, self.phase = array, values[control_block.CLOCK] >> control_block.STAGE_BITS

    def read(self, array):
        if array is self.control:
            reached = array[control_block.LAST] if self.cooperative else array[0] >> control_block.STAGE_BITS
            steps, self.phase = int(reached - self.phase), reached
            self.now += steps * self.seconds_per_step
            self.launches += [steps] if steps else []
        return super().read(array)


def trajectory(card):
    from mdwidget.backends.gpu import engine

    engine.open_device, launch_limit.perf_counter = lambda precision: card, lambda: card.now
    places, speeds = [(0, 0, 0), (0.4, 0, 0), (0, 0.5, 0)], [(4.0, 0, 0), (0, 0, 4.0), (0, -3.0, 0)]
    system = md.System(places, (1.5, 1.5, 1.5), sigma=0.3, epsilon=1.0, velocities=speeds)
    terms = md.LennardJones(cutoff=0.6), md.Repulsion(cutoff=0.6)
    sim = md.Simulation(system, terms, md.Langevin(0.004, 300.0, 5.0), "cuda", "double", seed=3)
    assert type(sim.context.engine.plan).__name__.lower() == sys.argv[1]
    sim.run(STEPS)
    return sim


def main():
    run.switch_on()
    from mdwidget.backends.gpu import plans

    plans.Resident.FEWEST_STEPS = 2
    fast, slow = Card(1e-6), Card(launch_limit.TARGET / 4.5)
    on_fast, on_slow = trajectory(fast), trajectory(slow)
    assert fast.launches[0] <= 2 and slow.launches[0] <= 2, (fast.launches, slow.launches)
    assert max(fast.launches) > 4 and max(slow.launches) == 4, (fast.launches, slow.launches)
    np.testing.assert_array_equal(on_slow.positions, on_fast.positions)
    np.testing.assert_array_equal(on_slow.velocities, on_fast.velocities)
    assert on_slow.ledger() == on_fast.ledger()

    launch_limit.perf_counter, state = lambda: fast.now, on_fast.context
    for change in (
        lambda: state.install(state.forcefield),
        lambda: state.load(on_fast.positions, on_fast.velocities),
    ):
        on_fast.run(2)
        assert state.engine.plan.limit.steps > 2
        change()
        assert state.engine.plan.limit.steps == 2


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
