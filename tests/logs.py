"""A simulated log of payments, in which only the history tells frauds from the rest."""

import numpy as np
import pandas as pd

START = pd.Timestamp("2024-01-01")


def payments(n_rows=3000, seed=0):
    """Some shops are taken over for twelve days, and some cards pay several times their usual amount."""
    rng = np.random.default_rng(seed)
    hours = np.sort(rng.integers(0, 60 * 24, n_rows))
    card, shop = rng.integers(0, 250, n_rows), rng.integers(0, 40, n_rows)
    since_takeover = hours / 24 - rng.uniform(-10, 150, 40)[shop]
    is_stolen = rng.random(n_rows) < 0.02
    amount = rng.lognormal(3, 1.5, 250)[card] * rng.lognormal(0, 0.1, n_rows) * np.where(is_stolen, 4, 1)
    log = pd.DataFrame(
        {
            "when": START + pd.to_timedelta(hours, "h"),
            "card": [f"c{one}" for one in card],
            "shop": shop,
            "amount": amount.round(2),
        }
    )
    return log, (is_stolen | ((since_takeover > 0) & (since_takeover < 12))).astype(int)


def related_tables(seed=0):
    """Alarms at the shops, and one row for each shop but the last."""
    rng = np.random.default_rng(seed)
    alarms = pd.DataFrame(
        {
            "shop": rng.integers(0, 40, 400),
            "at": START + pd.to_timedelta(rng.integers(0, 60 * 24, 400), "h"),
            "kind": rng.choice(["door", "till"], 400),
            "loudness": rng.random(400).round(2),
        }
    )
    shops = pd.DataFrame({"shop": np.arange(39), "tills": rng.integers(1, 9, 39), "town": rng.choice(["a", "b"], 39)})
    return alarms, shops
