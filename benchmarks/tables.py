"""Accuracy and CPU time of the default model and its peers, on two-class tables.

    python benchmarks/tables.py                      # on the tables that install from PyPI
    python benchmarks/tables.py --models rarerank    # renews rarerank's rows alone
    python benchmarks/tables.py --folder DIR         # Parquet or CSV files whose label is named `target`

Every model gets the raw table with its text marked as categories, its default settings and one thread.
"""

from collections.abc import Iterator
from pathlib import Path
from time import process_time
from timeit import repeat
from typing import Any

import numpy as np
import pandas as pd
from peers import PEERS, for_peers
from public_tables import folder_tables, public_tables
from records import OURS, parser, record
from sklearn.metrics import average_precision_score, brier_score_loss, f1_score, roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit
from threadpoolctl import threadpool_limits

USUAL_MODELS = [OURS, *(peer for peer in PEERS if peer != "CatBoost, tuned cut")]  # that one takes over an hour
SCORING_RIVAL = "LightGBM"
BATCH_ROWS = 20_000


def splits(labels: pd.Series) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Stratified 70/30 splits. A smaller table has noisier figures and costs less, so it is split more often."""
    count = 5 if len(labels) < 10_000 else 2 if len(labels) < 100_000 else 1
    return StratifiedShuffleSplit(count, test_size=0.3, random_state=0).split(labels, labels)


def build(model: str, table: pd.DataFrame) -> Any:
    if model != OURS:
        return PEERS[model](table)
    from rarerank import RareClassifier

    return RareClassifier(n_jobs=1, random_state=0)


def with_categories(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(dict.fromkeys(table.select_dtypes(exclude=["number", "bool"]), "category"))


def measure(model: str, table: pd.DataFrame, labels: pd.Series) -> dict[str, float]:
    """Means over the table's splits. The time to score and the printed figures are taken on the first alone."""
    table, figures = with_categories(table) if model == OURS else for_peers(table), []
    for train, test in splits(labels):
        estimator, start = build(model, table), process_time()
        estimator.fit(table.iloc[train], labels.iloc[train])
        seconds = process_time() - start
        truth, risk = labels.iloc[test], estimator.predict_proba(table.iloc[test])[:, 1]
        found = {
            "ap": average_precision_score(truth, risk),
            "f1": f1_score(truth, estimator.predict(table.iloc[test])),
            "roc_auc": roc_auc_score(truth, risk),
            "brier": brier_score_loss(truth, risk),
            "cpu_s": seconds,
        }
        if model in (OURS, SCORING_RIVAL) and not figures:
            found["score_s"] = seconds_to_score(estimator, table.sample(BATCH_ROWS, replace=True, random_state=0))
        if model == OURS and not figures:
            found |= excess_of_printed(estimator, found)
        figures.append(found)
    return pd.DataFrame(figures).mean().to_dict()


def seconds_to_score(estimator: Any, batch: pd.DataFrame) -> float:
    return min(repeat(lambda: estimator.predict_proba(batch), timer=process_time, repeat=2, number=1))


def excess_of_printed(estimator: Any, on_new_rows: dict[str, float]) -> dict[str, float]:
    """How far the figures that the fit printed lie above those on the test rows."""
    printed = estimator.assess().figures
    names = {"ap": "average_precision", "f1": "f1"}
    return {f"excess_{ours}": printed[theirs].value - on_new_rows[ours] for ours, theirs in names.items()}


def run(models: list[str], folder: Path | None = None) -> None:
    tables = list(public_tables() if folder is None else folder_tables(folder))
    for model in models:
        if model == OURS:
            for _, table, labels in tables[:3]:  # so that compiling is not timed
                build(model, table).fit(table, labels)
        for name, table, labels in tables:
            with threadpool_limits(1):
                figures = measure(model, table, labels)
            row = {"model": model, "table": name, "rows": len(labels), "positives": labels.sum(), **figures}
            record("tables" if folder is None else folder.resolve().name, [row], ["model", "table"])
            print(f"{model}, {name}: AP {figures['ap']:.3f} in {figures['cpu_s']:.2f} s", flush=True)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--models", nargs="+", choices=[OURS, *PEERS], default=USUAL_MODELS)
    arguments.add_argument("--folder", type=Path, help="its results are kept under its name")
    run(**vars(arguments.parse_args()))
