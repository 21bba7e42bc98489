"""Texts as a sparse matrix over hashed terms, which is never formed.

The matrix is the product of two small ones, texts by terms and words by character n-grams. So a word's n-grams are
visited once, however many texts hold the word.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from rarerank.features.words.tokens import NO_TERM, TERMS_A_TOKEN, Tokens
from rarerank.runtime.jit import kernel, summing_kernel

WORD, PAIR, NEAR_PAIR, GRAM = range(4)
# Like the hashes, this is part of the model file's format.
_SPARE_TERMS = 4  # Added to each text's length, so that a text of one word does not count as strongly as a long one.


class Lists(NamedTuple):
    """A sparse matrix. Row i is `factors[i]` times the count of each column in `items[starts[i]:starts[i + 1]]`."""

    starts: np.ndarray  # int64
    items: np.ndarray  # uint32
    factors: np.ndarray  # float32

    def times(self, vector: np.ndarray, rows: np.ndarray) -> np.ndarray:
        out = np.empty(len(rows), np.float32)
        _gather(*self, rows, vector, out)
        return out

    def add_transposed(self, values: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
        _scatter(*self, rows, values.astype(np.float32, copy=False), out)

    def renumbered(self, numbers: np.ndarray) -> "Lists":
        """Columns whose new number is negative are dropped."""
        starts, items = np.zeros_like(self.starts), np.empty_like(self.items)
        _renumber(self.starts, self.items, numbers, starts, items)
        return Lists(starts, items[: starts[-1]].copy(), self.factors)


@dataclass(frozen=True, eq=False)
class Bag:
    """The terms of some rows' texts. With several columns, text `column * n_rows + row` is that row's cell."""

    n_rows: int
    n_columns: int
    keys: np.ndarray  # each term's hash
    kinds: np.ndarray  # WORD, PAIR, NEAR_PAIR or GRAM
    terms: Lists  # texts by terms
    words: np.ndarray  # the terms that are words
    grams: Lists  # those words by the terms that are their n-grams
    tokens: Tokens
    last_tokens: np.ndarray  # for each term but the n-grams, a token at which it ends

    @classmethod
    def of(cls, columns: list[pl.Series]) -> Self:
        return cls.of_tokens(Tokens.of(pl.concat(columns)), np.arange(len(columns)))

    @classmethod
    def of_tokens(cls, tokens: Tokens, salts: np.ndarray) -> Self:
        """Each column has one of `salts`, which keeps its words apart from the others'. N-grams are shared."""
        numbering = Numbering()
        ids = numbering.add(tokens.term_keys(salts).ravel())
        places = np.full(numbering.count, NEAR_PAIR)  # NO_TERM keeps this, and so is no word.
        starts = _damp_repeats(tokens.starts * TERMS_A_TOKEN, ids, places)
        kinds = np.minimum(places % TERMS_A_TOKEN, NEAR_PAIR).astype(np.uint8)
        words = np.flatnonzero(kinds == WORD)
        gram_starts, gram_keys = tokens.gram_keys(places[words] // TERMS_A_TOKEN)
        gram_ids = numbering.add(gram_keys)
        kinds = np.append(kinds, np.full(numbering.count - len(kinds), GRAM, np.uint8))
        terms = Lists(starts, ids[: starts[-1]], _unit_length(np.diff(starts) + _SPARE_TERMS))
        grams = Lists(gram_starts, gram_ids, _unit_length(np.maximum(np.diff(gram_starts), 1)))
        last_tokens = np.pad(places // TERMS_A_TOKEN, (0, numbering.count - len(places)))
        return cls(
            len(terms.factors) // len(salts),
            len(salts),
            numbering.keys(),
            kinds,
            terms,
            words,
            grams,
            tokens,
            last_tokens,
        )

    @cached_property
    def _ascending(self) -> tuple[np.ndarray, np.ndarray]:
        both = np.sort(self.keys.astype(np.uint64) << np.uint64(32) | np.arange(len(self.keys), dtype=np.uint64))
        return (both >> np.uint64(32)).astype(np.uint32), both.astype(np.uint32).astype(np.intp)

    def find(self, keys: np.ndarray) -> np.ndarray:
        """The term of each key, or -1."""
        ascending, terms = self._ascending
        places = np.searchsorted(ascending, keys)
        return np.where(ascending.take(places, mode="clip") == keys, terms.take(places, mode="clip"), -1)

    @cached_property
    def columns_of_phrases(self) -> np.ndarray:
        """The column of each word and each pair of adjacent words, and -1 for the other terms."""
        columns = (np.searchsorted(self.tokens.starts, self.last_tokens, side="right") - 1) // self.n_rows
        return np.where(self.kinds <= PAIR, columns, -1)

    def spelling(self, term: int) -> str:
        last = int(self.last_tokens[term])
        return " ".join(self.tokens.spelling(last - int(self.kinds[term] == PAIR), last).split())

    def texts_of(self, rows: np.ndarray) -> np.ndarray:
        return (np.arange(self.n_columns)[:, None] * self.n_rows + rows).ravel()

    def with_grams(self, weights: np.ndarray) -> np.ndarray:
        """Each term's weight, where a word's includes those of its n-grams."""
        whole = weights.copy()
        whole[self.words] += self.grams.times(weights, np.arange(len(self.words)))
        return whole

    def scores(self, weights: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """[columns, rows]: the matrix times `weights`, column by column."""
        return self.terms.times(self.with_grams(weights), self.texts_of(rows)).reshape(self.n_columns, -1)

    def sums(self, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The transposed matrix times one value for each of `rows`."""
        sums = np.zeros(len(self.keys), np.float32)
        self.terms.add_transposed(np.tile(values, self.n_columns), self.texts_of(rows), sums)
        self.grams.add_transposed(sums[self.words], np.arange(len(self.words)), sums)
        return sums

    def counts(self, rows: np.ndarray, values: np.ndarray | None = None, units: np.ndarray | None = None) -> np.ndarray:
        """For each term, how many of `rows` hold it, or the sum of their `values`. An n-gram counts once for each word.

        Neighbouring rows that share one of `units` count as one.
        """
        counts, words = np.zeros(len(self.keys), np.float32), np.arange(len(self.words))
        values = np.tile(np.ones(len(rows)) if values is None else values, self.n_columns).astype(np.float32)
        owners = np.tile(rows if units is None else units, self.n_columns).astype(np.int64)
        _count(self.terms.starts, self.terms.items, self.texts_of(rows), owners, values, counts)
        _count(self.grams.starts, self.grams.items, words, words, counts[self.words], counts)
        return counts

    def without_rare_terms(self, fewest_rows: int) -> Self:
        return self._keeping(self.counts(np.arange(self.n_rows)) >= fewest_rows)

    def with_only(self, keys: np.ndarray) -> Self:
        kept, terms = np.zeros(len(self.keys), dtype=bool), self.find(keys)
        kept[terms[terms >= 0]] = True
        return self._keeping(kept)

    def _keeping(self, kept: np.ndarray) -> Self:
        """Every word stays too, for the sake of its n-grams."""
        kept[self.words] = kept[NO_TERM] = True
        numbers = np.where(kept, np.cumsum(kept) - 1, -1).astype(np.int32)
        terms, grams, words = self.terms.renumbered(numbers), self.grams.renumbered(numbers), numbers[self.words]
        by_term = {name: getattr(self, name)[kept] for name in ("keys", "kinds", "last_tokens")}
        return replace(self, terms=terms, words=words.astype(np.int64), grams=grams, **by_term)


class Numbering:
    """Numbers keys in the order in which they are first met, with a hash table that doubles when half full."""

    def __init__(self) -> None:
        self._table = np.zeros((1 << 10, 2), np.uint32)  # a key and its number; the number of NO_TERM is 0
        self.count = 1

    def add(self, keys: np.ndarray) -> np.ndarray:
        """Overwrite `keys` with their numbers."""
        done = 0
        while True:
            done, self.count = _number(keys, done, self._table, self.count)
            if done == len(keys):
                return keys
            known, self._table = self.keys(), np.zeros((4 * len(self._table), 2), np.uint32)
            _number(known, 0, self._table, 1)

    def keys(self) -> np.ndarray:
        keys = np.zeros(self.count, np.uint32)
        keys[self._table[:, 1]] = self._table[:, 0]
        return keys


def _unit_length(counts: np.ndarray) -> np.ndarray:
    return (counts**-0.5).astype(np.float32)


@kernel
def _number(keys: np.ndarray, first: int, table: np.ndarray, count: int) -> tuple[int, int]:
    mask = np.uint32(len(table) - 1)
    for at in range(first, len(keys)):
        key = keys[at]
        if key == NO_TERM:
            continue
        slot = key & mask
        while table[slot, 0] != key and table[slot, 0] != NO_TERM:
            slot = (slot + np.uint32(1)) & mask
        if table[slot, 0] == NO_TERM:
            if 2 * count > len(table):
                return at, count
            table[slot, 0], table[slot, 1] = key, count
            count += 1
        keys[at] = table[slot, 1]
    return len(keys), count


@kernel
def _damp_repeats(bounds: np.ndarray, ids: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Keep a term's 1st, 2nd, 4th, 8th... appearance in each text, which takes the logarithm of its count.

    `ids` is compacted in place, `places` gets a position of each term, and the texts' new bounds are returned.
    """
    starts, seen, done = np.zeros_like(bounds), np.zeros(len(places), np.uint32), 0
    for text in range(len(bounds) - 1):
        for at in range(bounds[text], bounds[text + 1]):
            term = ids[at]
            seen[term] += 1
            if term and not seen[term] & (seen[term] - 1):
                ids[done], places[term] = term, at
                done += 1
        starts[text + 1] = done
        for at in range(starts[text], done):
            seen[ids[at]] = 0
    return starts


@kernel
def _renumber(
    starts: np.ndarray, items: np.ndarray, numbers: np.ndarray, new_starts: np.ndarray, new_items: np.ndarray
) -> None:
    done = 0
    for row in range(len(starts) - 1):
        for item in items[starts[row] : starts[row + 1]]:
            new_items[done] = numbers[item]
            done += numbers[item] >= 0
        new_starts[row + 1] = done


@summing_kernel
def _gather(
    starts: np.ndarray, items: np.ndarray, factors: np.ndarray, rows: np.ndarray, vector: np.ndarray, out: np.ndarray
) -> None:
    for place, row in enumerate(rows):
        total = np.float32(0)
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):  # Unsigned indices are quicker.
            total += vector[items[at]]
        out[place] = total * factors[row]


@kernel
def _scatter(
    starts: np.ndarray, items: np.ndarray, factors: np.ndarray, rows: np.ndarray, values: np.ndarray, out: np.ndarray
) -> None:
    for place, row in enumerate(rows):
        value = values[place] * factors[row]
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            out[items[at]] += value


@kernel
def _count(
    starts: np.ndarray, items: np.ndarray, rows: np.ndarray, owners: np.ndarray, values: np.ndarray, out: np.ndarray
) -> None:
    last_owner = np.full(len(out), -1, np.int32)
    for place, row in enumerate(rows):
        value, owner = values[place], np.int32(owners[place])
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            out[items[at]] += value * np.float32(last_owner[items[at]] != owner)
            last_owner[items[at]] = owner
