"""Files written by each release answer as they did then. Once released, they are never rewritten."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from rarerank import load
from rarerank.features.base import FeatureSet
from rarerank.model.file import FORMAT_VERSION
from rarerank.model.records import _SCORER_HOMES

FOLDERS = [Path(__file__).parent / f"v{version}" for version in range(1, FORMAT_VERSION + 1)]
EXPECTED = {
    folder / f"{name}.model": answers
    for folder in FOLDERS
    for name, answers in json.loads((folder / "expected.json").read_text()).items()
}


@pytest.mark.parametrize("path", EXPECTED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_golden_file_gives_its_recorded_answers(path):
    model, expected = load(path), EXPECTED[path]
    if past := expected.get("past"):
        model = model.with_past(past["log"], past["y"])
    assert model.predict(expected["rows"]).tolist() == expected["predict"]
    for method in ("predict_proba", "explain"):
        assert_allclose(getattr(model, method)(expected["rows"]), expected[method], rtol=1e-9, atol=1e-9)
    if expected["eased_threshold"] is not None:
        assert model.with_goal("recall>=0.5").threshold_ == pytest.approx(expected["eased_threshold"])


def test_every_scorer_and_kind_of_feature_has_a_golden_file():
    heads = [head for path in EXPECTED for head in load(path).model_.heads]
    assert {type(member.scorer).__name__ for head in heads for member in head.members} == set(_SCORER_HOMES)
    assert {type(features) for head in heads for features in head.encoder.sets} == set(FeatureSet.__subclasses__())
