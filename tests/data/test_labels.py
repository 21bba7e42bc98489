import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from rarerank import RareRankError, RareRankWarning
from rarerank.data.labels import choose_labels, read_labels, read_weights


@pytest.mark.parametrize(
    "y",
    [
        [0, np.nan, 1, np.nan, np.nan],
        ["a", None, "b", " ", np.nan],
        pd.array([0, None, 1, None, None], "Int64"),
        pd.array([True, None, False, None, None], "boolean"),
        pd.Categorical(["a", None, "b", None, None]),
        pl.Series(["a", None, "b", "", None]),
        np.ma.array([0, 0, 1, 1, 1], mask=[0, 1, 0, 1, 1]),
        pa.array(["a", None, "b", None, None]).dictionary_encode(),
        pa.chunked_array([pa.array(["a", None, "b", None, None]).dictionary_encode()]),
    ],
)
def test_blank_labels_are_counted_and_placed(y):
    with pytest.raises(RareRankError, match=r"3 of the labels are blank.*rows 2, 4, 5"):
        read_labels(y)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (["a", "a"], {}, "only one class"),
        (["Yes", "yes ", "no"], {}, "differ only in case or spaces"),
        (["a", 1], {}, "mix text and numbers"),
        ([0.1, 0.2, 0.3], {}, "continuous"),
        (list(range(201)), {}, "limit is 200"),
        ([0, 1], {"pos_label": "1"}, "not among the labels 0, 1"),
        (["low", "high"], {"ordinal": True}, "order of the text labels"),
        (["low", "high"], {"ordinal": ["low", "mid"]}, "'high' is not among the ordered"),
        ("fraud", {}, "a column's values"),
        ([0, 1], {"ordinal": "yes"}, "ordinal must be"),
        ([0, 1], {"ordinal": True, "pos_label": 1}, "no positive label"),
    ],
)
def test_bad_labels_are_refused(y, options, message):
    with pytest.raises(RareRankError, match=message):
        read_labels(y, **options)


def test_an_ordered_type_states_the_order():
    order, y = ["low", "mid", "high"], ["high", "low", "mid"]
    for typed in (pd.Series(pd.Categorical(y, order, ordered=True)), pl.Series(y, dtype=pl.Enum(order))):
        labels, levels = read_labels(typed, ordinal=True)
        assert (list(labels.classes), list(levels)) == (order, [2, 0, 1])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "row 2"),
        ([np.inf, 1], "row 1"),
        ([1e308, 1e308], "row 1"),
        ([1, None], "row 2"),
        (np.ma.array([1, 1], mask=[0, 1]), "row 2"),
        ([1, "x"], "must be numbers"),
        ([1], "Expected 2"),
        ([0, 0], "zero"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(RareRankError, match=message):
        read_weights(weights, 2)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("no", "yes"), [(0, 1), (-1, 1), (0.0, 1.0), (False, True), ("No", "Yes"), ("f", "t")])
def test_where_neither_class_is_rare_the_positive_is_the_one_that_says_yes(no, yes):
    for n_yes, positive in [(40, yes), (60, yes), (66, yes), (70, no)]:
        labels = choose_labels({no: 100 - n_yes, yes: n_yes})
        assert labels.classes[labels.positive] == positive


def test_between_other_labels_the_choice_is_named():
    with pytest.warns(RareRankWarning, match="Took 'ok' as the class to find"):
        assert choose_labels({"ok": 50, "fraud": 50}).positive == 1
    with pytest.raises(RareRankError, match="VotingClassifier"):
        choose_labels({0: 90, 1: 10}, pos_label=2)
