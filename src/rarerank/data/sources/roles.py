"""Which columns of a table hold the labels, weights, groups and times."""

from collections.abc import Mapping, Sequence
from typing import Any

from rarerank.data.column import Column
from rarerank.data.labels import as_floats
from rarerank.data.sources.parts import Part
from rarerank.errors import RareRankError, listing

ARGUMENTS = {"y": "y", "weight": "sample_weight", "group": "groups", "time": "time"}  # each role's name in `fit`
LABEL_ROLES = ("y", "weight")


def alias(role: str) -> str:
    """The name under which a role's column travels beside the features."""
    return f"rarerank: {role}"


def as_part(table: Any, arrays: dict[str, Any], columns: Mapping[str, Column] | None = None) -> Part:
    """From an array for each role that was given."""
    side = {role: array for role, array in arrays.items() if role != "y"}
    if "weight" in side:
        side["weight"] = as_floats(side["weight"], "weights").astype(float)
    return Part(table, arrays["y"], side, columns or {})


def feature_names(columns: Sequence[Any], taken: dict[str, list[Any]]) -> list[Any]:
    """The columns that no role takes, and that of the times. A label that stayed among them would be learnt from."""
    for role, names in taken.items():
        if unknown := [name for name in names if name not in columns]:
            own = listing(columns, 30) or "unnamed"
            raise RareRankError(f"{ARGUMENTS[role]} names {unknown[0]!r}, but the table's columns are {own}.")
    others = {name for role, names in taken.items() if role != "time" for name in names}
    if not (features := [name for name in columns if name not in others]):
        raise RareRankError(f"The table has no columns left to learn from. Its columns: {listing(columns)}.")
    return features
