"""What to tell a user about a model's columns."""

import numpy as np

from rarerank.errors import listing
from rarerank.model.model import Model

_LEAST_SHARE = 0.01


def leading_columns(model: Model, most: int = 8) -> list[tuple[str, float]]:
    """The columns that matter, each with its share of the model's variation. Empty for another library's model."""
    importance = model.profile.importance
    order = np.argsort(-importance, kind="stable")[:most]
    least = min(_LEAST_SHARE, importance.max() / 2)
    return [(model.schema.names[column], float(importance[column])) for column in order if importance[column] > least]


def column_warnings(model: Model) -> list[str]:
    """A sentence or two for each column that looks like a leak, and for the identifiers."""
    notes = [
        f"Column {model.schema.names[column]!r} nearly gives the label away by itself, so it may be a leak. If it "
        "is not known before the label is, drop it."
        for column in model.profile.leaks
    ]
    identifiers = [column.name for column in model.schema.columns if column.kind == "identifier"]
    if len(identifiers) == 1:
        notes.append(f"Column {identifiers[0]!r} looks like an identifier, so the model does not use it.")
    elif identifiers:
        notes.append(f"Columns {listing(identifiers)} look like identifiers, so the model does not use them.")
    return notes
