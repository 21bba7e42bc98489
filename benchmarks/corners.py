"""Simulated tables of awkward shapes, and the cost of true monotone constraints. Times are CPU seconds on one thread.

python benchmarks/corners.py [--cases many_classes wide_svm sparse_words constraints]
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import numpy as np
from records import parser, record
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from rarerank import RankSVM, RareClassifier

Figures = Iterator[tuple[str, float]]
DEFAULT = RareClassifier(n_jobs=1, random_state=0)


def seconds_to_fit(model: Any, X: Any, y: np.ndarray) -> float:
    clone(model).fit(X[: X.shape[0] // 8], y[: len(y) // 8])  # so that compiling is not timed
    start = process_time()
    model.fit(X, y)
    return process_time() - start


def rare_labels(signal: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    risk = signal / signal.std() + noise * rng.normal(size=len(signal))
    return risk > np.quantile(risk, 0.96)


def word_matrix(n_rows: int, n_words: int, rng: np.random.Generator) -> Any:
    """TF-IDF of 40 words a row, drawn by Zipf's law."""
    rows, words = np.repeat(np.arange(n_rows), 40), n_words ** rng.random(40 * n_rows) - 1
    counts = sparse.csr_matrix((np.ones(len(rows)), (rows, words.astype(int))), (n_rows, n_words))
    return TfidfTransformer().fit_transform(counts)


def many_classes() -> Figures:
    shape = {"n_informative": 10, "n_redundant": 0, "n_classes": 100, "n_clusters_per_class": 1, "class_sep": 2}
    (X, y), model = make_classification(10_000, 12, random_state=0, **shape), clone(DEFAULT)
    yield "100 classes, 5,000 x 12: seconds", seconds_to_fit(model, X[:5000], y[:5000])
    yield "100 classes, 5,000 x 12: macro F1", f1_score(y[5000:], model.predict(X[5000:]), average="macro")
    with TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model")
        yield "100 classes, 5,000 x 12: megabytes", path.stat().st_size / 1e6


def wide_svm() -> Figures:
    rng = np.random.default_rng(0)
    matrices = {"sparse": word_matrix(200_000, 50_000, rng), "dense": rng.normal(size=(10_000, 3000))}
    for kind, X in matrices.items():
        y = rare_labels(X @ rng.normal(size=X.shape[1]), 0.7, rng)
        for model in (RankSVM(n_jobs=1), LinearSVC()):
            yield f"{kind} {X.shape[0]:,} x {X.shape[1]:,}: {type(model).__name__} seconds", seconds_to_fit(model, X, y)


def sparse_words() -> Figures:
    rng = np.random.default_rng(0)
    y = rare_labels((X := word_matrix(3900, 10_725, rng)) @ rng.normal(size=X.shape[1]), 0.5, rng)
    for model in (clone(DEFAULT), LogisticRegression()):
        yield f"TF-IDF 3,900 x 10,725: {type(model).__name__} seconds", seconds_to_fit(model, X, y)


def constraints() -> Figures:
    """The risk truly rises with the first two columns and falls with the third."""
    truths = {
        "smooth": lambda X: X[:, 0] + np.tanh(2 * X[:, 1]) - X[:, 2] + np.sin(2 * X[:, 3]),
        "steps": lambda X: 1.0 * (X[:, 0] > 1) + (X[:, 1] > 0) * (X[:, 3] > 0) + (X[:, 2] < -1),
        "products": lambda X: (X[:, 0] + X[:, 1]) * np.abs(X[:, 3]) - X[:, 2] + X[:, 4] * X[:, 5],
    }
    for name, truth in truths.items():
        costs = []
        for seed, n_rows in enumerate([2000, 2000, 6000, 20_000]):
            X = (rng := np.random.default_rng(seed)).normal(size=(n_rows + 40_000, 8))
            y = rare_labels(truth(X), 0.6, rng)
            models = clone(DEFAULT), clone(DEFAULT).set_params(monotone={0: 1, 1: 1, 2: -1})
            risks = [model.fit(X[:n_rows], y[:n_rows]).decision_function(X[n_rows:]) for model in models]
            costs.append(np.subtract(*(average_precision_score(y[n_rows:], risk) for risk in risks)))
        yield f"true constraints, {name}: AP lost", float(np.mean(costs))


CASES: dict[str, Callable[[], Figures]] = {
    one.__name__: one for one in (many_classes, wide_svm, sparse_words, constraints)
}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--cases", nargs="+", choices=list(CASES), default=list(CASES))
    for case in arguments.parse_args().cases:
        with threadpool_limits(1):
            for figure, value in CASES[case]():
                record("corners", [{"figure": figure, "value": value}], ["figure"])
                print(f"{figure}: {value:.4g}", flush=True)
