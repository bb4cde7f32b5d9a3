"""Names for generated source, which are all that is left there of a user's text."""

import re
from collections.abc import Iterable

# The symbols that `differentiate` defines.
_DERIVED = re.compile(r"dU_d[a-z]+|(r_times_force|jump|impulse)\d+")


class Names:
    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = set(reserved)

    def fresh(self, text: str) -> str:
        """Of ASCII letters, digits and underscores, and unlike any before it."""
        stem = re.sub("[^A-Za-z0-9]+", "_", text).strip("_")[:40]
        name = stem = stem if stem[:1].isalpha() else f"term_{stem}".rstrip("_")
        count = 1
        while name in self._taken or _DERIVED.fullmatch(name):
            count += 1
            name = f"{stem}_{count}"
        self._taken.add(name)
        return name
