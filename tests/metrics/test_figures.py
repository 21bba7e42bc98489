import json
import tracemalloc
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from naive.cuts import mean_error_over_levels
from naive.figures import binary_figures
from scored import Scored, held_out, noisy_scores
from sklearn import metrics

from rarerank import RareRankError
from rarerank.decision.binary import choose_cut
from rarerank.decision.goals import parse_goal
from rarerank.metrics import assess
from rarerank.metrics.assessing import Accumulator, assess_scores
from rarerank.metrics.words import percent, whole


@pytest.fixture(scope="module")
def model():
    return Scored(held_out(*noisy_scores(2000)))


def values(assessment):
    return {name: figure and figure.value for name, figure in assessment.figures.items()}


@given(st.integers(0, 10_000), st.integers(2, 60), st.booleans())
def test_figures_equal_their_definitions_with_ties_and_weights(model, seed, n_rows, weighted):
    rng = np.random.default_rng(seed)
    y = np.append([True, False], rng.random(n_rows - 2) < 0.3)
    scores, weights = np.round(rng.normal(size=(n_rows, 1)) + y[:, None]), rng.uniform(0.1, 5, n_rows) ** weighted
    found = assess_scores(model, scores, y, weights)
    flagged = model.decision.levels(scores) == 1
    assert values(found) == pytest.approx(binary_figures(y, model.decision.probability(scores), flagged, weights))
    assert found.counts.missed == pytest.approx(weights[y & ~flagged].sum())
    assert all(
        0 <= one.low <= one.value <= one.high <= 1 and one.low < one.high for one in found.figures.values() if one
    )
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["verdict"] == found.verdict


@pytest.mark.parametrize("position", [0, -1])
def test_tied_scores_give_the_base_rate(model, position):
    levels = np.zeros(1000, dtype=int)
    levels[position] = 1
    found = assess_scores(model, np.zeros((1000, 1)), levels)
    assert (values(found)["average_precision"], values(found)["roc_auc"]) == pytest.approx((0.001, 0.5))
    assert found.beats_chance is False


def test_the_verdict_names_the_label_and_uses_the_models_own_cut():
    model = Scored(held_out(*noisy_scores(500)), "probability>0.3")
    grid = np.linspace(-5, 8, 1000)[:, None]
    scores = grid[np.searchsorted(model.decision.probability(grid), [0.2, 0.35, 0.4, 0.6])]
    assert assess_scores(model, scores, np.array([0, 1, 0, 1])).sentences[-1] == (
        "Looking for 'fraud' (50% of rows), the model flags 75% of rows, catches 100% of the positives, "
        "and 67% of its flags are right."
    )


@pytest.mark.parametrize("goal", ["f1", "recall>=0.8", "top=5%"])
def test_each_fold_is_cut_without_its_own_labels(goal):
    held = held_out(*noisy_scores(600), np.random.default_rng(0).uniform(1, 3, 600))
    model = Scored(held, goal)
    probability, caught, cuts = model.decision.probability(held.scores), 0, []
    for own in (held.folds == fold for fold in range(5)):
        cuts.append(choose_cut(parse_goal(goal), (held.levels[~own], probability[~own], held.weights[~own])))
        caught += held.weights[own & (probability > cuts[-1]) & (held.levels == 1)].sum()
    assert assess(model).fold_cuts == pytest.approx(cuts)
    assert assess(model).counts.caught == pytest.approx(caught)


def test_a_floor_met_by_luck_is_not_printed_as_met():
    def precision(seed):
        scores, levels = noisy_scores(300, seed, lead=1)
        levels[scores.argmax()] = 1
        return values(assess(Scored(held_out(scores, levels), "precision>=0.6")))["precision"]

    assert np.mean([precision(seed) or 0 for seed in range(30)]) < 0.6


def test_one_inner_split_is_still_cut_in_parts():
    assert len(set(assess(Scored(held_out(*noisy_scores(600), n_folds=1))).fold_cuts)) > 1


def test_the_goal_of_each_other_cut_gives_its_figures(model):
    held, cuts = model.held, assess(model).other_cuts
    assert len(cuts) >= 5
    for cut in cuts:
        flagged = model.decision.with_goal(cut.goal, held).levels(held.scores)
        expected = flagged.mean(), flagged[held.levels == 1].mean(), metrics.f1_score(held.levels, flagged)
        assert (cut.flag_rate, cut.recall, cut.f1) == pytest.approx(expected)


@pytest.mark.parametrize(("level", "missing", "words"), [(0, "recall", "No row is"), (1, "fpr", "Every row is")])
def test_a_file_of_one_class_gives_what_it_can(model, level, missing, words):
    scores = noisy_scores(200)[0]
    found = assess_scores(model, scores, np.full(200, level))
    assert found.figures[missing] is found.figures["roc_auc"] is found.beats_chance is None
    assert values(found)["flag_rate"] == pytest.approx(model.decision.levels(scores).mean())
    assert f"{words} 'fraud'" in json.dumps(found.to_dict(), allow_nan=False)


def test_rows_of_weight_zero_do_not_count(model):
    scores, levels = noisy_scores(300)
    parts = Accumulator(model)
    parts.add(scores[:50], levels[:50], np.zeros(50))
    with pytest.raises(RareRankError, match="no labelled rows"):
        parts.assessment()
    parts.add(scores[50:], levels[50:], np.arange(50, 300) >= 100)
    assert parts.assessment().to_dict() == assess_scores(model, scores[100:], levels[100:]).to_dict()
    with pytest.raises(RareRankError, match="weights must be finite"):
        parts.add(scores, levels, np.full(300, -1))


@pytest.mark.parametrize("order", ["random", "positives last", "best last"])
@pytest.mark.parametrize("base_rate", [0.0003, 0.2])
def test_merging_leaves_the_figures_as_they_were(model, order, base_rate):
    scores, levels = noisy_scores(100_000, lead=3.5, base_rate=base_rate)
    weights = np.random.default_rng(1).uniform(1, 2, len(levels))
    rows = np.argsort({"random": weights, "positives last": levels, "best last": scores[:, 0]}[order])
    parts = Accumulator(model, exact_rows=15_000)
    parts.add(scores[rows], levels[rows], weights[rows])
    merged, exact = parts.assessment(), assess_scores(model, scores, levels, weights)
    assert merged.rows == exact.rows and len(merged.evidence) < 60_000
    assert asdict(merged.counts) == pytest.approx(asdict(exact.counts))
    for name, figure in exact.figures.items():
        slack = 5e-4 if name in ("average_precision", "roc_auc") else 1e-9
        assert merged.figures[name].value == pytest.approx(figure.value, abs=slack)
        assert merged.figures[name].low == pytest.approx(figure.low, abs=5e-4)


def test_memory_does_not_grow_with_the_rows(model):
    def peak(n_parts):
        parts = Accumulator(model, exact_rows=50_000)
        tracemalloc.start()
        for seed in range(n_parts):
            parts.add(*noisy_scores(50_000, seed))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(24) < 1.5 * peak(6)


def several_classes(ordinal, lead=2.0, seed=0):
    rng = np.random.default_rng(seed)
    levels = rng.choice(4, 800, p=[0.6, 0.25, 0.1, 0.05])
    signal = levels[:, None] if ordinal else np.eye(4)[levels]
    return held_out(rng.normal(size=signal.shape) + lead * signal, levels, rng.uniform(1, 3, 800))


@pytest.mark.parametrize("ordinal", [False, True])
def test_several_classes_match_scikit_learn_even_when_merged(ordinal):
    model, new = Scored(several_classes(ordinal), ordinal=ordinal), several_classes(ordinal, seed=1)
    parts = Accumulator(model, exact_rows=100)
    parts.add(new.scores, new.levels, new.weights)
    found, labelled = parts.assessment(), (new.levels, model.decision.levels(new.scores))
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(*labelled, sample_weight=new.weights)
    each = [[one.precision.value, one.recall.value, one.f1.value] for one in found.classes]
    assert np.allclose(each, np.column_stack([precision, recall, f1]))
    assert np.allclose(found.confusion, metrics.confusion_matrix(*labelled, sample_weight=new.weights))
    assert (values(found)["macro_f1"], values(found)["mean_recall"]) == pytest.approx((f1.mean(), recall.mean()))
    if ordinal:
        error = mean_error_over_levels(new.levels.astype(int), labelled[1], new.weights)
        assert values(found)["mean_absolute_error"] == pytest.approx(error)
    assert found.beats_chance and json.dumps(found.to_dict(), allow_nan=False)


@pytest.mark.parametrize("ordinal", [False, True])
def test_several_classes_on_noise_with_one_row_of_a_class_or_one_class(ordinal):
    held = several_classes(ordinal, lead=0)
    levels = np.append(3, np.minimum(held.levels[1:], 2)).astype(np.uint8)
    model = Scored(replace(held, levels=levels), ordinal=ordinal)
    assert "no better than chance" in assess(model).verdict
    assert "Every row is 'b'" in assess_scores(model, held.scores, np.ones(800, dtype=int)).verdict


def test_numbers_in_words_never_round_to_all_or_nothing():
    shares = (0, 0.00012, 0.031, 0.0996, 0.784, 0.9996, 1)
    assert list(map(percent, shares)) == ["0%", "0.012%", "3.1%", "10%", "78%", "99.96%", "100%"]
    assert list(map(whole, (0, 0.25, 12, 1234567.4))) == ["0", "0.25", "12", "1,234,567"]
