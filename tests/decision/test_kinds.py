import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scored import Scored, held_out, noisy_scores

from rarerank import RareRankError
from rarerank.decision.goals import GOALS, parse_goal
from rarerank.decision.queue import Per, ranks_within
from rarerank.decision.scores_only import ScoresOnly
from rarerank.metrics import assess
from rarerank.model.upgrades.decisions import drop_invented_decision


@pytest.mark.parametrize("kind", GOALS)
def test_each_goals_example_is_of_its_kind(kind):
    assert {parse_goal(example).kind for example in GOALS[kind].example.split(", ")} == {kind}


def test_scores_only_refuses_the_rest():
    decision, scores = ScoresOnly(), np.array([[1.0], [-2.0]])
    assert decision.priority(scores).tolist() == decision.outputs(scores, ())["score"].tolist() == [1, -2]
    for call in (decision.levels, decision.probabilities, lambda _: decision.with_goal("f2", None)):
        with pytest.raises(RareRankError, match="learnt from comparisons"):
            call(scores)


def test_an_old_model_from_comparisons_loses_its_invented_cut():
    calibration = {"knots": "0", "heights": "1", "slopes": "2"}
    model = {"record": "Model", "held": None, "decision": {"calibration": calibration}}
    arrays = dict.fromkeys("012", np.zeros(1))
    drop_invented_decision(model, arrays)
    assert model["decision"] == {"record": "ScoresOnly"} and not arrays


@pytest.mark.parametrize(("goal", "figure", "sign"), [("recall>=0.8", "recall", 1), ("fpr<=0.05", "fpr", -1)])
def test_one_cut_meets_a_goal_for_new_and_known_entities(goal, figure, sign):
    (new, levels), (known, _) = noisy_scores(4000, lead=1), noisy_scores(4000, lead=3)
    found = assess(Scored(held_out(new, levels), goal, known=held_out(known, levels)))
    margins = [sign * (one.figures[figure].value - parse_goal(goal).value) for one in (found, found.known)]
    assert min(margins) == pytest.approx(0, abs=0.01)
    assert found.known.figures["roc_auc"].low > found.figures["roc_auc"].high and "has met before" in str(found)


def test_a_peak_for_two_like_sets_is_their_own():
    held = held_out(*noisy_scores(2000))
    assert Scored(held, known=held).decision.threshold == pytest.approx(Scored(held).decision.threshold, abs=0.01)


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from(["a", "b", None])), min_size=1, max_size=30))
def test_ranks_within_count_the_rows_ahead(rows):
    priority, keys = zip(*rows, strict=True)
    expected = [
        1 + sum(other == key and (value, -place) > (own, -at) for place, (value, other) in enumerate(rows))
        for at, (own, key) in enumerate(rows)
    ]
    assert ranks_within(np.array(priority, float), pl.Series(keys, dtype=pl.String)).tolist() == expected


@pytest.mark.parametrize(("name", "words"), [("fortnight", "neither a period"), ("day", "COLUMN:day")])
def test_an_unclear_period_is_refused(name, words):
    with pytest.raises(RareRankError, match=words):
        Per.named(name, ["paid", "sent"], ["paid", "sent"])
