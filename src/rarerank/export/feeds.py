"""A table as the inputs of an exported graph."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from rarerank.data.cells import SECONDS_A_DAY
from rarerank.data.frames import as_table, columns_of, is_sparse
from rarerank.data.places import FramePlace
from rarerank.errors import RareRankError
from rarerank.export.columns import LONG_GAP
from rarerank.model.model import Model


def onnx_inputs(model: Any, table: Any) -> dict[str, np.ndarray]:
    """What `InferenceSession.run` takes, from any table that `model`, a `RareClassifier` or a `Model`, can read."""
    schema, table = as_model(model).schema, as_table(table)
    matrix = schema.read(table)
    matrix, all_cells = matrix.toarray() if is_sparse(matrix) else matrix, columns_of(table, schema.positions(table))
    inputs = {}
    for position, cells in zip(schema.needed, all_cells, strict=True):
        column = schema.columns[position]
        if column.kind == "text":
            values, codes = column.distinct(cells)
            inputs[column.name] = np.array([column.level(value) or "" for value in values], dtype=object)[codes]
        elif column.origin:
            inputs[column.name] = column.typed(cells, FramePlace()).cast(pl.Int64).fill_null(LONG_GAP).to_numpy()
        else:
            inputs[column.name] = matrix[:, position].astype(np.float64) * (
                SECONDS_A_DAY if column.kind == "date" else 1
            )
    return {name: values[:, None] for name, values in inputs.items()}


def as_model(given: Any) -> Model:
    """Without any free text that earned no feature, for which a graph has no input."""
    model = getattr(given, "model_", given)
    if not isinstance(model, Model):
        raise RareRankError(
            f"Expected a fitted RareClassifier, not {given!r}. To export a ranker, fit RareClassifier(ranker=...)."
        )
    read = {at for head in model.heads for encoder in head.encoders for columns in encoder.sources for at in columns}
    idle = [at for at, column in enumerate(model.schema.columns) if column.kind == "words" and at not in read]
    return replace(model, schema=model.schema.without(idle)) if idle else model
