"""Linear scores of an embedding. Its meaning lies along no one axis, so trees find little of it by themselves."""

import re
from dataclasses import dataclass
from itertools import groupby
from typing import Self

import numpy as np

from rarerank.features.base import Block, FeatureSet, Sources
from rarerank.features.builder import Builder
from rarerank.features.words.held_out import add_held_out
from rarerank.features.words.linear import N_SCORES, Product, fit_scores
from rarerank.features.words.settings import SETTINGS
from rarerank.pairs.structure import LevelPairs
from rarerank.runtime.blas import single_threaded_blas
from rarerank.runtime.records import require_array
from rarerank.runtime.threads import Threads
from rarerank.scorers.linear import weighted_sums

LARGEST = 1e15  # A value beyond this counts as missing, and so as the mean. Its square still fits a float32.
_GLANCE = 200  # rows that show whether the lengths are equal


@dataclass(frozen=True, eq=False)
class EmbeddingScores(FeatureSet):
    columns: np.ndarray
    means: np.ndarray
    weights: np.ndarray  # [N_SCORES, columns]
    offsets: np.ndarray

    def __post_init__(self) -> None:
        require_array(self.columns, "columns", np.int32, (None,))
        require_array(self.means, "means", np.float64, self.columns.shape)
        require_array(self.weights, "weights", np.float64, (N_SCORES, len(self.columns)))
        require_array(self.offsets, "offsets", np.float64, (N_SCORES,))

    @classmethod
    def fit(cls, columns: np.ndarray, vectors: np.ndarray, pairs: LevelPairs) -> Self:
        """`vectors` are float32, and are overwritten."""
        present = np.abs(vectors) < LARGEST
        means = vectors.sum(axis=0, where=present, dtype=np.float64) / np.maximum(present.sum(axis=0), 1)
        vectors -= means.astype(np.float32)
        vectors[~present] = 0
        if not (pairs.total and (length := float(np.linalg.norm(vectors)) / len(vectors) ** 0.5)):
            return cls(columns, means, np.zeros((N_SCORES, len(columns))), np.zeros(N_SCORES))
        vectors /= length

        def products(rows: np.ndarray) -> tuple[Product, Product]:
            some = vectors if len(rows) == len(vectors) else vectors[rows]
            return (
                lambda weights: (some @ weights.astype(np.float32)).astype(np.float64),
                lambda gradient: gradient.astype(np.float32) @ some,
            )

        weights, offsets = fit_scores(products, pairs, SETTINGS.embedding_penalties)
        return cls(columns, means, weights / length, offsets)

    def sources(self, earlier: Sources) -> Sources:
        return [tuple(self.columns.tolist())] * N_SCORES

    def fill(self, block: Block, out: np.ndarray) -> None:
        out[:] = self.scores(block.X[:, self.columns])

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        centred = np.where(np.abs(vectors) < LARGEST, vectors - self.means, 0)
        return np.array([weighted_sums(centred, weights, 1) for weights in self.weights]) + self.offsets[:, None]


def learn(builder: Builder) -> None:
    for columns in () if builder.pilot else _find_embeddings(builder):
        with single_threaded_blas():
            _add(builder, columns)
        # A ratio or a difference of two dimensions means nothing, and there are very many to try.
        builder.quantities = np.setdiff1d(builder.quantities, columns)


def _add(builder: Builder, columns: np.ndarray) -> None:
    vectors, pairs = (
        np.ascontiguousarray(builder.X[:, columns].clip(-2 * LARGEST, 2 * LARGEST), np.float32),
        builder.pairs,
    )

    def fit(known: np.ndarray) -> EmbeddingScores:
        return EmbeddingScores.fit(columns, vectors[known], pairs.take(np.flatnonzero(known)))

    def fit_and_score(masks: list[np.ndarray], threads: Threads) -> list[np.ndarray]:
        return threads.map(lambda known: fit(known).scores(vectors[~known]), masks)

    add_held_out(builder, fit_and_score, lambda _: fit(np.ones(pairs.n_rows, dtype=bool)))


def _find_embeddings(builder: Builder) -> list[np.ndarray]:
    """Runs of numbered columns that are one list, or are named as an embedding, or have rows of equal length."""
    if len(builder.quantities) < SETTINGS.fewest_dimensions:
        return []
    schema, found = builder.schema, []
    for stem, run in groupby(builder.quantities.tolist(), lambda at: re.sub(r"\d+\W*$", "", schema.names[at])):
        if len(columns := np.array(list(run), np.int32)) >= SETTINGS.fewest_dimensions and (
            schema.columns[columns[0]].length
            or re.search("emb|vec", stem.lower())
            or _are_normalised(builder.X[:: len(builder.X) // _GLANCE + 1, columns])
        ):
            found.append(columns)
    return found


def _are_normalised(vectors: np.ndarray) -> bool:
    """Indicators of a category have equal lengths too, but no negative values."""
    lengths = np.linalg.norm(vectors[(np.abs(vectors) < LARGEST).all(axis=1) & (vectors < 0).any(axis=1)], axis=1)
    return 2 * len(lengths) > len(vectors) and bool(np.ptp(lengths) < SETTINGS.length_tolerance * lengths.mean())
