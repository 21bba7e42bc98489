import polars as pl
import pytest

from rarerank.metrics.drift import find_drift, score_and_tally
from rarerank.model.file import load_model


def drift(model, table):
    model, table = load_model(model), table.drop("outcome")
    return find_drift(model, score_and_tally(model, table, 1)[1])


@pytest.mark.parametrize("n_rows", [1, 5, 50, 5000])
def test_ordinary_tables_are_passed_in_silence(model, claims, n_rows):
    assert not [found for seed in range(1, 11) for found in drift(model, claims(n_rows, seed))]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"amount": pl.col("amount") + 2}, "of the rows are flagged"),
        ({"amount": pl.col("amount") - 3}, "0.00% of the rows are flagged"),
        ({"amount": pl.col("amount") / 100}, "the numbers have shifted in 'amount'"),
        ({"age": pl.lit(None, pl.Float64)}, "missing values has changed in 'age' (100% of rows"),
        ({"region": pl.col("region").replace("north", "west")}, "unseen in training are common in 'region'"),
    ],
)
def test_each_kind_of_change_is_named(model, claims, change, words):
    assert any(words in found for found in drift(model, claims(seed=1).with_columns(**change)))


def test_a_few_rows_prove_nothing(model, claims):
    assert not drift(model, claims(3, seed=1).with_columns(age=pl.lit(None, pl.Float64)))


def test_predict_counts_over_all_parts_and_warns_once(rarerank, model, claims, parquet_folder):
    outcome = rarerank("predict", model, parquet_folder(claims(seed=1).with_columns(region=pl.lit("west"))))
    assert outcome.table.height == 600 and outcome.err.count("'region' (100% of rows") == 1
