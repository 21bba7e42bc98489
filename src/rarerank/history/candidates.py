"""The features that a log could offer, on the time scales that its entities show."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, permutations, product

import numpy as np

from rarerank.history.plan import (
    COMMON_ONLY,
    EVERY_EVENT,
    FIRST_RELATED,
    LABELS,
    OUTCOME,
    RARE_ONLY,
    ROWS,
    Feature,
    Plan,
)
from rarerank.history.sample import Sample
from rarerank.history.settings import SETTINGS
from rarerank.history.wording import PERIODS, UNITS

Compute = Callable[[Sequence[Feature]], np.ndarray]  # [features, rows] for a sample of the log's rows


@dataclass(frozen=True)
class Link:
    """A way in which earlier events belong to a row, and what a sample of rows shows of it."""

    stream: int
    keys: tuple[int, ...]
    asked: tuple[int, ...]
    gap: float = 0.0  # the median time since the last such event
    age: float = 0.0  # the median time since the first one


def find_links(plan: Plan, compute: Compute, weights: np.ndarray) -> list[Link]:
    """The links that some rows have. `weights` say how many of the log's rows each sampled one stands for."""
    entities, categories = range(len(plan.entities)), range(len(plan.named_keys), len(plan.log.keys))
    pairs = list(combinations(entities, 2))[: SETTINGS.most_pairs]
    habits = list(product(entities, categories))[: SETTINGS.most_pairs]
    links = [Link(ROWS, keys, keys) for keys in [(), *((key,) for key in entities), *pairs, *habits]]
    # Where two columns name the same people, as payer and payee do, each has a past in the other's role.
    links += [Link(ROWS, (one,), (other,)) for pair in pairs for one, other in permutations(pair)]
    links += [Link(ROWS, pair, pair[::-1]) for pair in pairs]
    for stream, source in enumerate(plan.related, FIRST_RELATED):
        links.append(Link(stream, (0,), (plan.log.keys.index(source.keys[0]),)))
    probes = [Feature(one.stream, one.keys, one.asked, EVERY_EVENT, kind) for one in links for kind in ("since", "age")]
    found, crowded = [], set()
    for link, (since, age) in zip(links, compute(probes).reshape(len(links), 2, -1), strict=True):
        has = ~np.isnan(since)
        # Each row without an earlier one starts a new pair, whose state would have to be kept.
        if len(link.keys) > 1 and link.keys == link.asked and weights[~has].sum() > SETTINGS.most_pair_entities:
            crowded.add(link.keys)
        if has.sum() >= max(SETTINGS.least_linked * len(has), 1) and link.keys not in crowded:
            found.append(replace(link, gap=float(np.median(since[has])), age=float(np.median(age[has]))))
    return found


def candidates(plan: Plan, links: Sequence[Link], sample: Sample) -> list[Feature]:
    found: list[Feature] = []
    for link in links:
        spans, unit = _spans(link, plan), _unit(link, plan)
        of = partial(Feature, link.stream, link.keys, link.asked)
        found += [of(EVERY_EVENT, "total", span) for span in spans]
        if link.keys:
            found += [of(EVERY_EVENT, "total"), *(of(EVERY_EVENT, kind, constant=unit) for kind in ("since", "age"))]
        if link.stream != ROWS:
            found += _of_related(plan, link, spans)
            continue
        if len(link.keys) == 1 and link.keys == link.asked:
            found += _of_numbers(link, sample.numbers)
        if sample.base_rate is not None:
            found += _of_labels(link, spans, unit, sample.base_rate)
    sizes = [len(np.unique(keys)) for keys in sample.rows.keys]
    has_individuals = max(sizes[: len(plan.entities)], default=0) > SETTINGS.most_groups
    groups = {key for key, size in enumerate(sizes) if has_individuals and size <= SETTINGS.most_groups}
    return [one for one in found if not (groups.issuperset(one.asked) and _tells_the_date(one))]


def _tells_the_date(feature: Feature) -> bool:
    """For a group of many entities, such as a make of disk, these drift so smoothly that they act as a clock."""
    only_grows = feature.span is None and feature.statistic in ("total", "age", "highest", "lowest")
    return only_grows or (feature.stream == ROWS and feature.measure != EVERY_EVENT)


def _of_labels(link: Link, spans: list[float], unit: float, base_rate: float) -> Iterator[Feature]:
    of = partial(Feature, LABELS, link.keys, link.asked)
    yield from (of(OUTCOME, "rate", span, constant=base_rate) for span in spans)
    if link.keys:
        yield of(OUTCOME, "rate", constant=base_rate)
        yield from (of(OUTCOME, "mean", span, in_moments=True) for span in SETTINGS.label_spans)
        yield from (of(RARE_ONLY, "total", span) for span in spans[::2])
        yield from (of(measure, "since", constant=unit) for measure in (RARE_ONLY, COMMON_ONLY))


def _of_numbers(link: Link, values: np.ndarray) -> Iterator[Feature]:
    of = partial(Feature, ROWS, link.keys, link.asked)
    contrasts = ["difference" if (own <= 0).any() else "ratio" for own in values]
    for span in (*SETTINGS.moment_spans, None):
        for measure, contrast in enumerate(contrasts):
            yield of(measure, "mean", span, span is not None)
            if span != SETTINGS.moment_spans[1]:
                yield of(measure, contrast, span, span is not None)
    yield from (of(measure, extreme) for measure in range(len(values)) for extreme in ("highest", "lowest"))


def _of_related(plan: Plan, link: Link, spans: list[float]) -> Iterator[Feature]:
    of = partial(Feature, link.stream, link.keys, link.asked)
    for at, measure in enumerate(plan.related[link.stream - FIRST_RELATED].measures):
        if measure.column is None:
            yield from (of(at, "total", spans[len(spans) // 2]), of(at, "total"))
            yield of(at, "since", constant=_unit(link, plan))
        else:
            yield from (of(at, "mean", span, span is not None) for span in (*SETTINGS.moment_spans[:2], None))
            yield from (of(at, extreme) for extreme in ("highest", "lowest"))
            yield from (of(at, "total", span) for span in spans[:: max(len(spans) - 1, 1)])


def _spans(link: Link, plan: Plan) -> list[float]:
    """A few round lengths, from the usual gap between an entity's events up to the length of its past."""
    gap = max(link.gap, plan.length * 1e-7, 1e-300)
    ladder = np.array(list(PERIODS))
    if not plan.log.is_dated:
        ladder = np.array([float(f"{step}e{power + int(np.log10(gap))}") for power in range(-1, 9) for step in (1, 3)])
    first = min(int(ladder.searchsorted(0.7 * gap)), len(ladder) - 1)
    last = max(int(ladder.searchsorted(min(2 * link.age, plan.length / 3), side="right")) - 1, first)
    return ladder[np.unique(np.linspace(first, last, SETTINGS.most_spans).round().astype(int))].tolist()


def _unit(link: Link, plan: Plan) -> float:
    """The largest in which the usual gap is a few units."""
    return max((unit for unit in UNITS if 2 * unit <= link.gap), default=min(UNITS)) if plan.log.is_dated else 1.0
