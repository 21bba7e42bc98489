from pathlib import Path

import polars as pl
import pytest
from sklearn.metrics import average_precision_score, recall_score

from rarerank import load
from rarerank.cli import compare

QUICK = ("--target", "outcome", "--methods", "svm,weights+svm", "--folds", 3, "--repeats", 1, "--jobs", 1)


def test_evaluate_agrees_with_scikit_learn_over_parts(rarerank, model, claims, parquet_folder):
    table = claims(seed=1).with_columns(pl.col("outcome").str.to_uppercase(), w=1 + pl.int_range(600) % 4)
    figures = rarerank("evaluate", model, parquet_folder(table), "--weight", "w", "--json").json["figures"]
    truth, library, weights = table["outcome"] == "FRAUD", load(model), {"sample_weight": table["w"]}
    expected = average_precision_score(truth, library.predict_proba(table)[:, 0], **weights)
    assert figures["average_precision"]["value"] == pytest.approx(expected)
    assert figures["recall"]["value"] == pytest.approx(
        recall_score(truth, library.predict(table) == "fraud", **weights)
    )


def test_evaluate_copes_with_odd_labels(rarerank, model, claims, csv):
    assert "no ranking can be judged" in rarerank("evaluate", model, csv(claims().filter(outcome="ok"))).out
    assert rarerank("evaluate", model, csv(claims().with_columns(outcome=pl.lit("maybe")))).refuses("'maybe'", "row 1")
    assert rarerank("evaluate", model, csv(claims()), "-t", "region").refuses("the model reads")
    assert rarerank("evaluate", model, csv(claims().head(0))).refuses("no labelled rows")


def test_reports_are_written(rarerank, fit, model, claims, csv):
    path = csv(claims())
    fit(path, "--report", "fit.html")
    rarerank("evaluate", model, path, "--report", "evaluate.html")
    rarerank("inspect", model, "--report", "inspect.html")
    assert "Means over 3 splits" in rarerank("compare", path, *QUICK, "--report", "compare.html").out
    assert ["fraud" in page.read_text() for page in Path().glob("*.html")] == [True] * 4


def test_compare_correlates_over_three_files(rarerank, claims, csv):
    paths = [csv(claims(200, seed).drop("ref"), f"{seed}.csv") for seed in range(3)]
    found = rarerank("compare", *paths, *QUICK, "--json").json
    assert list(found["files"]) == ["0.csv", "1.csv", "2.csv"] and found["correlations"]["n_tables"] == 3
    assert "Spearman" in rarerank("compare", *paths, *QUICK).out
    assert rarerank("compare", paths[0], *QUICK, "--methods", "magic").refuses("'magic'")
    assert rarerank("compare", paths[0], *QUICK, "-t", "region").refuses("--positive")


def test_compare_resumes_and_then_clears_its_cache(rarerank, claims, csv, monkeypatch):
    def interrupted(*arguments, real=compare.compare_labelled, **settings):
        real(*arguments, **settings)
        raise KeyboardInterrupt

    path = csv(claims(200))
    with monkeypatch.context() as patch:
        patch.setattr(compare, "compare_labelled", interrupted)
        assert rarerank("compare", path, *QUICK).status != 0
    assert list(Path("cache").rglob("*.npz"))
    assert "Resuming" in rarerank("compare", path, *QUICK).err
    assert not list(Path("cache").rglob("*.npz"))


def test_export_writes_a_graph(rarerank, model, tmp_path):
    onnx = pytest.importorskip("onnx")
    assert rarerank("export", model, "-o", tmp_path / "m.onnx").status == 0
    assert [output.name for output in onnx.load(tmp_path / "m.onnx").graph.output] == ["probability", "flagged"]
    assert rarerank("export", model, "-o", model).refuses("also an input")
