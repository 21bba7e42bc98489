"""What a kind of feature may learn from, and where it puts what it has learnt."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rarerank.data.schema import Schema
from rarerank.data.splits.folds import Folds
from rarerank.features.base import Block, FeatureSet, Sources
from rarerank.features.independent import independent_rows
from rarerank.pairs.structure import LevelPairs
from rarerank.runtime.threads import Threads

Fill = Callable[[Block, np.ndarray], None]
# Given every row's features, [rows, features], and a split's training rows, it overwrites in place those that owe
# something to the labels. It is called from several threads at once.
HoldOut = Callable[[np.ndarray, np.ndarray], None]


@dataclass(eq=False)
class Builder:
    schema: Schema
    used: np.ndarray  # the columns worth learning from
    X: Any
    pairs: LevelPairs
    folds: Folds
    units: np.ndarray | None = None  # shared by related rows
    # A pilot decides which rows of a large table are kept. It must be quick, and must not learn any one row's label.
    pilot: bool = False
    texts: Mapping[int, Any] = field(default_factory=dict)
    running: Collection[int] = ()  # columns that only grow with time, so that new rows lie beyond their range
    entities: Collection[int] = ()  # columns that name who or what a row is about
    guarded: Collection[int] = ()  # columns whose categories count as unseen until they have more than a few rows
    monotone: Mapping[int, int] = field(default_factory=dict)  # 1 or -1 for each constrained column
    threads: Threads | None = None
    cache: dict[Any, Any] = field(default_factory=dict)  # for work that needs no labels, which all heads share

    sets: list[FeatureSet] = field(default_factory=list, init=False)
    sources: Sources = field(default_factory=list, init=False)
    training_fills: list[Fill] = field(default_factory=list, init=False)
    favour: list[float] = field(default_factory=list, init=False)
    hold_outs: list[HoldOut] = field(default_factory=list, init=False)
    feature_of: dict[int, int] = field(default_factory=dict, init=False)  # for each column that is itself a feature

    def add(self, features: FeatureSet, favour: float = 1.0, training_fill: Fill | None = None) -> int:
        """Returns the index of the set's first feature. Trees multiply the gain of a split on it by `favour`.

        `training_fill` stands in for the set's own `fill` on the training rows, which must not see themselves.
        """
        first, sources = len(self.sources), features.sources(self.sources)
        if sources:
            self.sets.append(features)
            self.sources += sources
            self.training_fills.append(training_fill or features.fill)
            self.favour += [favour] * len(sources)
        return first

    def columns(self, *kinds: str) -> np.ndarray:
        """The columns of these kinds from which features may be derived. A constraint could not hold through those."""
        free = [self.schema.columns[at].kind in kinds and at not in self.monotone for at in self.used.tolist()]
        return self.used[np.array(free, dtype=bool)]

    @cached_property
    def quantities(self) -> np.ndarray:
        """The numeric columns whose size means something, and from which features may be derived."""
        return np.array([at for at in self.columns("number").tolist() if at in self.feature_of], dtype=np.intp)

    @cached_property
    def rare(self) -> np.ndarray:
        return self.pairs.levels != self.pairs.level_weights.argmax()

    @cached_property
    def settled(self) -> np.ndarray | slice:
        """The rows on which to make any choice that all splits share. Under a clock they precede every validation."""
        return self.folds.splits[0][0] if self.folds.ordered and self.folds.splits else slice(None)

    @cached_property
    def tested(self) -> np.ndarray:
        """Settled rows on which a test of significance can be trusted, for choosing features by the labels."""
        rows, units = np.arange(len(self.rare))[self.settled], self.units
        return rows[independent_rows(self.rare[rows], self.pairs.weights[rows], None if units is None else units[rows])]
