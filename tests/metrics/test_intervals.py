import numpy as np
import pytest
from naive.figures import binary_figures
from scipy.stats import binomtest
from scored import Scored, held_out, noisy_scores

from rarerank.metrics import assess
from rarerank.metrics.assessing import assess_scores


@pytest.fixture(scope="module")
def model():
    return Scored(held_out(*noisy_scores(2000)))


def width(figure):
    return figure.high - figure.low


@pytest.mark.parametrize(("caught", "positives"), [(0, 1), (2, 2), (3, 7), (40, 50)])
def test_a_plain_share_gets_wilsons_interval(model, caught, positives):
    scores = np.where(np.arange(positives + 20) < caught, 9.0, -9.0)[:, None]
    recall = assess_scores(model, scores, np.arange(positives + 20) < positives).figures["recall"]
    assert (recall.low, recall.high) == pytest.approx(binomtest(caught, positives).proportion_ci(method="wilson"), 1e-5)


def test_a_perfect_ranking_of_three_positives_proves_little(model):
    levels = np.arange(500) < 3
    found = assess_scores(model, np.where(levels, 9.0, -9.0)[:, None], levels)
    for name in ("recall", "precision", "f1", "average_precision", "roc_auc"):
        assert found.figures[name].value == 1 and found.figures[name].low < 0.5
    assert found.beats_chance


def test_intervals_are_as_wide_as_resampling_whole_groups_gives():
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(250), rng.integers(1, 6, 250))
    scores, levels = (column[units] for column in noisy_scores(250, base_rate=0.3, lead=1.5))
    held = held_out(scores + 0.3 * rng.normal(size=scores.shape), levels, rng.uniform(1, 2, len(units)), units)
    found = assess(model := Scored(held, "probability>0.4"))
    probability, draws = model.decision.probability(held.scores), []
    for _ in range(300):
        weights = held.weights * rng.exponential(size=250)[units]
        draws.append(binary_figures(levels == 1, probability, probability > 0.4, weights))
    for name, figure in found.figures.items():
        inflation = 1 if name == "base_rate" else found.evidence.inflation
        resampled = np.sqrt(inflation * np.var([draw[name] for draw in draws]))
        assert width(figure) == pytest.approx(3.92 * resampled, rel=0.2), name


def test_neither_copies_nor_the_scale_of_the_weights_narrow_an_interval():
    scores, levels = noisy_scores(500)
    units = np.repeat(np.arange(500), 8)
    plain, *others = (
        assess(Scored(held, "top=10%")).figures["average_precision"]
        for held in (
            held_out(scores, levels),
            held_out(scores[units], levels[units], units=units),
            held_out(scores, levels, np.full(500, 1000.0)),
        )
    )
    assert [width(other) for other in others] == pytest.approx([1.04 * width(plain)] * 2, rel=0.05)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_weights_give_the_same_intervals(model, scale):
    plain, scaled = (assess_scores(model, *noisy_scores(500), weight).figures for weight in (None, scale))
    assert list(map(width, scaled.values())) == pytest.approx(list(map(width, plain.values())))


def test_intervals_cover_the_truth(model):
    truth = assess_scores(model, *noisy_scores(500_000, seed=1000)).figures
    samples = [assess_scores(model, *noisy_scores(300, seed)).figures for seed in range(300)]
    for name, true in truth.items():
        assert np.mean([sample[name].low <= true.value <= sample[name].high for sample in samples]) > 0.91, name


def test_macro_f1_intervals_cover_the_truth():
    def draw(n_rows, seed):
        rng = np.random.default_rng(seed)
        levels = rng.choice(3, n_rows, p=[0.7, 0.2, 0.1])
        return rng.normal(size=(n_rows, 1)) + 2 * levels[:, None], levels

    model = Scored(held_out(*draw(1000, 1000)), ordinal=True)
    samples = [assess_scores(model, *draw(300, seed)).figures for seed in range(300)]
    for name, true in assess_scores(model, *draw(300_000, 1001)).figures.items():
        assert 0.91 < np.mean([sample[name].low <= true.value <= sample[name].high for sample in samples]) < 0.995, name


def test_noise_is_called_noise_and_a_few_sure_positives_are_not():
    assert sum(assess(Scored(held_out(*noisy_scores(400, seed, lead=0)))).beats_chance for seed in range(60)) <= 1
    scores, levels = noisy_scores(3000, lead=0, base_rate=0.01)
    scores[np.flatnonzero(levels)[:5]] = 8
    found = assess_scores(Scored(held_out(*noisy_scores(500))), scores - 3, levels)
    assert found.figures["roc_auc"].low < 0.55 and found.beats_chance
