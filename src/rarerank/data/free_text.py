"""Tell free text from categories and codes, and give compiled loops its bytes."""

from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from rarerank.runtime.jit import kernel

Reading = Literal["category", "words", "both"]

_SAMPLED_ROWS = 2000
_SAMPLED_CHARACTERS = 300
_FEWEST_VALUES = 20  # With fewer distinct values, a category already tells all that their words could.
_LEAST_WORDY = 0.25  # The share of distinct values that must hold several words.
_LEAST_SHARED = 0.1  # The share of distinct values that must have a word in common with another.
_LEAST_REPEATED = 0.5  # The share of rows whose value recurs, at which the values are categories too.
# A letter of a script without spaces counts as a word. Letters that touch a digit are part of a code.
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Extended_Pictographic}]|[\w&&[^_]]+"


class Utf8(NamedTuple):
    """Row i is `data[starts[i] : starts[i + 1]]`."""

    data: np.ndarray  # uint8, read-only
    starts: np.ndarray  # int64


def as_utf8(texts: pl.Series) -> Utf8:
    """A missing value is empty."""
    starts = np.zeros(len(texts) + 1, np.int64)
    np.cumsum(texts.str.len_bytes().fill_null(0).to_numpy(), out=starts[1:])
    return Utf8(np.frombuffer(texts.str.join("").cast(pl.Binary).item(), np.uint8), starts)


def text_reading(texts: pl.Series, forced: bool = False) -> Reading:
    """How to read a column of strings that are neither numbers nor dates. With `forced`, its words are always read.

    >>> text_reading(pl.Series([f"pump {n} is leaking" for n in range(99)]))
    'words'
    >>> text_reading(pl.Series([f"pump {n} is leaking" for n in range(99)] * 5))
    'both'
    >>> text_reading(pl.Series([f"INV-2024-{n}" for n in range(99)]))
    'category'
    """
    texts = texts.drop_nulls()
    texts = texts.filter(texts != "")
    if not forced and not _has_words(texts):
        return "category"
    return "both" if len(texts) and texts.hash().is_duplicated().sum() >= _LEAST_REPEATED * len(texts) else "words"


def _has_words(texts: pl.Series) -> bool:
    distinct = texts.unique()
    if len(distinct) < _FEWEST_VALUES:
        return False
    # Choosing by hash makes the answer independent of the order of the rows.
    sample = distinct.gather(distinct.hash().arg_sort().head(_SAMPLED_ROWS)).str.head(_SAMPLED_CHARACTERS)
    words = pl.DataFrame({"word": sample.str.to_lowercase().str.extract_all(_WORD)}).with_row_index("value")
    words = words.explode("word").filter(~pl.col("word").str.contains(r"\d")).unique()
    wordy = words.filter(pl.len().over("value") > 1)
    shared = wordy.filter(pl.len().over("word") > 1)
    n_wordy, n_shared = wordy["value"].n_unique(), shared["value"].n_unique()
    return n_wordy >= _LEAST_WORDY * len(sample) and n_shared >= _LEAST_SHARED * len(sample)


def text_hashes(texts: pl.Series) -> np.ndarray:
    """A float in [0, 1) that tells texts apart, the same on every machine. Missing and empty texts get NaN."""
    hashes = np.empty(len(texts))
    _hash_rows(*as_utf8(texts), hashes)
    return hashes


@kernel
def _hash_rows(data: np.ndarray, starts: np.ndarray, hashes: np.ndarray) -> None:
    for row in range(len(hashes)):
        state = np.uint64(1)
        for byte in data[starts[row] : starts[row + 1]]:
            state = (state ^ (state >> np.uint64(32)) ^ np.uint64(byte)) * np.uint64(0x9E3779B97F4A7C15)
        hashes[row] = (state >> np.uint64(11)) / 2.0**53 if starts[row + 1] > starts[row] else np.nan
