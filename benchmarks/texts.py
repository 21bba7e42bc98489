"""Tables with free text: average precision, the printed figure and CPU time, beside TF-IDF and logistic regression.

python benchmarks/texts.py FOLDER      each FOLDER/*.parquet, whose label is the column `target`
python benchmarks/texts.py --rows N    time and peak memory on N simulated texts of 200 characters
"""

import resource
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import records
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from rarerank import RareClassifier
from rarerank.data.schema import Schema

PEER = "tfidf+logistic"


def peer(X: pd.DataFrame) -> Any:
    """Words, word pairs and character n-grams of the columns that rarerank reads as free text, beside the others."""
    texts, numbers = list(X.columns[Schema.learn(X).word_columns]), list(X.select_dtypes("number"))
    kinds = [{"ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (2, 5)}]
    encoder = make_column_transformer(
        *[(TfidfVectorizer(min_df=2, sublinear_tf=True, **kind), name) for name in texts for kind in kinds],
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numbers),
        remainder=OneHotEncoder(handle_unknown="ignore"),
        sparse_threshold=1,
    )
    return make_pipeline(encoder, LogisticRegression(C=3, solver="liblinear", dual=True, max_iter=200))


def measure(path: Path, name: str) -> dict[str, Any]:
    X, trials = pd.read_parquet(path), []
    y = X.pop("target").to_numpy()
    if name == PEER:
        X = X.assign(**{column: X[column].astype(object).fillna("") for column in X.select_dtypes(exclude="number")})
    for train, test in StratifiedShuffleSplit(2, test_size=0.3, random_state=0).split(X, y):
        model, start = peer(X) if name == PEER else RareClassifier(n_jobs=1, random_state=0), time.process_time()
        scores = model.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])[:, 1]
        spent, printed = (
            time.process_time() - start,
            np.nan if name == PEER else model.assess().figures["average_precision"].value,
        )
        trials.append({"ap": average_precision_score(y[test], scores), "printed_ap": printed, "cpu_s": spent})
    return {"table": path.stem, "model": name, **pd.DataFrame(trials).mean()}


def simulated(n_rows: int, rate: float = 0.04, part_rows: int = 20_000) -> tuple[pl.DataFrame, np.ndarray]:
    """Words are drawn by Zipf's law, and a positive holds a few from a list of its own."""
    rng = np.random.default_rng(0)
    letters = np.array(list("abcdefghijklmnopqrstuvwxyz"))
    words = pl.Series(["".join(rng.choice(letters, size)) for size in rng.integers(2, 9, 100_000)])
    y, parts = rng.random(n_rows) < rate, []
    for start in range(0, n_rows, part_rows):
        positive = y[start : start + part_rows, None]
        drawn = (len(words) ** rng.random((len(positive), 34))).astype(int) - 1
        drawn = np.where(positive & (rng.random(drawn.shape) < 0.08), rng.integers(1000, 1500, drawn.shape), drawn)
        parts.append(words.gather(drawn.ravel()).reshape(drawn.shape).arr.join(" "))
    return pl.DataFrame({"text": pl.concat(parts)}), y


def main() -> None:
    parser = records.parser(__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--models", nargs="+", default=[records.OURS, PEER], choices=[records.OURS, PEER])
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    RareClassifier().fit(*simulated(3000))  # so that compiling is not timed
    if arguments.folder is None:
        (X, y), start = simulated(arguments.rows), time.process_time()
        RareClassifier(random_state=0).fit(X, y)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts in kilobytes
        print(f"{len(y):,} rows: {time.process_time() - start:.0f} CPU seconds, {peak:.2f} GB with the table")
        return
    rows = [measure(path, name) for path in sorted(arguments.folder.glob("*.parquet")) for name in arguments.models]
    records.record("texts", rows, ["table", "model"])
    table = pd.DataFrame(rows).pivot(index="table", columns="model")
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(3).to_string())


if __name__ == "__main__":
    main()
