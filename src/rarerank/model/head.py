"""One score: a weighted sum of fitted members."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from rarerank.data.frames import take_rows
from rarerank.features.encoder import Encoder
from rarerank.features.words.scores import WordScores
from rarerank.runtime.records import require, require_array
from rarerank.scorers.base import Scorer

Texts = Mapping[int, pl.Series]  # the strings of each free-text column, by its position


@dataclass(frozen=True, eq=False)
class Member:
    scorer: Scorer
    weight: float
    reads: str = "features"  # the encoder's "features", the schema's "columns", or the user's own "table"

    def __post_init__(self) -> None:
        require(self.reads in ("features", "columns", "table") and np.isfinite(self.weight), "a member is malformed")
        require(self.reads != "table" or hasattr(self.scorer, "estimator"), "a compiled scorer reads the raw table")


@dataclass(frozen=True, eq=False)
class Newcomers:
    """A second head, for the rows whose entity was not in the training table."""

    column: int
    known: np.ndarray  # ascending
    head: "Head"

    def __post_init__(self) -> None:
        require_array(self.known, "known", np.float64, (None,))
        require(len(self.known) and 0 <= self.column < self.head.encoder.n_columns, "the known entities are missing")

    def among(self, columns: np.ndarray) -> np.ndarray:
        entities = columns[:, self.column]
        return self.known.take(np.searchsorted(self.known, entities), mode="clip") != entities


@dataclass(frozen=True, eq=False)
class Head:
    encoder: Encoder
    members: tuple[Member, ...]
    offset: float
    newcomers: Newcomers | None = None

    def __post_init__(self) -> None:
        require(np.isfinite(self.offset), "an offset is not finite")
        for member in self.members:
            width = len(self.encoder.sources) if member.reads == "features" else self.encoder.n_columns
            require(member.scorer.n_features == width, "a member reads the wrong number of features")
        same_columns = self.newcomers is None or self.newcomers.head.encoder.n_columns == self.encoder.n_columns
        require(same_columns, "the head for newcomers reads other columns")

    @property
    def encoders(self) -> list[Encoder]:
        """Its own, and that of the head for newcomers."""
        return [self.encoder, *(self.newcomers.head.encoders if self.newcomers else ())]

    @cached_property
    def words(self) -> WordScores | None:
        return next((one for one in self.encoder.sets if isinstance(one, WordScores)), None)

    @cached_property
    def baseline(self) -> float:
        """The score of a row whose shares are all zero."""
        row = np.zeros((1, self.encoder.n_columns))
        blank = dict.fromkeys(self.words.columns if self.words else (), pl.Series([""]))
        return float(-self._shares(row, blank).sum() + self._score(row, None, blank)[0])

    def score(self, columns: Any, table: Any = None, texts: Texts | None = None) -> np.ndarray:
        """`columns` are the schema's matrix. A model that reads free text needs `texts`, from `Schema.texts`."""
        if self.newcomers is None:
            return self._score(columns, table, texts or {})
        scores = np.empty(len(columns))
        for head, rows in self._served(self.newcomers, columns):
            own_table = None if table is None else take_rows(table, rows)
            scores[rows] = head._score(columns[rows], own_table, take_texts(texts or {}, rows))
        return scores

    def shares(self, columns: Any, texts: Texts | None = None) -> np.ndarray:
        """[rows, columns]. A row sums to its score less the baseline."""
        if self.newcomers is None:
            return self._shares(columns, texts or {})
        shares = np.empty(columns.shape)
        for head, rows in self._served(self.newcomers, columns):
            shares[rows] = head._shares(columns[rows], take_texts(texts or {}, rows))
            shares[rows, self.newcomers.column] += head.baseline - self.baseline
        return shares

    def _served(self, newcomers: Newcomers, columns: np.ndarray) -> Iterator[tuple["Head", np.ndarray]]:
        new = newcomers.among(columns)
        return ((head, np.flatnonzero(rows)) for head, rows in ((self, ~new), (newcomers.head, new)) if rows.any())

    def _score(self, columns: Any, table: Any, texts: Texts) -> np.ndarray:
        views = self._views(columns, table, texts)
        scores = np.full(columns.shape[0], self.offset)
        for member in self.members:
            scores += member.weight * member.scorer.score(views[member.reads])
        return scores

    def _shares(self, columns: Any, texts: Texts) -> np.ndarray:
        views, shares = self._views(columns, None, texts), np.zeros(columns.shape, order="F")
        for reads in sorted({member.reads for member in self.members}):
            part = sum(one.weight * one.scorer.shares(views[reads]) for one in self.members if one.reads == reads)
            shares += self._by_column(views[reads], np.asarray(part)) if reads == "features" else part
        return shares

    def _by_column(self, features: np.ndarray, shares: np.ndarray) -> np.ndarray:
        if self.words is not None:
            span = self.encoder.spans[self.encoder.sets.index(self.words)]
            self.words.apportion(features[:, span], shares[:, span])
        return self.encoder.by_column(shares)

    def _views(self, columns: Any, table: Any, texts: Texts) -> dict[str, Any]:
        encoded = any(member.reads == "features" for member in self.members)
        return {
            "features": self.encoder.encode(columns, texts) if encoded else None,
            "columns": columns,
            "table": table,
        }


def take_texts(texts: Texts, rows: np.ndarray | slice) -> Texts:
    """`rows` are positions, and not a mask."""
    return {column: strings[rows] for column, strings in texts.items()}
