"""Do the tools for decisions and review claim only what is so, and what do they cost?

python benchmarks/decisions.py claims            simulated scores: false claims, power and coverage
python benchmarks/decisions.py money DATA_DIR    the net on DATA_DIR/returns/log.parquet, against cost= goals
python benchmarks/decisions.py speed             evaluate on a million rows, with and without --by and --against
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from records import markdown, parser, record

from rarerank import RareClassifier
from rarerank.data.column import Column
from rarerank.data.labels import Labels
from rarerank.decision.regression import sigmoid
from rarerank.metrics.against import against
from rarerank.metrics.binary import binary_estimates
from rarerank.metrics.evidence import Evidence
from rarerank.metrics.intervals import share_intervals
from rarerank.metrics.weak_segments import find_weak_segment

KINDS = ("independent", "groups", "bursts")


def noise(kind: str, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Standard normal. Half of the variance is shared by each group of 8 rows, or each run of 50 in time."""
    size = {"independent": 1, "groups": 8, "bursts": 50}[kind]
    return (np.repeat(rng.normal(size=n_rows // size), size) + rng.normal(size=n_rows)) / np.sqrt(2)


def evidence(kind: str, levels: np.ndarray, log_odds: np.ndarray) -> Evidence:
    probability, rows = sigmoid(log_odds), np.arange(len(levels))
    found = Evidence.of(levels, probability > 0.25, probability, np.ones(len(levels)))
    return replace(
        found, units=rows[:, None] // 8 if kind == "groups" else None, times=rows * 1.0 if kind == "bursts" else None
    )


def two_models(kind: str, n_rows: int, seed: int, handicap: float = 1.0) -> tuple[Evidence, Evidence]:
    rng = np.random.default_rng(seed)
    signal = noise(kind, n_rows, rng)
    levels = signal + 0.7 * noise(kind, n_rows, rng) > 2
    return tuple(
        evidence(kind, levels, 2 * (signal + error * noise(kind, n_rows, rng)) - 4) for error in (0.4, 0.4 * handicap)
    )


def claims_difference(kind: str, n_rows: int, seed: int, handicap: float = 1.0) -> bool:
    new, old = two_models(kind, n_rows, seed, handicap)
    return against(new, old, Labels((0, 1), 1), None, np.arange(n_rows)).better is not None


def names_segment(kind: str, n_rows: int, seed: int, planted: bool = False) -> bool:
    """The scores are the true log-odds, but in a planted fifth of the rows the label has causes of its own."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([*(noise(kind, n_rows, rng) for _ in range(12)), rng.integers(5, size=n_rows)])
    weights = 1.5 * rng.normal(size=12) * (rng.random(12) < 0.4)
    log_odds = X[:, :12] @ (2 * weights / (np.linalg.norm(weights) or 1)) - 3.5
    truth = np.where(planted & (X[:, 12] == 0), 2 * noise(kind, n_rows, rng) - 3.5, log_odds)
    columns = [*(Column(f"x{at}", "number") for at in range(12)), Column("shop", "text", tuple("abcde"))]
    found = evidence(kind, rng.random(n_rows) < sigmoid(truth), log_odds)
    segment = find_weak_segment(found, zip(columns, X.T, strict=True), np.arange(n_rows))
    return segment is not None and (not planted or segment.column == "shop")


def coverage(kind: str, n_rows: int, n_tables: int) -> float:
    def figures(one: Evidence) -> dict:
        return share_intervals(one, binary_estimates(one))

    truth = figures(two_models("independent", 2_000_000, 10**6)[0])
    tables = (figures(two_models(kind, n_rows, seed)[0]) for seed in range(n_tables))
    names = ("recall", "precision", "average_precision")
    return np.mean(
        [one[name].low <= truth[name].value <= one[name].high for one in tables for name in names if one[name]]
    )


def claims(n_tables: int) -> list[dict]:
    def share(trial: Callable[..., bool], kind: str, n_rows: int, *extra: object) -> float:
        return float(np.mean([trial(kind, n_rows, seed, *extra) for seed in range(n_tables)]))

    return [
        {
            "rows are": kind,
            "rows": n_rows,
            "equal models told apart": share(claims_difference, kind, n_rows),
            "worse model found": share(claims_difference, kind, n_rows, 2.0),
            "sound segment named": share(names_segment, kind, n_rows),
            "weak segment found": share(names_segment, kind, n_rows, True),
            "intervals cover": coverage(kind, n_rows, n_tables),
        }
        for kind in KINDS
        for n_rows in (800, 8000)
    ]


def money(folder: Path, review_cost: float = 2.0) -> list[dict]:
    """Each model trains on the rows whose labels are known when the later period starts."""
    task, log = json.loads((folder / "task.json").read_text()), pl.read_parquet(folder / "log.parquet")
    when, start = pl.col(task["time"]), datetime.fromisoformat(task["test_start"])
    train, test = log.filter(when <= start - timedelta(task["label_delay_days"])), log.filter(when >= start)
    model = RareClassifier(amount="amount", random_state=0).fit(train.drop("target"), train["target"])
    gains = (test["target"] * test["amount"] - review_cost).to_numpy()

    def outcome(goal: str) -> dict:
        flagged = model.with_goal(goal).predict(test.drop("target")) == 1
        return {"goal": goal, "reviews": int(flagged.sum()), "net": round(gains[flagged].sum())}

    by_cost = [outcome(f"cost={ratio}") for ratio in (5, 7, 10, 14, 20, 28, 40, 56, 80)]
    return [outcome(f"review_cost={review_cost:g}"), max(by_cost, key=lambda one: one["net"])]


def speed(n_rows: int = 1_000_000) -> list[dict]:
    rng = np.random.default_rng(0)
    table = pl.DataFrame(rng.normal(size=(n_rows, 10)).round(4)).with_columns(shop=rng.choice(list("abcdefgh"), n_rows))
    table = table.with_columns(label=(pl.col("column_0") * pl.col("column_1") + rng.normal(size=n_rows) > 3).cast(int))
    with tempfile.TemporaryDirectory() as folder:

        def seconds(*words: str) -> float:
            start = time.perf_counter()
            subprocess.run([sys.executable, "-m", "rarerank", *words], cwd=folder, check=True, capture_output=True)
            return time.perf_counter() - start

        table.write_csv(Path(folder, "all.csv"))
        for name, first in (("new", 0), ("old", 20_000)):
            table.slice(first, 20_000).write_csv(Path(folder, "some.csv"))
            seconds("fit", "some.csv", "-t", "label", "-o", name)
        each = ("", "--by shop", "--by column_0", "--against old")
        best = [min(seconds("evaluate", "new", "all.csv", *options.split()) for _ in range(3)) for options in each]
    return [
        {"options": one or "none", "seconds": own, "ratio": own / best[0]} for one, own in zip(each, best, strict=True)
    ]


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("part", choices=("claims", "money", "speed"))
    arguments.add_argument("data", nargs="?", type=Path)
    arguments.add_argument("--tables", type=int, default=400)
    asked = arguments.parse_args()
    parts = {"claims": lambda: claims(asked.tables), "money": lambda: money(asked.data / "returns"), "speed": speed}
    rows = parts[asked.part]()
    print(markdown(list(rows[0]), [list(row.values()) for row in rows]))
    record(f"decisions-{asked.part}", rows, list(rows[0])[:1])
