"""Segments, queues, old against new, mistakes, and what an assessment says of the rows that it was given."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scored import Scored, held_out, noisy_scores
from sklearn.metrics import average_precision_score

from rarerank import RareClassifier, RareRankError, RareRankWarning
from rarerank.cli import run
from rarerank.data.column import Column
from rarerank.metrics.against import against
from rarerank.metrics.assessing import Accumulator, assess, assess_scores
from rarerank.metrics.evidence import Evidence
from rarerank.metrics.weak_segments import find_weak_segment
from rarerank.model.fingerprint import Fingerprint


def visits(seed, n_rows=1500):
    """In the west, the label has nothing to do with the columns."""
    rng = np.random.default_rng(seed)
    sign, ward = rng.normal(size=n_rows), rng.choice(["north", "south", "east", "west"], n_rows)
    age = np.where(rng.random(n_rows) < 0.1, np.nan, rng.integers(20, 90, n_rows))
    day = np.datetime64("2024-01-01") + np.sort(rng.integers(0, 91, n_rows))
    risk = np.where(ward == "west", rng.normal(size=n_rows), sign) + 0.3 * rng.normal(size=n_rows)
    return pl.DataFrame({"sign": sign, "age": age, "ward": ward, "day": day}).rename({"day": "seen"}), risk > 1.1


def fit(X, y, **settings):
    return RareClassifier("trees", n_jobs=1, random_state=0, **settings).fit(X, y)


@pytest.fixture(scope="module")
def fitted():
    with pytest.warns(RareRankWarning, match="'ward' is 'west' far worse"):
        return fit(*visits(0))


@pytest.fixture(scope="module")
def old():
    X, y = visits(2)
    return fit(X.select("age", sign=pl.col("sign") + pl.col("sign").shuffle(0)), y, goal="top=30%")


def test_each_segment_has_the_figures_of_its_own_rows(fitted):
    X, y = visits(1)
    X = X.with_columns(insurer=pl.Series(["x", "y", None] * 500))
    wards, ages, months, insurers = fitted.assess(X, y, by=["ward", "age", "month", "insurer"]).segments
    flagged, probability = fitted.predict(X), fitted.predict_proba(X)[:, 1]
    for segment in wards.segments:
        own = X["ward"].to_numpy() == segment.name
        expected = {
            "base_rate": y[own].mean(),
            "recall": flagged[own & y].mean(),
            "fpr": flagged[own & ~y].mean(),
            "calibration": y[own].sum() / probability[own].sum(),
        }
        assert {name: segment.figures[name].value for name in expected} == pytest.approx(expected)
    youngest, edge = ages.segments[0], float(ages.segments[0].name.removeprefix("under "))
    assert youngest.rows == (X["age"].to_numpy() < edge).sum() and ages.segments[-1].name == "(missing)"
    assert [one.name for one in months.segments] == ["2024-01", "2024-02", "2024-03"]
    assert [(one.name, one.rows) for one in insurers.segments] == [("x", 500), ("y", 500), ("(missing)", 500)]
    assert fitted.assess(X, y, by=X["ward"].to_numpy()).segments[0].segments == wards.segments


def test_a_queue_reviews_the_best_of_each_day(fitted):
    X, y = visits(1)
    found = fitted.assess(X, y, top=2, per="day")
    rows = X.with_columns(y=y, score=fitted.priority(X)).sort("score", descending=True, maintain_order=True)
    best = rows.group_by("seen").head(2)["y"]
    assert (found.queue.counts.caught, found.queue.counts.false_flags) == (best.sum(), (~best).sum())
    assert found.queue.periods == 91 and "best 2 of each day" in str(found)
    assert fitted.assess(X, y, top=40).queue.counts.caught == rows["y"][:40].sum()


def test_against_gives_paired_differences_and_the_rows_that_changed(fitted, old):
    X, y = visits(1)
    weights = np.arange(len(y)) % 5
    found = fitted.assess(X, y, weights, against=old).against
    areas = [average_precision_score(y, one.predict_proba(X)[:, 1], sample_weight=weights) for one in (old, fitted)]
    area = found.differences["average_precision"]
    assert (area.old, area.new, area.change.value) == pytest.approx((*areas, areas[1] - areas[0]))
    changed = (fitted.predict(X) != old.predict(X)) & (weights > 0)
    assert found.changed.rows == (np.flatnonzero(changed) + 1).tolist()
    assert found.changed.positives_lost == np.sum(changed & y & old.predict(X))
    assert (
        found.verdict.startswith("The new model is better") and old.assess(X, y, against=fitted).against.better == "old"
    )
    same = fitted.assess(X, y, against=fitted).against
    assert same.better is None and not same.changed.rows


def test_equal_models_are_seldom_told_apart_even_in_groups():
    def claims(seed):
        units = np.repeat(np.arange(200), 5)
        scores, levels = (column[units] for column in noisy_scores(200, seed, base_rate=0.2))
        errors = np.random.default_rng(seed + 1000).normal(size=(2, 200, 1))[:, units]
        new, old = (Evidence.decided(model.decision, scores + error, levels, np.ones(1000)) for error in errors)
        return against(replace(new, units=units[:, None]), old, model.labels, None, units).better is not None

    model = Scored(held_out(*noisy_scores(500)))
    assert np.mean([claims(seed) for seed in range(200)]) < 0.08


def test_a_segment_that_is_only_safer_is_not_called_badly_served():
    def names(seed):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(3000, 5))
        probability = 1 / (1 + np.exp(3 - X @ [1.5, 1, 0.5, 0, 0]))
        evidence = Evidence.of(rng.random(3000) < probability, probability > 0.3, probability, np.ones(3000))
        return find_weak_segment(evidence, ((Column("x", "number"), x) for x in X.T), np.arange(3000)) is not None

    assert sum(map(names, range(40))) <= 2


def test_the_worst_mistakes_come_with_reasons(fitted):
    X, y = visits(1)
    found, scores, flagged = fitted.assess(X, y, rows=3), fitted.priority(X), fitted.predict(X)
    misses, false_flags = ([one.row - 1 for one in some] for some in vars(found.mistakes).values())
    assert scores[misses].tolist() == sorted(scores[y & ~flagged])[:3]
    assert scores[false_flags].tolist() == sorted(scores[~y & flagged])[::-1][:3]
    assert "sign = " in found.mistakes.false_flags[0].reasons and fitted.assess(X, y).mistakes is None


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"by": "wards"}, "neither a period"),
        ({"by": "age:week"}, "holds no dates"),
        ({"by": [1, 2]}, "by has 2"),
        ({"per": "day"}, "needs top"),
        ({"top": 0}, "1 or more"),
        ({"time": "ward"}, "numbers or dates"),
        ({"groups": "patient"}, "no column 'patient'"),
    ],
)
def test_bad_questions_are_refused(fitted, asked, words):
    with pytest.raises(RareRankError, match=words):
        fitted.assess(*visits(1), **asked)


def test_everything_goes_into_json_and_stays_text_in_a_notebook(fitted, old):
    X, y = visits(1)
    found = fitted.assess(X, y, by=["<b>ward</b>"] * len(y), against=old, top=5, per="week", rows=1, time="seen")
    plain = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert plain["against"]["verdict"] == found.against.verdict and len(plain["periods"]["segments"]) == 13
    assert "&lt;b&gt;ward" in found._repr_html_() and "<b>ward" not in found._repr_html_()


def test_training_rows_are_noticed(fitted):
    (X, y), (new, new_y) = visits(0), visits(1)
    with pytest.warns(RareRankWarning, match="trained on these rows"):
        assert fitted.assess(X[::-1], y[::-1]).verdict.startswith("The model trained on these rows")
    with pytest.warns(RareRankWarning, match="trained on about"):
        assert fitted.assess(pl.concat([X, new]), np.append(y, new_y)).trained_share == pytest.approx(0.5, abs=0.15)
    assert not fitted.assess(new, new_y).trained_share


@pytest.mark.parametrize("n_values", [2, 6, 1000])
def test_the_fingerprint_takes_no_recurring_pattern_for_a_training_row_and_hides_single_rows(n_values):
    first, *others = np.random.default_rng(0).integers(n_values, size=(30, 3000, 5)).astype(float)
    mark = Fingerprint.of(first, np.arange(5), 3000)
    assert mark.trained_share(mark.tally(first[:100]) + mark.tally(first[100:]), 3000) == 1
    assert not any(mark.trained_share(mark.tally(other), 3000) for other in others)
    inside, outside = (
        np.array([mark.sums @ mark.tally(row[None])[:-1] for row in X[:600]]) for X in (first, others[0])
    )
    assert np.mean(np.sign(inside[:, None] - outside)) / 2 + 0.5 < 0.62


def test_a_broken_promise_is_not_repeated():
    model = Scored(held_out(*noisy_scores(2000)), "recall>=0.8")
    model.decision = replace(model.decision, confidence=0.95, reserved=model.held)
    kept, broken = (assess_scores(model, *noisy_scores(2000, 1, lead)) for lead in (3, 1))
    assert kept.goal_met and kept.guarantee in kept.verdict
    assert broken.goal_met is False and broken.guarantee not in broken.verdict
    assert "was not met" in broken.verdict and "more than what chance explains" in broken.verdict


def bursts(seed, n_days=200):
    days = np.repeat(np.arange(n_days), 10)
    scores, levels = (column[days] for column in noisy_scores(n_days, seed, base_rate=0.2))
    return scores + 0.3 * np.random.default_rng(seed).normal(size=scores.shape), levels, days.astype(float)


def test_intervals_out_of_fold_respect_blocks_of_time():
    def recall(seed, n_days=200):
        scores, levels, days = bursts(seed, n_days)
        model.held = held_out(scores, levels).with_times(days * 3, dated=True)
        return assess(model).figures["recall"]

    model = Scored(held_out(*bursts(1000)[:2]), "probability>0.4")
    truth = recall(999, 20_000).value
    assert np.mean([one.low <= truth <= one.high for one in map(recall, range(60))]) > 0.9
    assert assess(model).beats_chance and len(assess(model).periods.segments) == 20


def test_a_clock_among_independent_rows_leaves_intervals_nearly_as_they_were():
    scores, levels = noisy_scores(20_000, lead=9, base_rate=0.01)
    held = held_out(scores, levels)
    plain, timed = (assess(Scored(one)).figures for one in (held, held.with_times(np.arange(20_000.0), dated=False)))
    for name, one in plain.items():
        assert timed[name].high - timed[name].low < 3 * (one.high - one.low), name


def test_merging_keeps_the_width_that_time_gives():
    scores, levels, days = bursts(0, 8000)
    model = Scored(held_out(*noisy_scores(500)))
    widths = []
    for exact_rows in (None, 20_000):
        parts = Accumulator(model, exact_rows)
        parts.add_evidence(replace(Evidence.decided(model.decision, scores, levels, np.ones(len(days))), times=days))
        widths.append([one.high - one.low for one in parts.assessment().figures.values()])
    assert widths[1] == pytest.approx(widths[0], rel=0.25)


def test_the_command_line_gives_the_same_answers(fitted, old, tmp_path, capsys):
    X, y = visits(1)
    X.with_columns(ill=y).write_csv(tmp_path / "new.csv")
    fitted.save(tmp_path / "new")
    old.save(tmp_path / "old")
    options = f"-t ill --by Ward --by week --against {tmp_path / 'old'} --top 2 --per day --rows 2 --time seen --json"
    assert run(["evaluate", str(tmp_path / "new"), str(tmp_path / "new.csv"), *options.split()]) == 0
    found = fitted.assess(X, y, by=["ward", "week"], against=old, top=2, per="day", rows=2, time="seen")
    assert json.loads(capsys.readouterr().out) == json.loads(json.dumps(found.to_dict()))


@pytest.mark.parametrize("has_id", [True, False])
def test_new_rows_are_assessed_with_the_dependence_that_fit_found(has_id):
    def patients(seed):
        rng, patient = np.random.default_rng(seed), np.repeat(np.arange(300), 6)
        age, height = rng.normal(size=(2, 300)).round(3)[:, patient]
        X = pl.DataFrame({"age": age, "height": height, "pulse": rng.normal(size=1800)})
        ids = np.char.add(f"P{seed}-", patient.astype(str))
        return X.with_columns(patient=ids) if has_id else X, age + rng.normal(size=300)[patient] > 1.2, ids

    model, (X, y, ids) = fit(*patients(0)[:2]), patients(1)
    found, told, blind = (
        model.assess(X, y),
        model.assess(X, y, groups=ids),
        assess_scores(model.model_, model.model_.scores(X), y),
    )
    widths = [one.figures["base_rate"].high - one.figures["base_rate"].low for one in (found, told, blind)]
    assert widths[0] > 2 * widths[2] and widths[0] == pytest.approx(widths[1], rel=0.05)
