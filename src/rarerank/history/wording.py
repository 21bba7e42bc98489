"""Names and phrases for the added columns. None holds a comma, colon or quote, which some libraries refuse."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from rarerank.data.labels import Labels, truthful_class
from rarerank.history.plan import EVERY_EVENT, FIRST_RELATED, LABELS, RARE_ONLY, Feature, Measure, Plan

# Spans are chosen among these lengths in days, so that each has a name.
PERIODS = {
    1 / 86_400: "second",
    1 / 8640: "10 seconds",
    1 / 1440: "minute",
    1 / 144: "10 minutes",
    1 / 24: "hour",
    1 / 6: "4 hours",
    1.0: "day",
    3.0: "3 days",
    7.0: "week",
    30.0: "month",
    91.0: "3 months",
    365.0: "year",
    1096.0: "3 years",
    3652.0: "10 years",
}
UNITS = {1 / 86_400: "seconds", 1 / 1440: "minutes", 1 / 24: "hours", 1.0: "days"}
_SAYS_NOTHING = ("yes", "no", "y", "n", "true", "false", "t", "f", "target", "label", "class")
_SUMMARIES = {"mean": "mean", "highest": "highest", "lowest": "lowest", "total": "total"}


def named(features: Sequence[Feature], plan: Plan, target: str) -> tuple[Feature, ...]:
    """The features with their phrases and distinct names. `target` is the name of the labels' column."""
    seen: Counter[str] = Counter()
    found = []
    for feature in (_worded(one, plan, _rare_name(plan.labels, target)) for one in features):
        seen[feature.name] += 1
        found.append(replace(feature, name=feature.name + f" ({seen[feature.name]})" * (seen[feature.name] > 1)))
    return tuple(found)


def _rare_name(labels: Labels | None, target: str) -> str:
    if labels is None or labels.positive is None:
        return "rare"
    positive = labels.classes[labels.positive]
    if isinstance(positive, str) and positive.lower() not in _SAYS_NOTHING:
        return positive
    # A column named "approved" must not lend its name to the rows where it is 0.
    return (
        target
        if target and target.lower() not in _SAYS_NOTHING and truthful_class(labels.classes) == positive
        else "positive"
    )


def _worded(feature: Feature, plan: Plan, rare: str) -> Feature:
    """`rare` is what a rare row is called, such as "fraud"."""
    source = plan.log if feature.stream < FIRST_RELATED else plan.related[feature.stream - FIRST_RELATED]
    whose = _whose([source.keys[key] for key in feature.keys], [plan.log.keys[key] for key in feature.asked])
    statistic, column = feature.statistic, None
    if feature.stream == LABELS:
        event = f"known {rare} case" if feature.measure == RARE_ONLY else f"known non-{rare} case"
    else:
        measure = Measure(None) if feature.measure == EVERY_EVENT else source.measures[feature.measure]
        event = "row" if source is plan.log else f"{source.name} row"
        event += "" if measure.where is None else f" with {measure.where} {measure.level}"
        column = measure.column
    when = _when(feature, plan, "label" if feature.stream == LABELS else event)
    before, after = None, ""
    if statistic in ("since", "age"):
        unit = UNITS[feature.constant] if plan.log.is_dated else plan.log.time
        name = f"{unit} since the {'last' if statistic == 'since' else 'first'} {column or event} {whose}"
        before, after = "", f" {name}"
    elif feature.stream == LABELS and statistic != "total":
        name = f"{rare} rate {whose} {when}"
    elif column is None:
        name = f"{_plural(event)} {whose} {when}"
        before, after = "", f" {name}"
    elif statistic in ("ratio", "difference"):
        usual = f"the usual {whose} {when}"
        name = f"{column} {'over' if statistic == 'ratio' else 'minus'} {usual}"
        before, after = f"{column} is ", f" {'times' if statistic == 'ratio' else 'above'} {usual}"
    else:
        where = "" if event == "row" or feature.in_moments else f" in {re.sub(' row', '', event, count=1)}"
        name = f"{'' if feature.span == 0 else _SUMMARIES[statistic]} {column}{where} {whose} {when}".strip()
    return replace(feature, name=name, before=f"{name} is " if before is None else before, after=after)


def duration(length: float, plan: Plan) -> str:
    if not plan.log.is_dated:
        return f"{length:,.6g} of {plan.log.time!r}"
    unit = max((unit for unit in UNITS if 2 * unit <= length), default=min(UNITS))
    return f"{length / unit:,.0f} {UNITS[unit]}"


def _plural(event: str) -> str:
    return re.sub("(row|case|label)(?= with |$)", r"\1s", event, count=1)


def _whose(keys: list[str], asked: list[str]) -> str:
    """Whose events they are.

    >>> _whose(["CARD_ID", "shop"], ["CARD_ID", "shop"]), _whose(["payer"], ["payee"])
    ('of this card and shop', 'of this payee as payer')
    """
    if not keys:
        return "of the whole log"
    nouns = [_noun(ask) + (f" as {_noun(key)}" if key != ask else "") for key, ask in zip(keys, asked, strict=True)]
    return f"of this {' and '.join(nouns)}"


def _noun(column: str) -> str:
    stem = re.sub(r"(?<=[a-z])(Id|ID)$|[_ ][iI][dD]$", "", column) or column
    return stem.lower() if stem.isupper() or stem.istitle() else stem


def _when(feature: Feature, plan: Plan, event: str) -> str:
    if feature.span is None:
        return "so far"
    if feature.span == 0:
        return f"at the last {event}"
    if feature.in_moments:
        return f"over about the last {feature.span:g} {_plural(event)}"
    return f"in about the last {PERIODS[feature.span] if plan.log.is_dated else f'{feature.span:g} of {plan.log.time}'}"
