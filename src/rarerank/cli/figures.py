"""An assessment on the terminal."""

from collections.abc import Sequence

from rarerank.cli.terminal import show, show_table
from rarerank.metrics import HEADINGS, Assessment, BinaryAssessment, ClassAssessment, Figure, percent

_SHARES = ("flag_rate", "recall", "precision", "fpr", "base_rate", "mean_recall", "accuracy")
_MEANINGS = {
    "recall": "of the positives are caught",
    "precision": "of the flags are right",
    "fpr": "of the negatives are flagged",
    "roc_auc": "chance gives 0.5",
    "mean_absolute_error": "in levels, averaged over classes",
}
_SHOWN = ("flag_rate", "recall", "precision", "f1", "average_precision", "roc_auc")
_MOST_CLASSES = 30


def show_assessment(assessment: Assessment) -> None:
    show(assessment.verdict, "bold")
    figures, meanings = assessment.figures, dict(_MEANINGS)
    if base_rate := figures.get("base_rate"):
        meanings["average_precision"] = f"chance gives the base rate, {base_rate.value:.3g}"
    names = _SHOWN if isinstance(assessment, BinaryAssessment) else figures
    rows = [
        (HEADINGS[name], *with_interval(figure, name in _SHARES), meanings.get(name, ""))
        for name in names
        if (figure := figures[name])
    ]
    show_figures(assessment.source, rows)
    if isinstance(assessment, BinaryAssessment):
        _show_cuts(assessment)
    elif isinstance(assessment, ClassAssessment):
        _show_classes(assessment)


def show_figures(source: str, rows: Sequence[tuple[str, ...]]) -> None:
    """Each row holds a name, a value, its interval and what it means."""
    width = 4 if any(row[3] for row in rows) else 3  # an empty column would squeeze the others
    headings = ("", "", "95% interval", "")[:width]
    show_table(source.removesuffix("."), headings, [row[:width] for row in rows], left=(0, 2, 3))


def with_interval(figure: Figure, is_share: bool) -> tuple[str, str]:
    value, low, high = (percent(x) if is_share else f"{x:.3f}" for x in (figure.value, figure.low, figure.high))
    return value, f"{low} to {high}"


def _show_cuts(assessment: BinaryAssessment) -> None:
    rows = [
        (
            f"'{cut.goal}'",
            *("-" if share is None else percent(share) for share in (cut.flag_rate, cut.recall, cut.precision)),
            "-" if cut.f1 is None else f"{cut.f1:.3f}",
        )
        for cut in assessment.other_cuts
    ]
    title = f"The cut for {assessment.goal} is at probability {assessment.threshold:.3g}"
    if rows:
        show_table(f"{title}. Other cuts, without training again", ("--goal", "flags", "catches", "right", "F1"), rows)
    else:
        show(f"\n{title}.")


def _bracketed(share: Figure | None) -> str:
    return "-" if share is None else "{} ({})".format(*with_interval(share, is_share=True))


def _show_classes(assessment: ClassAssessment) -> None:
    rows = [
        (
            str(one.label),
            f"{one.count:,.0f}",
            *(_bracketed(share) for share in (one.recall, one.precision)),
            "-" if one.f1 is None else f"{one.f1.value:.3f}",
        )
        for one in assessment.classes[:_MOST_CLASSES]
    ]
    title = "Each class" if len(rows) == len(assessment.classes) else f"The first {len(rows)} classes (--json has all)"
    show_table(title, ("", "rows", "recall", "precision", "F1"), rows, left=(0, 2, 3))
