"""Files written by release 0.1.0 answer as they did then. They are never rewritten."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from rarerank import load
from rarerank.model.records import _SCORER_HOMES

GOLDEN = Path(__file__).parent / "v1"
EXPECTED = json.loads((GOLDEN / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_golden_file_gives_its_recorded_answers(name):
    model, expected = load(GOLDEN / f"{name}.model"), EXPECTED[name]
    assert model.predict(expected["rows"]).tolist() == expected["predict"]
    for method in ("predict_proba", "explain"):
        assert_allclose(getattr(model, method)(expected["rows"]), expected[method], rtol=1e-9, atol=1e-9)
    if expected["eased_threshold"] is not None:
        assert model.with_goal("recall>=0.5").threshold_ == pytest.approx(expected["eased_threshold"])


def test_every_scorer_has_a_golden_file():
    heads = [head for name in EXPECTED for head in load(GOLDEN / f"{name}.model").model_.heads]
    assert {type(member.scorer).__name__ for head in heads for member in head.members} == set(_SCORER_HOMES)
