"""The check of `controls=`."""

from collections.abc import Iterable

from ...base.checks import suggest


def chosen_controls(
    controls: Iterable[str] | None, known: tuple[str, ...], where: str = ""
) -> tuple[str, ...]:
    """None is all that are `known`. `where` says in an error whose those are."""
    if controls is None:
        return known
    if isinstance(controls, str) or not isinstance(controls, Iterable):
        raise TypeError(f"controls is {controls!r}: give a list of names, such as ['play', 'checkboxes']")
    names = tuple(controls)
    for name in names:
        if name not in known:
            raise ValueError(f"there is no control named {name!r}{where}: {suggest(str(name), known)}")
    return names
