"""The columns with which the risk may only rise, or only fall."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

from rarerank.data.schema import Schema
from rarerank.errors import RareRankError, listing


def read_constraints(monotone: Mapping[Any, int], schema: Schema) -> dict[int, int]:
    """From a direction for each column's name or position to 1 or -1 for each position."""
    directions = {}
    for name, direction in monotone.items():
        position = schema.names.index(name) if name in schema.names else name
        if not isinstance(position, Integral) or not 0 <= int(position) < len(schema.columns):
            raise RareRankError(f"There is no column {name!r} to constrain among {listing(schema.names, 30)}.")
        if direction not in (1, -1, 0):
            raise RareRankError(f"The constraint on {name!r} must be 1 (rising) or -1 (falling), not {direction!r}.")
        if direction and (kind := schema.columns[position].kind) not in ("number", "date"):
            raise RareRankError(f"Only numbers and dates can be constrained, and {name!r} is read as {kind}.")
        directions[int(position)] = int(direction)
    return {position: direction for position, direction in directions.items() if direction}
