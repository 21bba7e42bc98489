"""Texts as a dense matrix over spelt-out terms."""

import math
import re
import unicodedata
from collections import Counter
from itertools import pairwise

import numpy as np


def tokens(text):
    """Right for Latin, Cyrillic and Chinese letters, digits, ASCII punctuation and emoji."""
    return re.findall(r"[一-鿿]|[^\W_一-鿿]+|\S", unicodedata.normalize("NFKC", text or "").lower())


def grams(word):
    padded = re.sub(r"\d", "0", f" {word} ") if len(word) > 1 else ""
    return [padded[start : start + size] for size in (3, 4) for start in range(len(padded) - size + 1)]


def terms(text, column):
    words = tokens(text)
    counts = Counter(("word", column, word) for word in words)
    counts.update(("pair", column, *pair) for pair in pairwise(words))
    for distance in (2, 3):
        counts.update(("near", column, *sorted(pair)) for pair in zip(words, words[distance:], strict=False))
    damped = {term: count.bit_length() for term, count in counts.items()}
    factor, values = 1 / math.sqrt(sum(damped.values()) + 4), Counter()
    for term, count in damped.items():
        values[term] += count * factor
        for gram in (own := grams(term[2]) if term[0] == "word" else []):
            values["gram", gram] += count * factor / math.sqrt(len(own))
    return values


def matrix(columns):
    rows = [sum((terms(text, at) for at, text in enumerate(row)), Counter()) for row in zip(*columns, strict=True)]
    names = list({term for row in rows for term in row})
    return np.array([[row[name] for name in names] for row in rows]).reshape(len(rows), len(names))
