"""The features that a ranker's weights give to texts, and the record that holds them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from rarerank.data.schema import Schema
from rarerank.features.base import Block, FeatureSet, Sources
from rarerank.features.words.bag import WORD, Bag
from rarerank.features.words.linear import N_SCORES
from rarerank.features.words.ranker import TermWeights
from rarerank.features.words.settings import SETTINGS
from rarerank.runtime.jit import kernel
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

    The features are its two scores and the weight of the most alarming term. Then come, for each column, the share of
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


def in_parts(columns: list[pl.Series]) -> Iterator[tuple[slice, list[pl.Series]]]:
    """Runs of rows that hold a bounded amount of text, unless one row alone holds more."""
    parts = np.cumsum(text_bytes(columns)) // SETTINGS.bytes_at_a_time
    for start, stop in pairwise([0, *(np.flatnonzero(np.diff(parts)) + 1).tolist(), len(parts)]):
        yield slice(start, stop), [column[start:stop] for column in columns]


def text_bytes(columns: list[pl.Series]) -> np.ndarray:
    return np.sum([column.str.len_bytes().fill_null(0).to_numpy() for column in columns], axis=0, dtype=np.int64)


def text_features(ranker: TermWeights, columns: list[pl.Series]) -> np.ndarray:
    return np.hstack([bag_features(ranker, Bag.of(part), np.arange(len(part[0]))) for _, part in in_parts(columns)])


def bag_features(ranker: TermWeights, bag: Bag, rows: np.ndarray) -> np.ndarray:
    """[features, rows], as `WordScores` lists them."""
    weights, is_word = ranker.spread_over(bag), bag.kinds == WORD
    by_term = np.stack([*map(bag.with_grams, weights), is_word, is_word & (weights[0] != 0)], axis=1, dtype=np.float32)
    sums = np.zeros((by_term.shape[1] + 1, bag.n_columns, len(rows)))
    _add_up(bag.terms.starts, bag.terms.items, bag.texts_of(rows), by_term, sums.reshape(len(sums), sums[0].size))
    scores = sums[:N_SCORES] * bag.terms.factors[bag.texts_of(rows)].reshape(sums.shape[1:])
    n_words, n_known, highest = sums[N_SCORES:]
    known = np.where(n_words > 0, n_known / np.maximum(n_words, 1), np.nan)
    joint = [*(scores.sum(axis=1) + ranker.offsets[:, None]), highest.max(axis=0)]
    return np.array([*joint, *known, *(scores[0] if bag.n_columns > 1 else ())], np.float32)


@kernel
def _add_up(starts: np.ndarray, items: np.ndarray, texts: np.ndarray, by_term: np.ndarray, out: np.ndarray) -> None:
    """For each text, the sums of the four values of its terms, and the highest first value."""
    for place, text in enumerate(texts):
        first, second, third, fourth, highest = 0.0, 0.0, 0.0, 0.0, 0.0
        for at in range(np.uint64(starts[text]), np.uint64(starts[text + 1])):
            term = items[at]
            first, second, highest = first + by_term[term, 0], second + by_term[term, 1], max(highest, by_term[term, 0])
            third, fourth = third + by_term[term, 2], fourth + by_term[term, 3]
        out[0, place], out[1, place], out[2, place], out[3, place], out[4, place] = (
            first,
            second,
            third,
            fourth,
            highest,
        )
