"""What a text looks like, whatever its words: its length, and its shares of capitals, digits and punctuation."""

import string
from dataclasses import dataclass

import numpy as np

from rarerank.data.free_text import as_utf8
from rarerank.data.schema import Schema
from rarerank.features.base import Block, FeatureSet, Sources
from rarerank.features.words.scores import in_parts
from rarerank.runtime.jit import kernel

_COUNTED = (string.ascii_uppercase, string.digits, string.punctuation)
_BYTE_KINDS = np.zeros(256, np.uint8)
for _kind, _characters in enumerate(_COUNTED, 1):
    _BYTE_KINDS[list(_characters.encode())] = _kind


@dataclass(frozen=True)
class TextShape(FeatureSet):
    column: int

    def sources(self, earlier: Sources) -> Sources:
        return [(self.column,)] * (1 + len(_COUNTED))

    def suits(self, schema: Schema) -> bool:
        return self.column in schema.word_columns

    def fill(self, block: Block, out: np.ndarray) -> None:
        for rows, (texts,) in in_parts([block.texts[self.column]]):
            data, starts = as_utf8(texts)
            counts, lengths = np.zeros((len(texts), len(out)), np.int64), np.diff(starts)
            _count_kinds(data, starts, _BYTE_KINDS, counts)
            out[0, rows], out[1:, rows] = np.log1p(lengths), counts.T[1:] / np.maximum(lengths, 1)


@kernel
def _count_kinds(data: np.ndarray, starts: np.ndarray, kinds: np.ndarray, counts: np.ndarray) -> None:
    for row in range(len(counts)):
        for byte in data[starts[row] : starts[row + 1]]:
            counts[row, kinds[byte]] += 1
