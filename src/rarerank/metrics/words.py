"""Figures as people say them."""

from rarerank.data.labels import Labels


def percent(share: float) -> str:
    """Two significant digits, and never 0% or 100% unless exactly so.

    >>> [percent(share) for share in (0, 0.00012, 0.031, 0.784, 0.9996, 1)]
    ['0%', '0.012%', '3.1%', '78%', '99.96%', '100%']
    """
    share = round(share, 12)
    if share in (0, 1):
        return f"{share:.0%}"
    digits = 0
    while round(100 * share, digits) < 10 ** (1 - digits) or round(100 * share, digits) == 100:
        digits += 1
    return f"{share:.{digits}%}"


def whole(count: float) -> str:
    """A count, which weights can make fractional."""
    return f"{count:,.0f}" if count >= 99.5 else f"{count:.3g}"


def positive_label(labels: Labels) -> bool | int | float | str:
    return labels.classes[labels.positive or 0]
