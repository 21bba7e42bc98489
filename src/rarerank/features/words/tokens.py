"""Cut text into tokens, and hash its terms: words, pairs of nearby words, and character n-grams.

A model file holds these hashes, so the rules here are part of its format.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from rarerank.data.free_text import as_utf8
from rarerank.runtime.jit import kernel

TERMS_A_TOKEN = 4  # The word itself, and its pair with each of the three words before it.
NO_TERM = 0
_SHORTEST_GRAM, _LONGEST_GRAM = 3, 4
_SPACE, _LETTER, _SIGN = range(3)
# These ranges are fixed, since Unicode's own tables change with the version of Python.
_SIGNS = (
    *((0x21, 0x2F), (0x3A, 0x40), (0x5B, 0x60), (0x7B, 0xBF), (0xD7, 0xD7), (0xF7, 0xF7)),  # Latin punctuation
    *((0x60C, 0x60D), (0x61B, 0x61F), (0x6D4, 0x6D4), (0x964, 0x965), (0xF0B, 0xF14), (0x1361, 0x1368)),  # other stops
    (0x2010, 0x2BFF),  # punctuation, currencies, arrows and older emoji
    *((0x2E00, 0x9FFF), (0xF900, 0xFAFF), (0xFF00, 0xFFFF)),  # Chinese and Japanese, which have no spaces
    (0x1F000, 0x1FFFF),  # emoji; the last entry also stands for all later characters
)
_SPACES = ((0, 0x20), (0x7F, 0xA0), (0x2000, 0x200B), (0x200D, 0x200F), (0x2028, 0x202F), (0xFE00, 0xFE0F))
_CHARACTER_KINDS = np.full(0x20000, _LETTER, np.uint8)
for _kind, _ranges in ((_SIGN, _SIGNS), (_SPACE, _SPACES)):
    for _first, _last in _ranges:
        _CHARACTER_KINDS[_first : _last + 1] = _kind


class Tokens(NamedTuple):
    """A token is a run of letters and digits, or one sign: a punctuation mark, an emoji or a Chinese character.

    >>> tokens = Tokens.of(pl.Series(["Café's NOT good", None, "很差👎"]))
    >>> [tokens.spelling(token, token) for token in range(8)], tokens.starts.tolist()
    (['café', "'", 's', 'not', 'good', '很', '差', '👎'], [0, 5, 5, 8])
    """

    characters: np.ndarray  # the code points of all the texts
    starts: np.ndarray  # each text's first token, and then the number of tokens
    begins: np.ndarray  # each token's first character
    ends: np.ndarray

    @classmethod
    def of(cls, texts: pl.Series) -> "Tokens":
        data, bounds = as_utf8(texts.str.normalize("NFKC").str.to_lowercase())
        characters, starts = np.empty(len(data), np.uint32), np.zeros(len(bounds), np.int64)
        begins, ends = np.empty((2, len(data)), np.int64)
        _cut(data, bounds, _CHARACTER_KINDS, characters, starts, begins, ends)
        return cls(characters, starts, begins[: starts[-1]], ends[: starts[-1]])

    def spelling(self, first: int, last: int) -> str:
        """The text from one token to another, in lower case."""
        return self.characters[self.begins[first] : self.ends[last]].tobytes().decode("utf-32-le")

    def term_keys(self, salts: np.ndarray) -> np.ndarray:
        """[tokens, TERMS_A_TOKEN]. The texts are equally many of each salt, and different salts share no term."""
        keys = np.zeros((len(self.begins), TERMS_A_TOKEN), np.uint32)
        _hash_terms(*self, np.repeat(salts, (len(self.starts) - 1) // len(salts)), keys)
        return keys

    def gram_keys(self, tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where each token's n-grams start, and their keys. The spaces around a token count as characters.

        All digits count as 0, or the start of a serial number would tell where its row lay in a sorted file.
        """
        begins, ends = self.begins[tokens], self.ends[tokens]
        sizes = np.arange(_SHORTEST_GRAM, _LONGEST_GRAM + 1)[:, None]
        counts = np.maximum(ends - begins + 3 - sizes, 0).sum(axis=0) * (ends - begins > 1)
        starts = np.append(0, np.cumsum(counts))
        keys = np.empty(starts[-1], np.uint32)
        _hash_grams(self.characters, begins, ends, starts, keys)
        return starts, keys


@kernel
def _cut(
    data: np.ndarray,
    bounds: np.ndarray,
    kinds: np.ndarray,
    characters: np.ndarray,
    starts: np.ndarray,
    begins: np.ndarray,
    ends: np.ndarray,
) -> None:
    n_characters, n_tokens = 0, 0
    for text in range(len(bounds) - 1):
        at, previous = bounds[text], _SPACE
        while at < bounds[text + 1]:
            character = data[at] & 0xFF  # In Numba this widens the byte.
            at += 1
            if character >= 0x80:  # In UTF-8 the first byte says how many follow, each with six more bits.
                n_more = 1 + (character >= 0xE0) + (character >= 0xF0)
                character &= 0x3F >> n_more
                for _ in range(n_more):
                    character = character << 6 | data[at] & 0x3F
                    at += 1
            kind = kinds[min(character, len(kinds) - 1)]
            characters[n_characters] = character
            if kind == _SIGN or (kind == _LETTER and previous != _LETTER):
                begins[n_tokens] = n_characters
                n_tokens += 1
            n_characters, previous = n_characters + 1, kind
            if kind != _SPACE:
                ends[n_tokens - 1] = n_characters
        starts[text + 1] = n_tokens


@kernel
def _mixed(state: np.uint64, value: np.uint64) -> np.uint64:
    return (state ^ (state >> np.uint64(32)) ^ value) * np.uint64(0x9E3779B97F4A7C15)


@kernel
def _key(state: np.uint64) -> np.uint32:
    return np.uint32(max(state >> np.uint64(32), np.uint64(NO_TERM + 1)))


@kernel
def _hash_terms(
    characters: np.ndarray,
    starts: np.ndarray,
    begins: np.ndarray,
    ends: np.ndarray,
    salts: np.ndarray,
    keys: np.ndarray,
) -> None:
    for text in range(len(starts) - 1):
        for token in range(starts[text], starts[text + 1]):
            state = _mixed(np.uint64(1), np.uint64(salts[text]) << np.uint64(32))
            for at in range(begins[token], ends[token]):
                state = _mixed(state, np.uint64(characters[at]))
            keys[token, 0] = _key(state)
            for distance in range(1, min(TERMS_A_TOKEN, token - starts[text] + 1)):
                first, second = np.uint64(keys[token - distance, 0]), np.uint64(keys[token, 0])
                if distance > 1:  # Words that are merely near each other count in either order.
                    first, second = min(first, second), max(first, second)
                keys[token, distance] = _key(
                    _mixed(_mixed(np.uint64(2 + (distance > 1)) << np.uint64(32), first), second)
                )


@kernel
def _hash_grams(
    characters: np.ndarray, begins: np.ndarray, ends: np.ndarray, starts: np.ndarray, keys: np.ndarray
) -> None:
    for token in range(len(begins)):
        begin, end, done = begins[token], ends[token], starts[token]
        for first in range(begin - 1, end if starts[token + 1] > done else 0):
            state = np.uint64(4) << np.uint64(40)
            for at in range(first, min(first + _LONGEST_GRAM, end + 1)):
                character = characters[at] if begin <= at < end else 0x20
                state = _mixed(state, np.uint64(0x30 if 0x30 <= character <= 0x39 else character))
                if at - first + 1 >= _SHORTEST_GRAM:
                    keys[done] = _key(state)
                    done += 1
