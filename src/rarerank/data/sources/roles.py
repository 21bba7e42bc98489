"""Which columns of a lazy table hold the labels, weights, groups and times."""

from collections.abc import Sequence
from typing import Any

from rarerank.data.labels import as_floats
from rarerank.data.sources.parts import Part
from rarerank.errors import RareRankError, listing

ROLES = ("y", "sample_weight", "groups", "time")
LABEL_ROLES = ROLES[:2]


def alias(role: str) -> str:
    """The name under which a role's column travels beside the features."""
    return f"rarerank: {role}"


def as_part(table: Any, columns: dict[str, Any]) -> Part:
    """From an array for each role that was given."""
    weights = as_floats(columns["sample_weight"], "weights").astype(float) if "sample_weight" in columns else None
    return Part.of(table, columns["y"], weight=weights, group=columns.get("groups"), time=columns.get("time"))


def feature_names(columns: Sequence[Any], taken: dict[str, list[Any]]) -> list[Any]:
    """The columns that no role takes. A label that stayed among them would be learnt from."""
    for role, names in taken.items():
        if unknown := [name for name in names if name not in columns]:
            raise RareRankError(f"{role} names {unknown[0]!r}, but the table's columns are {listing(columns, 30)}.")
    features = [name for name in columns if not any(name in names for names in taken.values())]
    if not features:
        raise RareRankError(f"The table has no columns left to learn from. Its columns: {listing(columns)}.")
    return features
