"""What to tell a user about a model's columns."""

from itertools import zip_longest

import numpy as np

from rarerank.errors import RareRankError, listing
from rarerank.metrics.folds import held_evidence
from rarerank.metrics.tables import TextTable
from rarerank.metrics.weak_segments import weak_segment_note
from rarerank.metrics.words import percent
from rarerank.model.model import Model
from rarerank.model.profile import Effect

_LEAST_SHARE = 0.01
_BAR = 24


def leading_columns(model: Model, most: int = 8) -> list[tuple[str, float]]:
    """The columns that matter, each with its share of the model's variation. Empty for another library's model."""
    importance = model.profile.importance
    order = np.argsort(-importance, kind="stable")[:most]
    least = min(_LEAST_SHARE, importance.max() / 2)
    return [(model.schema.names[column], float(importance[column])) for column in order if importance[column] > least]


def columns_table(model: Model, mark: str = "■") -> TextTable | None:
    leading = leading_columns(model)
    rows = [(name, percent(share), mark * round(_BAR * share / leading[0][1])) for name, share in leading]
    return TextTable("Columns that matter", ("", "", ""), rows, (0, 2)) if rows else None


def weak_segment_warnings(model: Model) -> list[str]:
    """A sentence on the segment that `fit` found to be served far worse than the rest, if it found one."""
    if (segment := model.profile.weak_segment) is None or model.held is None:
        return []
    if model.history is not None and segment.column in model.history.wording:
        return []  # a stretch of a computed feature is no segment that a user knows
    return [weak_segment_note(held_evidence(model.decision, model.held), segment)]


def reading_notes(model: Model) -> list[str]:
    """Which columns were read as free text."""
    columns = model.schema.columns
    kinds = {
        "as free text": [column.name for column in columns if column.kind == "words"],
        "both as categories and as free text": [
            column.name for column in columns if column.kind == "text" and column.words
        ],
    }
    return [f"Read {how}: {listing(names)}." for how, names in kinds.items() if names]


def word_tables(model: Model, most: int = 12) -> list[TextTable]:
    """For each column of free text, the words that push the score furthest."""
    if len(model.heads) > 1 or (words := model.heads[0].words) is None:
        return []
    tables = []
    for column in words.columns:
        own = [word for word in words.strongest if word.column == column]
        sides = ([word for word in own if (word.weight > 0) == raises][:most] for raises in (True, False))
        rows = [
            [cell for word in pair for cell in ((word.text, f"{word.weight:+.2f}") if word else ("", ""))]
            for pair in zip_longest(*sides)
        ]
        title = f"The strongest words in {model.schema.names[column]!r}"
        tables += [TextTable(title, ("Raising", "", "Lowering", ""), rows, (0, 2))] if rows else []
    return tables


def effects_of(model: Model) -> dict[str, Effect]:
    """The shape of each leading column's effect, the most important first."""
    if len(model.heads) > 1:
        raise RareRankError("Effects need one score, and this model has one for each class. Fit with pos_label.")
    if model.ranker == "foreign":
        raise RareRankError("Effects need a built-in ranker.")
    if model.profile.quantiles is None and not model.profile.effects:
        raise RareRankError(
            "This model holds no effects. They are measured by fit, from release 0.2 on, for the numbers, dates and "
            "categories of a dense table with labels."
        )
    return {effect.column: effect for effect in model.profile.effects}


def column_warnings(model: Model) -> list[str]:
    """A sentence or two for each column that looks like a leak, and for the identifiers."""
    notes = [
        f"Column {model.schema.names[column]!r} nearly gives the label away by itself, so it may be a leak. If it "
        "is not known before the label is, drop it."
        for column in model.profile.leaks
        if model.schema.names[column] not in model.dependence.entities  # its labels are alike for another reason
    ]
    identifiers = [column.name for column in model.schema.columns if column.kind == "identifier"]
    if len(identifiers) == 1:
        notes.append(f"Column {identifiers[0]!r} looks like an identifier, so the model does not use it.")
    elif identifiers:
        notes.append(f"Columns {listing(identifiers)} look like identifiers, so the model does not use them.")
    return notes
