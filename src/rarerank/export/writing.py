"""Convert a model, check the graph against it, and only then write the file."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from rarerank.decision.amounts import amount_position
from rarerank.errors import RareRankError
from rarerank.export.feeds import as_model
from rarerank.model.model import Model
from rarerank.runtime.extras import require_extra
from rarerank.runtime.files import atomic_path

TOLERANCE = 1e-5


def export_onnx(model: Any, path: str | os.PathLike[str]) -> float:
    """Write a fitted `RareClassifier` or a `Model` as one ONNX graph, from raw columns to probability and flag.

    Returns the largest difference in probability between onnxruntime and the model, on the rows that were checked.
    """
    if Path(path).suffix.lower() not in ("", ".onnx"):
        raise RareRankError(f"export writes only ONNX, so it cannot write {path}. End the name in .onnx.")
    require_extra("onnx", "Exporting to ONNX", "onnx", "onnxruntime")
    from rarerank.export.conversion import convert

    model = as_model(model)
    graph = convert(model).SerializeToString()
    difference = _checked_difference(model, graph)
    with atomic_path(path) as scratch:
        scratch.write_bytes(graph)
    return difference


def _checked_difference(model: Model, graph: bytes) -> float:
    import onnxruntime

    from rarerank.export.probes import probe_rows

    table, inputs = probe_rows(model)
    outputs = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"]).run(None, inputs)
    decision, columns = model.decision, model.schema.read(table)
    amounts = [] if decision.amount is None else [columns[:, amount_position(model.schema, decision.amount)]]
    scores = np.column_stack([*(head.score(columns) for head in model.heads), *amounts])
    scored = np.isfinite(scores).all(axis=1)  # a linear score of sparse input has no answer for a missing value
    scores, (values, *answers) = scores[scored], (output[scored] for output in outputs)
    expected = decision.probabilities(scores) if decision.decides else scores
    difference = float(np.abs(values - (expected[:, -1] if values.ndim == 1 else expected)).max(initial=0))
    agrees = np.ones(len(scores), bool)
    if decision.decides:  # A row that lies on a cut may fall on either side of it.
        nudges = 1e-9 * np.vstack([np.eye(decision.width), -np.eye(decision.width)])
        agrees = np.any([answers[0] == decision.levels(scores + by * (1 + np.abs(scores))) for by in nudges], axis=0)
    if not (difference <= TOLERANCE and agrees.all()):
        raise RareRankError(
            f"Nothing was written, because onnxruntime {onnxruntime.__version__} disagrees with the model: "
            f"probabilities differ by up to {difference:.2g}, and {np.sum(~agrees)} of {len(agrees)} decisions differ."
        )
    return difference
