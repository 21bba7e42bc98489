"""The columns that predict adds to a table."""

import numpy as np
import polars as pl

from rarerank.model.model import Model

_REASONS = 3
_VALUE_CHARACTERS = 40


def answers(model: Model, scores: np.ndarray, ranks: np.ndarray | None) -> dict[str, pl.Series]:
    classes = model.labels.classes
    columns = {name: pl.Series(values) for name, values in model.decision.outputs(scores, classes).items()}
    if "predicted" in columns:
        columns["predicted"] = pl.Series(classes).gather(columns["predicted"])
    return columns if ranks is None else columns | {"rank": pl.Series(ranks)}


def reasons(model: Model, typed: pl.DataFrame, scores: np.ndarray, jobs: int) -> dict[str, pl.Series]:
    """The reasons in words, and a baseline and shares that add up to each row's log-odds or score."""
    decision, names = model.decision, typed.columns
    shares = model.explain(typed, jobs) if typed.height else np.empty((0, typed.width))
    baselines = decision.explained_baselines(model.baselines)[decision.explained_heads(scores)]
    columns = {"reasons": _in_words(typed, shares), "baseline": pl.Series(baselines)}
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
