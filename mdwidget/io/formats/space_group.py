"""The symmetry operations of a crystal's CIF, as 4x4 matrices on fractional coordinates."""

import re
from typing import Any

import gemmi
import numpy as np

from ...base.checks import Floats
from .cif_syntax import texts, value

# A name may end in its setting. S and Z are the ICSD's letters for the two origins.
_SETTING = re.compile(r"\s*(?::\s*|\(\s*origin\s*(?:choice\s*)?)([12hr])\s*\)?$|(?<=[\dabcdmn])\s*([szhr])$")
_ORIGINS = {"s": "1", "z": "2"}
_STRAIN = 0.02  # by which an operation may change a squared length or an angle's cosine


def settings(block: Any, box: Floats) -> list[Floats]:
    """The operations, with the identity first: two sets if the group has two origins and none is named."""
    try:
        listed = texts(block, "_space_group_symop_operation_xyz")
        listed = listed or texts(block, "_symmetry_equiv_pos_as_xyz")
        if any(listed):
            return [_matrices([gemmi.Op(triplet.lower()) for triplet in listed])]
        if hall := value(block, "_space_group_name_Hall", "_symmetry_space_group_name_Hall"):
            return [_matrices(gemmi.symops_from_hall(hall))]
    except RuntimeError as error:
        raise ValueError(f"its symmetry cannot be read: {error}") from None
    groups = _named(block)
    fitting = [group for group in groups if _keeps_lengths(_matrices(group.operations()), box)]
    if not fitting:
        raise ValueError(
            f"its cell does not have the symmetry of {groups[0].xhm()}: correct the cell, or give the full "
            "name of the group's setting, or its operations"
        )
    origins = [group for group in fitting if group.hm == fitting[0].hm and group.ext in "12"]
    return [_matrices(group.operations()) for group in origins or fitting[:1]]


def _named(block: Any) -> list[Any]:
    """The settings that the name or the number allows, the standard one first."""
    name = value(block, "_space_group_name_H-M_alt", "_symmetry_space_group_name_H-M")
    code = value(block, "_space_group_IT_coordinate_system_code", "_space_group_setting").lower()
    number = value(block, "_space_group_IT_number", "_symmetry_Int_Tables_number") or "1"
    bare = name.lower()
    if setting := _SETTING.search(bare):
        bare, code = bare[: setting.start()], _ORIGINS.get(setting[2], setting[1] or setting[2])
    group = gemmi.find_spacegroup_by_name(re.sub(r"[_()]", "", bare) or number)
    if group is None:
        raise ValueError(
            f"the space group {name or number!r} is unknown, and no operations are listed: list them, or "
            "give its Hermann-Mauguin name"
        )
    family = [other for other in gemmi.spacegroup_table() if other.number == group.number]
    if name:  # P 21/c leaves the unique axis to the cell
        short = group.crystal_system_str() == "monoclinic" and " 1" not in bare
        family = [x for x in family if x.hm == group.hm or (short and _short(x) == _short(group))]
        family.sort(key=lambda other: other.hm != group.hm)
    origin = code[:1] if code[:1] in ("1", "2") or code in ("h", "r") else ""
    family = [other for other in family if other.ext == origin] or family
    return [other for other in family if code and other.qualifier == code.lstrip("12")] or family


def _short(group: Any) -> list[str]:
    return [part for part in group.hm.split() if part != "1"]


def _matrices(operations: Any) -> Floats:
    return np.array([np.eye(4), *(op.float_seitz() for op in operations if op.triplet() != "x,y,z")])


def _keeps_lengths(operations: Floats, box: Floats) -> bool:
    rotations, metric = operations[:, :3, :3], box @ box.T
    scale = np.sqrt(np.outer(metric.diagonal(), metric.diagonal()))
    return bool((abs(rotations.transpose(0, 2, 1) @ metric @ rotations - metric) <= _STRAIN * scale).all())
