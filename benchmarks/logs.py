"""Learn from the start of a real event log, and rank the rows of a later period.

    python benchmarks/logs.py
    python benchmarks/logs.py --models rarerank "rarerank with History"

To score a row, a model may use every earlier row, and a label once its delay has passed. Every model gets one thread,
and its CPU seconds cover features, training and scoring.
"""

from collections.abc import Callable
from functools import partial
from time import process_time

import numpy as np
import pandas as pd
from lightgbm import early_stopping
from peers import catboost, for_peers, lightgbm
from public_logs import LOGS, Log
from records import OURS, parser, record
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

import rarerank

# Spans of a practitioner's windows, in units of the mean time between two rows of one key.
WINDOWS = (3, 15, 100)
PRIOR_ROWS = 5  # a label rate is drawn toward the base rate as if by this many rows
MOST_LEVELS = 200  # an entity with more levels is known by its history alone

Scored = tuple[np.ndarray, float | None]  # the later period's scores, and the AP that the fit printed


def sums_before(keys: pd.Series, times: pd.Series, events: pd.DataFrame) -> list[pd.DataFrame]:
    """For each window and then for all time: the sums of the `events` of a row's key that came before the row."""
    events = events.sort_values("time", kind="stable")
    totals = events.drop(columns="time").groupby("key").cumsum().assign(key=events["key"], time=events["time"])

    def until(moments: pd.Series) -> pd.DataFrame:
        asked = pd.DataFrame({"key": keys, "time": moments.astype(events["time"].dtype)})
        found = pd.merge_asof(asked, totals, on="time", by="key", allow_exact_matches=False)
        return found.drop(columns=["key", "time"]).fillna(0)

    pace = events.drop_duplicates(["key", "time"]).groupby("key")["time"].diff().mean().round("s")
    everything = until(times)
    return [*(everything - until(times - span * pace) for span in WINDOWS), everything]


def means_before(log: Log, key: str, table: pd.DataFrame) -> list[pd.DataFrame]:
    """Counts of a table's earlier rows, the means of their numbers, and the last of them with its age."""
    numbers = table.drop(columns=key).select_dtypes("number")
    events = numbers.fillna(numbers.mean()).assign(rows=1.0, key=table[key], time=table["time"])
    windows = sums_before(log.rows[key], log.rows["time"], events)
    means = [sums.div(sums["rows"], axis=0).assign(rows=sums["rows"]) for sums in windows]
    asked = pd.DataFrame({"key": log.rows[key], "time": log.rows["time"].astype(events["time"].dtype)})
    events = events.sort_values("time", kind="stable").assign(last=lambda frame: frame["time"])
    last = pd.merge_asof(asked, events, on="time", by="key", allow_exact_matches=False)
    return [*means, last[numbers.columns].assign(age=(last["time"] - last["last"]).dt.total_seconds())]


def hand_made_features(log: Log) -> pd.DataFrame:
    """What a practitioner would add: counts, means and delayed label rates in windows, and joins."""
    rows, base_rate, added = log.rows, log.labels[log.train].mean(), []
    for entity in log.entities:
        added += means_before(log, entity, rows)
        ripe = pd.DataFrame({"key": rows[entity], "time": rows["time"] + log.label_delay, "hits": log.labels, "n": 1})
        for sums in sums_before(rows[entity], rows["time"], ripe):
            added.append((sums["hits"] + PRIOR_ROWS * base_rate) / (sums["n"] + PRIOR_ROWS))
    for table, key, time in log.related.values():
        added += means_before(log, key, table) if time else [rows[[key]].merge(table, how="left").drop(columns=key)]
    own = rows.drop(columns=[entity for entity in log.entities if rows[entity].nunique() > MOST_LEVELS])
    features = pd.concat(added, axis=1, ignore_index=True).add_prefix("added ")
    return pd.concat([own, features], axis=1)


def boosted(library: str, with_features: bool, log: Log) -> Scored:
    """The number of trees is chosen on the last fifth of the training period, and then all of it is fitted."""
    table = hand_made_features(log) if with_features else log.rows
    table = for_peers(table.assign(time=table["time"].dt.hour, weekday=table["time"].dt.weekday))
    X, y = table[log.train], log.labels[log.train]
    early = len(X) * 4 // 5
    check = [(X[early:], y[early:])]
    if library == "CatBoost":
        make = partial(catboost, X, has_time=True, learning_rate=0.08)
        trial = make(n_estimators=600).fit(X[:early], y[:early], eval_set=check, early_stopping_rounds=40)
    else:
        make = partial(lightgbm, learning_rate=0.05, min_child_samples=40, colsample_bytree=0.7, reg_lambda=10)
        stop = [early_stopping(40, verbose=False)]
        trial = make(n_estimators=600).fit(X[:early], y[:early], eval_set=check, callbacks=stop)
    model = make(n_estimators=max(20, trial.best_iteration_ * 11 // 10)).fit(X, y)
    return model.predict_proba(table[log.test])[:, 1], None


def ours(with_history: bool, log: Log) -> Scored:
    X, y, model = log.rows[log.train], log.labels[log.train], rarerank.RareClassifier(n_jobs=1, random_state=0)
    if with_history:
        related = {name: rarerank.Related(table, on=key, time=time) for name, (table, key, time) in log.related.items()}
        history = rarerank.History(time="time", entities=log.entities, label_delay=log.label_delay.to_pytimedelta())
        model.set_params(history=history).fit(X, y, related=related)
        model = model.with_past(log.rows, log.labels, related=related)
    else:
        model.fit(X, y)
    return model.predict_proba(log.rows[log.test])[:, 1], model.assess().figures["average_precision"].value


OUR_MODELS = {f"{OURS} with History": partial(ours, True), OURS: partial(ours, False)}
MODELS: dict[str, Callable[[Log], Scored]] = OUR_MODELS | {
    "CatBoost, hand-made features": partial(boosted, "CatBoost", True),
    "LightGBM, hand-made features": partial(boosted, "LightGBM", True),
    "LightGBM": partial(boosted, "LightGBM", False),
}


def run(models: list[str]) -> None:
    logs = {name: read() for name, read in LOGS.items()}
    for model in models:
        if model in OUR_MODELS:
            MODELS[model](logs["coupons"])  # so that compiling is not timed
        for name, log in logs.items():
            with threadpool_limits(1):
                start = process_time()
                scores, printed = MODELS[model](log)
                seconds = process_time() - start
            ap = average_precision_score(log.labels[log.test], scores)
            row = {
                "model": model,
                "log": name,
                "rows": len(log.rows),
                "ap": ap,
                "printed_ap": printed,
                "cpu_s": seconds,
            }
            record("logs", [row], ["model", "log"])
            print(row, flush=True)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    run(arguments.parse_args().models)
