"""What a comparison found."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from rarerank.data.splits.dependence import Dependence
from rarerank.errors import RareRankError, listing
from rarerank.evaluation.difficulty import Difficulty
from rarerank.evaluation.statistics import LEVEL, Estimate, chance_p_value, estimate, p_values_against_best

# Each figure's heading. Those without "default" that need a cut use the tuned one.
METRICS = {
    "f1": "F1",
    "f1_default": "F1, default cut",
    "gmean": "g-mean",
    "gmean_default": "g-mean, default cut",
    "average_precision": "AP",
    "roc_auc": "ROC AUC",
    "brier": "Brier",
    "brier_calibrated": "Brier, calibrated",
    "seconds": "seconds",
    "precision": "precision",
    "recall": "recall",
    "flag_rate": "share flagged",
}
MAIN_METRICS = ("f1", "f1_default", "gmean", "gmean_default", "average_precision", "roc_auc", "brier", "seconds")
LOWER_IS_BETTER = ("brier", "brier_calibrated", "seconds", "flag_rate")


@dataclass(frozen=True, eq=False)
class MethodResult:
    """`scores`, `probabilities` and `flagged` are for the held-out rows, in the order of `Comparison.rows`."""

    values: dict[str, np.ndarray]  # each metric on each split
    estimates: dict[str, Estimate]
    scores: np.ndarray  # calibrated inside each split, so that the splits share a scale: draw curves from these
    probabilities: np.ndarray  # what the Brier score is of: the method's own where it has them, else `scores`
    flagged: np.ndarray
    has_probabilities: bool
    notes: list[str]  # its warnings

    @classmethod
    def of(cls, figures: list[dict[str, float]], test_ratio: float, **rest: Any) -> Self:
        values = {metric: np.array([split[metric] for split in figures]) for metric in METRICS}
        limits = {metric: np.inf if metric == "seconds" else 1.0 for metric in METRICS}
        return cls(values, {metric: estimate(values[metric], test_ratio, limits[metric]) for metric in METRICS}, **rest)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    methods: dict[str, MethodResult]  # best first by `metric`; never empty
    failures: dict[str, str]  # the message of each method that failed
    positive_label: Any
    goal: str
    metric: str  # the figure that decides the winner
    difficulty: Difficulty
    n_splits: int
    test_ratio: float  # test rows per training row
    rows: np.ndarray  # every row that was held out, once
    positive: np.ndarray  # whether each of `rows` is positive
    dependence: Dependence = field(default_factory=Dependence)
    identifiers: Sequence[str] = ()  # the columns that no method was shown

    @property
    def winner(self) -> str:
        return self.best(self.metric)[0]

    @property
    def ties(self) -> list[str]:
        """The other methods that the test cannot separate from the winner."""
        return self.best(self.metric)[1:]

    def best(self, metric: str) -> list[str]:
        """The method with the best mean of `metric`, and then those tied with it."""
        return [name for name, p_value in self.p_values(metric).items() if p_value >= LEVEL]

    def p_values(self, metric: str | None = None) -> dict[str, float]:
        """Each method against the best, allowing for shared training rows and the number of methods; best first."""
        metric = known_metric(metric or self.metric)
        values = {name: method.values[metric] for name, method in self.methods.items()}
        sign = 1 if metric in LOWER_IS_BETTER else -1
        order = sorted(values, key=lambda name: sign * values[name].mean())
        p_values = p_values_against_best(np.array([values[name] for name in order]), self.test_ratio)
        return dict(zip(order, p_values.tolist(), strict=True))

    @property
    def beats_chance(self) -> bool:
        """Whether any method's ROC AUC is above 0.5, allowing for the number of methods."""
        areas = (method.values["roc_auc"] for method in self.methods.values())
        return min(chance_p_value(area, self.positive, self.test_ratio) for area in areas) < LEVEL / len(self.methods)

    @property
    def verdict(self) -> str:
        table, top = self.difficulty, self.methods[self.winner].estimates[self.metric]
        sentences = [
            f"The positive label is {self.positive_label!r}: {table.positives:,} of {table.rows:,} rows "
            f"({table.imbalance_ratio:.1%}).",
            f"{self.winner} has {'the best' if len(self.methods) > 1 else 'a mean'} {METRICS[self.metric]} over "
            f"{self.n_splits} splits: {top.mean:.3f} (95% interval {top.low:.3f} to {top.high:.3f}).",
        ]
        if self.ties:
            sentences.append(f"The test cannot separate it from {_joined(self.ties)}.")
        if beaten := [name for name in self.methods if name not in self.best(self.metric)]:
            sentences.append(f"The test puts it ahead of {_joined(beaten)}.")
        if not self.beats_chance:
            sentences.append("No method is shown to rank better than chance, so the order means little.")
        if self.failures:
            sentences.append(f"These failed: {_joined(list(self.failures))}.")
        return " ".join([*sentences, *self.notes])

    @property
    def notes(self) -> list[str]:
        """What was found in the table, and done about it."""
        notes = [self.dependence.sentence]
        if len(self.identifiers) == 1:
            notes.append(f"Column {self.identifiers[0]!r} looks like an identifier, so no method uses it.")
        elif self.identifiers:
            notes.append(f"Columns {listing(self.identifiers)} look like identifiers, so no method uses them.")
        return [note for note in notes if note]

    def to_dict(self) -> dict[str, Any]:
        """All but the per-row arrays, in types that JSON takes."""
        p_values = self.p_values()
        methods = {
            name: {
                **{key: asdict(method.estimates[key]) | {"splits": method.values[key].tolist()} for key in METRICS},
                "p_value": p_values[name],
                "has_probabilities": method.has_probabilities,
                "notes": method.notes,
            }
            for name, method in self.methods.items()
        }
        plain = (
            "verdict",
            "positive_label",
            "goal",
            "metric",
            "winner",
            "ties",
            "beats_chance",
            "n_splits",
            "failures",
            "notes",
        )
        return {key: getattr(self, key) for key in plain} | {"difficulty": asdict(self.difficulty), "methods": methods}

    def __repr__(self) -> str:
        width = max(map(len, self.methods))
        marks = {metric: self.best(metric) for metric in MAIN_METRICS}
        columns = {metric: max(len(METRICS[metric]), 7) + 2 for metric in MAIN_METRICS}
        lines = [self.verdict, "", " " * width + "".join(f"{METRICS[key]} ".rjust(n) for key, n in columns.items())]
        for name, method in self.methods.items():
            cells = (f"{method.estimates[key].mean:.3f}{'*' if name in marks[key] else ' '}" for key in columns)
            lines.append(name.ljust(width) + "".join(map(str.rjust, cells, columns.values())))
        lines.append("* the best, or tied with it")
        return "\n".join(lines + [f"{name} failed: {message}" for name, message in self.failures.items()])


def known_metric(metric: str) -> str:
    if metric not in METRICS:
        raise RareRankError(f"Unknown metric {metric!r}. Use one of {listing(METRICS, len(METRICS))}.")
    return metric


def _joined(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
