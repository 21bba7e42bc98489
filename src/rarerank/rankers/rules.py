"""SHRINK's search (Kubat, Holte and Matwin 1997, Table 1): the best single test on each feature."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rarerank.errors import RareRankError
from rarerank.pairs.exponential import pair_distribution
from rarerank.pairs.structure import LevelPairs, Pairs
from rarerank.rankers.checks import check_number
from rarerank.runtime.jit import kernel
from rarerank.runtime.search import runs_around
from rarerank.runtime.threads import Threads, row_chunks
from rarerank.scorers.rules import Rule, RuleScorer

LEAST_GMEAN = 0.5
LEAST_ERROR = 1e-6  # keeps a faultless test's weight finite
_COLUMNS_AT_ONCE = 8
_LOWEST = -1e308  # stands in for minus infinity, since the search needs a number below each value
_TIE = 1e-10  # shares closer than this are equal, so that rounding never decides


class _Test(NamedTuple):
    """With the shares of all positives and of all negatives that it gets right. Abstentions are in neither."""

    low: float
    high: float
    codes: tuple[int, ...]
    right: np.ndarray
    judged: np.ndarray


def learn_rules(
    X: np.ndarray,
    pairs: Pairs,
    is_text: Sequence[bool] | np.ndarray | None = None,
    importance: float | str = "balanced",
    n_jobs: int | None = 1,
) -> RuleScorer:
    """`X` holds level codes in its text columns and NaN in its gaps. `importance` is as for `Shrink`.

    For ordered levels or comparisons, a row is positive or negative by how much more it should win than lose.
    """
    potential = pair_distribution(pairs).potential()
    if not np.abs(potential).max() > _TIE / len(potential):
        return RuleScorer(X.shape[1], ())
    counted, shares = potential != 0, np.maximum([potential, -potential], 0)  # of the positives, and of the negatives
    shares /= shares.sum(axis=1, keepdims=True)
    class_importance = _class_importance(pairs, importance)

    def rule_for(feature: int, column: np.ndarray) -> Rule | None:
        values = np.maximum(column, _LOWEST, dtype=np.float64)
        known = counted & ~np.isnan(values)
        values, present = (values, shares) if known.all() else (values[known], shares[:, known])
        if not present.any(axis=1).all():
            return None
        test = (_best_levels if is_text is not None and is_text[feature] else _best_interval)(values, present)
        gmean = float(np.sqrt(np.prod(test.right / np.maximum(test.judged, _TIE)).clip(0)))
        if gmean < LEAST_GMEAN - _TIE:
            return None
        error = np.clip(class_importance @ (0.5 + test.judged / 2 - test.right), LEAST_ERROR, 1 - LEAST_ERROR)
        return Rule(feature, test.low, test.high, test.codes, float(np.log((1 - error) / error)), gmean)

    rules = []
    with Threads(n_jobs if len(X) > 20_000 else 1) as threads:
        for columns in _column_groups(X, max(_COLUMNS_AT_ONCE, threads.count)):
            rules += threads.map(lambda numbered: rule_for(*numbered), columns)
    return RuleScorer(X.shape[1], tuple(rule for rule in rules if rule is not None))


def _column_groups(X: np.ndarray, size: int) -> Iterator[Iterable[tuple[int, np.ndarray]]]:
    """Numbered columns, each group valid until the next. Alone, a column of a row-major matrix would fetch all of X."""
    if X.strides[0] <= X.strides[1]:
        yield enumerate(X.T)
        return
    buffer = np.empty((min(size, X.shape[1]), len(X)), X.dtype)
    for features in row_chunks(X.shape[1], size):
        columns = buffer[: features.stop - features.start]
        for rows in row_chunks(len(X), 2048):
            columns[:, rows] = X[rows, features].T
        yield enumerate(columns, features.start)


def _class_importance(pairs: Pairs, importance: float | str) -> np.ndarray:
    """The importance vector, summed over the positives and over the negatives."""
    if importance == "balanced":
        return np.array([0.5, 0.5])
    if not isinstance(pairs, LevelPairs) or pairs.n_levels != 2:
        raise RareRankError("Ordered labels and comparisons need importance='balanced'.")
    totals = pairs.level_weights[::-1] * [check_number("importance, unless 'balanced',", importance), 1]
    return totals / totals.sum()


def _best_interval(values: np.ndarray, shares: np.ndarray) -> _Test:
    """Only a positive's value can end an interval, so the negatives are counted between those and never sorted."""
    least, most = values.min(), values.max()
    is_boolean = least < most and not ((least < values) & (values < most)).any()
    marks = np.array([least, most]) if is_boolean else np.unique(values[shares[0] > 0])
    grouped = np.zeros((2, 2 * len(marks) + 1))
    _tally(runs_around(marks, values), shares, grouped)
    before = np.cumsum(np.pad(grouped, ((0, 0), (1, 0))), axis=1)
    if is_boolean:
        low = high = 3 if grouped[0, 3] * grouped[1, 1] >= grouped[0, 1] * grouped[1, 3] else 1
    else:
        low, high = _shrink(np.arange(1, 2 * len(marks), 2), before[0], before[1])
    (caught, false), judged = before[:, high + 1] - before[:, low], before[:, -1]
    start, end = (float(mark) if mark > _LOWEST else -np.inf for mark in marks[[low // 2, high // 2]])
    # An end with no training row beyond it is open: nothing says that the risk stops there.
    start, end = start if start > least else -np.inf, end if end < most else np.inf
    return _Test(start, end, (), np.array([caught, judged[1] - false]), judged)


@kernel
def _tally(runs: np.ndarray, shares: np.ndarray, grouped: np.ndarray) -> None:
    for row in range(len(runs)):
        grouped[0, runs[row]] += shares[0, row]
        grouped[1, runs[row]] += shares[1, row]


@kernel
def _shrink(ends: np.ndarray, positives: np.ndarray, negatives: np.ndarray) -> tuple[int, int]:
    """The best of the nested intervals whose `ends` hold positives. The other two arrays are prefix sums."""
    left, right = 0, len(ends) - 1
    best, best_low, best_high = -1.0, ends[left], ends[right]
    while True:
        low, high = ends[left], ends[right]
        merit = (positives[high + 1] - positives[low]) * (negatives[-1] - negatives[high + 1] + negatives[low])
        if merit > best + _TIE:
            best, best_low, best_high = merit, low, high
        if left == right:
            return best_low, best_high
        lead = (negatives[ends[left + 1]] - negatives[low]) - (negatives[high + 1] - negatives[ends[right - 1] + 1])
        if abs(lead) <= _TIE:  # as many negatives either way, so keep the most positives
            lead = (positives[high + 1] - positives[high]) - (positives[low + 1] - positives[low])
        if abs(lead) <= _TIE:  # still level, so shrink from the half that holds more negatives
            middle = (low + high) // 2
            lead = (negatives[middle] - negatives[low]) - (negatives[high + 1] - negatives[middle + 1])
        if lead >= -_TIE:
            left += 1
        else:
            right -= 1


def _best_levels(values: np.ndarray, shares: np.ndarray) -> _Test:
    """The best run of the levels that are richest in positives.

    A set of levels can memorise its rows, so each row is judged by its level as that would stand without it.
    """
    codes, groups = np.unique(values, return_inverse=True)
    grouped = np.array([np.bincount(groups, side) for side in shares])
    richness = grouped[0] / grouped.sum(axis=0)
    order = np.argsort(-richness.round(10), kind="stable")
    caught, false = np.cumsum(grouped[:, order], axis=1)
    merit = caught * (false[-1] - false)
    last = int(np.argmax(merit >= merit.max() - _TIE))
    others = grouped[:, groups] - shares
    # A level raises the g-mean if its part of the caught positives exceeds its part of the cleared negatives.
    lean = others[0] * (false[-1] - false[last]) - others[1] * caught[last]
    votes = np.sign(lean) * (np.abs(lean) > _TIE * shares.sum(axis=0))
    right = (shares * [votes > 0, votes < 0]).sum(axis=1)
    chosen = tuple(sorted(int(code) for code in codes[order[: last + 1]]))
    return _Test(0.0, 0.0, chosen, right, (shares * (votes != 0)).sum(axis=1))
