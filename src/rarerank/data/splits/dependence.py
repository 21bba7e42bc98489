"""How a table's rows depend on one another: as a fitted model remembers it, and as the splits need it."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from rarerank.data.splits.folds import Folds, make_folds
from rarerank.errors import listing


@dataclass(frozen=True)
class Dependence:
    """Columns are named where their names are known."""

    clock: str | None = None
    entities: tuple[str, ...] = ()  # the one whose labels are most alike comes first
    group: str | None = None  # as the user gave it
    found: tuple[str, ...] = ()  # which of "clock", "entity", "repeats", "copies" and "synthetic" the search found
    repeat_key: tuple[str, ...] = ()  # the columns on which the repeats of a case agree
    n_synthetic: int = 0

    @property
    def findings(self) -> str:
        """What the search found, as a clause. Empty where it found nothing."""
        key = f"agree on {listing(self.repeat_key, 4)}" if self.repeat_key else "lie very close together"
        clauses = {
            "synthetic": f"{self.n_synthetic:,} rows look synthetic, as SMOTE's do, and were left out",
            "clock": f"column {self.clock!r} is a clock",
            "entity": f"values of {listing(self.entities[:1])} recur with alike labels",
            "repeats": f"rows that {key} look like repeats of one case",
            "copies": "some rows are copies",
        }
        return ", and ".join(clause for kind, clause in clauses.items() if kind in self.found)

    @property
    def sentence(self) -> str:
        """What the search found, and whom the figures describe. Empty where it found nothing."""
        described = {
            "clock": "a later period",
            "entity": f"rows with a new {listing(self.entities[:1])}",
            "repeats": "new cases",
            "copies": "rows that are not copies of training rows",
            "synthetic": "real rows",
        }
        whom = next((words for kind, words in described.items() if kind in self.found), None)
        return "" if whom is None else f"{self.findings[0].upper()}{self.findings[1:]}, so the figures describe {whom}."

    @property
    def advice(self) -> str:
        """How to learn from the history of a clock and entities that the search found."""
        if "clock" not in self.found or not self.entities:
            return ""
        from shlex import join

        entities = self.entities[:3]
        options = join(["--time", str(self.clock), *(word for name in entities for word in ("--entity", name))])
        return (
            f"What each entity did before may predict much better. To use it, add {options} and --label-delay, or in "
            f"Python history=History(time={self.clock!r}, entities={list(entities)!r}, label_delay=...)."
        )


class Relations(NamedTuple):
    """What the splits must respect."""

    units: np.ndarray | None = None  # shared by rows that stay on one side
    time: np.ndarray | None = None
    gap: float = 0.0  # the least time between training and validation

    def take(self, rows: np.ndarray) -> Self:
        units, time = (None if column is None else column[rows] for column in (self.units, self.time))
        return self._replace(units=units, time=time)

    def folds(self, levels: np.ndarray, cv: Any, rng: np.random.Generator) -> Folds:
        return make_folds(levels, cv, rng, self.units, self.time, self.gap)
