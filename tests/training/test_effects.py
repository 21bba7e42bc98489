import numpy as np
import polars as pl
import pytest

from rarerank import RareClassifier, RareRankError, load


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    dose, income = rng.uniform(-2, 2, 4000), rng.lognormal(10, 1.5, 4000)
    region = rng.choice(["north", "south", "lone island"], 4000, p=[0.5, 0.499, 0.001])
    day = np.datetime64("2024-01-01") + rng.integers(0, 700, 4000)
    hidden = rng.random(4000) < 0.1
    risk = np.where(hidden, 4, dose**2) + np.log(income) / 2 + 1.5 * (region == "south") + 2 * ~np.is_busday(day)
    X = pl.DataFrame({"dose": np.where(hidden, np.nan, dose), "income": income, "region": region, "day": day})
    return X, risk + rng.logistic(size=4000) > 11


def test_effects_show_each_columns_shape_spread_and_missing_values(table, tmp_path):
    RareClassifier("trees", n_jobs=1, random_state=0, independent=True).fit(*table).save(tmp_path / "m")
    dose, income, region, day = map(load(tmp_path / "m").effects().get, table[0].columns)
    assert np.corrcoef(dose.effects, np.square(dose.values))[0, 1] > 0.9 and dose.missing > 1
    assert dose.shares.sum() + dose.missing_share == pytest.approx(1) and dose.missing_share == pytest.approx(0.1, 0.2)
    assert np.corrcoef(income.effects, np.log(income.values))[0, 1] > 0.9 and income.missing is None
    assert income.shares.max() < 0.3 and not np.isin(income.values, table[0]["income"]).any()
    by_region = dict(zip(region.values, region.effects, strict=True))
    assert set(by_region) == {"north", "south"} and by_region["south"] - by_region["north"] == pytest.approx(1.5, 0.3)
    assert day.kind == "weekday" and set(np.argsort(day.effects)[-2:]) == {5, 6}


def test_several_classes_have_no_single_effect(table):
    model = RareClassifier("svm", n_jobs=1, random_state=0).fit(table[0][:300, :2], np.arange(300) % 3)
    with pytest.raises(RareRankError, match="one for each class"):
        model.effects()
