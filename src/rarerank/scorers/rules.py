"""SHRINK's network of tests: at most one interval or set of levels for each feature, and a weighted vote."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rarerank.runtime.jit import kernel
from rarerank.runtime.records import require
from rarerank.runtime.threads import row_chunks
from rarerank.scorers.base import Scorer
from rarerank.scorers.checks import check_width

_LEAST_SHOWN = 0.005  # a lighter rule would print with a weight of 0.00
_CHUNK_ROWS = 8192  # few enough to stay in the cache while every rule reads them


@dataclass(frozen=True)
class Rule:
    """Votes +1 where the feature is one of `codes` or, with none, lies from `low` to `high`; otherwise -1.

    A missing value votes 0. `gmean` is what the rule reached alone on the training rows.
    """

    feature: int
    low: float
    high: float
    codes: tuple[int, ...]
    weight: float
    gmean: float

    def __post_init__(self) -> None:
        require(np.isfinite(self.weight) and self.low <= self.high, "a rule has no finite weight, or no interval")

    def add_votes(self, X: np.ndarray, out: np.ndarray) -> None:
        """Each times the weight."""
        values = X[:, self.feature]
        if self.codes:
            out += self.weight * (2.0 * np.isin(values, self.codes) - 1 + np.isnan(values))
        else:
            _add_interval_votes(values, self.low, self.high, self.weight, out)


@dataclass(frozen=True, eq=False)
class RuleScorer(Scorer):
    """The sum of each rule's weight times its vote. Text features are read as level codes."""

    width: int
    rules: tuple[Rule, ...]

    def __post_init__(self) -> None:
        require(all(0 <= rule.feature < self.width for rule in self.rules), "a rule reads an unknown feature")

    @property
    def n_features(self) -> int:
        return self.width

    def score(self, X: Any, n_jobs: int | None = 1) -> np.ndarray:
        check_width(self, X)
        X, scores = X if isinstance(X, np.ndarray) else X.toarray(), np.zeros(X.shape[0])
        for rows in row_chunks(len(X), _CHUNK_ROWS):
            for rule in self.rules:
                rule.add_votes(X[rows], scores[rows])
        return scores

    def shares(self, X: Any, n_jobs: int | None = 1) -> np.ndarray:
        check_width(self, X)
        X, shares = X if isinstance(X, np.ndarray) else X.toarray(), np.zeros(X.shape, order="F")
        for rule in self.rules:
            rule.add_votes(X, shares[:, rule.feature])
        return shares

    def worded(self, columns: Sequence[Any]) -> "WordedRules":
        """The rules, heaviest first. `columns` are a schema's: each has a `name`, a `kind` and `levels`."""
        rules = sorted(self.rules, key=lambda rule: -rule.weight)
        return WordedRules(_worded(rule, columns[rule.feature]) for rule in rules if abs(rule.weight) >= _LEAST_SHOWN)


@dataclass(frozen=True)
class WordedRule:
    column: str
    test: str
    weight: float
    gmean: float

    def __str__(self) -> str:
        return f"{self.weight:6.2f}  {self.gmean:6.2f}  {self.test}"


class WordedRules(tuple[WordedRule, ...]):
    """Prints as a table."""

    @property
    def note(self) -> str:
        if not self:
            return "No rule: no column reaches a g-mean of 0.5 by itself."
        return "A rule adds its weight where it holds, subtracts it where it fails, and skips a missing value."

    def __repr__(self) -> str:
        return "\n".join(["weight  g-mean  rule", *map(str, self), self.note]) if self else self.note


@kernel
def _add_interval_votes(values: np.ndarray, low: float, high: float, weight: float, out: np.ndarray) -> None:
    for row in range(len(values)):
        value = values[row]
        out[row] += weight * (2 * ((low <= value) & (value <= high)) - (value == value))


def _worded(rule: Rule, column: Any) -> WordedRule:
    if rule.codes:
        require(all(0 <= code < len(column.levels) for code in rule.codes), "a rule names an unknown level")
        levels = ", ".join(repr(column.levels[code]) for code in rule.codes)
        test = f"{column.name} is {'one of ' * (len(rule.codes) > 1)}{levels}"
    else:
        low, high = (_spelt(end, column.kind) for end in (rule.low, rule.high))
        if rule.low == rule.high:
            test = f"{column.name} = {low}"
        elif rule.high == np.inf:
            test = f"{column.name} >= {low}"
        else:
            test = f"{column.name} <= {high}" if rule.low == -np.inf else f"{column.name} in [{low}, {high}]"
    return WordedRule(column.name, test, rule.weight, rule.gmean)


def _spelt(value: float, kind: str) -> str:
    if kind == "date" and np.isfinite(value):
        return str(np.datetime_as_string(np.datetime64(round(value * 86_400), "s"), unit="auto"))
    return f"{value:.15g}" if value.is_integer() or abs(value) >= 1e5 else f"{value:.6g}"
