"""From the graph's inputs to the matrices that scorers read."""

import unicodedata
from functools import cached_property

import numpy as np

from rarerank.data.cells import SECONDS_A_DAY
from rarerank.data.schema import Column, Schema
from rarerank.export.graph import DOUBLE, INT64, STRING, Graph
from rarerank.features.lookups import FIRST_CATEGORY, MISSING, UNSEEN

LONG_GAP = np.iinfo(np.int64).min
_INPUTS = {
    "number": (DOUBLE, "A number. NaN is a gap."),
    "long": (INT64, "A whole number too long for a float. The lowest int64 is a gap."),
    "date": (DOUBLE, "Seconds since 1970 began, in UTC. NaN is a gap."),
    "text": (STRING, "Text. The empty string is a gap."),
}


class Columns:
    def __init__(self, graph: Graph, schema: Schema) -> None:
        self._graph, self._width = graph, len(schema.columns)
        self.numbers: dict[int, str] = {}
        self.indices: dict[int, str] = {}
        for position in schema.needed:
            column = schema.columns[position]
            given = graph.input(column.name, *_INPUTS["long" if column.origin else column.kind])
            if column.kind == "text":
                self.indices[position] = _indices(graph, column, given)
            else:
                self.numbers[position] = _numbers(graph, column, given)

    @cached_property
    def matrix(self) -> str:
        """As `Schema.read`."""
        op, columns = self._graph.op, dict(self.numbers)
        for position, indices in self.indices.items():
            codes = op("Cast", op("Sub", indices, FIRST_CATEGORY), to=DOUBLE)
            columns[position] = op("Where", op("Equal", indices, MISSING), np.nan, codes)
        zeros = op("Expand", 0.0, op("Shape", next(iter(columns.values())))) if len(columns) < self._width else ""
        return self._graph.side_by_side(columns.get(position, zeros) for position in range(self._width))


def ascii_lower(text: str) -> str:
    return text.encode().lower().decode()


def _numbers(graph: Graph, column: Column, given: str) -> str:
    numbers = graph.op("Div", given, float(SECONDS_A_DAY)) if column.kind == "date" else given
    if column.origin:
        numbers = graph.op("Cast", graph.op("Sub", given, column.origin), to=DOUBLE)
        numbers = graph.op("Where", graph.op("Equal", given, LONG_GAP), np.nan, numbers)
    for marker in column.gap_values:
        numbers = graph.op("Where", graph.op("Equal", numbers, marker), np.nan, numbers)
    return numbers


def _indices(graph: Graph, column: Column, given: str) -> str:
    op = graph.op
    # Neither operator keeps the shape of a batch that is empty or all blank, so one word rides along.
    text = op("Concat", op("Reshape", given, [-1]), np.array(["x"], dtype=object), axis=0)
    if not column.cased:
        text = op("StringNormalizer", text, case_change_action="LOWER", locale="C")  # the one locale all machines have
    text = op("Slice", op("StringSplit", text, n_outputs=2, maxsplit=0), [0], [-1], [0])  # trims the spaces
    known = column.levels if column.cased else (spelling for level in column.levels for spelling in _spellings(level))
    gaps = (spelling for word in column.text_gaps for spelling in _cases(word))
    spellings = sorted({"", *known, *gaps, *column.unpadded})
    indices = np.nan_to_num([column.code(spelling) + FIRST_CATEGORY for spelling in spellings], nan=MISSING)
    return mapped(graph, text, np.array(spellings, dtype=object), indices.astype(np.int64), UNSEEN)


def _spellings(level: str) -> set[str]:
    """The graph folds only ASCII letters, so the usual ways to write the others are listed."""
    if level.isascii():
        return {level.lower()}
    cases = _cases(level)
    forms = {unicodedata.normalize(form, case) for case in cases for form in ("NFC", "NFD", "NFKC")}
    return {ascii_lower(spelling) for spelling in (*cases, *forms)}


def _cases(text: str) -> tuple[str, ...]:
    return text, text.lower(), text.upper(), text.title(), text.capitalize(), text.casefold()


def mapped(graph: Graph, given: str, keys: np.ndarray, values: np.ndarray, default: int) -> str:
    return graph.op("LabelEncoder", given, keys_tensor=keys, values_tensor=values, default_tensor=np.array([default]))
