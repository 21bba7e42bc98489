import uuid

import numpy as np
import polars as pl
import pytest
from texts import FILLER, filler

from rarerank.data.free_text import text_hash, text_hashes, text_reading

rng = np.random.default_rng(0)
ROWS = 2000


def drawn(alphabet, length):
    return ["".join(row) for row in rng.choice(list(alphabet), (ROWS, length))]


def misspelt(word):
    at = rng.integers(len(word))
    return word[:at] + word[at + 1 :] if rng.random() < 0.2 else word


COLUMNS = {
    "sentences": (filler(rng, ROWS), "words"),
    "mostly blank": (filler(rng, 100) + [None, ""] * ROWS, "words"),
    "mostly one remark": (filler(rng, 100) + ["nothing to report"] * 5000, "both"),
    "template": ([f"paid for item {n} today: {'refund' if n % 20 == 0 else 'thanks'}" for n in range(ROWS)], "words"),
    "long copies": (filler(rng, 300, length=30) * 3, "words"),
    "chinese": (drawn(map(chr, range(0x4E00, 0x4F00)), 9), "words"),
    "thai": (drawn(map(chr, range(0xE01, 0xE2E)), 20), "words"),
    "cyrillic": (filler(rng, ROWS, drawn("абвгдежзик", 5)[:300]), "words"),
    "emoji": (drawn(map(chr, range(0x1F600, 0x1F640)), 5), "words"),
    "urls": (
        [f"https://{text.replace(' ', '/')}?id={n}" for n, text in enumerate(filler(rng, ROWS, length=2))],
        "words",
    ),
    "titles": (rng.choice(filler(rng, 400, FILLER[:50], 2), ROWS).tolist(), "both"),
    "misspelt categories": ([misspelt(word + "ing") for word in rng.choice(FILLER[:30], ROWS)], "both"),
    "full categories": (rng.choice(filler(rng, 70, FILLER[:20], 2), ROWS).tolist(), "category"),
    "uuids": ([str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(ROWS)], "category"),
    "random letters": (drawn("ABCDEFGHIJKLMNOPQRSTUVWXYZ", 10), "category"),
    "serial numbers": ([f"CASE-REF-{rng.choice(['NORTH', 'SOUTH'])}-{n}" for n in range(ROWS)], "category"),
    "empty": ([None, ""] * 50, "category"),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_each_column_gets_its_reading_in_any_order(name):
    values, reading = COLUMNS[name]
    assert text_reading(pl.Series(values)) == text_reading(pl.Series(values[::-1])) == reading
    assert text_reading(pl.Series(values), forced=True) != "category"


def test_hashes_tell_texts_apart_wherever_they_lie():
    texts = pl.Series(["ab", "ba", None, "", "ab", "é"])
    hashes = text_hashes(texts)
    assert np.isnan(hashes[2:4]).all() and hashes[0] == hashes[4] and len(set(hashes[[0, 1, 5]])) == 3
    np.testing.assert_array_equal(text_hashes(texts[3:]), hashes[3:])
    assert text_hash("é") == hashes[5]
    assert not len(text_hashes(texts[:0]))
