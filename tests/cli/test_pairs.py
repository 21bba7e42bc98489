import numpy as np
import polars as pl
import pytest

from rarerank import RareClassifier, RareRankError, RareRankWarning, load


def comparisons(merit, n_pairs=1500):
    first, second = np.random.default_rng(0).integers(len(merit), size=(2, n_pairs))
    wins = merit[first] > merit[second]
    pairs = pl.DataFrame({"winner": np.where(wins, first, second) + 1, "loser": np.where(wins, second, first) + 1})
    return pairs.filter(pl.col("winner") != pl.col("loser"))


@pytest.fixture
def learn(rarerank, claims, csv):
    def run(pairs, *options):
        items, listed = csv(claims(200).drop("outcome")), csv(pairs, "pairs.csv")
        return rarerank("fit", items, "--pairs", listed, "-o", "m", "--ranker", "svm", "--jobs", 1, *options)

    return run


def test_comparisons_give_a_score_and_a_rank(rarerank, learn, claims, csv):
    fitted = learn(comparisons(claims(200)["amount"].to_numpy()), "--ranker", "auto", "--json").json
    assert fitted["agreement"]["share"] > 0.9 and rarerank("inspect", "m", "--json").json == fitted
    assert "puts the winner first" in rarerank("inspect", "m").out
    scored = rarerank("predict", "m", csv(claims(seed=1)), "--reasons").table
    assert scored.columns[5:7] == ["score", "rank"] and scored.select(pl.corr("score", "amount")).item() > 0.9
    np.testing.assert_allclose(scored.select("baseline", "^share_.*$").sum_horizontal(), scored["score"], atol=1e-3)
    assert rarerank("evaluate", "m", "table.csv").refuses("comparisons")


def test_row_numbers_count_empty_rows(rarerank, claims, csv):
    items = claims(200).select("amount", "age")
    listed = csv(comparisons(items["amount"].to_numpy()) + 1, "pairs.csv")
    found = rarerank("fit", csv(pl.concat([items.clear(1), items])), "--pairs", listed, "--ranker", "svm", "--json")
    assert found.json["agreement"]["share"] > 0.9


def test_remembering_rows_does_not_flatter_the_figure(learn):
    out = learn(comparisons(np.random.default_rng(1).random(200)), "--ranker", "trees").out
    assert "no better than chance" in out


def test_rows_may_be_named_and_comparisons_weighted(learn, claims):
    table = claims(200)
    true = comparisons(table["amount"].to_numpy()).with_columns(weight=5.0)
    false = true.select(winner="loser", loser="winner", weight=1.0)
    pairs = pl.concat([true, false])
    named = pairs.with_columns(table["ref"].gather(pairs[end] - 1).alias(end) for end in ("winner", "loser"))
    assert 0.75 < learn(named, "--id", "ref", "--json").json["agreement"]["share"] <= 5 / 6 + 1e-9


@pytest.mark.parametrize(
    ("pairs", "options", "words"),
    [
        ({"winner": [1, 0], "loser": [2, 3]}, [], ["'winner', row 2 of pairs.csv", "rows 1 to 200"]),
        ({"winner": [1, 3], "loser": [2, 3]}, [], ["row 2", "against itself"]),
        ({"winner": [1], "loser": [2], "weight": [-1]}, [], ["'weight', row 1"]),
        ({"winner": [1], "loser": [2]}, [], ["too few"]),
        ({"winner": [1], "beaten": [2]}, [], ["'loser'"]),
        ({"winner": [], "loser": []}, [], ["no comparisons"]),
        ({"winner": ["a"], "loser": ["b"]}, ["--id", "region"], ["'region'", "repeated"]),
        ({"winner": [1], "loser": [2]}, ["--target", "age"], ["--target"]),
    ],
)
def test_bad_comparisons_are_refused(learn, pairs, options, words):
    assert learn(pl.DataFrame(pairs), *options).refuses(*words)


def test_python_fits_and_saves_a_model_from_comparisons(tmp_path):
    rng = np.random.default_rng(0)
    urgent = rng.random(400) < 0.5
    words = ["".join(rng.choice(list("abcdefghij"), 5)) for _ in range(80)]
    notes = [" ".join([*rng.choice(words, 8), "smoke" if one else "routine"]) for one in urgent]
    table = pl.DataFrame({"ticket_id": np.argsort(np.argsort(urgent)), "size": rng.normal(size=400), "note": notes})
    winners, losers = (rng.choice(np.flatnonzero(side), 600) for side in (urgent, ~urgent))
    with pytest.warns(RareRankWarning, match="'ticket_id' looks like an identifier"):
        RareClassifier("svm", random_state=0).fit_pairs(table, winners, losers).save(tmp_path / "tickets.model")
    model = load(tmp_path / "tickets.model")
    scores = model.score_samples(table)
    assert np.mean(scores[winners] > scores[losers]) > 0.95 and model.model_.agreement.low > 0.8
    with pytest.raises(RareRankError, match="has scores but no probabilities"):
        model.predict_proba(table)
    with pytest.raises(RareRankError, match="goal does not apply"):
        RareClassifier(goal="f2").fit_pairs(table, winners, losers)
