"""Set the figures that a fit prints beside those on new rows, and measure how often their intervals cover.

    python benchmarks/honesty.py DATA_DIR       # Parquet tables with a 0/1 column named target
    python benchmarks/honesty.py --simulated 200

A real table is split 70/30. Its test rows are noisy too, so a figure counts as covered when the interval for the
difference, built from both intervals, holds zero. A simulated population gives so many new rows that their noise is
slight; each is also fitted with shuffled labels. Exits with 1 if F1 or AP is flattered by 0.01 or more on average.
"""

import argparse
import math
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from paper_tables import print_table
from simulated import Population
from sklearn.model_selection import StratifiedShuffleSplit

from rarerank import RareClassifier, RareRankWarning
from rarerank.metrics import HEADINGS, Assessment, Figure

FIGURES = ("f1", "average_precision", "recall", "precision", "flag_rate", "roc_auc", "brier")
TARGETS = FIGURES[:2]
MOST_FLATTERY = 0.01

Pair = tuple[Assessment, Assessment]  # as printed, and on new rows


def real_pairs(path: Path, options: argparse.Namespace) -> Iterator[Pair]:
    table = pl.read_parquet(path)
    X, y = table.drop("target"), table["target"].to_numpy().astype(int)
    for train, test in StratifiedShuffleSplit(options.splits, test_size=0.3, random_state=0).split(y, y):
        model = classifier(options, 0).fit(X[train], y[train])
        yield model.assess(), model.assess(X[test], y[test])


def simulated_pairs(options: argparse.Namespace) -> list[Pair]:
    pairs, fooled = [], 0
    for seed in range(options.simulated):
        rng = np.random.default_rng(seed)
        population = Population.random(rng)
        X, y = population.sample(options.rows, rng)
        model = classifier(options, seed).fit(X, y)
        pairs.append((model.assess(), model.assess(*population.future(rng, 20_000))))
        fooled += bool(classifier(options, seed).fit(X, rng.permutation(y)).assess().beats_chance)
    print(f"With shuffled labels, {options.simulated - fooled} of {options.simulated} say 'no better than chance'.")
    return pairs


def classifier(options: argparse.Namespace, seed: int) -> RareClassifier:
    return RareClassifier(options.ranker, n_jobs=options.jobs, random_state=seed)


def is_covered(printed: Figure, new: Figure) -> bool:
    lower, higher = sorted((printed, new), key=lambda figure: figure.value)
    return higher.value - lower.value <= math.hypot(lower.high - lower.value, higher.value - higher.low)


def defined(pairs: list[Pair], name: str) -> list[tuple[Figure, Figure]]:
    both = ((printed.figures[name], new.figures[name]) for printed, new in pairs)
    return [(printed, new) for printed, new in both if printed and new]


def means(pairs: list[Pair], name: str) -> np.ndarray:
    return np.mean([[one.value for one in both] for both in defined(pairs, name)], axis=0)


def summarise(tables: list[list[Pair]]) -> bool:
    """Print each figure's means over the tables. True if a target is missed."""
    rows, flattered = [], False
    for name in FIGURES:
        values = np.array([means(pairs, name) for pairs in tables if defined(pairs, name)])
        excess = values[:, 0] - values[:, 1]
        covered = [is_covered(*both) for pairs in tables for both in defined(pairs, name)]
        error = excess.std(ddof=1) / len(excess) ** 0.5
        difference = f"{excess.mean():+.3f} ± {error:.3f}"
        rows.append([HEADINGS[name], *values.mean(axis=0), difference, f"{sum(covered)} of {len(covered)}"])
        flattered |= name in TARGETS and excess.mean() >= MOST_FLATTERY
    print_table("Means", ["Figure", "Printed", "New rows", "Excess ± standard error", "Covered"], rows)
    return flattered


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("data", type=Path, nargs="?")
    source.add_argument("--simulated", type=int, help="the number of populations")
    parser.add_argument("--splits", type=int, default=1, help="of each real table")
    parser.add_argument("--rows", type=int, default=1000, help="in each simulated table")
    parser.add_argument("--ranker", default="auto")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    warnings.simplefilter("ignore", RareRankWarning)

    if options.simulated:
        sys.exit(int(summarise([[pair] for pair in simulated_pairs(options)])))
    tables = {path.stem: list(real_pairs(path, options)) for path in sorted(options.data.glob("*.parquet"))}
    rows = ([name, *(mean for key in TARGETS for mean in means(pairs, key))] for name, pairs in tables.items())
    print_table("Each table", ["Table", "F1, printed", "F1, test rows", "AP, printed", "AP, test rows"], rows)
    sys.exit(int(summarise(list(tables.values()))))


if __name__ == "__main__":
    main()
