"""From a labelled log to a plan, and the log as its past."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from rarerank.data.labels import Labels, blank_labels, class_indices, distinct_labels
from rarerank.data.sources.parts import Part, Source
from rarerank.errors import RareRankError, warn
from rarerank.history.candidates import candidates, find_links
from rarerank.history.events import BLANK, Events
from rarerank.history.outline import outline
from rarerank.history.past import Past, read_source
from rarerank.history.plan import LABELS, Feature, Plan
from rarerank.history.request import Related, Request
from rarerank.history.sample import Sample
from rarerank.history.selection import choose
from rarerank.history.settings import SETTINGS
from rarerank.history.wording import named


class LabelCounts(NamedTuple):
    known: dict[Any, float]  # the number of rows with each label
    n_blank: int

    @classmethod
    def of(cls, source: Source) -> Self:
        counts: Counter[Any] = Counter()
        for some in source.map_labels(_count_labels):
            counts.update(some)
        n_blank = counts.pop(None, 0)
        return cls(dict(counts), n_blank)

    @property
    def n_rows(self) -> int:
        return int(sum(self.known.values())) + self.n_blank

    def commonest_level(self, labels: Labels) -> int:
        levels = labels.levels(class_indices(labels, list(self.known)))
        return int(np.bincount(levels, list(self.known.values())).argmax())


def learn(
    source: Source,
    request: Request,
    related: Mapping[str, Related],
    counts: LabelCounts,
    labels: Labels | None,
    target: str = "",
    monotone: Collection[Any] = (),
) -> Past:
    """Without `labels`, the simplest features are taken. `target` is the name of the labels' column.

    A `monotone` column gets no history, through which the score could move against the constraint.
    """
    plan = outline(source, counts.n_rows, request, related, monotone)
    plan = replace(
        plan, labels=labels, common=0 if labels is None or labels.is_binary else counts.commonest_level(labels)
    )
    # Without a delay, labels are read as if they were known at once, but only to say what they might add.
    log = read_source(plan if plan.has_delay else replace(plan, label_delay=0.0), source)
    if not log.last > log.first:
        raise RareRankError(f"Every row has the same {request.time!r}, so no row has a history.")
    plan = replace(plan, length=float(log.last - log.first), longest_pause=max(log.map(_longest_pause)))
    past, sample = Past.with_related(plan, log, related), Sample.of(log)

    offered = candidates(plan, find_links(plan, partial(past.try_out, sample.rows), sample.weights), sample)
    features = named(_simplest(offered) if labels is None else _best(past, offered, sample), plan, target)
    keys = zip(plan.named_keys, sample.rows.keys, strict=False)
    ids = [key for key, hashes in keys if _gives_way(hashes, has_rates=plan.has_delay and key in plan.entities)]
    return replace(
        past, plan=replace(plan, features=features, dropped=(*plan.dropped, *ids), gap=_gap(plan, sample.rows))
    )


def _count_labels(part: Part) -> dict[Any, int]:
    """Blanks count under None."""
    blank = blank_labels(part.y)
    values, codes = distinct_labels(part.y[~blank])
    return {None: int(blank.sum()), **dict(zip(values, np.bincount(codes).tolist(), strict=True))}


def _longest_pause(events: Events) -> float:
    return float(np.diff(np.sort(events.times)).max(initial=0))


def _best(past: Past, offered: list[Feature], sample: Sample) -> list[Feature]:
    values = past.try_out(sample.rows, offered)
    allowed = np.flatnonzero([past.plan.has_delay or feature.stream != LABELS for feature in offered])
    choice = choose(sample.numbers, values[allowed], sample.rare)
    if len(allowed) < len(offered) and choice.scores.any():
        without = sample.average_precision(choice.scores)
        at_best = sample.average_precision(choose(sample.numbers, values, sample.rare).scores)
        gain = f"AP on a sample would go from {without:.2f} to about {at_best:.2f}, and a real delay gives less"
        gain = gain if at_best > without + SETTINGS.notable_gain else "they would add little"
        warn(
            "Past labels are not used, as no label delay was given (--label-delay, or label_delay in Python). "
            f"If each were known at once, {gain}."
        )
    return [offered[at] for at in allowed[choice.features]]


def _simplest(offered: Sequence[Feature]) -> list[Feature]:
    """Single entities first, and their counts before their numbers."""
    order = {statistic: at for at, statistic in enumerate(("total", "since", "ratio", "difference", "mean"))}
    ranked = sorted(offered, key=lambda one: (len(one.keys) != 1, order.get(one.statistic, len(order))))
    return ranked[: SETTINGS.shortlist]


def _gap(plan: Plan, rows: Events) -> float:
    delays = rows.values[-1] - rows.times
    if plan.label_time is None or np.isnan(delays).all():
        return plan.label_delay or 0.0
    return float(np.nanquantile(delays, SETTINGS.ripe_share))


def _gives_way(hashes: np.ndarray, has_rates: bool) -> bool:
    """Whether a key, in the order of time, has too many values or too many new ones to serve as a category."""
    earlier, later = np.split(hashes[hashes != BLANK], [2 * np.count_nonzero(hashes) // 3])
    is_many = len(np.unique(hashes)) > (SETTINGS.most_rated_levels if has_rates else SETTINGS.most_kept_levels)
    return is_many or bool(np.isin(later, earlier).sum() < SETTINGS.least_known_levels * len(later))
