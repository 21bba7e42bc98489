from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive import words as naive
from texts import notes

from rarerank.data.splits.folds import make_folds
from rarerank.features.transformer import TableEncoder
from rarerank.features.words import corpus as corpora
from rarerank.features.words import scores
from rarerank.features.words.bag import Bag, Numbering
from rarerank.features.words.corpus import Corpus
from rarerank.features.words.held_out import HeldOutScores
from rarerank.features.words.settings import SETTINGS
from rarerank.pairs.structure import LevelPairs

CELLS = st.none() | st.lists(st.sampled_from([*"aB7é ж.很😀\n", "ab ", "ab ", "Ａ"]), max_size=25).map("".join)


def series(cells):
    return pl.Series(cells, dtype=pl.String)


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5))
def test_a_bag_has_the_products_of_the_naive_matrix(rows):
    columns, everyone = list(zip(*rows, strict=True)), np.arange(len(rows))
    bag, matrix = Bag.of(list(map(series, columns))), naive.matrix(columns)
    products = [bag.scores(bag.sums(unit, everyone), everyone).sum(axis=0) for unit in np.eye(len(rows))]
    np.testing.assert_allclose(products, matrix @ matrix.T, atol=1e-4)


def test_terms_are_counted_once_a_row_or_once_a_unit():
    bag, rows = Bag.of([series(["oil oil leak", "oil", "oil", "fan"])]), np.arange(4)
    oil = next(term for term in bag.words if bag.spelling(term) == "oil")
    assert bag.counts(rows)[oil] == 3 and bag.counts(rows, units=np.array([0, 0, 1, 1]))[oil] == 2
    assert bag.counts(rows[1:], np.array([2.0, 3.0, 9.0]))[oil] == 5


def test_numbering_survives_the_growth_of_its_table():
    keys, numbering = np.random.default_rng(0).integers(0, 5000, 20_000).astype(np.uint32), Numbering()
    numbers = numbering.add(keys.copy())
    np.testing.assert_array_equal(numbering.keys()[numbers], keys)
    assert numbering.count == len(np.union1d(keys, [0]))


def test_the_hashes_that_model_files_hold_never_change():
    assert Bag.of([series(["Oil, é9"])]).keys.tolist() == [
        0,
        2602767711,
        2039329494,
        1502909917,
        229921352,
        3107063293,
        3914156779,
        3391883165,
        3658922096,
        1829594725,
        2327911070,
        3316213288,
        3846767044,
        995240471,
        1410072063,
    ]


def features_of(texts, y, folds, train):
    pairs = LevelPairs.of(y)
    corpus = Corpus.of([texts], pairs.levels, pairs.weights)
    return HeldOutScores(partial(corpus.features, pairs, 4), folds).features(train)


def test_no_feature_owes_anything_to_a_validation_label_or_its_own():
    X, y = notes(400)
    folds = make_folds(y, 5, np.random.default_rng(0))
    train, valid = folds.splits[0]
    before, flipped = features_of(X["note"], y, folds, train), y.copy()
    flipped[valid] ^= 1
    np.testing.assert_array_equal(features_of(X["note"], flipped, folds, train), before)
    flipped[row := train[0]] ^= 1
    after = features_of(X["note"], flipped, folds, train)
    assert (after[:, row] == before[:, row]).all() and (after[0, valid] != before[0, valid]).all()


def test_under_a_clock_no_feature_owes_anything_to_later_rows():
    (X, y), (other, other_y) = notes(600), notes(600, seed=1, signal="smoke")
    folds = make_folds(y, 5, np.random.default_rng(0), time=np.arange(600.0))
    train, cut = folds.splits[-1][0], 300
    changed = features_of(
        pl.concat([X["note"][:cut], other["note"][cut:]]), np.append(y[:cut], other_y[cut:]), folds, train
    )
    before = features_of(X["note"], y, folds, train)
    np.testing.assert_allclose(changed[:, :cut], before[:, :cut], atol=1e-4)
    assert before[0, :cut].std() > 0.1


def test_scoring_in_parts_gives_the_features_of_the_training_bag(monkeypatch):
    X, y = notes(300)
    columns, pairs = [X["note"], X["note"].str.head(12).scatter([3, 4], None)], LevelPairs.of(y)
    corpus = Corpus.of(columns, pairs.levels, pairs.weights)
    ranker = corpus.fit(np.ones(300, bool), pairs, 5)
    monkeypatch.setattr(scores, "SETTINGS", replace(SETTINGS, bytes_at_a_time=2000))
    expected = scores.bag_features(ranker, corpus.bag, np.arange(300))
    np.testing.assert_allclose(scores.text_features(ranker, columns), expected, atol=1e-6)


def test_too_much_text_is_sampled_and_every_row_is_still_scored(monkeypatch):
    X, y = notes(3000)
    monkeypatch.setattr(corpora, "SETTINGS", replace(SETTINGS, most_bytes=40_000))
    corpus = Corpus.of([X["note"]], y, np.ones(3000))
    assert len(corpus.sample) < 800 and y[corpus.sample].sum() == y.sum()
    assert corpus.factors.sum() == pytest.approx(3000, rel=0.15)
    found = features_of(X["note"], y, make_folds(y, 5, np.random.default_rng(0)), np.arange(3000))[0]
    marked = X["note"].str.contains("leak").to_numpy()
    assert found[marked].min() > found[~marked].max()


def test_the_table_encoder_scores_its_own_rows_out_of_fold():
    X, y = notes()
    noise = np.random.default_rng(1).permutation(y)
    assert abs(np.corrcoef(TableEncoder().fit_transform(X, noise)[:, 1], noise)[0, 1]) < 0.12
    new, new_y = notes(seed=1)
    assert np.corrcoef(TableEncoder().fit(X, y).transform(new)[:, 1], new_y)[0, 1] > 0.8
    assert TableEncoder().fit_transform(X).shape == (800, 1)


def test_the_table_encoder_fills_gaps_and_pools_scarce_categories():
    X = pl.DataFrame({"kind": [*"aaabbc", None], "size": [1.0, 1, 3, None, 3, 3, 3]})
    encoder = TableEncoder(max_levels=3).fit(X)
    encoded = encoder.transform(pl.DataFrame({"kind": [*"abcz"], "size": [3.0, None, 1, 3]}))
    np.testing.assert_array_equal(encoded[:, :3], np.eye(3)[[0, 1, 2, 2]])
    assert encoded[0, 3] == encoded[1, 3] > encoded[2, 3] and encoded[1, 4] > encoded[0, 4]
