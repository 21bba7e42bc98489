"""Do the figures that a default fit prints come true where rows depend on one another?

    PYTHONPATH=tests python benchmarks/dependent_rows.py [--logs FOLDER]

Each folder in FOLDER holds a log.parquet with a column `target`, and a task.json with its `time` column, its
`label_delay_days` and its `test_start`.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from dependent_tables import DEPENDENT, independent
from records import parser, record

from rarerank import RareClassifier
from rarerank.metrics import Assessment

FIGURES = ("average_precision", "roc_auc", "recall", "precision")


def figures(kind: str, assessment: Assessment) -> dict[str, float]:
    return {f"{kind}_{name}": getattr(assessment.figures[name], "value", 0.0) for name in FIGURES}


def printed_and_delivered(X: pd.DataFrame, y: np.ndarray, X_new: pd.DataFrame, y_new: np.ndarray) -> dict[str, float]:
    model = RareClassifier(n_jobs=1, random_state=0).fit(X, y)
    return figures("printed", model.assess()) | figures("new", model.assess(X_new, y_new))


def simulated(seeds: int) -> list[dict[str, object]]:
    rows = []
    for table in DEPENDENT:
        rngs = map(np.random.default_rng, range(seeds))
        runs = pd.DataFrame(printed_and_delivered(*table(rng), *table(rng, new=True)) for rng in rngs)
        rows.append({"kind": "simulated", "table": table.__name__, **runs.mean()})
    return rows


def logs(folder: Path) -> list[dict[str, object]]:
    rows = []
    for path in sorted(folder.glob("*/task.json")):
        task, log = json.loads(path.read_text()), pd.read_parquet(path.parent / "log.parquet")
        y, start = log.pop("target").to_numpy().astype(int), pd.Timestamp(task["test_start"])
        known = (log[task["time"]] + pd.Timedelta(days=task["label_delay_days"]) <= start).to_numpy()
        later = (log[task["time"]] >= start).to_numpy()
        both = printed_and_delivered(log[known], y[known], log[later], y[later])
        rows.append({"kind": "log", "table": path.parent.name, **both})
    return rows


def false_alarms(n_tables: int) -> float:
    quick = RareClassifier("boost", cv=2, n_jobs=1, random_state=0)
    tables = (independent(np.random.default_rng(seed), 500 * 3 ** (seed % 4)) for seed in range(n_tables))
    return float(np.mean([bool(quick.fit(*table).model_.dependence.found) for table in tables]))


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--logs", type=Path)
    options.add_argument("--seeds", type=int, default=20)
    given = options.parse_args()
    results = simulated(given.seeds) + (logs(given.logs) if given.logs else [])
    record("dependent_rows", results, ["kind", "table"])
    print(pd.DataFrame(results).round(3).to_string(index=False))
    print(f"Dependence is reported on {false_alarms(10 * given.seeds):.1%} of the independent tables.")
