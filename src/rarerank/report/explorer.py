"""The slider's stops and the charts' points: a few hundred of each, however many rows there are."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarerank.decision.sweep import Sweep
from rarerank.metrics.binary import Counts, round_cut
from rarerank.metrics.evidence import Evidence
from rarerank.metrics.intervals import Figure, ratio, share_interval
from rarerank.metrics.words import percent, whole

_STEPS = 100  # even in recall, and as many again even in the logarithm of the rows flagged
_POSITIVES_A_BIN = 30
_MOST_BINS = 10


@dataclass(frozen=True, eq=False)
class Ranking:
    name: str
    evidence: Evidence
    sweep: Sweep
    saved: np.ndarray | None  # the amount caught at each entry of the sweep

    @classmethod
    def of(cls, name: str, evidence: Evidence, by_money: bool = False) -> Self:
        sweep, position = evidence.by_cut_value(by_money)
        if evidence.stakes is None:
            return cls(name, evidence, sweep, None)
        return cls(
            name, evidence, sweep, np.append(0, np.bincount(position, evidence.stakes * evidence.levels).cumsum())
        )

    @classmethod
    def of_rows(cls, name: str, positive: np.ndarray, flagged: np.ndarray, probability: np.ndarray) -> Self:
        return cls.of(name, Evidence.of(positive, flagged, probability.astype(np.float64), np.ones(len(positive))))

    def entries(self) -> np.ndarray:
        """The entries of the sweep that are worth drawing, from no flags to all."""
        caught, flags = self.sweep.caught, self.sweep.caught + self.sweep.false
        by_recall = np.searchsorted(caught, np.linspace(0, caught[-1], _STEPS))
        by_flags = np.searchsorted(flags, np.geomspace(flags[1], flags[-1], _STEPS))
        last = np.count_nonzero(self.sweep.scores) or 1  # no cut flags a row that can save nothing
        return np.unique(np.concatenate([by_recall, by_flags, [0, last]]).clip(max=last))

    def curve(self, across: str, up: str) -> list[tuple[float, float]]:
        """Two of the sweep's rates. Precision is not defined until something is flagged."""
        entries = self.entries()[int(up == "precision") :]
        return list(zip(*(getattr(self.sweep, rate)[entries].tolist() for rate in (across, up)), strict=True))

    def reliability(self) -> list[tuple[float, Figure]]:
        """Mean probability and real rate, in even bins up to the probabilities that few positives exceed."""
        evidence, sweep = self.evidence, self.evidence.by_probability[0]
        count = int(np.clip(evidence.rows[evidence.levels == 1].sum() // _POSITIVES_A_BIN, 4, _MOST_BINS))
        expected = np.cumsum(np.diff(sweep.caught + sweep.false) * sweep.scores)
        top = sweep.scores[np.searchsorted(expected, expected[-1] / (2 * count))]
        bins = np.searchsorted(np.arange(1, count) / count * top, evidence.probability)
        return [
            (
                float(np.average(evidence.probability[own], weights=evidence.weights[own])),
                share_interval(evidence, rate),
            )
            for own in (bins == index for index in range(count))
            if (rate := ratio(evidence, own * evidence.levels, own))
        ]


@dataclass(frozen=True, eq=False)
class Explorer:
    """The slider moves the first ranking's cut. The others are only drawn."""

    rankings: list[Ranking]
    stops: list[dict[str, dict[str, str] | dict[str, float]]]
    start: int
    reported: Counts | None  # the counts behind the verdict, if they differ from those at the start
    gain_span: float  # the gain curve's interest ends at this share of rows
    reliability: list[tuple[float, Figure]]

    @classmethod
    def of(cls, rankings: list[Ranking], entry: int, reported: Counts, review_cost: float | None = None) -> Self:
        sweep = rankings[0].sweep
        entries = np.union1d(rankings[0].entries(), [entry]).tolist()
        same = np.allclose([sweep.caught[entry], sweep.false[entry]], [reported.caught, reported.false_flags], 1e-9, 0)
        span = round_up(max(8 * sweep.precision[-1], 2 * sweep.flag_rate[entry]))
        stops = [_stop(rankings[0], one, review_cost) for one in entries]
        return cls(rankings, stops, entries.index(entry), None if same else reported, span, rankings[0].reliability())

    @property
    def has_both_classes(self) -> bool:
        return bool(self.rankings[0].sweep.positives and self.rankings[0].sweep.negatives)

    @property
    def reliability_span(self) -> float:
        return round_up(max(max(mean, rate.high) for mean, rate in self.reliability))


def round_up(share: float) -> float:
    """The end of an axis: 1, 2 or 5 times a power of ten, and at most 1."""
    ends = np.outer(10.0 ** np.arange(-6, 0), [1, 2, 5])
    return float(ends[ends >= share].min(initial=1))


def _stop(ranking: Ranking, entry: int, review_cost: float | None) -> dict[str, dict[str, str] | dict[str, float]]:
    """What the page shows at one cut, and where the charts' markers go."""
    sweep = ranking.sweep
    caught, false = float(sweep.caught[entry]), float(sweep.false[entry])
    wholes = {"recall": sweep.positives, "precision": caught + false, "flag_rate": sweep.positives + sweep.negatives}
    parts = {"recall": caught, "precision": caught, "flag_rate": caught + false}
    rates = {name: parts[name] / total for name, total in wholes.items() if total}
    text = {name: percent(rates[name]) if name in rates else "none" for name in wholes} | {
        "caught": whole(caught),
        "missed": whole(sweep.positives - caught),
        "false_flags": whole(false),
        "cut": round_cut(sweep, entry),
    }
    if ranking.saved is not None:
        saved, spent = ranking.saved[entry], (review_cost or 0) * (caught + false)
        text |= {"saved": whole(saved), "lost": whole(ranking.saved[-1] - saved)}
        text |= {} if review_cost is None else {"spent": whole(spent), "net": whole(saved - spent)}
    return {"text": text, "at": {name: float(f"{rate:.4g}") for name, rate in rates.items()}}
