"""Figures for one class against the rest."""

from dataclasses import dataclass

import numpy as np

from rarerank.decision.sweep import Sweep
from rarerank.metrics.evidence import Evidence
from rarerank.metrics.intervals import NORMAL_REACH, Estimate, effective_count, ratio, share_interval, variance

_FLAGS_A_POSITIVE = (0.25, 0.5, 1, 2, 4, 8)  # where the other cuts lie
_CHANCE_OF_LUCKY_FLAGS = 1e-3


@dataclass(frozen=True)
class Counts:
    """Sums of weights, which are numbers of rows where there are no weights and the table was not thinned."""

    caught: float
    missed: float
    false_flags: float
    cleared: float


@dataclass(frozen=True)
class OtherCut:
    goal: str  # gives this cut
    flag_rate: float
    recall: float | None
    precision: float | None
    f1: float | None


def counts_of(evidence: Evidence) -> Counts:
    cleared, false, missed, caught = np.bincount(2 * evidence.levels + evidence.predicted, evidence.weights, 4).tolist()
    return Counts(caught, missed, false, cleared)


def class_estimates(evidence: Evidence, own: np.ndarray, chosen: np.ndarray) -> dict[str, Estimate | None]:
    """`own` marks a class's rows, and `chosen` the rows predicted to be in it."""
    caught = own & chosen
    return {
        "recall": ratio(evidence, caught, own),
        "precision": ratio(evidence, caught, chosen),
        "f1": ratio(evidence, 2.0 * caught, own * 1.0 + chosen) if own.any() else None,
    }


def binary_estimates(evidence: Evidence) -> dict[str, Estimate | None]:
    sweep = evidence.by_probability[0]
    positive, flagged, every = evidence.levels == 1, evidence.predicted == 1, np.ones(len(evidence), bool)
    both, base = sweep.positives > 0 and sweep.negatives > 0, ratio(evidence, positive, every)
    return {
        "flag_rate": ratio(evidence, flagged, every),
        **class_estimates(evidence, positive, flagged),
        "fpr": ratio(evidence, flagged & ~positive, ~positive),
        "average_precision": _average_precision(evidence) if both else None,
        "roc_auc": roc_auc(evidence) if both else None,
        "brier": ratio(evidence, evidence.losses / evidence.weights, every),
        # No model has a part in the base rate, so its variance is not inflated.
        "base_rate": base and base._replace(pull=base.pull / np.sqrt(evidence.inflation)),
    }


def _average_precision(evidence: Evidence) -> Estimate:
    """A row moves the precision at every positive that it ties with or outranks."""
    sweep, position = evidence.by_probability
    value, precision, positive = sweep.average_precision, sweep.precision[1:], evidence.levels == 1
    stakes = np.diff(sweep.recall) / (sweep.caught + sweep.false)[1:]
    gains, losses = (np.cumsum((stakes * part)[::-1])[::-1] for part in (1 - precision, precision))
    pull = np.where(positive, (gains + (precision - value) / sweep.positives)[position], -losses[position])
    return Estimate(value, pull, positive)


def roc_auc(evidence: Evidence) -> Estimate:
    sweep, position = evidence.by_probability
    value, positive = sweep.roc_auc, evidence.levels == 1
    above, below = (((curve[1:] + curve[:-1]) / 2)[position] for curve in (sweep.recall, 1 - sweep.fpr))
    pull = np.where(positive, (below - value) / sweep.positives, (above - value) / sweep.negatives)
    return Estimate(value, pull, positive if sweep.positives < sweep.negatives else ~positive)


def beats_chance(evidence: Evidence, reach: float) -> bool | None:
    """Whether ROC AUC lies `reach` standard errors above what shuffled scores give, or the flags are too good for luck.

    The last test finds a model that knows a few positives well and the rest not at all.
    """
    sweep, position = evidence.by_probability
    if not (sweep.positives and sweep.negatives):
        return None
    positive, flagged, rate = evidence.levels == 1, evidence.predicted == 1, sweep.flag_rate
    ranks = ((rate[1:] + rate[:-1]) / 2 - 0.5)[position]
    area = variance(evidence, ranks * np.where(positive, 1 / sweep.positives, -1 / sweep.negatives))
    if sweep.roc_auc - 0.5 > reach * np.sqrt(area) + 1e-9:
        return True
    # That test takes a lead that every cluster shares for variance, so a few clusters could never pass it.
    if evidence.clusterings and share_interval(evidence, roc_auc(evidence), reach / NORMAL_REACH).low > 0.5:
        return True
    base, counts = sweep.precision[-1], counts_of(evidence)
    if not counts.caught or (right := counts.caught / (counts.caught + counts.false_flags)) <= base:
        return False
    surprise = right * np.log(right / base) + (1 - right) * np.log(max(1 - right, 1e-300) / (1 - base))
    count = min(effective_count(evidence, flagged), effective_count(evidence, flagged & positive) / right)
    return bool(np.exp(-count * surprise) < _CHANCE_OF_LUCKY_FLAGS)  # Chernoff's bound


def other_cuts(sweep: Sweep, cuts_money: bool) -> list[OtherCut]:
    """Round cuts, placed by how many rows they flag. No label chooses them, so none flatters them."""
    rate, precision, cuts = sweep.flag_rate, sweep.precision, {}
    base = precision[-1] if 0 < precision[-1] < 1 else 0.01
    for share in np.array(_FLAGS_A_POSITIVE) * base:
        if (wanted := int(np.searchsorted(rate, share))) >= np.count_nonzero(sweep.scores):
            continue
        cut = round_cut(sweep, wanted, slack=0.1)
        entry = sweep.entry(float(cut))
        caught, positives = float(sweep.caught[entry]), sweep.positives
        recall = caught / positives if positives else None
        f1 = 2 * caught / float(positives + caught + sweep.false[entry]) if positives else None
        cuts[entry] = OtherCut(cut_goal(cuts_money) + cut, float(rate[entry]), recall, float(precision[entry]), f1)
    return list(cuts.values())


def cut_goal(cuts_money: bool) -> str:
    """The goal that sets a cut directly, without its number."""
    return "review_cost=" if cuts_money else "probability>"


def round_cut(sweep: Sweep, entry: int, slack: float = 0.0) -> str:
    """The shortest cut that flags what `entry` does, give or take `slack` of those flags."""
    if not entry:
        return f"{max(np.ceil(sweep.scores[0]), 1):.0f}"
    if entry == len(sweep.scores):  # a review cannot cost nothing
        return f"{sweep.scores[-1] / 2:.1g}"
    wanted = sweep.caught[entry] + sweep.false[entry]
    for digits in range(2, 18):
        cut = np.format_float_positional(sweep.threshold(entry), digits, fractional=False, trim="-")
        reached = sweep.entry(float(cut))
        if abs(sweep.caught[reached] + sweep.false[reached] - wanted) <= slack * wanted:
            break
    return cut
