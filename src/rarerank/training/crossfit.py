"""Train one learner on every inner split."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rarerank.data.splits.folds import Folds, Split
from rarerank.features.encoding import FoldEncoder
from rarerank.model.head import Member
from rarerank.pairs.logistic import fit_log_odds
from rarerank.pairs.structure import LevelPairs
from rarerank.rankers.binning import choose_bins
from rarerank.runtime.threads import Threads
from rarerank.scorers.base import Scorer
from rarerank.scorers.bins import Bins
from rarerank.scorers.net import NetScorer

_ANCHOR_ROWS = 4000
_LARGE_CELLS = 8_000_000
Binned = list[tuple[Bins, np.ndarray]]  # each run's bins, and every row's features in them


@dataclass(frozen=True, eq=False)
class Problem:
    """One head's training rows."""

    table: Callable[[], Any]  # the user's own rows, fetched only if a learner wants them
    columns: Any  # the schema's matrix
    is_text: np.ndarray
    encoding: FoldEncoder
    pairs: LevelPairs
    folds: Folds
    threads: Threads
    progress: Callable[[str], None]
    one_model: bool = False  # new rows are scored by one fit on all the rows, and not by the mean of the splits
    effort: int = 1
    # For one of many classes: for each learner that was trained on them all, this class's scorer in each run.
    shared: Sequence[Sequence[NetScorer]] = ()

    @cached_property
    def runs(self) -> list[Split]:
        """The inner splits and then, where their models would ignore too many rows, one run on all the rows."""
        splits, n_rows = self.folds.splits, self.pairs.n_rows
        trained = np.bincount(np.concatenate([train for train, _ in splits]), minlength=n_rows)
        if trained.all() and not (self.folds.ordered or self.one_model):
            return splits
        return [*splits, (np.arange(n_rows), np.arange(0))]

    @cached_property
    def final_runs(self) -> range:
        """The runs whose models are averaged for new rows."""
        return range(len(self.runs))[-1 if len(self.runs) > len(self.folds.splits) else 0 :]

    def binned(self, max_bins: int) -> Binned:

        def bin_features(train: np.ndarray, n_jobs: int = 1) -> tuple[Bins, np.ndarray]:
            features = self.encoding.features(train)
            bins = choose_bins(features, self.pairs, max_bins, np.random.default_rng(0))
            return bins, bins.apply(features, n_jobs)

        if self.encoding.same_for_all_folds:
            return [bin_features(np.arange(0), self.threads.count)] * len(self.runs)
        if self.is_large:
            return [bin_features(train, self.threads.count) for train, _ in self.runs]
        return self.threads.map(bin_features, [train for train, _ in self.runs])

    @property
    def is_large(self) -> bool:
        """Whether the runs must take turns, since each would hold its own large copy of the features."""
        n_cells = self.pairs.n_rows * len(self.encoding.encoder.sources)
        return n_cells > _LARGE_CELLS and not self.encoding.same_for_all_folds

    @cached_property
    def validated(self) -> np.ndarray:
        """The rows that have an out-of-fold score."""
        return np.flatnonzero(self._times_validated)

    @cached_property
    def validated_pairs(self) -> LevelPairs:
        return self.pairs.take(self.validated)

    @cached_property
    def anchor_rows(self) -> np.ndarray:
        """Rows on which to line up the runs' scores."""
        return np.arange(0, self.pairs.n_rows, self.pairs.n_rows // _ANCHOR_ROWS + 1)

    def intercept(self, anchor_scores: np.ndarray) -> float:
        """Rankers have no intercept. This one makes the scores, as log-odds, add up to the number of positives."""
        return fit_log_odds(self._anchor_pairs, np.tile(anchor_scores, 2), free_slope=False)[2]

    def pooled(self, scores: list[np.ndarray]) -> np.ndarray:
        """The validated rows' scores, from each run's scores of its own validation rows."""
        return (
            np.bincount(self._validations, np.concatenate(scores))[self.validated]
            / self._times_validated[self.validated]
        )

    @cached_property
    def _anchor_pairs(self) -> LevelPairs:
        """Every level gets its share of each row: the intercept needs the base rate, and not the labels."""
        shares = self.pairs.level_weights / self.pairs.level_weights.sum()
        base_rate = shares @ np.linspace(0, 1, len(shares))
        weights = self.pairs.weights[self.anchor_rows]
        return LevelPairs.of(np.repeat([0, 1], len(weights)), np.append(weights * (1 - base_rate), weights * base_rate))

    @cached_property
    def _validations(self) -> np.ndarray:
        return np.concatenate([valid for _, valid in self.runs])

    @cached_property
    def _times_validated(self) -> np.ndarray:
        return np.bincount(self._validations)


@dataclass(frozen=True, eq=False)
class CrossFit:
    """A learner's result. `members` plus `offset` score new rows on the scale of `held`."""

    held: np.ndarray  # out-of-fold scores of the validated rows
    members: list[Member]
    offset: float
    witnesses: list[Member]  # the first split's model alone, which is cheaper to explain

    def scaled(self, factor: float) -> "CrossFit":
        members, witnesses = (
            [replace(one, weight=one.weight * factor) for one in some] for some in (self.members, self.witnesses)
        )
        return CrossFit(self.held * factor, members, self.offset * factor, witnesses)


Learn = Callable[[int, Any, LevelPairs, np.random.Generator], Scorer]  # from a run, every row's view, and its pairs


class RunFit(NamedTuple):
    scorer: Scorer | None  # None where the run lacks a class, and so scores every row zero
    intercept: float
    held: np.ndarray


def _fit_run(problem: Problem, learn: Learn, reads: str, run: int, rng: np.random.Generator) -> RunFit:
    train, valid = problem.runs[run]
    pairs = problem.pairs.take(train)
    if not pairs.total:
        return RunFit(None, 0.0, np.zeros(len(valid)))
    X = problem.encoding.features(train) if reads == "features" else problem.columns
    scorer = learn(run, X, pairs, rng)
    intercept = problem.intercept(scorer.score(X[problem.anchor_rows]))
    return RunFit(scorer, intercept, scorer.score(X[valid]) + intercept)


def cross_fit(problem: Problem, learn: Learn, rng: np.random.Generator, reads: str = "features") -> CrossFit:
    """For a learner that needs no early stopping."""
    return joined(problem, fit_runs(problem, learn, range(len(problem.runs)), rng, reads), reads)


def fit_runs(
    problem: Problem, learn: Learn, runs: range, rng: np.random.Generator, reads: str = "features"
) -> list[RunFit]:
    jobs = zip(runs, rng.spawn(len(runs)), strict=True)
    threads = Threads(1) if problem.is_large else problem.threads
    return threads.map(lambda job: _fit_run(problem, learn, reads, *job), jobs)


def joined(problem: Problem, fits: list[RunFit], reads: str = "features") -> CrossFit:
    final = [fit for run in problem.final_runs if (fit := fits[run]).scorer is not None]
    members = [Member(fit.scorer, 1 / len(final), reads) for fit in final if fit.scorer is not None]
    witnesses = [replace(member, weight=1.0) for member in members[:1]]
    offset = sum(fit.intercept for fit in final) / max(len(final), 1)
    return CrossFit(problem.pooled([fit.held for fit in fits]), members, offset, witnesses)
