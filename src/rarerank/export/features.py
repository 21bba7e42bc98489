"""Each kind of feature as nodes of the graph. A converter does what its kind's `fill` does."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from rarerank.errors import RareRankError
from rarerank.export.columns import Columns, mapped
from rarerank.export.graph import Graph
from rarerank.features.cells import Cells
from rarerank.features.contrasts import Contrast, Contrasts
from rarerank.features.dates import Cycle, DaysBetween
from rarerank.features.encoder import Encoder
from rarerank.features.lookups import FIRST_CATEGORY, MISSING, UNSEEN, Codes, Lookup, Lookups
from rarerank.features.means import Mean
from rarerank.features.numbers import Numbers
from rarerank.features.words.embeddings import LARGEST, EmbeddingScores


class Inputs(NamedTuple):
    graph: Graph
    columns: Columns
    earlier: list[str]  # the features so far, as matrices that belong side by side


def encode(graph: Graph, columns: Columns, encoder: Encoder) -> str:
    inputs = Inputs(graph, columns, [])
    for features in encoder.sets:
        if type(features) not in CONVERTERS:
            raise RareRankError(f"Cannot export features of the kind {type(features).__name__} to ONNX.")
        inputs.earlier.extend(CONVERTERS[type(features)](inputs, features))
    return graph.side_by_side(inputs.earlier)


def _numbers(inputs: Inputs, features: Numbers) -> list[str]:
    return [inputs.columns.numbers[position] for position in features.columns]


def _cycle(inputs: Inputs, cycle: Cycle) -> list[str]:
    op = inputs.graph.op
    rest = op("Mod", inputs.columns.numbers[cycle.column], cycle.days, fmod=1)  # negative before 1970
    return [op("Where", op("Less", rest, 0.0), op("Add", rest, cycle.days), rest)]


def _days_between(inputs: Inputs, dates: DaysBetween) -> list[str]:
    return [inputs.graph.op("Sub", inputs.columns.numbers[dates.first], inputs.columns.numbers[dates.second])]


def _lookups(inputs: Inputs, features: Lookups) -> list[str]:
    indices = inputs.columns.indices | {codes.column: _code_indices(inputs, codes) for codes in features.coded}
    return [_looked_up(inputs.graph, lookup, indices) for lookup in features.lookups]


def _code_indices(inputs: Inputs, codes: Codes) -> str:
    op, numbers = inputs.graph.op, inputs.columns.numbers[codes.column]
    indices = mapped(inputs.graph, numbers, codes.values, np.arange(len(codes.values)) + FIRST_CATEGORY, UNSEEN)
    return op("Where", op("IsNaN", numbers), MISSING, indices)


def _cells(inputs: Inputs, cells: Cells) -> list[str]:
    op, indices = inputs.graph.op, {}
    for column, edges in zip(cells.lookup.columns, cells.edges, strict=True):
        numbers = inputs.columns.numbers[column]
        known = op("Add", inputs.graph.count_below(edges, numbers), FIRST_CATEGORY)
        indices[column] = op("Where", op("IsNaN", numbers), MISSING, known)
    return [_looked_up(inputs.graph, cells.lookup, indices)]


def _mean(inputs: Inputs, mean: Mean) -> list[str]:
    op, earlier = inputs.graph.op, inputs.graph.side_by_side(inputs.earlier)
    total = reduce(partial(op, "Add"), (op("Gather", earlier, [at], axis=1) for at in mean.features))
    return [op("Div", total, float(len(mean.features)))]


def _embedding(inputs: Inputs, scores: EmbeddingScores) -> list[str]:
    op = inputs.graph.op
    vectors = inputs.graph.side_by_side(inputs.columns.numbers[position] for position in scores.columns)
    centred = op("Where", op("Less", op("Abs", vectors), LARGEST), op("Sub", vectors, scores.means), 0.0)
    return [op("Add", op("MatMul", centred, scores.weights.T), scores.offsets)]


def _looked_up(graph: Graph, lookup: Lookup, indices: dict[int, str]) -> str:
    op, keys, count = graph.op, indices[lookup.columns[0]], len(lookup.keys)
    for position, size in zip(lookup.columns[1:], lookup.sizes[1:], strict=True):
        keys = op("Add", op("Mul", keys, size), indices[position])
    return op("GatherND", lookup.values.T, mapped(graph, keys, lookup.keys, np.arange(count), count))


def _contrasts(inputs: Inputs, features: Contrasts) -> list[str]:
    earlier = inputs.graph.side_by_side(inputs.earlier)
    return [_contrast(inputs.graph, earlier, contrast) for contrast in features.contrasts]


def _contrast(graph: Graph, earlier: str, contrast: Contrast) -> str:
    op = graph.op
    first, second = (op("Gather", earlier, [feature], axis=1) for feature in (contrast.first, contrast.second))
    second = op("Mul", second, contrast.factor)
    difference = op("Sub", first, second)
    return op("Div", difference, op("Add", op("Abs", first), op("Abs", second))) if contrast.relative else difference


CONVERTERS: dict[type, Callable[[Inputs, Any], list[str]]] = {
    Numbers: _numbers,
    Cycle: _cycle,
    DaysBetween: _days_between,
    Lookups: _lookups,
    Contrasts: _contrasts,
    Cells: _cells,
    Mean: _mean,
    EmbeddingScores: _embedding,
}
