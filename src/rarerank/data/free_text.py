"""Tell free text from categories and codes, and give compiled loops its bytes."""

from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from rarerank.runtime.jit import kernel

Reading = Literal["category", "words", "both"]

_HASHED_ROWS = 16_384  # at a time, since their bytes are copied
_SAMPLED_VALUES = 1000
_SAMPLED_CHARACTERS = 120
_FEWEST_VALUES = 20  # With fewer distinct values, nothing can be told about them.
_FEWEST_CATEGORIES = 60  # Fewer categories than this share too few words to learn from.
_SCARCE_ROWS = 10  # A category with fewer rows has no rate of its own, and may borrow one through its words.
_LEAST_SCARCE = 0.03  # The share of rows in such categories at which that is worth the time.
_LEAST_REPEATED = 0.5  # The share of rows whose value recurs, at which the values are categories too.
_LONGEST_CATEGORY = 80  # In bytes, on average. Longer texts that recur are copies, and no model should store them.
_LEAST_WORDY = 0.25  # The share of distinct values that must be made of words, and share one with another value.
_TEMPLATE = 0.9  # A word in more of the values than this is a fixed part of a code, as in "INV-2024-17".
_WORDS_OF_PROSE = 3  # A value with so many words before spaces is no code, even if it follows a template.
_STEM = 4  # Words that start or end with the same so many letters are related. Random letters almost never do.
# A letter of a script without spaces counts as a word, and so does an emoji.
_SIGN = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Extended_Pictographic}"
_WORD = rf"[{_SIGN}]|[\w--[_{_SIGN}]]+"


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

    >>> notes = [f"{part} {fault} at {n}" for part in ("pump", "fan") for fault in ("hot", "off") for n in range(20)]
    >>> text_reading(pl.Series(notes)), text_reading(pl.Series(notes * 5)), text_reading(pl.Series(notes * 50))
    ('words', 'both', 'category')
    >>> text_reading(pl.Series([f"INV-NORTH-{n}" for n in range(99)]))
    'category'
    """
    tally = texts.filter(texts != "").alias("value").value_counts()
    values, counts = tally["value"], tally["count"].to_numpy()
    n_bytes = int(values.str.len_bytes().sum())
    if not forced and (is_plain_category(counts, n_bytes) or not _are_words(values)):
        return "category"
    return "both" if _recur(counts, n_bytes) else "words"


def is_plain_category(counts: np.ndarray, n_bytes: int) -> bool:
    """Whether the distinct values' counts and total length settle it, without a look at their words."""
    return len(counts) < _FEWEST_VALUES or (_recur(counts, n_bytes) and not _is_messy(counts))


def _recur(counts: np.ndarray, n_bytes: int) -> bool:
    """Whether the values are short and repeated, as categories are."""
    is_short = n_bytes <= _LONGEST_CATEGORY * len(counts)
    return is_short and counts[counts > 1].sum() >= _LEAST_REPEATED * max(counts.sum(), 1)


def _is_messy(counts: np.ndarray) -> bool:
    others = np.sort(counts)[:-1]  # The commonest value is often a way of saying nothing, such as "no remarks".
    return len(counts) >= _FEWEST_CATEGORIES and others[others < _SCARCE_ROWS].sum() >= _LEAST_SCARCE * others.sum()


def _are_words(values: pl.Series) -> bool:
    """Whether many of these distinct values share a stem with another, and are more than a code with a prefix."""
    # Choosing by hash makes the answer independent of the order of the rows.
    sample = values.gather(np.argsort(values.hash().to_numpy())[:_SAMPLED_VALUES]).str.head(_SAMPLED_CHARACTERS)
    word = pl.col("word")
    is_prose = sample.str.count_matches(r"\p{L}{2}\s") >= _WORDS_OF_PROSE
    words = pl.DataFrame({"word": sample.str.to_lowercase().str.extract_all(_WORD), "is_prose": is_prose})
    words = words.with_row_index("value")
    words = words.explode("word").drop_nulls().with_columns(is_code=word.str.contains(r"\d"))
    words = words.with_columns(has_code=pl.col("is_code").any().over("value")).filter(~pl.col("is_code")).unique()
    words = words.filter(pl.col("is_prose") | (pl.len().over("word") <= _TEMPLATE * len(sample)))
    is_alone = (pl.len().over("value") == 1) & (pl.col("has_code") | (word.str.len_chars() <= _STEM))
    is_shared = word.str.head(_STEM).is_duplicated() | word.str.tail(_STEM).is_duplicated()
    return words.filter(~is_alone & is_shared)["value"].n_unique() >= _LEAST_WORDY * len(sample)


def text_hashes(texts: pl.Series) -> np.ndarray:
    """A float in [0, 1) that tells texts apart, the same on every machine. Missing and empty texts get NaN."""
    hashes = np.empty(len(texts))
    for start in range(0, len(texts), _HASHED_ROWS):
        _hash_rows(*as_utf8(texts.slice(start, _HASHED_ROWS)), hashes[start : start + _HASHED_ROWS])
    return hashes


def text_hash(text: str) -> float:
    """As `text_hashes`, for one text and without the cost of a Series."""
    data, hashes = np.frombuffer(text.encode(), np.uint8), np.empty(1)
    _hash_rows(data, np.array([0, len(data)], np.int64), hashes)
    return float(hashes[0])


@kernel
def _hash_rows(data: np.ndarray, starts: np.ndarray, hashes: np.ndarray) -> None:
    for row in range(len(hashes)):
        state = np.uint64(1)
        for byte in data[starts[row] : starts[row + 1]]:
            state = (state ^ (state >> np.uint64(32)) ^ np.uint64(byte)) * np.uint64(0x9E3779B97F4A7C15)
        hashes[row] = (state >> np.uint64(11)) / 2.0**53 if starts[row + 1] > starts[row] else np.nan
