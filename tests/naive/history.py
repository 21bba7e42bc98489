"""A row's history, from a list of every event that it may see."""

import math


def statistic(kind, events, now, own_value, span, in_moments, constant, prior_rows):
    """`events` are the visible ones, as (time, value)."""
    events = [(time, value) for time, value in events if not math.isnan(value)]
    moments = sorted({time for time, _ in events}, reverse=True)

    def weight(time, until):
        lapse = moments.index(time) if in_moments else until - time
        return 1.0 if span is None or lapse == 0 else 0.0 if span == 0 else math.exp(-lapse / span)

    if kind in ("total", "rate"):
        total = sum(weight(time, now) * value for time, value in events)
        count = sum(weight(time, now) for time, _ in events)
        return total if kind == "total" else (total + prior_rows * constant) / (count + prior_rows)
    if not events:
        return math.nan
    if kind in ("since", "age"):
        return (now - moments[0 if kind == "since" else -1]) / constant
    if kind in ("highest", "lowest"):
        return (max if kind == "highest" else min)(value for _, value in events)
    weights = [weight(time, moments[0]) for time, _ in events]
    mean = sum(w * value for w, (_, value) in zip(weights, events, strict=True)) / sum(weights)
    return mean if kind == "mean" else own_value - mean if kind == "difference" else own_value / mean


def visible(row, rows, keys, asked, delay=None):
    """The rows that `row` sees, or with a delay those whose label it sees. A blank key matches nothing."""
    return [
        other
        for other in rows
        if other["when"] < row["when"]
        and (delay is None or (other["label"] is not None and other["when"] + delay <= row["when"]))
        and all(row[ask] is not None and other[key] == row[ask] for key, ask in zip(keys, asked, strict=True))
    ]
