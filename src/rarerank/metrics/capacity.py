"""What a queue of fixed capacity would have caught."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rarerank.decision.base import Decision
from rarerank.decision.queue import ranks_within
from rarerank.metrics.binary import Counts, class_estimates, counts_of
from rarerank.metrics.evidence import Evidence
from rarerank.metrics.intervals import Figure, share_intervals
from rarerank.metrics.money import Money, money_of
from rarerank.metrics.tables import TextTable, figure_table
from rarerank.metrics.words import whole


@dataclass(frozen=True)
class Queue:
    top: int
    per: str | None
    periods: int  # or values of the column
    counts: Counts
    figures: dict[str, Figure | None]
    money: Money | None
    own_flags: tuple[int, int]  # the fewest and the most rows that the model's own cut flags in a period

    @property
    def verdict(self) -> str:
        counts, each = self.counts, "" if self.per is None else f" of each {self.per}"
        saved = "" if self.money is None else f" {self.money.verdict}"
        return (
            f"A queue of the best {self.top:,}{each} reviews {whole(counts.caught + counts.false_flags)} rows and "
            f"catches {whole(counts.caught)} of the {whole(counts.caught + counts.missed)} positives.{saved}"
        )

    @property
    def table(self) -> TextTable:
        spread = "The model's own cut flags from {:,} to {:,} rows in each.".format(*self.own_flags)
        figures = self.figures | ({} if self.money is None else self.money.figures)
        return figure_table(self.verdict, figures, note=spread if self.periods > 1 else "")


def queue_of(
    decision: Decision, evidence: Evidence, priority: np.ndarray, top: int, per: str | None, keys: pl.Series | None
) -> Queue:
    """`keys` tell the rows' periods apart. Without them, all rows form one queue."""
    keys = pl.zeros(len(evidence), pl.Int8, eager=True) if keys is None else keys
    queued = replace(evidence, predicted=(ranks_within(priority, keys) <= top).astype(np.intp))
    figures = share_intervals(queued, class_estimates(queued, queued.levels == 1, queued.predicted == 1))
    flags = pl.DataFrame({"key": keys, "flags": evidence.predicted}).group_by("key").sum()["flags"].to_numpy()
    own_flags = int(flags.min()), int(flags.max())
    return Queue(top, per, len(flags), counts_of(queued), figures, money_of(decision, queued), own_flags)
