"""How many steps to hand to the GPU at once. A display driver resets a card that is busy for 2 s."""

from time import perf_counter

TARGET = 0.1  # seconds: room for steps to grow twenty times slower within one launch, as a gas condenses


class LaunchLimit:
    """As many steps as take TARGET at the last launch's rate; `fewest` while there is no such rate."""

    def __init__(self, fewest: int) -> None:
        self.steps = self._fewest = fewest
        self._started = 0.0

    def reset(self) -> None:
        """Call when the forces or the positions are replaced: a step may now cost anything."""
        self.steps = self._fewest

    def start(self) -> None:
        self._started = perf_counter()

    def finish(self, steps: int) -> None:
        """Call after the steps. The host's time counts too, which errs on the safe side."""
        seconds = perf_counter() - self._started
        if steps > 0 and seconds > 0:
            self.steps = max(self._fewest, int(steps * TARGET / seconds))
