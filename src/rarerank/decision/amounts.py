"""What a caught positive saves."""

import numpy as np

from rarerank.data.schema import Schema
from rarerank.errors import RareRankError, listing


def amount_position(schema: Schema, name: str) -> int:
    if name not in schema.names:
        raise RareRankError(f"The amount {name!r} is not among the model's columns: {listing(schema.names, 30)}.")
    position = schema.names.index(name)
    if (kind := schema.columns[position].kind) != "number":
        raise RareRankError(f"The amount must be a column of numbers, and {name!r} is read as {kind}.")
    return position


def checked_amounts(amounts: np.ndarray, name: str, rows: np.ndarray | int = 0) -> np.ndarray:
    """`rows` holds the rows' positions in their table, or the position of the first.

    >>> checked_amounts(np.array([5.0, -2.0]), "price", 100)
    Traceback (most recent call last):
    rarerank.errors.RareRankError: The amount 'price' is -2 in row 102 (counting from 1). It must be 0 or more.
    """
    if len(bad := np.flatnonzero(~(np.isfinite(amounts) & (amounts >= 0)))):
        row, value = rows + bad[0] if isinstance(rows, int) else rows[bad[0]], amounts[bad[0]]
        problem = "blank" if np.isnan(value) else f"{value:g}"
        raise RareRankError(
            f"The amount {name!r} is {problem} in row {row + 1} (counting from 1). It must be 0 or more."
        )
    return amounts.astype(np.float64, copy=False)
