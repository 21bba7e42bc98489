"""What an assessment found, and its verdict in words."""

from dataclasses import dataclass, field, fields, is_dataclass
from html import escape
from typing import TYPE_CHECKING, Any

from rarerank.decision.goals import ROUNDING, parse_goal
from rarerank.metrics.binary import Counts, OtherCut
from rarerank.metrics.classes import ClassFigures
from rarerank.metrics.evidence import Evidence
from rarerank.metrics.intervals import Figure
from rarerank.metrics.money import Money
from rarerank.metrics.segments import Breakdown
from rarerank.metrics.tables import TextTable, figure_table
from rarerank.metrics.words import HEADINGS, bounds, percent, whole, with_bounds, worded

if TYPE_CHECKING:  # `fit` needs none of these
    from rarerank.metrics.against import Against
    from rarerank.metrics.capacity import Queue
    from rarerank.metrics.mistakes import Mistakes

_BASES = {
    "out-of-fold": "rows, each scored by a model that did not train on it",
    "held-back": "rows held back from all training",
    "labelled": "labelled rows",
}
_CHANCE = "As far as these rows show, the model is no better than chance."
_MEANINGS = {
    "recall": "of the positives are caught",
    "precision": "of the flags are right",
    "fpr": "of the negatives are flagged",
    "roc_auc": "chance gives 0.5",
    "mean_absolute_error": "in levels, averaged over classes",
}
_BRIEF = ("flag_rate", "recall", "precision", "f1", "average_precision", "roc_auc")
_MOST_CLASSES = 30


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Assessment:
    """A figure is None where the rows do not define it, such as recall without positives."""

    basis: str  # "out-of-fold", "held-back" or "labelled"
    rows: int  # that were scored
    weighted: bool  # by the user, or because each stands for several rows of a thinned table
    figures: dict[str, Figure | None]  # keys of HEADINGS
    beats_chance: bool | None  # None where the rows hold one class only
    evidence: Evidence = field(repr=False)
    dependence: str = ""  # what ties the rows together, and whom the figures describe
    known: "Assessment | None" = None  # for entities that the model has met, where the main figures are for new ones
    trained_share: float = 0.0  # about how many of these labelled rows the model trained on
    notes: list[str] = field(default_factory=list)  # on leaks, identifiers and badly served segments
    remarks: list[str] = field(default_factory=list)  # on how the fit read the table, and what might help it
    drift: list[str] = field(default_factory=list)
    segments: list[Breakdown] = field(default_factory=list)  # one for each column of `by`
    periods: Breakdown | None = None  # where there is a clock
    against: "Against | None" = None

    @property
    def sentences(self) -> list[str]:
        """The verdict on the figures themselves."""
        raise NotImplementedError

    @property
    def overlap(self) -> str:
        if not self.trained_share:
            return ""
        rows = "these rows" if self.trained_share > 0.9 else f"about {round(self.trained_share, 2):.0%} of these rows"
        return f"The model trained on {rows}, so the figures are better than new rows will give."

    @property
    def is_doubtful(self) -> bool:
        return self.beats_chance is False or bool(self.trained_share)

    @property
    def verdict(self) -> str:
        return " ".join(filter(None, [self.overlap, *self.sentences, self.dependence]))

    @property
    def source(self) -> str:
        """Where the figures come from, as a sentence."""
        return f"Measured on {self.rows:,}{' weighted' * self.weighted} {_BASES[self.basis]}."

    @property
    def tables(self) -> list[TextTable]:
        """What the terminal, `print` and a notebook show below the verdict."""
        shown = [figure_table(self.source.removesuffix("."), self._main_figures, self._meanings)]
        shown += filter(None, [self.known_table])
        return [*shown, *self._own_tables, *(one.table() for one in self.segments), *self._asked_tables]

    @property
    def known_table(self) -> TextTable | None:
        title = "For entities that the model has met before"
        return None if self.known is None else figure_table(title, self.known._main_figures)

    @property
    def _asked_tables(self) -> list[TextTable]:
        return [] if self.against is None else [self.against.table]

    @property
    def _main_figures(self) -> dict[str, Figure | None]:
        return self.figures

    @property
    def _meanings(self) -> dict[str, str]:
        meanings = {name: meaning for name, meaning in _MEANINGS.items() if name in self.figures}
        if base_rate := self.figures.get("base_rate"):
            meanings["average_precision"] = f"chance gives the base rate, {base_rate.value:.3g}"
        return meanings

    @property
    def _own_tables(self) -> list[TextTable]:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """In types that JSON takes."""
        return {"verdict": self.verdict, "source": self.source} | _plain(self)

    def __repr__(self) -> str:
        return "\n\n".join(
            [self.verdict, *(table.as_text() for table in self.tables), *self.remarks, *self.notes, *self.drift]
        )

    def _repr_html_(self) -> str:
        notes = "".join(f"<p><i>{escape(note)}</i></p>" for note in self.remarks + self.notes + self.drift)
        return f"<div><p>{escape(self.verdict)}</p>{notes}{''.join(table.as_html() for table in self.tables)}</div>"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class BinaryAssessment(Assessment):
    positive_label: Any
    goal: str
    threshold: float
    cuts_money: bool  # the threshold is on probability times amount
    confidence: float | None  # only where the cut carries a guarantee
    counts: Counts
    other_cuts: list[OtherCut]
    fold_cuts: list[float]  # each fold's cut, chosen on the other folds; empty unless the basis is out-of-fold
    money: Money | None
    queue: "Queue | None" = None
    mistakes: "Mistakes | None" = None

    @property
    def guarantee(self) -> str | None:
        if self.confidence is None:
            return None
        return f"With {100 * self.confidence:.6g}% confidence, on new rows like the training rows {self._promise}."

    @property
    def _promise(self) -> str:
        goal = parse_goal(self.goal)
        return str(goal.rule.promise).format(f"{100 * goal.value:.6g}%")

    @property
    def goal_met(self) -> bool | None:
        """On labelled rows, for a goal on recall, precision or fpr that these rows define."""
        goal = parse_goal(self.goal)
        if self.basis != "labelled" or goal.rule.promise is None or (reached := self.figures[goal.kind]) is None:
            return None
        return (goal.value - reached.value) * (1 if goal.rule.is_ceiling else -1) >= -ROUNDING

    @property
    def _shortfall(self) -> str:
        goal = parse_goal(self.goal)
        reached = self.figures[goal.kind]
        assert reached is not None
        cause = "within" if reached.low <= goal.value <= reached.high else "more than"
        return (
            f"The {'goal' if self.confidence is None else 'promise'} that {self._promise} was not met on these rows: "
            f"{HEADINGS[goal.kind].lower()} is {worded(goal.kind, reached.value)} ({bounds(goal.kind, reached)}), a "
            f"shortfall {cause} what chance explains."
        )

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
        promise = self._shortfall if self.goal_met is False else self.guarantee
        return [*sentences, *filter(None, [self.money.verdict if self.money else None, promise])]

    @property
    def cut(self) -> str:
        scale = "probability times amount" if self.cuts_money else "probability"
        return f"The cut for {self.goal} is at {scale} {whole(self.threshold)}"

    @property
    def _asked_tables(self) -> list[TextTable]:
        queue = [] if self.queue is None else [self.queue.table]
        return [*queue, *super()._asked_tables, *([] if self.mistakes is None else self.mistakes.tables)]

    @property
    def _main_figures(self) -> dict[str, Figure | None]:
        return {name: self.figures[name] for name in _BRIEF}

    @property
    def _own_tables(self) -> list[TextTable]:
        names = ("flag_rate", "recall", "precision", "f1")
        rows = [(f"'{cut.goal}'", *(worded(name, getattr(cut, name)) for name in names)) for cut in self.other_cuts]
        title = f"{self.cut}. Other cuts, without training again" if rows else f"{self.cut}."
        cuts = TextTable(title, ("--goal", "flags", "catches", "right", "F1") if rows else (), rows)
        return [cuts] if self.money is None else [self.money.table, cuts]

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"goal_met": self.goal_met}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClassAssessment(Assessment):
    """Means over classes cover those that the rows hold."""

    ordinal: bool
    classes: list[ClassFigures]
    confusion: list[list[float]]  # [true class][predicted class]

    @property
    def _own_tables(self) -> list[TextTable]:
        rows = [
            (
                str(one.label),
                f"{one.count:,.0f}",
                with_bounds("recall", one.recall),
                with_bounds("precision", one.precision),
                worded("f1", one.f1.value if one.f1 else None),
            )
            for one in self.classes[:_MOST_CLASSES]
        ]
        title = "Each class" if len(rows) == len(self.classes) else f"The first {len(rows)} classes (--json has all)"
        return [TextTable(title, ("", "rows", "recall", "precision", "F1"), rows, (0, 2, 3))]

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
    if isinstance(value, list | tuple):
        return list(value) if value and isinstance(value[0], int) else [_plain(item) for item in value]
    if not is_dataclass(value):
        return value
    verdict = {"verdict": value.verdict} if hasattr(value, "verdict") else {}
    return verdict | {one.name: _plain(getattr(value, one.name)) for one in fields(value) if one.repr}
