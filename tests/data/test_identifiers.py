import numpy as np
import pandas as pd
import pytest

from rarerank.data.identifiers import find_identifiers
from rarerank.data.schema import Schema

ROWS = np.arange(500)
RNG = np.random.default_rng(0)
NOISE, SPREAD_OUT = RNG.normal(size=500), RNG.choice(10**9, 500, replace=False)


def found(table):
    schema = Schema.learn(table)
    return [schema.names[at] for at in find_identifiers(schema, schema.read(table))]


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("row", ROWS),
        ("Unnamed: 0", RNG.permutation(2000)[:500].astype(float)),
        ("with gaps", np.where(ROWS % 100, ROWS, np.nan)),
        ("customerID", SPREAD_OUT),
        ("policy_no", SPREAD_OUT),
        ("name", [f"c{row}" for row in ROWS]),
    ],
)
def test_identifiers_are_found_even_in_a_repeated_table(name, values, repeats):
    assert found(pd.DataFrame({name: values, "x": NOISE}).iloc[ROWS.repeat(repeats)]) == [name]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("cents", SPREAD_OUT),
        ("paid", SPREAD_OUT),
        ("price_index", SPREAD_OUT),
        ("year", ROWS + 1500),
        ("weight", ROWS + 0.5),
        ("huge", NOISE * 1e300),
        ("visits", RNG.integers(1000, size=500)),
        ("filed", pd.date_range("2024-01-01", periods=500)),
    ],
)
def test_real_features_are_kept(name, values):
    assert found(pd.DataFrame({name: values, "x": NOISE})) == []


def test_a_column_that_alone_tells_rows_apart_is_kept():
    assert found(pd.DataFrame({"n": ROWS, "constant": 1})) == []
    assert found(pd.DataFrame({"n": ROWS % 50, "odd": ROWS % 2})) == []


def test_one_frequent_value_makes_text_a_feature():
    notes = ["blocked" if row % 70 == 0 else f"ref {row}" for row in range(2000)]
    assert found(pd.DataFrame({"note": notes, "x": np.tile(NOISE, 4)})) == []
