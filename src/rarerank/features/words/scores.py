"""The features that a ranker's weights give to texts, and the record that holds them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from rarerank.data.schema import Schema
from rarerank.features.base import Block, FeatureSet, Sources
from rarerank.features.words.bag import GRAM, WORD, Bag
from rarerank.features.words.linear import N_SCORES
from rarerank.features.words.ranker import TermWeights
from rarerank.features.words.settings import SETTINGS
from rarerank.runtime.records import require, require_array

N_JOINT = N_SCORES + 1


@dataclass(frozen=True)
class SpeltWord:
    column: int
    text: str
    weight: float  # what it adds to the log-odds of a text of the usual length


@dataclass(frozen=True, eq=False)
class WordScores(FeatureSet):
    """One ranker reads all the free-text columns.

    The features are its two scores and the n-grams' part of the first. Then come, for each column, the share of
    its words that the ranker knows and, if there are several columns, each one's part of the first score.
    """

    columns: tuple[int, ...]
    ranker: TermWeights
    strongest: tuple[SpeltWord, ...]
    # For each column: a text is unfamiliar if a smaller share of its words is known, as so many held-out texts were.
    least_known: np.ndarray
    unfamiliar_rates: np.ndarray

    def __post_init__(self) -> None:
        require(
            len(self.columns) and {word.column for word in self.strongest} <= set(self.columns), "words lack a column"
        )
        for name in ("least_known", "unfamiliar_rates"):
            require_array(getattr(self, name), name, np.float64, (len(self.columns),))

    def sources(self, earlier: Sources) -> Sources:
        alone = [(column,) for column in self.columns]
        return [self.columns] * N_JOINT + alone * (2 if len(alone) > 1 else 1)

    def suits(self, schema: Schema) -> bool:
        return set(self.columns) <= set(schema.word_columns)

    def fill(self, block: Block, out: np.ndarray) -> None:
        out[:] = text_features(self.ranker, [block.texts[column] for column in self.columns])

    def unfamiliar(self, texts: Mapping[int, pl.Series], n_columns: int) -> tuple[np.ndarray, np.ndarray]:
        """For each of a table's columns: how many of its texts were checked, and how many were unfamiliar."""
        step = len(texts[self.columns[0]]) // SETTINGS.texts_checked_for_drift + 1
        features = text_features(self.ranker, [texts[column].gather_every(step) for column in self.columns])
        known, counts = features[N_JOINT : N_JOINT + len(self.columns)], np.zeros((2, n_columns), np.int64)
        counts[:, self.columns] = (~np.isnan(known)).sum(axis=1), (known < self.least_known[:, None]).sum(axis=1)
        return counts[0], counts[1]

    def apportion(self, features: np.ndarray, shares: np.ndarray) -> None:
        """Move the joint features' shares to the columns whose words moved the score. Both are [rows, features]."""
        if len(self.columns) > 1:
            joint, parts = shares[:, :N_JOINT].sum(axis=1, keepdims=True), features[:, -len(self.columns) :]
            pushes = np.maximum(parts * np.sign(joint), 0) + 0.1 * np.abs(parts) + 1e-12
            shares[:, -len(self.columns) :] += joint * pushes / pushes.sum(axis=1, keepdims=True)
            shares[:, :N_JOINT] = 0


@dataclass(frozen=True)
class TextLength(FeatureSet):
    column: int

    def sources(self, earlier: Sources) -> Sources:
        return [(self.column,)]

    def suits(self, schema: Schema) -> bool:
        return self.column in schema.word_columns

    def fill(self, block: Block, out: np.ndarray) -> None:
        out[0] = np.log1p(text_bytes([block.texts[self.column]]))


def in_parts(columns: list[pl.Series]) -> Iterator[tuple[slice, list[pl.Series]]]:
    """Runs of rows that hold a bounded amount of text, unless one row alone holds more."""
    parts = np.cumsum(text_bytes(columns)) // SETTINGS.bytes_at_a_time
    for start, stop in pairwise([0, *(np.flatnonzero(np.diff(parts)) + 1).tolist(), len(parts)]):
        yield slice(start, stop), [column[start:stop] for column in columns]


def text_bytes(columns: list[pl.Series]) -> np.ndarray:
    return np.array([column.str.len_bytes().fill_null(0).to_numpy() for column in columns], np.int64).sum(axis=0)


def text_features(ranker: TermWeights, columns: list[pl.Series]) -> np.ndarray:
    return np.hstack([bag_features(ranker, Bag.of(part), np.arange(len(part[0]))) for _, part in in_parts(columns)])


def bag_features(ranker: TermWeights, bag: Bag, rows: np.ndarray) -> np.ndarray:
    """[features, rows], as `WordScores` lists them."""
    (weak, strong), is_word = ranker.spread_over(bag), bag.kinds == WORD
    parts = bag.scores(weak, rows)
    joint = [parts.sum(axis=0) + ranker.offsets[0], bag.scores(strong, rows).sum(axis=0) + ranker.offsets[1]]
    joint.append(bag.scores(weak * (bag.kinds == GRAM), rows).sum(axis=0))
    words, known = (bag.scores(marks.astype(np.float32), rows) for marks in (is_word, is_word & (weak != 0)))
    with np.errstate(invalid="ignore"):
        return np.array([*joint, *known / words, *(parts if bag.n_columns > 1 else ())], np.float32)
