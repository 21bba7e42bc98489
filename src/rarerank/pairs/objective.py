"""The all-pairs logistic loss as a custom objective for LightGBM and XGBoost."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from rarerank.data.labels import choose_labels, distinct_labels, read_weights
from rarerank.errors import RareRankError
from rarerank.pairs.logistic import mixed_loss
from rarerank.pairs.structure import LevelPairs
from rarerank.rankers.trees.booster import in_rare_rows


@dataclass(frozen=True)
class Objective:
    top_weight: float
    log_loss_share: float

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not (isinstance(value, Real) and 0 <= float(value) <= 1):
                raise RareRankError(f"{name} must be a number from 0 to 1, not {value!r}.")

    def __call__(self, first: Any, second: Any, sample_weight: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and curvature. `train` passes (scores, data); the wrappers pass (labels, scores, weights).

        The signature is read: LightGBM passes weights only to three parameters, and XGBoost only to this name.
        """
        labels, scores = first, second
        if hasattr(second, "get_label"):
            labels, scores, sample_weight = second.get_label(), first, second.get_weight()
        if np.size(scores) != len(labels):
            raise RareRankError("The objective ranks by one score a row. For ordered labels, use the regressor.")
        pairs = _pairs(np.asarray(labels), sample_weight if np.size(sample_weight) else None)
        scores = np.array(scores, dtype=np.float64).ravel()
        return mixed_loss(pairs, scores, self.top_weight, self.log_loss_share)[1:]


def objective(top_weight: float = 1.0, log_loss_share: float = 0.0) -> Objective:
    """A custom objective under which every row should outrank every row with a lower label.

    Pass it as `objective` to `lightgbm.train`'s parameters or to either library's scikit-learn estimators, or as `obj`
    to `xgboost.train`. The scores it trains rank rows; they are not log-odds.

    Parameters
    ----------
    top_weight : from 0, where all pairs count alike, to 1, which favours the top of the list.
    log_loss_share : the share of ordinary log loss in the mixture.
    """
    return Objective(top_weight, log_loss_share)


def _pairs(labels: np.ndarray, weights: Any) -> Any:
    """Weighted so that a rare row's gradient starts near one, as under log loss, which the defaults are made for."""
    with np.errstate(invalid="ignore"):
        whole = labels.astype(np.int32)  # both libraries store floats, which would have to be sorted in each round
    values, codes = distinct_labels(whole if np.array_equal(whole, labels) else labels)
    choose_labels(dict.fromkeys(values, 1), ordinal=True)
    return in_rare_rows(LevelPairs.of(codes, read_weights(weights, len(codes), codes)))
