"""Names for generated source, which are all that is left there of a user's text."""

import re
from collections.abc import Iterable, Sequence

# The symbols that `differentiate` and compound geometries define.
_DERIVED = re.compile(
    r"dU_d[a-z]\w*|(r_times_force|jump|impulse)\d+|arm\d+_[xyz]|(distance|angle|dihedral|[xyz])(_\d+){2}\w*"
)


class Names:
    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = set(reserved)

    def fresh(self, text: str, endings: Sequence[str] = ()) -> str:
        """Of ASCII letters, digits and underscores; unlike any before it, as it is and with these endings."""
        stem = re.sub("[^A-Za-z0-9]+", "_", text).strip("_")[:40]
        name = stem = (
            stem if stem[:1].isalpha() and not _DERIVED.fullmatch(f"{stem}_2") else f"term_{stem}".rstrip("_")
        )
        count = 1
        while any(name + ending in self._taken for ending in ("", *endings)) or _DERIVED.fullmatch(name):
            count += 1
            name = f"{stem}_{count}"
        self._taken |= {name + ending for ending in ("", *endings)}
        return name
