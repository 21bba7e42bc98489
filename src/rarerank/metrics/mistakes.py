"""The worst misses and false flags, with their reasons."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rarerank.data.frames import as_table, take_rows
from rarerank.metrics.evidence import Evidence
from rarerank.metrics.tables import TextTable
from rarerank.metrics.words import percent, whole
from rarerank.model.model import Model
from rarerank.model.reasons import reasons_in_words


@dataclass(frozen=True)
class Mistake:
    row: int  # counting from 1
    probability: float
    amount: float | None
    reasons: str


@dataclass(frozen=True)
class Mistakes:
    """A miss is worse the larger its amount, or else the lower its probability. A false flag, the higher its rank."""

    misses: list[Mistake]
    false_flags: list[Mistake]

    @property
    def tables(self) -> list[TextTable]:
        lists = {"The worst misses": self.misses, "The worst false flags": self.false_flags}
        return [_table(title, mistakes) for title, mistakes in lists.items() if mistakes]


class MistakeFinder:
    """Keeps the worst few of the parts that it has seen."""

    def __init__(self, model: Model, count: int) -> None:
        self._model, self._count = model, count
        self._worst: tuple[list[tuple[float, Mistake]], ...] = [], []

    def add(self, table: Any, scores: np.ndarray, evidence: Evidence, positions: np.ndarray) -> None:
        decision = self._model.decision
        has_amount, priority = decision.amount is not None, decision.priority(scores)
        wrong = (evidence.levels != evidence.predicted) & (evidence.weights > 0)
        for level, worst, gravity in zip(
            (1, 0), self._worst, (scores[:, -1] if has_amount else -priority, priority), strict=True
        ):
            rows = np.flatnonzero(wrong & (evidence.levels == level))
            rows = rows[np.argsort(-gravity[rows], kind="stable")[: self._count]]
            for row, reasons in zip(rows, self._reasons(table, rows), strict=True):
                amount = float(scores[row, -1]) if has_amount else None
                mistake = Mistake(int(positions[row]) + 1, float(evidence.probability[row]), amount, reasons)
                worst.append((gravity[row], mistake))
            worst[:] = sorted(worst, key=lambda pair: -pair[0])[: self._count]

    def _reasons(self, table: Any, rows: np.ndarray) -> list[str]:
        if self._model.ranker == "foreign" or not len(rows):
            return [""] * len(rows)
        return reasons_in_words(self._model, take_rows(as_table(table), rows))

    def found(self) -> Mistakes:
        return Mistakes(*([mistake for _, mistake in worst] for worst in self._worst))


def _table(title: str, mistakes: list[Mistake]) -> TextTable:
    headings = ("Row", "Probability", *["Amount"] * (mistakes[0].amount is not None), "Reasons")
    rows = [
        (f"{one.row:,}", percent(one.probability), *([] if one.amount is None else [whole(one.amount)]), one.reasons)
        for one in mistakes
    ]
    return TextTable(title, headings, rows, (len(headings) - 1,))
