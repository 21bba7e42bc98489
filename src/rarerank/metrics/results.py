"""What an assessment found, and its verdict in words."""

from dataclasses import asdict, dataclass, field, fields, is_dataclass
from typing import Any

from rarerank.decision.goals import parse_goal
from rarerank.metrics.evidence import Evidence
from rarerank.metrics.intervals import Figure
from rarerank.metrics.words import percent

HEADINGS = {
    "flag_rate": "Share flagged",
    "recall": "Recall",
    "precision": "Precision",
    "f1": "F1",
    "fpr": "False-positive rate",
    "average_precision": "AP",
    "roc_auc": "ROC AUC",
    "brier": "Brier score",
    "base_rate": "Base rate",
    "macro_f1": "Macro F1",
    "mean_recall": "Mean recall",
    "accuracy": "Accuracy",
    "mean_absolute_error": "Mean absolute error",
}
_BASES = {
    "out-of-fold": "rows, each scored by a model that did not train on it",
    "held-back": "rows held back from all training",
    "labelled": "labelled rows",
}
_CHANCE = "As far as these rows show, the model is no better than chance."


@dataclass(frozen=True)
class Counts:
    """Sums of weights, which are numbers of rows where there are no weights and the table was not thinned."""

    caught: float
    missed: float
    false_flags: float
    cleared: float


@dataclass(frozen=True)
class OtherCut:
    goal: str  # gives this cut
    flag_rate: float
    recall: float | None
    precision: float | None
    f1: float | None


@dataclass(frozen=True)
class ClassFigures:
    label: Any
    count: float
    recall: Figure | None
    precision: Figure | None
    f1: Figure | None


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """A figure is None where the rows do not define it, such as recall without positives."""

    basis: str  # "out-of-fold", "held-back" or "labelled"
    rows: int  # that were scored
    weighted: bool  # by the user, or because each stands for several rows of a thinned table
    figures: dict[str, Figure | None]  # keys of HEADINGS
    beats_chance: bool | None  # None where the rows hold one class only

    @property
    def sentences(self) -> list[str]:
        raise NotImplementedError

    @property
    def verdict(self) -> str:
        return " ".join(self.sentences)

    @property
    def source(self) -> str:
        """Where the figures come from, as a sentence."""
        return f"Measured on {self.rows:,}{' weighted' * self.weighted} {_BASES[self.basis]}."

    def to_dict(self) -> dict[str, Any]:
        """In types that JSON takes."""
        kept = {one.name: _plain(getattr(self, one.name)) for one in fields(self) if one.repr}
        return {"verdict": self.verdict, "source": self.source} | kept

    def __repr__(self) -> str:
        width = max(len(HEADINGS[name]) for name in self.figures)
        lines = [
            f"{HEADINGS[name]:{width}}  {one.value:#.3g}  ({one.low:#.3g} to {one.high:#.3g})"
            for name, one in self.figures.items()
            if one is not None
        ]
        return "\n".join([self.verdict, "", *lines, "", f"{self.source} Intervals are 95%."])


@dataclass(frozen=True, eq=False, repr=False)
class BinaryAssessment(Assessment):
    positive_label: Any
    goal: str
    threshold: float
    confidence: float | None  # only where the cut carries a guarantee
    counts: Counts
    other_cuts: list[OtherCut]
    fold_cuts: list[float]  # each fold's cut, chosen on the other folds; empty unless the basis is out-of-fold
    evidence: Evidence = field(repr=False)

    @property
    def guarantee(self) -> str | None:
        if self.confidence is None:
            return None
        goal = parse_goal(self.goal)
        promise = {
            "recall": "it catches at least {} of the positives",
            "precision": "at least {} of its flags are right",
            "fpr": "it flags at most {} of the negatives",
        }[goal.kind].format(f"{100 * goal.value:.6g}%")
        return f"With {100 * self.confidence:.6g}% confidence, on new rows like the training rows {promise}."

    @property
    def sentences(self) -> list[str]:
        shares = {name: percent(one.value) for name, one in self.figures.items() if one is not None}
        clauses = [f"flags {shares['flag_rate']} of rows"]
        if "recall" in shares:
            clauses.append(f"catches {shares['recall']} of the positives")
        last = f", and {shares['precision']} of its flags are right" if "precision" in shares else ""
        label = repr(self.positive_label)
        sentences = [f"Looking for {label} ({shares['base_rate']} of rows), the model {', '.join(clauses)}{last}."]
        if self.beats_chance is None:
            sentences.append(f"{'Every' if 'recall' in shares else 'No'} row is {label}, so no ranking can be judged.")
        elif not self.beats_chance:
            sentences.insert(0, _CHANCE)
        return sentences + ([self.guarantee] if self.guarantee else [])


@dataclass(frozen=True, eq=False, repr=False)
class ClassAssessment(Assessment):
    """Means over classes cover those that the rows hold."""

    ordinal: bool
    classes: list[ClassFigures]
    confusion: list[list[float]]  # [true class][predicted class]

    @property
    def sentences(self) -> list[str]:
        values = {name: one.value for name, one in self.figures.items() if one is not None}
        found = [(one.recall.value, one.label) for one in self.classes if one.recall is not None]
        least, hardest = min(found, key=lambda pair: pair[0])
        if self.ordinal:
            lead = f"is off by {values['mean_absolute_error']:.2f} levels on average, with every level counting alike"
        else:
            lead = f"catches {percent(values['mean_recall'])} of a class on average"
        sentences = [
            f"Among {len(self.classes)} {'ordered levels' if self.ordinal else 'classes'}, the model {lead}, and its "
            f"macro F1 is {values['macro_f1']:.2f}."
        ]
        if self.beats_chance is None:
            sentences.append(f"Every row is {hardest!r}, so the other classes cannot be judged.")
        elif least < 1:
            sentences.append(f"The hardest is {hardest!r}, of which it catches {percent(least)}.")
        return [_CHANCE] * (self.beats_chance is False) + sentences


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else value
