"""What becomes of rows whose label is blank."""

from collections.abc import Sequence
from typing import Any, Literal

from rarerank.data.labels import truthful_class
from rarerank.errors import RareRankError, listing, warn

Rule = Literal["refuse", "drop", "negative", "keep"]  # A history keeps such rows, as the past of others.
BLANK = "(blank)"


def rule_of(drop_unlabelled: bool, blank_is_negative: bool, has_history: bool = False) -> Rule:
    if drop_unlabelled and blank_is_negative:
        raise RareRankError("Rows with a blank label can be dropped or counted as negatives, but not both.")
    return "negative" if blank_is_negative else "keep" if has_history else "drop" if drop_unlabelled else "refuse"


def named_rule(unlabelled: str | None, has_history: bool = False) -> Rule:
    if unlabelled not in (None, "drop", "negative"):
        raise RareRankError(f"unlabelled must be 'drop', 'negative' or None, not {unlabelled!r}.")
    return rule_of(unlabelled == "drop", unlabelled == "negative", has_history)


def class_of_blanks(classes: Sequence[Any], positive: Any) -> tuple[Any, Any]:
    """The class that a blank label counts as, and the positive class.

    >>> class_of_blanks([1], None), class_of_blanks(["x"], None), class_of_blanks(["fraud", "ok"], "fraud")
    ((0, 1), ('(blank)', 'x'), ('ok', 'fraud'))
    """
    if len(classes) == 1:
        marked = classes[0]
        return BLANK if isinstance(marked, str) else type(marked)(not marked), marked
    positive = truthful_class(classes) if positive is None else positive
    if positive is None:
        raise RareRankError(
            f"To count blank labels as negatives, say which of {listing(classes)} is the positive class: "
            "pos_label in Python, --positive on the command line."
        )
    return next(label for label in classes if label != positive), positive


def note_blanks(rule: Rule, count: int) -> None:
    if count and rule == "drop":
        warn(f"Left out {count_of_rows(count)} whose label is blank.")
    if count and rule == "negative":
        warn(
            f"Counted {count_of_rows(count)} whose label is blank as negatives. Any positives among them count as "
            "false flags, so precision and probabilities may be too low, and recall is that of the marked ones."
        )


def count_of_rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"
