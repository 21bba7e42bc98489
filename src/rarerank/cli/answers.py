"""The columns that predict adds to a table."""

import numpy as np
import polars as pl

from rarerank.model.model import Model
from rarerank.model.reasons import word_shares


def answers(model: Model, scores: np.ndarray, ranks: np.ndarray | None) -> dict[str, pl.Series]:
    classes = model.labels.classes
    columns = {name: pl.Series(values) for name, values in model.decision.outputs(scores, classes).items()}
    if "predicted" in columns:
        columns["predicted"] = pl.Series(classes).gather(columns["predicted"])
    return columns if ranks is None else columns | {"rank": pl.Series(ranks)}


def reasons(model: Model, typed: pl.DataFrame, scores: np.ndarray, jobs: int) -> dict[str, pl.Series]:
    """The reasons in words, and a baseline and shares that add up to each row's log-odds or score."""
    decision, schema, heads = model.decision, model.schema, model.decision.explained_heads(scores)
    shares = model.explain(typed, jobs) if typed.height else np.empty((0, len(schema.columns)))
    baselines = decision.explained_baselines(model.baselines)[heads]
    columns = {"reasons": word_shares(model, typed, shares, heads), "baseline": pl.Series(baselines)}
    return columns | {f"share_{schema.names[column]}": pl.Series(shares[:, column]) for column in schema.needed}
