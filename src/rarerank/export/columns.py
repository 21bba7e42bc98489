"""From the graph's inputs to the matrices that scorers read."""

import unicodedata
from functools import cached_property

import numpy as np

from rarerank.data.cells import SECONDS_A_DAY
from rarerank.data.schema import Column, Schema
from rarerank.export.graph import DOUBLE, STRING, Graph
from rarerank.features.encoder import Codes, Contrast, Cycle, Encoder, Lookup

_GAP, _UNSEEN, _FIRST_LEVEL = range(3)  # the digits of a `Lookup`
_DESCRIPTIONS = {
    "number": "A number. NaN is a gap.",
    "date": "Seconds since 1970 began, in UTC. NaN is a gap.",
    "text": "Text. The empty string is a gap.",
}


class Columns:
    def __init__(self, graph: Graph, schema: Schema) -> None:
        self._graph, self._width = graph, len(schema.columns)
        self._numbers: dict[int, str] = {}
        self._digits: dict[int, str] = {}
        for position in schema.needed:
            column = schema.columns[position]
            given = graph.input(column.name, STRING if column.kind == "text" else DOUBLE, _DESCRIPTIONS[column.kind])
            if column.kind == "text":
                self._digits[position] = _digits(graph, column, given)
            else:
                self._numbers[position] = _numbers(graph, column, given)

    @cached_property
    def matrix(self) -> str:
        """As `Schema.read`."""
        op, columns = self._graph.op, dict(self._numbers)
        for position, digits in self._digits.items():
            codes = op("Cast", op("Sub", digits, _FIRST_LEVEL), to=DOUBLE)
            columns[position] = op("Where", op("Equal", digits, _GAP), np.nan, codes)
        zeros = op("Expand", 0.0, op("Shape", next(iter(columns.values())))) if len(columns) < self._width else ""
        return self._graph.side_by_side(columns.get(position, zeros) for position in range(self._width))

    def features(self, encoder: Encoder) -> str:
        """As `Encoder.encode`."""
        numbers = [self._numbers[position] for position in encoder.numbers]
        digits = self._digits | {codes.column: self._code_digits(codes) for codes in encoder.coded}
        looked_up = (self._looked_up(lookup, digits) for lookup in encoder.lookups)
        own = self._graph.side_by_side([*numbers, *map(self._place_in_cycle, encoder.cycles), *looked_up])
        return self._graph.side_by_side([own, *(self._contrast(own, contrast) for contrast in encoder.contrasts)])

    def _code_digits(self, codes: Codes) -> str:
        op, numbers = self._graph.op, self._numbers[codes.column]
        digits = _mapped(self._graph, numbers, codes.values, np.arange(len(codes.values)) + _FIRST_LEVEL, _UNSEEN)
        return op("Where", op("IsNaN", numbers), _GAP, digits)

    def _contrast(self, features: str, contrast: Contrast) -> str:
        op = self._graph.op
        first, second = (op("Gather", features, [feature], axis=1) for feature in (contrast.first, contrast.second))
        second = op("Mul", second, contrast.factor)
        difference = op("Sub", first, second)
        return (
            op("Div", difference, op("Add", op("Abs", first), op("Abs", second))) if contrast.relative else difference
        )

    def _place_in_cycle(self, cycle: Cycle) -> str:
        op = self._graph.op
        rest = op("Mod", self._numbers[cycle.column], cycle.days, fmod=1)  # negative before 1970
        return op("Where", op("Less", rest, 0.0), op("Add", rest, cycle.days), rest)

    def _looked_up(self, lookup: Lookup, digits: dict[int, str]) -> str:
        op, keys, count = self._graph.op, digits[lookup.columns[0]], len(lookup.keys)
        for position, size in zip(lookup.columns[1:], lookup.sizes[1:], strict=True):
            keys = op("Add", op("Mul", keys, size), digits[position])
        entries = _mapped(self._graph, keys, lookup.keys, np.arange(count), count)
        return op("GatherND", lookup.values.T, entries)


def ascii_lower(text: str) -> str:
    return text.encode().lower().decode()


def _numbers(graph: Graph, column: Column, given: str) -> str:
    numbers = graph.op("Div", given, float(SECONDS_A_DAY)) if column.kind == "date" else given
    for marker in column.gap_values:
        numbers = graph.op("Where", graph.op("Equal", numbers, marker), np.nan, numbers)
    return numbers


def _digits(graph: Graph, column: Column, given: str) -> str:
    op = graph.op
    # Neither operator keeps the shape of a batch that is empty or all blank, so one word rides along.
    text = op("Concat", op("Reshape", given, [-1]), np.array(["x"], dtype=object), axis=0)
    if not column.cased:
        text = op("StringNormalizer", text, case_change_action="LOWER", locale="C")  # the one locale all machines have
    text = op("Slice", op("StringSplit", text, n_outputs=2, maxsplit=0), [0], [-1], [0])  # trims the spaces
    known = column.levels if column.cased else (spelling for level in column.levels for spelling in _spellings(level))
    gaps = (spelling for word in column.gap_words for spelling in _cases(word))
    spellings = sorted({"", *known, *gaps, *column.unpadded})
    digits = np.nan_to_num([column.code(spelling) + _FIRST_LEVEL for spelling in spellings], nan=_GAP)
    return _mapped(graph, text, np.array(spellings, dtype=object), digits.astype(np.int64), _UNSEEN)


def _spellings(level: str) -> set[str]:
    """The graph folds only ASCII letters, so the usual ways to write the others are listed."""
    if level.isascii():
        return {level.lower()}
    cases = _cases(level)
    forms = {unicodedata.normalize(form, case) for case in cases for form in ("NFC", "NFD", "NFKC")}
    return {ascii_lower(spelling) for spelling in (*cases, *forms)}


def _cases(text: str) -> tuple[str, ...]:
    return text, text.lower(), text.upper(), text.title(), text.capitalize(), text.casefold()


def _mapped(graph: Graph, given: str, keys: np.ndarray, values: np.ndarray, default: int) -> str:
    return graph.op("LabelEncoder", given, keys_tensor=keys, values_tensor=values, default_tensor=np.array([default]))
