"""Figures as people say them."""

import numpy as np

from rarerank.data.labels import Labels
from rarerank.metrics.intervals import Figure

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
    "calibration": "Real / expected",
    "macro_f1": "Macro F1",
    "mean_recall": "Mean recall",
    "accuracy": "Accuracy",
    "mean_absolute_error": "Mean absolute error",
    "at_stake": "At stake",
    "caught": "Caught",
    "share_caught": "Share caught",
    "spent": "Spent on reviews",
    "net": "Net",
}
_SHARES = {"flag_rate", "recall", "precision", "fpr", "base_rate", "mean_recall", "accuracy", "share_caught"}
_MONEY = {"at_stake", "caught", "spent", "net"}


def percent(share: float) -> str:
    """Two significant digits, and never 0% or 100% unless exactly so.

    >>> [percent(share) for share in (0, 0.00012, 0.031, 0.784, 0.9996, 1)]
    ['0%', '0.012%', '3.1%', '78%', '99.96%', '100%']
    """
    share = round(share, 12)
    if share in (0, 1):
        return f"{share:.0%}"
    digits = 0
    while round(100 * share, digits) < 10 ** (1 - digits) or round(100 * share, digits) == 100:
        digits += 1
    return f"{share:.{digits}%}"


def whole(count: float) -> str:
    """A sum of money, or a count, which weights can make fractional."""
    return f"{count:,.0f}" if abs(count) >= 99.5 else f"{count:.3g}"


def worded(name: str, value: float | None) -> str:
    """A value of the figure called `name`.

    >>> [worded(*figure) for figure in (("recall", 0.5), ("f1", 0.5), ("net", -1234.5), ("f1", None))]
    ['50%', '0.500', '-1,234', '-']
    """
    if value is None:
        return "-"
    if name in _SHARES:
        return percent(value) if value >= 0 else f"-{percent(-value)}"
    if name in _MONEY:
        return whole(value)
    return (
        np.format_float_positional(value, 2, fractional=False)
        if 0 < abs(value) < 0.01
        else f"{value:.{2 if name == 'calibration' else 3}f}"
    )


def bounds(name: str, figure: Figure) -> str:
    low = 0.0 if 0 < figure.low < figure.value / 50 else figure.low  # or its many zeros would fill the line
    return f"{worded(name, low)} to {worded(name, figure.high)}"


def with_bounds(name: str, figure: Figure | None) -> str:
    return "-" if figure is None else f"{worded(name, figure.value)} ({bounds(name, figure)})"


def positive_label(labels: Labels) -> bool | int | float | str:
    return labels.classes[labels.positive or 0]
