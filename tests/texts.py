"""Small tables with free text."""

import numpy as np
import polars as pl

_LETTERS = np.random.default_rng(0).choice(list("bcdfghjmnpqvwxz"), (600, 6))
FILLER = np.array(["".join(letters) for letters in _LETTERS])


def filler(rng, n_rows, words=FILLER[:300], length=8):
    return [" ".join(row) for row in rng.choice(words, (n_rows, length))]


def notes(n_rows=800, seed=0, signal="oil leak", rate=0.1):
    """Nine positives in ten hold the signal, and one negative in a hundred."""
    rng = np.random.default_rng(seed)
    y = rng.random(n_rows) < rate
    marked = rng.random(n_rows) < np.where(y, 0.9, 0.01)
    texts = [f"{text} {signal}" if mark else text for text, mark in zip(filler(rng, n_rows), marked, strict=True)]
    return pl.DataFrame({"note": texts, "size": rng.normal(size=n_rows)}), y.astype(int)
