"""Average precision on simulated tables that each hold one pattern of real life, beside CatBoost and LightGBM.

python benchmarks/patterns.py [--models rarerank]
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.random import Generator
from peers import for_peers
from records import OURS, parser, record
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.metrics import average_precision_score
from tables import build

ROWS, RATE = 40_000, 0.03
Pattern = tuple[pd.DataFrame, np.ndarray]  # a table, and its rows' log-odds less a constant


def named(X: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("x")


def beside_noise(rng: Generator, log_odds: np.ndarray, **columns: np.ndarray | pd.Categorical) -> Pattern:
    X = rng.normal(size=(ROWS, 6))
    return named(X).assign(**columns), log_odds + X[:, 0]


def text(codes: np.ndarray) -> pd.Categorical:
    return pd.Categorical(codes.astype(str))


def postcodes(rng: Generator) -> Pattern:
    place = rng.integers(500, size=ROWS)
    return beside_noise(rng, rng.normal(0, 1.5, 500)[place], postcode=10_000 + 7 * place)


def days_between_dates(rng: Generator) -> Pattern:
    start, wait = rng.integers(15_000, 18_000, ROWS), rng.exponential(200, ROWS).astype(int)
    return beside_noise(rng, 3.0 * (wait < 20), start=start.astype("M8[D]"), claim=(start + wait).astype("M8[D]"))


def amount_high_for_its_shop(rng: Generator) -> Pattern:
    shop, excess = rng.integers(200, size=ROWS), rng.normal(size=ROWS)
    amount = np.exp(rng.normal(4, 1.5, 200)[shop] + 0.4 * excess)
    return beside_noise(rng, 2 * excess, shop=text(shop), amount=amount)


def pairs_of_text_columns(rng: Generator) -> Pattern:
    codes = rng.integers(6, size=(14, ROWS))
    log_odds = sum(rng.normal(0, 1.2, (6, 6))[codes[at], codes[at + 1]] for at in range(0, 8, 2))
    return beside_noise(rng, log_odds, **{f"t{at}": text(column) for at, column in enumerate(codes)})


def narrow_rules(rng: Generator) -> Pattern:
    X = rng.random((ROWS, 20))
    return named(X), 7.0 * np.any([(X[:, rng.choice(20, 3, replace=False)] > 0.88).all(axis=1) for _ in range(10)], 0)


def hot_spots_on_a_map(rng: Generator) -> Pattern:
    places, spots = rng.random((ROWS, 2)), rng.random((40, 2))
    nearest = ((places[:, None] - spots) ** 2).sum(axis=2).min(axis=1)
    return beside_noise(rng, 5 * np.exp(-nearest / 5e-4), north=places[:, 0], east=places[:, 1])


def a_few_exact_amounts(rng: Generator) -> Pattern:
    prices = rng.lognormal(4, 1, 60).round(2)
    amount = np.where(rng.random(ROWS) < 0.15, rng.choice(prices, ROWS), rng.lognormal(4, 1, ROWS).round(2))
    return beside_noise(rng, 3.5 * np.isin(amount, prices[:15]), amount=amount)


def a_ratio_of_unrelated_columns(rng: Generator) -> Pattern:
    debt, income = rng.lognormal(8, 1.5, (2, ROWS))
    return beside_noise(rng, 4.0 * (np.abs(np.log(debt / income) - 1) < 0.1), debt=debt, income=income)


def three_shared_codes(rng: Generator) -> Pattern:
    """Rings of 12 rows share a device, a shop and a postcode, each of which many other rows have too."""
    ring = rng.integers(ROWS // 12, size=ROWS)
    codes = {name: text(rng.integers(20, size=ROWS // 12)[ring]) for name in ("device", "shop", "postcode")}
    return beside_noise(rng, 4.0 * (rng.random(ROWS // 12) < 0.05)[ring], **codes)


PATTERNS: list[Callable[[Generator], Pattern]] = [
    postcodes,
    days_between_dates,
    amount_high_for_its_shop,
    pairs_of_text_columns,
    narrow_rules,
    hot_spots_on_a_map,
    a_few_exact_amounts,
    a_ratio_of_unrelated_columns,
    three_shared_codes,
]


def draw_labels(log_odds: np.ndarray, rng: Generator) -> np.ndarray:
    intercept = brentq(lambda shift: expit(log_odds + shift).mean() - RATE, -100, 100)
    return (rng.random(ROWS) < expit(log_odds + intercept)).astype(int)


def measure(model: str, pattern: Callable[[Generator], Pattern]) -> float:
    rng, half = np.random.default_rng(1), ROWS // 2
    table, log_odds = pattern(rng)
    y = draw_labels(log_odds, rng)
    if model == "true risk":
        return average_precision_score(y[half:], log_odds[half:])
    if model != OURS:
        table = for_peers(table.astype(dict.fromkeys(table.select_dtypes("datetime"), "int64")))
    fitted = build(model, table).fit(table[:half], y[:half])
    return average_precision_score(y[half:], fitted.predict_proba(table[half:])[:, 1])


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--models", nargs="+", default=[OURS, "CatBoost", "LightGBM", "true risk"])
    rows = [
        {"model": model, "pattern": pattern.__name__.replace("_", " "), "ap": measure(model, pattern)}
        for model in options.parse_args().models
        for pattern in PATTERNS
    ]
    record("patterns", rows, keys=["model", "pattern"])
    print(pd.DataFrame(rows).pivot(index="pattern", columns="model", values="ap").round(3).to_string())


if __name__ == "__main__":
    main()
