"""The readers advise keywords of `md.read`. Whoever uploads a file has the drawer's controls instead."""

import re

AUTOMATIC = "Automatic"
_AGAIN = "upload it again with"
_REWORDINGS = (
    (
        r"Pass format= as one of .*",
        "Rename it to end in .pdb, .xyz, .gro, .cif, .poscar, .sdf, .mol2, .data or .dump",
    ),
    (r"\. It looks like \w+: pass format='\w+'", ""),
    (
        r"if it holds a structure, use md\.read",
        "if it holds a structure, rename it to end as its format does",
    ),
    (r"Pass frame=1 for the second", f"For the second, {_AGAIN} Structure set to 2"),
    (r"Pass elements=\{name: symbol\} to choose", f"To choose, {_AGAIN} Elements filled in"),
    (r"pass that as format=", "rename it to end in that"),
    (r"meant, pass format='([\w.]+)'", r"meant, rename it to end in .\1"),
    (r", or list only the other elements in elements=", ""),
    (
        r"Pass units='real' if(.*) or units='metal'",
        r"Upload it again with Units set to real if\1 or to metal",
    ),
    (r"Leave out units=", f"Set Units to {AUTOMATIC}"),
    (r"elements= names", "Elements names"),
    (r"\. Pass units='\w+' to confirm", f". If that is wrong, {_AGAIN} Units set"),
    (r"\bpass (?:units=)?(?=')", f"{_AGAIN} Units set to "),
    (r"leave out units=", f"set Units to {AUTOMATIC}"),
    (r"\bunits=(?=')", "units "),
)


def reworded(text: str) -> str:
    for pattern, wording in _REWORDINGS:
        text = re.sub(pattern, wording, text)
    return re.sub(r"has (\d+) frames?, so there is no frame .*", _too_few, text)


def _too_few(match: re.Match[str]) -> str:
    if match[1] == "1":
        return "has only one structure: leave Structure empty"
    return f"has only {match[1]} structures: set Structure to at most that"


def apparent_format(error: str) -> str | None:
    """What a reader's error says that the file looks like."""
    found = re.search(r"pass format='(\w+)'\Z", error)
    return found[1] if found else None
