"""From a labelled log to a plan, and the log as its past."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rarerank.data.hashes import row_hashes
from rarerank.data.labels import Labels, blank_labels, class_indices, distinct_labels
from rarerank.data.sources.parts import Part, Source
from rarerank.errors import RareRankError, warn
from rarerank.history.candidates import candidates, find_links
from rarerank.history.events import BLANK, Events
from rarerank.history.outline import outline
from rarerank.history.past import Past, read_source
from rarerank.history.plan import LABELS, Feature, Plan
from rarerank.history.request import Related, Request
from rarerank.history.selection import choose
from rarerank.history.settings import SETTINGS
from rarerank.history.wording import worded


def count_labels(source: Source) -> tuple[dict[Any, float], int]:
    """The number of rows with each label, and of those without one."""
    counts: Counter[Any] = Counter()
    for some in source.map_labels(_tally):
        counts.update(some)
    n_blank = counts.pop(None, 0)
    return dict(counts), n_blank


def _tally(part: Part) -> dict[Any, int]:
    known = ~blank_labels(part.y)
    values, codes = distinct_labels(part.y[known])
    return {None: int((~known).sum()), **dict(zip(values, np.bincount(codes).tolist(), strict=True))}


def learn(
    source: Source,
    request: Request,
    related: Mapping[str, Related],
    labels: Labels | None,
    counts: dict[Any, float],
    n_blank: int,
    target: str = "",
    monotone: Collection[Any] = (),
) -> Past:
    """`counts` are those of `count_labels`. Without `labels`, the simplest features are taken."""
    plan = outline(source, int(sum(counts.values())) + n_blank, request, related, labels)
    if labels is not None:
        levels = np.bincount(labels.levels(class_indices(labels, list(counts))), list(counts.values()))
        plan = replace(plan, common=0 if labels.is_binary else int(levels.argmax()))
    has_delay = plan.label_delay is not None or plan.label_time is not None
    # Without a delay, labels are read as if they were known at once, but only to say what they might add.
    log = read_source(plan if has_delay else replace(plan, label_delay=0.0), source)
    tallies = np.array(list(log.map(_survey)))
    plan = replace(plan, length=float(log.last - log.first), longest_pause=float(tallies[:, -1].max()))
    if not plan.length > 0:
        raise RareRankError(f"Every row has the same {request.time!r}, so no row has a history.")
    past, sizes = Past.with_related(plan, log, related), tallies[:, :-1].sum(axis=0)

    quotas = SETTINGS.common_sample, SETTINGS.rare_sample, SETTINGS.common_sample * (labels is None)
    chances = np.minimum(quotas / np.maximum(sizes, 1), 1)
    sample = _in_canonical_order(Events.stacked(list(log.map(partial(_sampled, chances)))))
    weights = 1 / chances[_kinds(sample)]
    links = find_links(plan, partial(past.try_out, sample), weights)
    offered = candidates(plan, links, sample, None if labels is None else sizes[1] / sizes[:2].sum(), monotone)
    chosen = _simplest(offered) if labels is None else _best(past, offered, sample, weights, has_delay)

    features = _distinctly_named([worded(feature, plan, _rare_name(labels, target)) for feature in chosen])
    rated = plan.entities if has_delay and labels is not None else ()
    keys = zip(plan.named_keys, sample.keys, strict=False)
    dropped = [key for key, hashes in keys if _gives_way(hashes, has_rates=key in rated)]
    plan = replace(plan, features=features, dropped=(*plan.dropped, *dropped), gap=_gap(plan, sample))
    return replace(past, plan=plan)


def _best(past: Past, offered: list[Feature], sample: Events, weights: np.ndarray, has_delay: bool) -> list[Feature]:
    own, values, rare = sample.values[:-2], past.try_out(sample, offered), _kinds(sample) == 1
    allowed = np.flatnonzero([has_delay or feature.stream != LABELS for feature in offered])
    choice = choose(own, values[allowed], rare)
    if len(allowed) < len(offered) and choice.scores.any():
        without, at_best = (
            _average_precision(one.scores, rare, weights) for one in (choice, choose(own, values, rare))
        )
        gain = f"AP on a sample would go from {without:.2f} to about {at_best:.2f}, and a real delay gives less"
        warn(
            "Past labels are not used, as no label delay was given (--label-delay, or label_delay in Python). "
            f"If each were known at once, {gain if at_best > without + 0.01 else 'they would add little'}."
        )
    return [offered[at] for at in allowed[choice.features]]


def _average_precision(scores: np.ndarray, rare: np.ndarray, weights: np.ndarray) -> float:
    order = np.argsort(-scores)
    hits = (weights * rare)[order]
    return float(np.average(np.cumsum(hits) / np.cumsum(weights[order]), weights=hits))


def _kinds(events: Events) -> np.ndarray:
    """0 for a common row, 1 for a rare one, and 2 for one without a label."""
    return np.nan_to_num(events.values[-2], nan=2).astype(np.intp)


def _survey(events: Events) -> list[float]:
    """The number of rows of each kind, and the longest pause."""
    return [*np.bincount(_kinds(events), minlength=3), np.diff(np.sort(events.times)).max(initial=0)]


def _contents(events: Events) -> np.ndarray:
    return row_hashes(np.vstack([events.times, events.values[:-1], events.keys]).T)


def _sampled(chances: np.ndarray, events: Events) -> Events:
    """Whether a row is drawn depends on its contents alone, and not on its place."""
    return events.take(_contents(events) / 2.0**64 <= chances[_kinds(events)])


def _in_canonical_order(events: Events) -> Events:
    return events.take(np.lexsort([_contents(events), events.times]))


def _simplest(offered: Sequence[Feature]) -> list[Feature]:
    """Single entities first, and their counts before their numbers."""
    order = {statistic: at for at, statistic in enumerate(("total", "since", "ratio", "difference", "mean"))}
    ranked = sorted(offered, key=lambda one: (len(one.keys) != 1, order.get(one.statistic, len(order))))
    return ranked[: 2 * SETTINGS.most_features]


def _rare_name(labels: Labels | None, target: str) -> str:
    positive = None if labels is None or labels.positive is None else labels.classes[labels.positive]
    if isinstance(positive, str) and positive.lower() not in ("yes", "y", "true", "t"):
        return positive
    return "rare" if positive is None else target or "positive"


def _distinctly_named(features: Sequence[Feature]) -> tuple[Feature, ...]:
    seen: Counter[str] = Counter()
    named = []
    for feature in features:
        seen[feature.name] += 1
        named.append(replace(feature, name=feature.name + f" ({seen[feature.name]})" * (seen[feature.name] > 1)))
    return tuple(named)


def _gap(plan: Plan, sample: Events) -> float:
    delays = sample.values[-1] - sample.times
    if plan.label_time is None or np.isnan(delays).all():
        return plan.label_delay or 0.0
    return float(np.nanquantile(delays, SETTINGS.ripe_share))


def _gives_way(hashes: np.ndarray, has_rates: bool) -> bool:
    """Whether a key, in the order of time, has too many values or too many new ones to serve as a category."""
    earlier, later = np.split(hashes[hashes != BLANK], [2 * np.count_nonzero(hashes) // 3])
    most = SETTINGS.most_rated_levels if has_rates else SETTINGS.most_kept_levels
    return bool(
        len(np.unique(hashes)) > most or np.isin(later, earlier).sum() < SETTINGS.least_known_levels * len(later)
    )
