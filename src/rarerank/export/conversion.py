"""A whole model as one ONNX graph."""

import json

import numpy as np
from onnx import ModelProto

from rarerank.decision.amounts import amount_position
from rarerank.errors import RareRankError, listing
from rarerank.export.columns import Columns
from rarerank.export.decisions import add_outputs
from rarerank.export.features import encode
from rarerank.export.graph import BOOL, Graph
from rarerank.export.scorers import CONVERTERS
from rarerank.model.head import Head
from rarerank.model.model import Model
from rarerank.scorers.trees import TreeScorer

MAX_INPUTS = 10_000
MAX_LEAVES = 30_000_000  # at about 50 bytes each, within the format's 2 GB


def convert(model: Model) -> ModelProto:
    _refuse_the_inexpressible(model)
    graph = Graph(model.schema.names)
    columns = Columns(graph, model.schema)
    scores = [_score(graph, columns, head) for head in model.heads]
    if (amount := model.decision.amount) is not None:
        scores.append(graph.op("Gather", columns.matrix, [amount_position(model.schema, amount)], axis=1))
    add_outputs(graph, model.decision, scores)
    return graph.finished(_notes(model))


def _score(graph: Graph, columns: Columns, head: Head) -> str:
    views = dict.fromkeys(member.reads for member in head.members)
    matrices = {view: encode(graph, columns, head.encoder) if view == "features" else columns.matrix for view in views}
    total: str | float = float(head.offset)
    for member in head.members:
        score = CONVERTERS[type(member.scorer)].score(graph, member.scorer, matrices[member.reads])
        total = graph.op("Add", total, graph.op("Mul", score, [float(member.weight)]))
    if (newcomers := head.newcomers) is None:
        return str(total)
    entity, known = graph.op("Gather", columns.matrix, [newcomers.column], axis=1), newcomers.known
    found = graph.op(
        "LabelEncoder",
        entity,
        keys_tensor=known,
        values_tensor=np.ones(len(known), np.int64),
        default_tensor=np.zeros(1, np.int64),
    )
    return graph.op("Where", graph.op("Cast", found, to=BOOL), total, _score(graph, columns, newcomers.head))


def _notes(model: Model) -> dict[str, str]:
    labels, decision = model.labels, model.decision
    notes: dict[str, object] = {"classes": labels.classes} if decision.decides else {}
    if decision.goal is not None and labels.positive is not None:
        notes |= {"positive": labels.classes[labels.positive], "goal": decision.goal, "threshold": decision.threshold}
    if decision.amount is not None:
        notes["amount"] = decision.amount
    return {key: json.dumps(value) for key, value in notes.items()}


def _refuse_the_inexpressible(model: Model) -> None:
    if words := model.heads[0].words:
        raise RareRankError(
            f"This model reads {listing(model.schema.names[column] for column in words.columns)} as free text, and "
            "ONNX has no operator that cuts and hashes words as it does. Score with rarerank itself, or fit without "
            "those columns."
        )
    heads = [*model.heads, *(head.newcomers.head for head in model.heads if head.newcomers)]
    scorers = [member.scorer for head in heads for member in head.members]
    if foreign := [scorer for scorer in scorers if type(scorer) not in CONVERTERS]:
        name = type(getattr(foreign[0], "estimator", foreign[0])).__name__
        raise RareRankError(f"Cannot export a model that holds {name} to ONNX. Fit it with a built-in ranker.")
    names = [model.schema.names[position] for position in model.schema.needed]
    if "" in names:
        raise RareRankError("Cannot export the column '' to ONNX: an input needs a name. Rename it and fit again.")
    if len(names) > MAX_INPUTS:
        raise RareRankError(f"Cannot export {len(names):,} columns to ONNX: the limit is {MAX_INPUTS:,}.")
    if (leaves := sum(scorer.leaves.size for scorer in scorers if isinstance(scorer, TreeScorer))) > MAX_LEAVES:
        raise RareRankError(f"Cannot export trees with {leaves:,} leaves to ONNX: the limit is {MAX_LEAVES:,}.")
