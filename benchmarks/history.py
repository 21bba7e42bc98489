"""What a history costs and gains: replay speed, live latency, memory on a large log, and accuracy on real logs.

    python benchmarks/history.py [--rows 50000000] [--logs FOLDER]

The large log is simulated, unsorted, and has a million cards. It needs scratch space of about 200 bytes a row.
Each folder in FOLDER holds a log.parquet with a column `target`, any related tables, and a task.json.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
import pandas as pd
import polars as pl
from records import parser, record
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

from rarerank import History, RareClassifier, Related

PART_ROWS = 1_000_000


def payments(n_rows: int, n_cards: int, seed: int) -> pl.DataFrame:
    """Frauds come at shops that are taken over for a month, and as payments of five times a card's usual."""
    fixed, rng, n_shops = np.random.default_rng(0), np.random.default_rng([1, seed]), 10_000
    usual, taken_over = fixed.lognormal(3, 1, n_cards), fixed.uniform(0, 6000, n_shops)
    day, card, shop = (
        rng.uniform(0, 180, n_rows),
        rng.integers(n_cards, size=n_rows),
        rng.integers(n_shops, size=n_rows),
    )
    is_stolen = rng.random(n_rows) < 0.003
    return pl.DataFrame(
        {
            "when": np.datetime64("2024-01-01", "ms") + (day * 86_400).astype(np.int64) * 1000,
            "card": "c" + pl.Series(card).cast(pl.String),
            "shop": "s" + pl.Series(shop).cast(pl.String),
            "amount": (usual[card] * rng.lognormal(0, 0.3, n_rows) * np.where(is_stolen, 5, 1)).round(2),
            "fraud": is_stolen | (abs(day - taken_over[shop]) < 15),
        }
    )


def speed() -> dict[str, float]:
    log = payments(PART_ROWS + 2000, 5000, 0).sort("when")
    past, events = log[:PART_ROWS], log[PART_ROWS:].to_dicts()
    model = RareClassifier(history=History("when", ["card", "shop"], "7d"), n_jobs=1, random_state=0).fit(past, "fraud")
    model.live().score(events[0])  # so that compiling is not timed
    start = perf_counter()
    live = model.with_past(past, "fraud").live()
    replayed = perf_counter()
    for event in events:
        live.score(event)
    return {
        "rows replayed a second": PART_ROWS / (replayed - start),
        "ms a live event": 1000 * (perf_counter() - replayed) / len(events),
    }


def memory(n_rows: int) -> dict[str, float]:
    options = ["--target", "fraud", "--time", "when", "--entity", "card", "--entity", "shop", "--label-delay", "7d"]
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(n_rows // PART_ROWS):
            payments(PART_ROWS, 1_000_000, seed).write_parquet(Path(folder, f"{seed}.parquet"))
        start = perf_counter()
        subprocess.run([sys.executable, "-m", "rarerank", "fit", folder, *options], check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    return {f"GB to fit {n_rows:,} rows": peak, f"seconds to fit {n_rows:,} rows": perf_counter() - start}


def accuracy(folder: Path) -> dict[str, object]:
    """Train on the rows whose labels are known when the later period starts."""
    task, log = json.loads((folder / "task.json").read_text()), pd.read_parquet(folder / "log.parquet")
    y, when, start = log.pop("target").to_numpy(), log[task["time"]], pd.Timestamp(task["test_start"])
    delay = pd.Timedelta(days=task["label_delay_days"]).round("s")
    known, later = (when + delay <= start).to_numpy(), (when >= start).to_numpy()
    related = {
        one["table"]: Related(pd.read_parquet(folder / f"{one['table']}.parquet"), one["on"], one["time"])
        for one in task["related"]
    }
    model = RareClassifier(history=History(task["time"], task["entities"], delay), n_jobs=1, random_state=0)
    began = process_time()
    scores = model.fit(log[known], y[known], related=related).with_past(log, y, related).predict_proba(log[later])
    return {
        "log": folder.name,
        "cpu_s": process_time() - began,
        "ap": average_precision_score(y[later], scores[:, 1]),
        "printed_ap": model.assess().figures["average_precision"].value,
    }


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--rows", type=int, default=50_000_000, help="of the large log; 0 to skip it")
    arguments.add_argument("--logs", type=Path, metavar="FOLDER")
    given = arguments.parse_args()
    figures = (memory(given.rows) if given.rows else {}) | speed()
    record("history", [{"figure": name, "value": value} for name, value in figures.items()], ["figure"])
    print(*(f"{name}: {value:,.2f}" for name, value in figures.items()), sep="\n")
    if given.logs:
        with threadpool_limits(1):
            rows = [accuracy(path.parent) for path in sorted(given.logs.glob("*/task.json"))]
        record("history_logs", rows, ["log"])
        print(table := pd.DataFrame(rows).set_index("log"), table.mean(), sep="\n")
