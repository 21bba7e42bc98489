"""Rows that repeat one case without being equal: snapshots, repeat visits, rounded or remeasured copies."""

from typing import NamedTuple

import numpy as np

from rarerank.data.hashes import row_hashes
from rarerank.data.splits.likeness import Likeness, likeness
from rarerank.data.splits.neighbours import nearest, neighbourhoods, squared_distances, standardised
from rarerank.data.splits.sample import Sample
from rarerank.data.splits.settings import SETTINGS
from rarerank.data.splits.units import components

_MOST_COLUMNS = 200
_PAIRS = 1500
_LEAST_CASES = 10
_MOST_STEPS = 5
_SORTED_COLUMNS = 3
_LEAST_LIFT = 1.5  # times as often as any two rare rows agree on a column
_ALWAYS = 0.98
_MATCHED_ROWS = 20
_PROBES = 100
_NEIGHBOURS = 64
_ROUNDS = 3


class Repeats(NamedTuple):
    cases: np.ndarray  # a number for each row of the matrix, shared by the repeats of a case
    key: tuple[int, ...]  # the columns on which repeats agree exactly; none where they are only close


def find_repeats(sample: Sample, X: np.ndarray, fine: list[int]) -> Repeats | None:
    """Only repeats whose labels are alike matter, since only they flatter a figure."""
    if key := _best_key(sample):
        cases = np.unique(row_hashes(X, np.array(key)), return_inverse=True)[1]
    elif radius := _radius_of_copies(sample, fine):
        cases = _within(standardised(X, fine), radius)
    else:
        return None
    is_pattern = np.bincount(cases)[cases] > SETTINGS.most_repeats
    return Repeats(np.where(is_pattern, len(cases) + np.arange(len(cases)), cases), key)


def _best_key(sample: Sample) -> tuple[int, ...]:
    """The columns that stay the same over a case's rows, as a patient's age and height do over their visits."""
    columns = np.array(sample.columns("number", "date", "text", "words")[:_MOST_COLUMNS], dtype=np.intp)
    rare = np.nan_to_num(sample.X[sample.rare][:, columns], nan=-np.inf)
    if len(rare) < 2 * _LEAST_CASES or not len(columns):
        return ()
    chance = (rare == rare[np.random.default_rng(0).permutation(len(rare))]).mean(axis=0) + 1 / len(rare)
    ordered = np.sort(rare, axis=0)
    recurring = np.flatnonzero((ordered[1:] == ordered[:-1]).mean(axis=0) >= SETTINGS.least_repeated / 2)
    promise: dict[tuple[int, ...], float] = {}
    finest = recurring[np.argsort(chance[recurring], kind="stable")][: SETTINGS.key_starts].tolist()
    for start in [*([column] for column in finest), _shared_with_best_match(rare, chance)]:
        promise |= _grow_key(rare, chance, start) if start else {}
    likely = sorted(promise, key=lambda key: -promise[key])[: SETTINGS.tested_keys]
    found = {key: _likeness_on(sample, columns[sorted(key, key=lambda at: chance[at])]) for key in likely}
    found = {key: alike for key, alike in found.items() if alike.exceeds(_least_likeness(sample, columns[list(key)]))}
    if not found:
        return ()
    # A key with too many columns parts a case's rows, while one with too few only joins some cases.
    best = max(alike.correlation for alike in found.values())
    good = [key for key in found if found[key].correlation > 0.8 * best]
    shortest = min(good, key=len)
    return tuple(columns[list(shortest)].tolist())


def _shared_with_best_match(rare: np.ndarray, chance: np.ndarray) -> list[int]:
    """The columns on which a row nearly always agrees with its likest other, where no one column is fine enough."""
    shared = []
    for probe in range(0, len(rare), len(rare) // _MATCHED_ROWS + 1):
        equal = rare == rare[probe]
        equal[probe] = False
        shared.append(equal[np.argmax(equal @ -np.log(chance))])
    return np.flatnonzero(np.mean(shared, axis=0) >= 0.85).tolist()


def _least_likeness(sample: Sample, key: np.ndarray) -> float:
    """Rows that share only categories, as a team's do, are alike for a real reason unless labels hardly differ."""
    return SETTINGS.copied_likeness if sample.schema.is_text[key].all() else SETTINGS.strong_likeness


def _grow_key(rare: np.ndarray, chance: np.ndarray, key: list[int]) -> dict[tuple[int, ...], float]:
    """Add, step by step, a column on which rows that agree so far agree far more often than chance has them do.

    Each key comes with how much of its rare rows' agreement is beyond chance, as a guide to which to test first.
    """
    found = {}
    for _ in range(_MOST_STEPS):
        hashes = row_hashes(rare, np.array(key))
        order = np.argsort(hashes, kind="stable")
        same = hashes[order][1:] == hashes[order][:-1]
        repeated = np.append(same, False) | np.append(False, same)
        if repeated.mean() < SETTINGS.least_repeated or repeated.sum() - same.sum() < _LEAST_CASES:
            break
        pairs = np.flatnonzero(same)[:: same.sum() // _PAIRS + 1]
        agreement = (rare[order[pairs]] == rare[order[pairs + 1]]).mean(axis=0)
        key = np.flatnonzero(agreement >= _ALWAYS).tolist()
        mates_by_chance = len(rare) * np.exp(np.log(chance[key]).sum())
        found[tuple(key)] = repeated.mean() / (1 + mates_by_chance)
        lifts = agreement / chance * (agreement < _ALWAYS)
        lifts *= (agreement - chance) * np.sqrt(len(pairs) / (agreement + chance)) > SETTINGS.sure
        if lifts.max() < _LEAST_LIFT:
            break
        key.append(int(np.argmax(agreement * np.log(np.maximum(lifts, 1)))))
    return found


def _likeness_on(sample: Sample, finest_first: np.ndarray) -> Likeness:
    """Groups are sorted by their values, the finest last, so that their neighbours show what the columns explain."""
    hashes = row_hashes(sample.X, finest_first)
    finest, coarse = np.split(finest_first, [_SORTED_COLUMNS])
    order = np.lexsort([*sample.X[:, finest].T, row_hashes(sample.X, coarse)])
    groups = np.empty(len(order), dtype=np.intp)
    groups[order] = np.cumsum(np.append(False, np.diff(hashes[order]) != 0))
    sizes = np.bincount(groups)[groups]
    small = sizes <= SETTINGS.most_repeats
    # Where only some rows share a few columns' values, as with a price that fraud favours, that is a pattern to learn.
    if 2 * len(finest_first) <= len(sample.used) and np.mean(small & (sizes > 1)) < SETTINGS.least_repeated:
        return Likeness(0.0, 0.0)
    return likeness(sample.residuals * small, groups, ordered=True)


def _radius_of_copies(sample: Sample, fine: list[int]) -> float:
    """Within this distance, rare rows have neighbours that stand apart from the rest and share their label. Or 0."""
    if len(fine) < 2 or len(sample.X) <= 2 * _NEIGHBOURS or not sample.rare.any():
        return 0.0
    points, probes = standardised(sample.X, fine), np.flatnonzero(sample.rare)
    probes = probes[:: len(probes) // _PROBES + 1]
    neighbours = nearest(points, probes, _NEIGHBOURS)
    distances = np.sqrt(((points[neighbours] - points[probes, None]) ** 2).sum(axis=2)) + 1e-9
    gaps = (distances[:, 1:] / distances[:, :-1] >= SETTINGS.neighbour_gap)[:, : _NEIGHBOURS // 2]
    n_close = (gaps * np.arange(1, gaps.shape[1] + 1)).max(axis=1)
    if (n_close > 0).mean() < SETTINGS.least_repeated:
        return 0.0
    rows, n_close = np.flatnonzero(n_close), n_close[n_close > 0]
    hits = np.cumsum(sample.rare[neighbours], axis=1)
    lead = (2 * hits[rows, n_close - 1] - hits[rows, 2 * n_close - 1]) / n_close  # over as many next neighbours
    if not Likeness.of(lead, np.ones(len(probes))).exceeds(SETTINGS.strong_likeness / 2):
        return 0.0
    return 1.5 * float(np.quantile(distances[rows, n_close - 1], 0.9))


def _within(points: np.ndarray, radius: float) -> np.ndarray:
    """A number shared by rows that are linked by steps within the radius."""
    rng, links = np.random.default_rng(0), []
    for _ in range(_ROUNDS):
        for rows in neighbourhoods(points, np.arange(len(points)), rng):
            close = squared_distances(points[rows], points[rows]) <= radius**2 + 1e-9
            links += [(rows, rows[close.argmax(axis=1)]), (rows, rows[::-1][close[:, ::-1].argmax(axis=1)])]
    starts, ends = np.concatenate(links, axis=1)
    return components(starts, ends, len(points))
