import json
import subprocess
import sys
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st
from naive.claims import fraud

from rarerank import RareClassifier, RareRankError, load
from rarerank.model import file as model_file

GOLDEN = Path(__file__).parent / "v1"
EXPECTED = json.loads((GOLDEN / "expected.json").read_text())
CONTENT = (GOLDEN / "trees.model").read_bytes()
ODD_VALUES = [None, True, -1, 0, 1, 3, 10**6, 2**63, 10**400, 0.5, np.nan, np.inf, [], [0], {}, "", "0", "x"]
ODD_VALUES += ["table", "columns", "features", "text", "number", "identifier", "Model", "os.system"]
ARRAY_CHANGES = [
    lambda array: array[:-1],
    lambda array: array[:0],
    lambda array: array[..., :-1],
    lambda array: array[None],
    lambda array: array[::-1],
    lambda array: np.concatenate([array, array]),
    lambda array: array.astype(np.float16),
    lambda array: array.astype(np.int64),
    np.zeros_like,
    *(
        lambda array, by=by: (array + np.float64(by)).astype(array.dtype)
        for by in (-1, 1, 250, 2**31 - 9, np.nan, np.inf)
    ),
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "changed.model"


def opened(name):
    arrays = safetensors.numpy.load_file(GOLDEN / f"{name}.model")
    return json.loads(arrays.pop("records").tobytes()), arrays


def write_with_checksum(path, records, arrays, version=1):
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    arrays["records"] = np.frombuffer(json.dumps(records).encode(), np.uint8)
    header = {"format": "rarerank", "version": str(version), "sha256": model_file._digest(arrays)}
    safetensors.numpy.save_file(arrays, path, header)


def places(node):
    """Each container and key in a JSON tree."""
    for key, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield node, key
        yield from places(child)


def assert_refused_or_sound(path, name):
    """A changed file may be another valid model, which must then answer in full or refuse the table."""
    rows = EXPECTED[name]["rows"]
    with suppress(RareRankError), np.errstate(all="ignore"):
        model = load(path)
        assert set(model.predict(rows)) <= set(model.classes_)
        assert model.predict_proba(rows).shape == (len(rows), len(model.classes_))
        assert model.explain(rows).shape == np.shape(rows)
        assert np.isfinite(model.with_goal("recall>=0.5").threshold_)


@settings(max_examples=150)
@given(st.sampled_from(list(EXPECTED)), st.integers(0, 10**6), st.sampled_from([*ODD_VALUES, ...]))
def test_changed_records_with_a_fresh_checksum(path, name, at, value):
    records, arrays = opened(name)
    found = list(places(records))
    container, key = found[at % len(found)]
    if value is ...:
        del container[key]
    else:
        container[key] = value
    write_with_checksum(path, records, arrays)
    assert_refused_or_sound(path, name)


@settings(max_examples=150)
@given(st.sampled_from(list(EXPECTED)), st.integers(0, 10**6), st.sampled_from(ARRAY_CHANGES))
def test_changed_arrays_with_a_fresh_checksum(path, name, at, change):
    records, arrays = opened(name)
    key = str(at % len(arrays))
    with np.errstate(all="ignore"):
        arrays[key] = change(arrays[key])
    write_with_checksum(path, records, arrays)
    assert_refused_or_sound(path, name)


@pytest.mark.parametrize("name", ["auto", "trees", "boost"])
def test_every_index_that_points_outside_is_refused(path, name):
    records, arrays = opened(name)
    indices = [node[key] for node, key in places(records) if key in ("features", "numbers", "keys", "roots", "lefts")]
    assert indices
    for key in indices:
        for value in (-1, 10**8):
            write_with_checksum(
                path, records, arrays | {key: np.full(arrays[key].shape, value).astype(arrays[key].dtype)}
            )
            with pytest.raises(RareRankError, match=r"points outside|column is unknown"):
                load(path)


@given(st.integers(0, len(CONTENT) - 1), st.integers(0, 7))
def test_a_cut_a_flipped_bit_or_an_added_byte_is_refused(path, at, bit):
    flipped = bytearray(CONTENT)
    flipped[at] ^= 1 << bit
    for content in (CONTENT[:at], flipped, CONTENT + b"\0"):
        path.write_bytes(content)
        with pytest.raises(RareRankError, match=path.name):
            load(path)


def test_other_files_are_refused(path, monkeypatch):
    write_with_checksum(path, *opened("trees"), version=model_file.FORMAT_VERSION + 1)
    with pytest.raises(RareRankError, match=r"format version.*Upgrade"):
        load(path)
    safetensors.numpy.save_file({"weights": np.ones(3)}, path)
    with pytest.raises(RareRankError, match="not a rarerank model"):
        load(path)
    with pytest.raises(RareRankError, match="no such file"):
        load(path.parent)
    monkeypatch.setattr(model_file, "MAX_BYTES", 1000)
    with pytest.raises(RareRankError, match="limit is 1,000"):
        load(GOLDEN / "trees.model")


def test_saving_a_loaded_model_gives_the_same_bytes(path):
    for name in EXPECTED:
        load(GOLDEN / f"{name}.model").save(path)
        saved = path.read_bytes()
        load(path).save(path)
        assert path.read_bytes() == saved


def test_a_refused_save_leaves_the_old_file(path):
    table, y = fraud()
    path.write_bytes(CONTENT)
    with pytest.raises(RareRankError, match="cannot hold the label"):
        RareClassifier("boost", cv=2, n_jobs=1).fit(table, np.where(y == "ok", Decimal(1), Decimal(2))).save(path)
    assert path.read_bytes() == CONTENT


def test_a_new_process_restores_everything_without_scikit_learn(path):
    model, rows = load(GOLDEN / "confidence.model"), EXPECTED["confidence"]["rows"]
    model = model.with_goal("fpr<=0.2")
    model.save(path)
    script = """
import json, sys
from rarerank.model.file import load_model
model = load_model(sys.argv[1])
flags = model.decision.levels(model.scores(json.load(sys.stdin))).tolist()
eased = model.with_goal("recall>=0.5").decision
print(json.dumps([flags, model.decision.threshold, eased.threshold, eased.confidence, "sklearn" in sys.modules]))
"""
    answer = subprocess.check_output([sys.executable, "-c", script, path], input=json.dumps(rows), text=True)
    flags = (model.predict(rows) == "fraud").tolist()
    assert json.loads(answer) == [flags, model.threshold_, model.with_goal("recall>=0.5").threshold_, 0.8, False]
