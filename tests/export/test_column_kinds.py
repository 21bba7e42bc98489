import numpy as np
import onnxruntime
import pandas as pd
import pytest

from rarerank import RareClassifier
from rarerank.export import export_onnx, onnx_inputs


@pytest.mark.parametrize("ranker", ["trees", "svm"])
def test_long_numbers_lists_zones_and_spellings_reach_the_graph(tmp_path, ranker):
    rng = np.random.default_rng(0)
    step, vector = rng.integers(50, size=300), rng.normal(size=(300, 2))
    table = pd.DataFrame(
        {
            "account": pd.Series(4 * 10**18 + step, dtype="Int64").where(step != 7),
            "vector": list(vector),
            "when": pd.to_datetime(rng.integers(10**8, size=300), unit="s", utc=True).tz_convert("Asia/Tokyo"),
            "price": [f"${cents / 100:,.2f}" for cents in rng.integers(10**6, size=300)],
            "town": rng.choice(["Oslo", "NA", "Bern"], 300),
            "one": 1,
        }
    )
    model = RareClassifier(ranker, cv=2, n_jobs=1, random_state=0).fit(table, step / 20 + vector[:, 1] > 2.5)
    export_onnx(model, tmp_path / "model.onnx")
    inputs = onnx_inputs(model, table)
    assert list(inputs) == ["account", "vector[0]", "vector[1]", "when", "price", "town"]
    inputs["town"] = table[["town"]].to_numpy(object)
    probability = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(["probability"], inputs)[0]
    np.testing.assert_allclose(probability.ravel(), model.predict_proba(table)[:, 1], atol=1e-9)
