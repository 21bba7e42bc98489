"""Free text from end to end."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score
from texts import FILLER, filler, notes

from rarerank import RareClassifier, RareRankError, load
from rarerank.features.words.bag import Bag
from rarerank.model.file import load_model
from rarerank.model.reasons import reasons_in_words
from rarerank.training import sampling

pytestmark = pytest.mark.filterwarnings("ignore:Drift.*flagged")
NEW, NEW_Y = notes(seed=9)


def fit(X, y, **extras):
    options = {name: extras.pop(name) for name in ("ordinal", "words", "n_jobs") if name in extras}
    return RareClassifier("trees", random_state=0, **options).fit(X, y, **extras)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    X, y = notes()
    secret = pl.Series([" zanzibar" * (row in np.flatnonzero(y)[:4]) for row in range(len(y))])
    title = pl.Series(filler(np.random.default_rng(1), len(y), length=3))
    model, path = fit(X.with_columns(pl.col("note") + secret, title=title), y), tmp_path_factory.mktemp("w") / "m.model"
    model.save(path)
    return model, path, NEW.with_columns(title=title.reverse())


def test_words_are_found_learnt_and_saved(saved):
    model, path, new = saved
    assert average_precision_score(NEW_Y, model.score_samples(new)) > 0.75
    np.testing.assert_array_equal(load(path).score_samples(new.to_pandas()), model.score_samples(new))
    np.testing.assert_allclose([model.score_samples(new[row])[0] for row in range(3)], model.score_samples(new)[:3])


def test_the_file_holds_no_rare_word_even_as_a_hash(saved):
    words, bag = load_model(saved[1]).heads[0].words, Bag.of([pl.Series(["zanzibar"])])
    assert not np.isin(bag.keys, words.ranker.keys).any() and b"zanzibar" not in saved[1].read_bytes()
    assert words.strongest[0].text in ("oil", "leak", "oil leak") and words.strongest[0].weight > 0


def test_reasons_quote_the_words_and_credit_their_column(saved):
    model, path, new = saved
    marked = new.filter(pl.col("note").str.contains("leak")).with_columns(title=pl.lit(None, pl.String))
    assert all(
        reason.startswith("note has") and 'oil leak"' in reason for reason in reasons_in_words(load_model(path), marked)
    )
    shares = model.explain(new).to_numpy()
    np.testing.assert_allclose(shares.sum(axis=1) + model.baseline_, model.score_samples(new), atol=1e-6)
    assert shares[:, 0].std() > 4 * shares[:, 2].std()


def test_odd_cells_are_scored(saved):
    model, path, new = saved
    cells = [
        None,
        "",
        " \n",
        "👍🏽 ❤️",
        "漏油 утечка تسرب \0",
        "x" * 1_000_000,
        "ok " * 333_333 + "OIL LEAK",
        "OIL  Leak",
    ]
    odd = new[: len(cells)].with_columns(note=pl.Series(cells))
    scores = model.score_samples(odd)
    assert np.isfinite(scores).all() and scores[-1] > scores[:5].max()
    assert len(reasons_in_words(load_model(path), odd)) == len(cells)


def test_a_new_vocabulary_is_drift_and_the_old_is_not(saved, recwarn):
    model, _, new = saved
    model.predict(new)
    assert not recwarn.list
    with pytest.warns(UserWarning, match="words unseen in training.*'title'"):
        model.predict(new.with_columns(title=pl.Series(filler(np.random.default_rng(0), len(new), FILLER[200:], 3))))


def test_export_is_refused_with_the_reason(saved, tmp_path):
    pytest.importorskip("onnx")
    from rarerank.export import export_onnx

    with pytest.raises(RareRankError, match="free text"):
        export_onnx(saved[0], tmp_path / "m.onnx")


def test_random_words_and_serial_numbers_in_a_sorted_file_are_no_better_than_chance():
    texts = [f"ticket {10_000 + row}: {text}" for row, text in enumerate(filler(np.random.default_rng(2), 2000))]
    assert "no better than chance" in fit(pl.DataFrame({"note": texts}), np.arange(2000) < 200).assess().verdict


def test_words_that_name_a_group_are_not_trusted_for_new_groups():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(200), 8)
    texts = [f"{FILLER[300 + group]} {text}" for group, text in zip(groups, filler(rng, 1600), strict=True)]
    model = fit(pl.DataFrame({"note": texts}), (rng.random(200) < 0.2)[groups], groups=groups)
    assert model.assess().figures["roc_auc"].value < 0.62


def test_weights_decide_between_contrary_rows():
    (X, y), (contrary, contrary_y) = notes(), notes(seed=1, signal="smoke")
    both, labels = pl.concat([X, contrary]), np.append(y, np.roll(contrary_y, 1))
    labels[800:][contrary["note"].str.contains("smoke").to_numpy() & (np.arange(800) % 2 == 0)] = 1
    heavy = np.where(both["note"].str.contains("smoke").to_numpy() & (labels == 0), 100.0, 1.0)
    smoky = notes(seed=2, signal="smoke")[0].filter(pl.col("note").str.contains("smoke"))
    plain, weighted = (fit(both, labels, sample_weight=w).predict_proba(smoky)[:, 1].mean() for w in (None, heavy))
    assert weighted < 0.15 < 0.3 < plain


@pytest.mark.parametrize("ordinal", [False, True])
def test_several_classes_and_ordered_labels(ordinal):
    rng = np.random.default_rng(0)
    y = rng.choice(3, 900, p=[0.8, 0.13, 0.07])
    X = pl.DataFrame({"note": pl.Series(filler(rng, 900)) + pl.Series(["", " warm", " on fire"]).gather(y)})
    assert np.mean(fit(X[:600], y[:600], ordinal=ordinal).predict(X[600:]) == y[600:]) > 0.95


def test_a_thinned_table_with_a_clock(monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLING", replace(sampling.SAMPLING, least_common_rows=1000))
    X, y = notes(8000, rate=0.02)
    model = fit(X, y, time=np.arange(8000))
    assert roc_auc_score(NEW_Y, model.score_samples(NEW)) > 0.9
    assert model.assess().figures["average_precision"].value == pytest.approx(0.6, abs=0.15)


def test_neither_threads_nor_the_order_of_rows_change_the_model():
    X, y = notes(400)
    scores = fit(X, y, n_jobs=1).score_samples(NEW)
    np.testing.assert_array_equal(fit(X.reverse(), y[::-1], n_jobs=2).score_samples(NEW), scores)


def test_a_column_of_codes_can_be_named_as_words():
    rng = np.random.default_rng(0)
    y = rng.random(1200) < 0.1
    X = pl.DataFrame({"code": [f"{'qx' if hit else 'ab'}{n}" for n, hit in zip(rng.permutation(1200), y, strict=True)]})
    assert roc_auc_score(y[800:], fit(X[:800], y[:800], words=["code"]).score_samples(X[800:])) > 0.95
