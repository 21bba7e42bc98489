"""The experiments of Kubat, Holte and Matwin 1997: the g-mean as the negatives grow.

    python benchmarks/kubat1997.py                 # the Gaussian testbed, and the example table
    python benchmarks/kubat1997.py --folder DIR    # your oil.csv, euthyroid.csv and hypothyroid.csv

An unpruned entropy tree stands in for C4.5.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from imblearn.metrics import geometric_mean_score
from public_tables import folder_tables, rarer_label
from records import EXAMPLE, markdown, parser, record
from sklearn.impute import SimpleImputer
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier

from rarerank import Shrink

Fold = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # training rows and labels, test rows and labels
LEARNERS = {
    "Tree": DecisionTreeClassifier(criterion="entropy", random_state=0),
    "1-NN": make_pipeline(SimpleImputer(), MinMaxScaler(), KNeighborsClassifier(1)),
    "Shrink()": Shrink(pos_label=1),
    "Shrink(importance=1)": Shrink(importance=1.0, pos_label=1),
}
# The positives drawn, the counts of negatives, and the folds.
DOMAINS = {
    "oil": (41, (160, 320, 480, 640, 896), 8),
    "euthyroid": (240, range(480, 2401, 480), 5),
    "hypothyroid": (120, range(360, 2281, 480), 5),
}
TESTBED_DRAWS, DRAWS = 24, 3


def testbed() -> Iterator[tuple[str, int, list[Fold]]]:
    def gaussians(rng: np.random.Generator, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = np.vstack([rng.normal(size=(counts[0], 2)), rng.normal([2, 0], 2, size=(counts[1], 2))])
        return rows, np.repeat([1, 0], counts)

    for n_negatives in (50, 100, 200, 400, 800):
        counts, rngs = np.array([50, n_negatives]), map(np.random.default_rng, range(TESTBED_DRAWS))
        yield "Gaussian testbed", n_negatives, [(*gaussians(rng, counts), *gaussians(rng, 10 * counts)) for rng in rngs]


def sampled(name: str, table: pd.DataFrame, labels: pd.Series) -> Iterator[tuple[str, int, list[Fold]]]:
    n_positives, negatives, n_folds = DOMAINS[name]
    X, y = table.drop(columns=["x1"] if name == "oil" else []).to_numpy(float), labels.to_numpy()  # x1 leaks the label
    for n_negatives in negatives:
        folds = []
        for rng in map(np.random.default_rng, range(DRAWS)):
            rare, common = (rng.permutation(np.flatnonzero(y == label)) for label in (1, 0))
            rows = np.append(rare[:n_positives], common[:n_negatives])
            splits = ((rows[train], rows[test]) for train, test in StratifiedKFold(n_folds).split(rows, y[rows]))
            folds += [(X[train], y[train], X[test], y[test]) for train, test in splits]
        yield name, n_negatives, folds


def example_table() -> tuple[pd.DataFrame, pd.Series]:
    """As in the paper: without the column that is mostly missing, or the rows that lack an age or a sex."""
    table, labels = rarer_label(pd.read_csv(EXAMPLE).drop(columns="TBG").dropna(subset=["age", "sex"]), "diagnosis")
    return pd.get_dummies(table, drop_first=True), labels


def gmean(learner: Any, folds: list[Fold]) -> float:
    """In per cent, over the folds' pooled decisions, since a fold may hold only a few positives."""
    outcomes = [(test_y, learner.fit(X, y).predict(test_X)) for X, y, test_X, test_y in folds]
    return 100 * geometric_mean_score(*map(np.concatenate, zip(*outcomes, strict=True)))


def run(folder: Path | None) -> None:
    if folder is None:
        experiments = [*testbed(), *sampled("hypothyroid", *example_table())]
    else:
        experiments = [experiment for table in folder_tables(folder) for experiment in sampled(*table)]
    rows = [
        {"domain": domain, "negatives": count} | {name: gmean(learner, folds) for name, learner in LEARNERS.items()}
        for domain, count, folds in experiments
    ]
    record("kubat1997" if folder is None else "kubat1997-folder", rows, ["domain", "negatives"])
    print(markdown(list(rows[0]), [list(row.values()) for row in rows]))


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--folder", type=Path)
    run(arguments.parse_args().folder)
