"""The all-pairs logistic loss as a custom objective for LightGBM and XGBoost."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from rarerank.data.labels import choose_labels, distinct_labels, read_weights
from rarerank.errors import RareRankError
from rarerank.pairs.logistic import mixed_loss
from rarerank.pairs.structure import LevelPairs, in_rare_rows


@dataclass(frozen=True)
class Objective:
    top_weight: float
    log_loss_share: float

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (isinstance(value, Real) and 0 <= float(value) <= 1):
                raise RareRankError(f"{name} must be a number from 0 to 1, not {value!r}.")

    def __call__(
        self, first: Any, second: Any, sample_weight: Any = None, group: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and curvature. `train` passes (scores, data), and the wrappers (labels, scores, ...).

        The signature is read: LightGBM passes query sizes only to four parameters, and XGBoost weights only to
        this name.
        """
        labels, scores = first, second
        if hasattr(second, "get_label"):
            labels, scores, sample_weight, group = second.get_label(), first, second.get_weight(), second.get_group()
        if np.size(scores) != len(labels):
            raise RareRankError("The objective ranks by one score a row. For ordered labels, use the regressor.")
        sizes = np.asarray([len(labels)] if group is None or not len(group) else group, dtype=np.int64)
        if sizes.sum() != len(labels):
            raise RareRankError(f"The query groups hold {sizes.sum()} rows, but there are {len(labels)} labels.")
        pairs = _pairs(np.asarray(labels), _row_weights(sample_weight, sizes))
        scores = np.array(scores, dtype=np.float64).ravel()
        gradient, curvature = np.zeros((2, len(scores)))
        for rows in _groups_with_pairs(pairs, sizes):
            own = LevelPairs(pairs.levels[rows], pairs.weights[rows], pairs.n_levels)
            _, gradient[rows], curvature[rows] = mixed_loss(own, scores[rows], self.top_weight, self.log_loss_share)
        return gradient, curvature


def objective(top_weight: float = 1.0, log_loss_share: float = 0.0) -> Objective:
    """A custom objective under which every row should outrank every row with a lower label.

    Pass it as `objective` to `lightgbm.train`'s parameters or to either library's scikit-learn estimators, or as `obj`
    to `xgboost.train`. The scores it trains rank rows; they are not log-odds. With query groups, only rows of one
    group are paired.

    Parameters
    ----------
    top_weight : from 0, where all pairs count alike, to 1, which favours the top of the list.
    log_loss_share : the share of ordinary log loss in the mixture.
    """
    return Objective(top_weight, log_loss_share)


def _row_weights(given: Any, sizes: np.ndarray) -> np.ndarray | None:
    """With query groups, XGBoost holds one weight a group."""
    if given is None or not np.size(given):
        return None
    return read_weights(np.repeat(given, sizes) if np.shape(given) == sizes.shape else given, int(sizes.sum()))


def _pairs(labels: np.ndarray, weights: np.ndarray | None) -> LevelPairs:
    """Weighted so that a rare row's gradient starts near one, as under log loss, which the defaults are made for."""
    with np.errstate(invalid="ignore"):
        whole = labels.astype(np.int32)  # both libraries store floats, which would have to be sorted in each round
    values, codes = distinct_labels(whole if np.array_equal(whole, labels) else labels)
    if len(values) > 1:
        choose_labels(dict.fromkeys(values, 1), ordinal=True)
    pairs = LevelPairs.of(codes, weights)
    return in_rare_rows(pairs) if pairs.total else pairs


def _groups_with_pairs(pairs: LevelPairs, sizes: np.ndarray) -> list[slice]:
    """A group with one label, like a worker's share of the rows with no positives, has nothing to teach."""
    sizes = sizes[sizes > 0]
    starts, counted = np.cumsum(sizes) - sizes, pairs.weights > 0
    highest = np.maximum.reduceat(np.where(counted, pairs.levels, 0), starts)
    is_mixed = highest > np.minimum.reduceat(np.where(counted, pairs.levels, pairs.n_levels), starts)
    return [slice(start, start + size) for start, size in zip(starts[is_mixed], sizes[is_mixed], strict=True)]
