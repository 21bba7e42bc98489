"""The columns that predict adds to a table."""

import numpy as np
import polars as pl

from rarerank.data.files.writing import inert_text
from rarerank.decision.binary import BinaryDecision
from rarerank.decision.classes import ClassDecision
from rarerank.model.model import Model

_REASONS = 3
_VALUE_CHARACTERS = 40


def answers(model: Model, scores: np.ndarray, ranks: np.ndarray | None, for_sheets: bool) -> dict[str, pl.Series]:
    """`for_sheets` says that a spreadsheet could take the written text for a formula."""
    decision = model.decision
    if model.held is None:
        columns = {"score": pl.Series(scores[:, 0])}
    elif isinstance(decision, BinaryDecision):
        flagged = decision.levels(scores).astype(bool)
        columns = {"probability": pl.Series(decision.probability(scores)), "flagged": pl.Series(flagged)}
    else:
        labels = pl.Series(model.labels.classes)
        if for_sheets and labels.dtype == pl.String:  # a label such as -ve or 3+ can run nothing, and stays as it is
            labels = labels.zip_with(labels.str.contains(r"^[-+]?[\w. ]*$"), inert_text(labels))
        columns = {"predicted": labels.gather(decision.levels(scores))}
        for label, probability in zip(model.labels.classes, decision.probabilities(scores).T, strict=True):
            columns[f"probability_{label}"] = pl.Series(probability)
    return columns if ranks is None else columns | {"rank": pl.Series(ranks)}


def reasons(model: Model, typed: pl.DataFrame, scores: np.ndarray, for_sheets: bool, jobs: int) -> dict[str, pl.Series]:
    """The reasons in words, and a baseline and shares that add up to each row's log-odds or score."""
    decision, names = model.decision, typed.columns
    shares = model.explain(typed, jobs) if typed.height else np.empty((0, typed.width))
    baselines = model.baselines
    if isinstance(decision, BinaryDecision):
        baselines = decision.log_odds(baselines[None])
    heads = decision.levels(scores) if isinstance(decision, ClassDecision) else np.zeros(len(scores), np.intp)
    words = _in_words(typed, shares)
    columns = {"reasons": inert_text(words) if for_sheets else words, "baseline": pl.Series(baselines[heads])}
    return columns | {f"share_{names[column]}": pl.Series(shares[:, column]) for column in model.schema.needed}


def _in_words(typed: pl.DataFrame, shares: np.ndarray) -> pl.Series:
    """The columns that push each row furthest in the direction that it lies from the baseline."""
    pushes = shares * np.where(shares.sum(axis=1) < 0, -1, 1)[:, None]
    rows, places = np.arange(len(shares)), {}
    for place in range(min(_REASONS, typed.width)):
        leading = pushes.argmax(axis=1)
        words = pl.Series(dtype=pl.String).clear(len(rows))
        counts = pushes[rows, leading] >= 0.005
        for column in np.unique(leading[counts]):
            own = np.flatnonzero(counts & (leading == column))
            words.scatter(own, _worded(typed[:, int(column)].gather(own), shares[own, column]))
        places[str(place)], pushes[rows, leading] = words, 0
    return pl.DataFrame(places).select(pl.concat_str(pl.all(), separator="; ", ignore_nulls=True)).to_series()


def _worded(values: pl.Series, shares: np.ndarray) -> pl.Series:
    if values.dtype.is_float():
        exact = values.cast(pl.Float64)
        rounded = exact.round(2).zip_with(exact.abs() >= 1e5, exact.round_sig_figs(7))  # an amount keeps its cents
        text = rounded.cast(pl.String).str.strip_suffix(".0")
    elif values.dtype == pl.Datetime:
        text = values.dt.to_string("%Y-%m-%d %H:%M").str.strip_suffix(" 00:00")
    else:
        text = values.cast(pl.String).str.head(_VALUE_CHARACTERS)
    sizes = pl.Series(np.abs(shares).round(2)).cast(pl.String)
    signs = pl.Series([" (-", " (+"]).gather((shares > 0).view(np.uint8))
    return values.name + (" = " + text).fill_null(" is missing") + signs + sizes + ")"
