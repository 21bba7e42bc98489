"""Each row's reasons in words."""

from typing import Any

import numpy as np
import polars as pl

from rarerank.features.words.embeddings import EmbeddingScores
from rarerank.features.words.quotes import quotes
from rarerank.model.model import Model

_REASONS = 3
_LEAST_SHARE = 0.005  # anything smaller would be written as 0
_VALUE_CHARACTERS = 40


def reasons_in_words(model: Model, table: Any, n_jobs: int | None = 1) -> list[str]:
    """For any table that `Model.scores` takes."""
    heads = model.decision.explained_heads(model.scores(table, n_jobs))
    return word_shares(model, table, model.explain(table, n_jobs), heads).to_list()


def word_shares(model: Model, table: Any, shares: np.ndarray, heads: np.ndarray) -> pl.Series:
    """The columns that push each row furthest in the direction that it lies from the baseline.

    `shares` are from `Model.explain`, and `heads` say which head's score each row's shares divide.
    """
    typed, rows, places = model.schema.typed(table), np.arange(len(shares)), {}
    shares, whole = _with_embeddings_as_one(model, shares)
    pushes = shares * np.where(shares.sum(axis=1) < 0, -1, 1)[:, None]
    for place in range(min(_REASONS, shares.shape[1])):
        leading = pushes.argmax(axis=1)
        reasons = pl.Series(dtype=pl.String).clear(len(rows))
        counts = pushes[rows, leading] >= _LEAST_SHARE
        for position in np.unique(leading[counts]).tolist():
            own, column = np.flatnonzero(counts & (leading == position)), model.schema.columns[position]
            values = typed[column.source].gather(own)
            if column.element is not None:
                values = values.cast(pl.List(pl.Float64)).list.get(column.element)
            described = _described(model, column.name, values)
            if position in whole:
                described = pl.Series([whole[position]] * len(own))
            if position in model.schema.word_columns:
                described = _quoted(model, position, values, shares[own, position], heads[own]).fill_null(described)
            signs = pl.Series([" (-", " (+"]).gather((shares[own, position] > 0).view(np.uint8))
            reasons.scatter(
                own, described + signs + pl.Series(np.abs(shares[own, position]).round(2)).cast(pl.String) + ")"
            )
        places[str(place)], pushes[rows, leading] = reasons, 0
    return pl.DataFrame(places).select(pl.concat_str(pl.all(), separator="; ", ignore_nulls=True)).to_series()


def _with_embeddings_as_one(model: Model, shares: np.ndarray) -> tuple[np.ndarray, dict[int, str]]:
    """One dimension is no reason, so the first gets the share of all. Also returns the name that it then goes by."""
    shares, names, columns = shares.copy(), {}, model.schema.columns
    for features in model.heads[0].encoder.sets:
        if isinstance(features, EmbeddingScores):
            first, last, total = int(features.columns[0]), features.columns[-1], shares[:, features.columns].sum(axis=1)
            shares[:, features.columns], shares[:, first] = 0, total
            names[first] = (
                columns[first].source if columns[first].length else f"{columns[first].name} to {columns[last].name}"
            )
    return shares, names


def _described(model: Model, name: str, values: pl.Series) -> pl.Series:
    if model.history is not None and name in model.history.wording:
        before, after = model.history.wording[name]
        text = before + _rounded(values, figures=2, from_size=100, decimals=0) + after
    elif values.dtype.is_float():
        text = f"{name} = " + _rounded(values, figures=7, from_size=1e5, decimals=2)  # an amount keeps its cents
    elif values.dtype == pl.Datetime:
        text = f"{name} = " + values.dt.to_string("%Y-%m-%d %H:%M").str.strip_suffix(" 00:00")
    else:
        text = f"{name} = " + values.cast(pl.String).str.head(_VALUE_CHARACTERS)
    return text.fill_null(f"{name} is missing")


def _rounded(values: pl.Series, figures: int, from_size: float, decimals: int) -> pl.Series:
    """Small numbers keep so many significant figures, and large ones so many decimals."""
    exact = values.cast(pl.Float64)
    rounded = exact.round(decimals).zip_with(exact.abs() >= from_size, exact.round_sig_figs(figures))
    return rounded.cast(pl.String).str.strip_suffix(".0")


def _quoted(model: Model, position: int, texts: pl.Series, shares: np.ndarray, heads: np.ndarray) -> pl.Series:
    """Null where no word pushes the way of the share, and for a category that is short enough to give whole."""
    column, quoted = model.schema.columns[position], pl.Series(dtype=pl.String).clear(len(texts))
    is_quoted = (
        (texts.str.len_chars() > (_VALUE_CHARACTERS if column.kind == "text" else 0)).fill_null(False).to_numpy()
    )
    for head in np.unique(heads[is_quoted]):
        if (words := model.heads[head].words) is not None and position in words.columns:
            rows = np.flatnonzero(is_quoted & (heads == head))
            phrases = quotes(words, position, texts.gather(rows), np.sign(shares[rows]))
            listed = [
                f"{column.name} has " + ", ".join(f'"{one}"' for one in some) if some else None for some in phrases
            ]
            quoted.scatter(rows, pl.Series(listed, dtype=pl.String))
    return quoted
