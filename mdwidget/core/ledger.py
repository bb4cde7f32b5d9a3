"""Energy accounting: the work, heat and error that have changed the total energy."""

from __future__ import annotations

from dataclasses import dataclass, replace

ACCOUNTS = ("toggles", "parameters", "edits", "box", "heat", "cutoffs", "error")
DRAG = "drag"  # the work of pulling atoms in the widget: this account is there only once it is used
WORK = "work"  # likewise that of energies which depend on the time, and of hills
ABSURD_ENERGY = 1e15  # kJ/mol


def standard_accounts(accounts: dict[str, float]) -> dict[str, float]:
    """The accounts, with a pull counted under "edits"."""
    own = {key: accounts[key] + accounts.get(DRAG, 0.0) * (key == "edits") for key in ACCOUNTS}
    return own | ({WORK: accounts[WORK]} if WORK in accounts else {})


@dataclass(frozen=True)
class Ledger:
    """Its accounts add up to the change of the total energy since the start."""

    accounts: dict[str, float]
    level: float | None = None  # the total energy that they stand at

    @classmethod
    def empty(cls) -> Ledger:
        return cls(dict.fromkeys(ACCOUNTS, 0.0))

    def after_change(self, account: str, energy: float) -> Ledger:
        """Book the change to `energy`. An absurd one would wipe out the digits, so it waits for the next."""
        if not abs(energy) < ABSURD_ENERGY:
            return self
        if self.level is None:
            return replace(self, level=energy)
        return self.after_steps(energy, **{account: energy - self.level})

    def after_steps(self, energy: float, **amounts: float) -> Ledger:
        keys = self.accounts | amounts
        return Ledger({key: self.accounts.get(key, 0.0) + amounts.get(key, 0.0) for key in keys}, energy)
