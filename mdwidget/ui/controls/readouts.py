"""Numbers that are typed over a slider's read-out. The other half is frontend/src/shell/readouts.ts."""

import re

_LONGEST = 40  # characters
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", re.ASCII)


def read_number(text: str, unit: str = "") -> float:
    """Parse a number with a decimal point or comma, and the slider's own unit or none."""
    shown = text.strip()[:_LONGEST]
    bare = re.sub(r"\s", "", shown.removesuffix(unit)).replace("−", "-")
    if _GROUPED.fullmatch(bare):
        if bare.count(",") == 1 and "." not in bare:
            whole, decimal = bare.replace(",", ""), f"{float(bare.replace(',', '.')):g}"
            raise ValueError(f"“{shown}” may mean {whole} or {decimal}, so type one of those")
        bare = bare.replace(",", "")
    if len(text.strip()) > _LONGEST or not _NUMBER.fullmatch(bare := bare.replace(",", ".")):
        raise ValueError(f"“{shown}” is not a number{f' of {unit}' if unit else ''}")
    if abs(number := float(bare)) > 1e30:
        raise ValueError(f"“{shown}” is too large")
    return number


def decimals(value: float, fewest: int, *, typed: bool) -> int:
    """The decimals that show `value` to half a percent, or to six digits if the user has typed it."""
    tolerance = 1e-6 if typed else 5e-3
    return next(n for n in range(fewest, 330) if abs(round(value, n) - value) <= tolerance * abs(value))
