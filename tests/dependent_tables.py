"""Simulated tables whose rows depend on one another, and some whose rows do not. About 8% of rows are positive.

Each takes a generator and returns a frame and its labels. With `new`, it gives rows as a deployed model meets them.
"""

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE


def measurements(rng, n_rows, width=5):
    return pd.DataFrame(rng.normal(size=(n_rows, width)), columns=[f"f{at}" for at in range(width)])


def labels(rng, log_odds):
    log_odds = log_odds + np.log(0.08 / 0.92) - 0.8 * np.log(np.mean(np.exp(log_odds)))
    return (rng.random(len(log_odds)) < 1 / (1 + np.exp(-log_odds))).astype(int)


def cases(rng, n_rows, width=5):
    X = measurements(rng, n_rows, width)
    return X, labels(rng, 0.6 * X["f0"].to_numpy() + 0.2 * X["f1"].to_numpy())


def customers(rng, new=False, n=600, visits=8):
    """70% of a bad customer's rows are positive."""
    customer, trait = np.repeat(np.arange(n), visits), rng.normal(size=n)
    bad = rng.random(n) < 1 / (1 + np.exp(2.15 - 0.5 * trait))
    X = measurements(rng, len(customer))
    X["f0"] += trait[customer]
    X["customer_id"] = [f"C{at + new * n}" for at in customer]
    return X, (bad[customer] & (rng.random(len(customer)) < 0.7)).astype(int)


def numbered_customers(rng, new=False):
    X, y = customers(rng, new)
    return X.rename(columns={"customer_id": "client"}).assign(client=lambda X: X["client"].str[1:].astype(int)), y


def patients(rng, new=False):
    """Six visits with equal age and height, no ID, and labels that are noise."""
    patient = np.repeat(np.arange(500), 6)
    X = measurements(rng, len(patient), 3).assign(
        age=rng.integers(20, 90, 500)[patient],
        height=rng.normal(170, 10, 500).round()[patient],
        pressure=rng.normal(120, 15, len(patient)).round(),
    )
    return X, (rng.random(500) < 0.08)[patient].astype(int)


def bursts(rng, new=False):
    """Twenty rows a day, with most positives on 6% of the days."""
    day = np.repeat(np.arange(250), 20)
    X = measurements(rng, len(day)).assign(date=pd.Timestamp("2020-01-01") + pd.to_timedelta(day + 250 * new, "D"))
    return X, (rng.random(len(day)) < np.where((rng.random(250) < 0.06)[day], 0.7, 0.04)).astype(int)


def snapshots(rng, new=False):
    X, y = cases(rng, 1500)
    return pd.concat([X.assign(batch=batch) for batch in range(3)], ignore_index=True), np.tile(y, 3)


def rounded_copies(rng, new=False):
    X, y = cases(rng, 1500)
    return pd.concat([X, X.round(2), X.round(1)], ignore_index=True), np.tile(y, 3)


def remeasured(rng, new=False):
    X, y = cases(rng, 1000, 8)
    return pd.concat([X + rng.normal(0, 0.1, X.shape) for _ in range(5)], ignore_index=True), np.tile(y, 5)


def oversampled(rng, new=False):
    X, y = cases(rng, 3000, 8)
    if not new:
        X, y = SMOTE(random_state=0).fit_resample(X, y)
    return X.round(4), y


DEPENDENT = {
    customers: "entity",
    numbered_customers: "entity",
    patients: "repeats",
    bursts: "clock",
    snapshots: "repeats",
    rounded_copies: "repeats",
    remeasured: "repeats",
    oversampled: "synthetic",
}


def independent(rng, n_rows):
    """Postcodes, birth dates, hours and weekdays may each have a real effect, and no row depends on another."""
    n_postcodes = rng.choice([50, 300, 1500])
    postcode, age = rng.integers(n_postcodes, size=n_rows), rng.integers(18 * 365, 90 * 365, n_rows)
    height = rng.normal(170, 10, n_rows).round()
    X = measurements(rng, n_rows).assign(
        postcode=[f"P{code}" for code in postcode] if rng.random() < 0.6 else postcode + 10_000,
        born=pd.Timestamp("2024-01-01") - pd.to_timedelta(age, "D"),
        age=age // 365,
        applied=pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(400 * 86_400, size=n_rows), "s"),
        height=height,
        weight=(height - 100 + rng.normal(0, 5, n_rows)).round(),
        sex=rng.choice(["f", "m"], n_rows),
    )
    effects = [
        rng.choice([0.5, 2]) * X["f0"],
        rng.choice([0, 0.5, 1]) * rng.normal(size=n_postcodes)[postcode],
        rng.choice([0, 1.5]) * (X["age"] >= 65),
        rng.choice([0, 0.04]) * X["age"],
        rng.choice([0, 2]) * (X["applied"].dt.hour < 4),
        rng.choice([0, 1]) * (X["applied"].dt.day_of_week > 4),
        rng.choice([0, 0.08]) * X["weight"],
    ]
    log_odds = np.sum(effects, axis=0)
    return X, labels(rng, log_odds - log_odds.mean())
