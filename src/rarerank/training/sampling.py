"""The rows that training keeps in memory: all of a small table, and a weighted sample of a large one.

Whether a row is kept depends on the seed and its position, and not on how the table is cut into parts.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rarerank.data.frames import column_names, columns_of, is_from
from rarerank.data.inference import typed_column
from rarerank.data.pool import Pool, read_pool
from rarerank.data.sources.parts import CHANGED, Part, Source
from rarerank.data.splits.folds import make_folds
from rarerank.decision.amounts import checked_amounts
from rarerank.errors import RareRankError
from rarerank.features.encoding import FoldEncoder
from rarerank.pairs.structure import LevelPairs
from rarerank.rankers.trees.thinning import PILOT_COMMON_ROWS, PILOT_RARE_ROWS, Thinner
from rarerank.training.census import Census
from rarerank.training.settings import SAMPLING

_PILOT, _POOL, _RESERVE = range(3)  # independent streams of random numbers


Chances = Callable[[Part, np.ndarray, int], np.ndarray]  # from a part, its levels and its first row's position
Pilot = Callable[[Any, int], np.ndarray]  # from a table and its first row's position to each row's chance, if common


@dataclass(frozen=True, eq=False)
class Sampler:
    census: Census
    seed: int
    reserve: float = 0.0  # the share of rows that is held back from all training
    words: Sequence[str] | None = None
    amount: str | None = None  # a column that every row must fill, also those that are not kept

    def pool(self, source: Source, may_thin: bool, progress: Callable[[str], None]) -> Pool:
        census, counts = self.census, self.census.level_counts * (1 - self.reserve)
        common = 0 if census.labels.is_binary else int(counts.argmax())
        quotas, n_rare = _quotas(counts, common, census.width), np.delete(counts, common).sum()
        shares = np.where(may_thin & (counts > SAMPLING.worth_thinning * quotas), quotas / counts, 1.0)
        pilot = None
        if shares[common] < 1 and n_rare >= SAMPLING.least_pilot_rows:
            progress("Finding the rows that matter")
            even = np.full(len(counts), PILOT_RARE_ROWS / n_rare)
            even[common] = PILOT_COMMON_ROWS / counts[common]
            sample = self._gather(source, _PILOT, lambda _, levels, __: even[levels])
            pilot = _learn_pilot(
                sample, self.words, sample.levels != common, shares[common], np.random.default_rng(self.seed)
            )

        def chances_of(part: Part, levels: np.ndarray, first_row: int) -> np.ndarray:
            chances = shares[levels]
            if pilot is not None:
                chances = np.where(levels == common, pilot(part.table, first_row), chances)
            if part.weights is not None:  # a few heavy rows may hold most of their class's weight
                heaviness = np.maximum(part.weights / census.mean_weights[levels] / 2, 1)
                chances = chances * heaviness
            return chances

        return self._gather(source, _POOL, chances_of)

    def reserved_rows(self, first_row: int, count: int) -> np.ndarray:
        """Which of these rows are held back: each by its own coin, so that they are an exact random sample."""
        return self._uniform(_RESERVE, first_row, count) < self.reserve

    def _gather(self, source: Source, stream: int, chances_of: Chances) -> Pool:
        census = self.census

        def keep(first: int, part: Part) -> tuple[Pool, np.ndarray]:
            levels, count = census.levels(part), len(part.y)
            chances = np.minimum(chances_of(part, levels, first), 1) * (levels >= 0)
            if self.reserve:
                chances[self.reserved_rows(first, count)] = 0
            kept = np.flatnonzero(chances if (chances == 1).all() else self._uniform(stream, first, count) < chances)
            part = part._replace(y=None)
            if len(kept) < count:
                _refuse_missing_times(part.side.get("time"), (levels >= 0), first)
                _refuse_bad_amounts(part, self.amount, first)
                part = _detached(part.take(kept))
            seen = np.bincount(levels + 1, minlength=len(census.level_counts) + 1)
            return Pool(part, levels[kept], 1 / chances[kept], first + kept), seen

        results = list(source.map(keep))
        seen = np.atleast_1d(sum(counts for _, counts in results))
        if seen.sum() != census.n_rows or not np.array_equal(seen[1:], census.level_counts):
            raise RareRankError(CHANGED)
        # An empty part may have arbitrary column types, which must not decide those of the pool.
        parts, *arrays = zip(*([pool for pool, _ in results if len(pool.rows)] or [results[0][0]]), strict=True)
        return Pool(Part.stacked(parts), *map(np.concatenate, arrays))

    def _uniform(self, stream: int, first_row: int, count: int) -> np.ndarray:
        return np.random.Generator(np.random.PCG64([self.seed, stream]).advance(first_row)).random(count)


def _refuse_missing_times(time: np.ndarray | None, counted: np.ndarray, first_row: int) -> None:
    if time is not None and time.dtype.kind in "fM" and (gaps := np.flatnonzero(np.isnan(time) & counted)).size:
        raise RareRankError(f"The time is missing in some rows, such as row {first_row + gaps[0] + 1}.")


def _refuse_bad_amounts(part: Part, name: str | None, first_row: int) -> None:
    if name is not None and name in (names := column_names(part.table) or []):
        amounts = typed_column(columns_of(part.table, [names.index(name)])[0], name)
        if amounts.dtype.is_numeric():  # any other kind is refused by name once the pool is read
            checked_amounts(amounts.to_numpy(), name, first_row)


def _quotas(counts: np.ndarray, common: int, width: int) -> np.ndarray:
    """Classes share the pool evenly, and what a small one does not need goes to the others."""
    room = float(np.clip(SAMPLING.most_cells // width, 2 * SAMPLING.least_common_rows, SAMPLING.most_rows))
    quotas = counts.astype(np.float64)
    useful = max(SAMPLING.least_common_rows, SAMPLING.common_per_rare_row * np.delete(counts, common).sum())
    quotas[common] = min(quotas[common], useful)
    for done, level in enumerate(np.argsort(quotas, kind="stable")):
        quotas[level] = min(quotas[level], room / (len(quotas) - done))
        room -= quotas[level]
    return quotas


def _detached(part: Part) -> Part:
    """A few rows of a pandas table would otherwise carry all its categories, in memory and over the network."""
    if is_from(part.table, "pandas", "DataFrame"):
        table = part.table.reset_index(drop=True)
        for position in np.flatnonzero([dtype.name == "category" for dtype in table.dtypes]).tolist():
            table.isetitem(position, table.iloc[:, position].cat.remove_unused_categories())
        return part._replace(table=table)
    return part


def _learn_pilot(
    sample: Pool, words: Sequence[str] | None, rare: np.ndarray, share: float, rng: np.random.Generator
) -> Pilot | None:
    """None where no column varies in the sample."""
    schema, X, used = read_pool(sample, words)
    if not len(used):
        return None
    pairs = LevelPairs.of(rare)
    encoding = FoldEncoder(
        schema, used, X, pairs, make_folds(pairs.levels, 2, rng), pilot=True, texts=schema.texts(sample.part.table)
    )
    thinner = Thinner.learn(encoding.features(np.arange(len(rare))), rare, share, rng)
    encoder = encoding.encoder
    # Only the columns that the pilot asks about are read. The sample may not even show the kind of the others.
    asked = {column for feature in np.unique(thinner.pilot.features) for column in encoder.sources[feature]}
    whole, schema = schema, schema.without([column for column in range(len(schema.columns)) if column not in asked])
    return lambda table, first_row: thinner.chances(encoder.encode(schema.read(table, first_row), whole.texts(table)))
