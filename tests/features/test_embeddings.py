import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from rarerank import RareClassifier, load
from rarerank.features.words.embeddings import EmbeddingScores
from rarerank.model.file import load_model

rng = np.random.default_rng(0)
Y = rng.random(1600) < 0.1
VECTORS = rng.normal(size=(1600, 64)) + 0.3 * Y[:, None] * rng.choice([-1, 1], 64)
UNIT = VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)


@pytest.mark.parametrize(
    ("table", "name"),
    [
        (pl.DataFrame({"meaning": [None, *VECTORS[1:].tolist()]}), "meaning"),
        (pl.DataFrame(VECTORS, [f"emb_{at}" for at in range(64)]), "emb_0 to emb_63"),
        (UNIT, "x0 to x63"),
    ],
    ids=["list", "named", "unit length"],
)
def test_an_embedding_is_scored_along_its_best_direction(table, name, tmp_path):
    model = RareClassifier("trees", random_state=0).fit(table[:800], Y[:800])
    model.save(tmp_path / "m.model")
    found = roc_auc_score(Y[800:], load(tmp_path / "m.model").score_samples(table[800:]))
    assert found > 0.9 and model.assess().figures["roc_auc"].value == pytest.approx(found, abs=0.05)
    assert all(reason.startswith(f"{name} (") and ";" not in reason for reason in model.reasons(table[:5]) if reason)


def test_other_wide_tables_are_left_alone(tmp_path):
    RareClassifier("trees", random_state=0).fit(VECTORS[:300], Y[:300]).save(tmp_path / "m.model")
    assert EmbeddingScores not in map(type, load_model(tmp_path / "m.model").heads[0].encoder.sets)


def test_export_gives_the_same_scores(tmp_path):
    pytest.importorskip("onnxruntime")
    from rarerank.export import export_onnx

    assert export_onnx(RareClassifier("trees", random_state=0).fit(UNIT[:300], Y[:300]), tmp_path / "m.onnx") < 1e-9
