"""The experiments of Cruz et al. 2016, and the same with every method's threshold tuned.

    python benchmarks/cruz2016.py                                   # on the tables that install from PyPI
    python benchmarks/cruz2016.py --models ranking default         # renews rarerank's rows alone
    python benchmarks/cruz2016.py --folder DIR --splits 40 --all    # the whole protocol on your copies: hours

A folder holds CSV files of numbers, named as in the paper, whose label is named `target`.
"""

from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from imblearn.pipeline import make_pipeline
from public_tables import cruz_tables, folder_tables
from records import markdown, parser, record
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import rarerank
from rarerank import remedies
from rarerank.evaluation.difficulty import measure_difficulty
from rarerank.evaluation.trials import ranking_scores
from rarerank.remedies.members import configured

FAMILIES = {"Linear SVM": StandardScaler, "AdaBoost": FunctionTransformer, "Neural network": MinMaxScaler}
METHODS = ["ranking", "no remedy", "weights", "SMOTE", "MSMOTE", "MetaCost"]
DEFAULT = ("RareClassifier", "default")  # as it comes, with no scaling or search
EPOCHS = 1000  # the paper's limit


def build(family: str, method: str, n_positives: int) -> Any:
    if (family, method) == DEFAULT:
        return rarerank.RareClassifier()
    ranker, base = {
        "Linear SVM": (rarerank.RankSVM(), LinearSVC(penalty="l1", dual=False)),
        "AdaBoost": (rarerank.RankBoost(), AdaBoostClassifier(n_estimators=50)),
        "Neural network": (
            rarerank.RankNet(n_steps=EPOCHS, n_networks=1),
            MLPClassifier(activation="logistic", solver="lbfgs", alpha=0.01),
        ),
    }[family]
    neighbours = min(5, n_positives - 1)  # the inner folds of glass hold as few as five positives
    return {
        "ranking": ranker,
        "no remedy": base,
        "weights": remedies.ClassWeighted(base),
        "SMOTE": make_pipeline(remedies.SMOTE(k_neighbors=neighbours), base),
        "MSMOTE": make_pipeline(remedies.MSMOTE(k_neighbors=neighbours), base),
        "MetaCost": remedies.MetaCost(base, n_estimators=50),
    }[method]


def fit(family: str, method: str, X: np.ndarray, y: np.ndarray, settings: dict[str, Any]) -> Any:
    return configured(build(family, method, int(y.sum())), random_state=0, n_jobs=1, **settings).fit(X, y)


def choose_settings(family: str, method: str, X: np.ndarray, y: np.ndarray, search_width: bool) -> dict[str, Any]:
    """By five-fold F1. MetaCost, at 51 fits each time, takes the plain classifier's choice."""
    widths = [{"hidden_layer_sizes": (round(units * X.shape[1]),)} for units in np.linspace(1, 2, 5)]
    if family == "Neural network" and not search_width:
        return widths[2]
    candidates = {"Linear SVM": [{"C": C} for C in (0.01, 0.1, 1, 10, 100)], "Neural network": widths}.get(family)
    method = "no remedy" if method == "MetaCost" else method
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))

    def summed_f1(settings: dict[str, Any]) -> float:
        models = ((fit(family, method, X[train], y[train], settings), held) for train, held in folds)
        return sum(f1_score(y[held], model.predict(X[held])) for model, held in models)

    return max(candidates, key=summed_f1) if candidates else {}


def measure(family: str, method: str, X: np.ndarray, y: np.ndarray, n_splits: int, whole: bool) -> dict[str, float]:
    """One fit serves both cuts. The tuned one is the rankers': the best F1 on the real training rows."""
    figures = []
    for train, test in StratifiedShuffleSplit(n_splits, test_size=0.2, random_state=0).split(X, y):
        scaled = FAMILIES.get(family, FunctionTransformer)().fit(X[train]).transform(X)
        training = family, method, scaled[train], y[train]
        model = fit(*training, choose_settings(*training, whole))
        scores, flagged = ranking_scores(model, scaled), model.predict(scaled[test])
        tuned = flagged if method == "default" else scores[test] > rarerank.best_threshold(y[train], scores[train])
        figures.append([f1_score(y[test], flagged), f1_score(y[test], tuned), roc_auc_score(y[test], scores[test])])
    return dict(zip(("f1", "f1_tuned", "roc_auc"), np.mean(figures, axis=0), strict=True))


def run(methods: list[str], folder: Path | None, splits: int, whole: bool) -> None:
    rows = []
    for name, table, labels in cruz_tables() if folder is None else folder_tables(folder):
        X, y = table.to_numpy(float), labels.to_numpy()
        difficulty = measure_difficulty(X, y)
        facts = {"table": name, "imbalance_ratio": difficulty.imbalance_ratio, "overlap": difficulty.overlap}
        for family, method in [*product(FAMILIES, METHODS), DEFAULT]:
            if method in methods:
                with threadpool_limits(1):
                    figures = measure(family, method, X, y, splits, whole)
                rows.append({"family": family, "method": method, **facts, "splits": splits, **figures})
    record("cruz2016" if folder is None else "cruz2016-folder", rows, ["family", "method", "table"])
    summary = []
    for names, one in pd.DataFrame(rows).groupby(["family", "method"], sort=False):
        correlations = one[["imbalance_ratio", "overlap"]].corrwith(one["f1"], method="spearman")
        summary.append([*names, *one[["f1", "f1_tuned", "roc_auc"]].mean(), *correlations])
    print(markdown(["Family", "Method", "F1", "F1, cut tuned", "ROC AUC", "ρ with IR", "ρ with overlap"], summary))


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--models", nargs="+", choices=[*METHODS, "default"])
    arguments.add_argument("--folder", type=Path)
    arguments.add_argument("--splits", type=int, default=10)
    arguments.add_argument("--all", action="store_true", help="add MetaCost, and the search of the network's width")
    given = arguments.parse_args()
    usual = [method for method in [*METHODS, "default"] if given.all or method != "MetaCost"]
    run(given.models or usual, given.folder, given.splits, given.all)
