"""The scores of a whole file, and each row's rank, in a few bytes of memory a row."""

from collections.abc import Callable, Iterable
from tempfile import SpooledTemporaryFile

import numpy as np
import polars as pl

from rarerank.decision.queue import ranks_within
from rarerank.runtime.jit import kernel

_IN_MEMORY_BYTES = 32 * 2**20
_ROWS_AT_ONCE = 2**21

Priority = Callable[[np.ndarray], np.ndarray]


class ScoreSpool(SpooledTemporaryFile[bytes]):
    """Scores are added part by part, and after `seek(0)` taken back in the same order."""

    def __init__(self, width: int) -> None:
        super().__init__(_IN_MEMORY_BYTES)
        self.width, self.n_rows = width, 0

    def add(self, scores: np.ndarray) -> None:
        self.write(scores.astype(np.float64).tobytes())
        self.n_rows += len(scores)

    def take(self, n_rows: int) -> np.ndarray:
        return np.frombuffer(self.read(8 * self.width * n_rows)).reshape(-1, self.width)


class Ranks:
    """1 for the highest priority. Of equal rows, the earlier comes first."""

    def __init__(self, spool: ScoreSpool, priority: Priority) -> None:
        self._priority, self._keys = priority, np.empty(spool.n_rows)
        spool.seek(0)
        for start in range(0, spool.n_rows, _ROWS_AT_ONCE):
            self._keys[start : start + _ROWS_AT_ONCE] = -priority(spool.take(_ROWS_AT_ONCE))
        self._keys.sort()
        self._ties_seen = np.zeros(spool.n_rows, np.uint32)

    def of_next(self, scores: np.ndarray) -> np.ndarray:
        """The ranks of the next rows of the file."""
        keys = -self._priority(scores)
        order = np.argsort(keys)  # sorted keys are found several times faster
        better, ranks = np.empty((2, len(keys)), np.int64)
        better[order] = np.searchsorted(self._keys, keys[order])
        _rank_ties(better, self._ties_seen, ranks)
        return ranks


@kernel
def _rank_ties(better: np.ndarray, ties_seen: np.ndarray, ranks: np.ndarray) -> None:
    """Rows tie if they have the same number of `better` rows."""
    for row in range(len(better)):
        ties_seen[better[row]] += 1
        ranks[row] = better[row] + ties_seen[better[row]]


def best_rows(spool: ScoreSpool, priority: Priority, top: int, queues: Iterable[pl.Series]) -> pl.DataFrame:
    """The `row` and `rank` of the best rows, queue by queue and best first. `queues` gives each part's keys."""

    def best(parts: list[pl.DataFrame]) -> pl.DataFrame:
        rows = pl.concat(parts, how="vertical_relaxed")
        ranks = pl.Series("rank", ranks_within(rows["priority"].to_numpy(), rows["queue"]))
        return rows.with_columns(ranks).filter(ranks <= top)

    spool.seek(0)
    kept: list[pl.DataFrame] = []
    done = 0
    for keys in queues:
        scores = spool.take(len(keys))
        rows = done + np.arange(len(scores))
        kept.append(pl.DataFrame({"row": rows, "priority": priority(scores), "queue": keys.head(len(rows))}))
        done += len(rows)
        if sum(map(len, kept)) > 2 * len(kept[0]):  # so that a long queue is not sorted again for each part
            kept = [best(kept).drop("rank")]
    return best(kept).sort("queue", "rank", nulls_last=True)["row", "rank"]
