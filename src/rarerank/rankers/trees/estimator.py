"""RankTrees: the estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import Tags

from rarerank.errors import RareRankError
from rarerank.pairs.structure import LevelPairs, Pairs
from rarerank.rankers.base import Ranker
from rarerank.rankers.checks import check_count, check_number
from rarerank.rankers.seeds import generator
from rarerank.rankers.settings import SETTINGS
from rarerank.rankers.trees.booster import TreeSettings, boost
from rarerank.rankers.trees.thinning import PILOT_COMMON_ROWS, PILOT_RARE_ROWS, Thinner
from rarerank.runtime.threads import parallel_map, row_chunks
from rarerank.scorers.trees import MAX_DEPTH, TreeScorer

_CHUNK = 32_768


class RankTrees(Ranker):
    """Boosted oblivious trees on the logistic loss over all pairs. Missing values need no filling.

    On a large table it learns, and cuts, on all the rare rows and a weighted sample of the common ones.

    Parameters
    ----------
    n_estimators, max_depth : the number and depth of the trees.
    learning_rate : each tree's step. `None` takes 0.03 to 0.25, growing with the rare class.
    l2_regularization : the penalty on leaf values, measured in rare rows.
    top_weight : 0 weighs all pairs alike, which serves ROC AUC; 1 divides each winner's pairs by its rank.
    log_loss_share : how much ordinary log loss is mixed into the pair loss, from 0 to 1.
    column_share : the share of the columns that each tree chooses from.
    max_bins : how finely each column is cut, up to 256.
    goal, pos_label, ordinal, n_jobs : as for every ranker.
    random_state : seeds the samples of rows and columns.
    """

    def __init__(
        self,
        n_estimators: int = 200,
        *,
        learning_rate: float | None = None,
        max_depth: int = 4,
        l2_regularization: float = 1.0,
        top_weight: float = 1.0,
        log_loss_share: float = 0.0,
        column_share: float = 0.5,
        max_bins: int = 64,
        goal: str = "f1",
        pos_label: Any = None,
        ordinal: bool | Sequence[Any] = False,
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.l2_regularization = l2_regularization
        self.top_weight = top_weight
        self.log_loss_share = log_loss_share
        self.column_share = column_share
        self.max_bins = max_bins
        self.goal = goal
        self.pos_label = pos_label
        self.ordinal = ordinal
        self.n_jobs = n_jobs
        self.random_state = random_state

    def settings(self, pairs: Pairs) -> TreeSettings:
        automatic = float(np.clip(0.25 * (pairs.n_rare / 4000) ** 0.4, 0.03, 0.25))
        return TreeSettings(
            max_trees=check_count("n_estimators", self.n_estimators),
            depth=check_count("max_depth", self.max_depth, most=MAX_DEPTH),
            learning_rate=automatic
            if self.learning_rate is None
            else check_number("learning_rate", self.learning_rate),
            penalty=check_number("l2_regularization", self.l2_regularization, zero_allowed=True),
            top_weight=_check_share("top_weight", self.top_weight),
            log_loss_share=_check_share("log_loss_share", self.log_loss_share),
            column_share=_check_share("column_share", self.column_share),
            max_bins=check_count("max_bins", self.max_bins, least=4, most=256),
        )

    def learn(self, X: Any, pairs: Pairs) -> TreeScorer:
        return boost(X, pairs, self.settings(pairs), generator(self.random_state), self.n_jobs)

    def _worth_keeping(self, X: Any, pairs: LevelPairs) -> tuple[Any, LevelPairs]:
        rare = pairs.levels != 0
        n_rare = int(np.count_nonzero(rare))
        share = max(SETTINGS.least_kept_rows, SETTINGS.kept_per_rare_row * n_rare) / (len(rare) - n_rare)
        if share > 0.5:
            return X, pairs
        rng = generator(self.random_state)
        common = rng.integers(len(rare), size=PILOT_COMMON_ROWS)
        sample = np.union1d(common[~rare[common]], rng.permutation(np.flatnonzero(rare))[:PILOT_RARE_ROWS])
        thinner = Thinner.learn(X[sample], rare[sample], share, rng)
        chunks = row_chunks(len(rare), _CHUNK)

        def thin(job: tuple[slice, np.random.Generator]) -> tuple[np.ndarray, ...]:
            rows, own_rng = job
            chances = np.maximum(thinner.chances(X[rows]), rare[rows])
            kept = np.flatnonzero(own_rng.random(len(chances)) < chances)
            return X[rows][kept], kept + rows.start, 1 / chances[kept]

        parts = parallel_map(thin, zip(chunks, rng.spawn(len(chunks)), strict=True), self.n_jobs)
        kept_X, kept, factors = map(np.concatenate, zip(*parts, strict=True))
        return kept_X, pairs.take(kept, factors)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _check_share(name: str, value: Any) -> float:
    if check_number(name, value, zero_allowed=True) > 1:
        raise RareRankError(f"{name} must be from 0 to 1, not {value!r}.")
    return float(value)
