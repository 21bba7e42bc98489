from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from rarerank import load
from rarerank.data.sources import labelled


def test_the_example_is_described_in_words(rarerank, example, tmp_path):
    fitted = rarerank("fit", example, "--target", "diagnosis", "-o", tmp_path / "m", "--jobs", 1)
    assert fitted.status == 0
    for words in ("'hypothyroid'", "of its flags are right", "ROC AUC", "base rate", "Other cuts", "TSH"):
        assert words in fitted.out
    assert "..." not in fitted.out and "Warning" not in fitted.err
    assert rarerank("inspect", tmp_path / "m").out == fitted.out
    assert rarerank("inspect", tmp_path / "m", "--json").json["figures"]["average_precision"]["value"] > 0.85


def test_noise_is_called_no_better_than_chance(fit, claims, csv):
    assert "no better than chance" in fit(csv(claims().with_columns(pl.col("outcome").shuffle(0)))).out


def test_leaks_and_identifiers_are_named(fit, claims, csv):
    out = fit(csv(claims().with_columns(refund=pl.col("outcome") == "fraud"))).out
    assert "'refund' nearly gives the label away" in out and "'ref' looks like an identifier" in out


def test_side_columns_govern_the_fit_and_only_the_time_stays_a_column(fit, claims, csv):
    rows = pl.int_range(600)
    path = csv(
        claims().with_columns(w=1 + rows % 3, customer=rows // 5, day=pl.date(2024, 1, 1) + pl.duration(days=rows))
    )
    found = fit(path, "--weight", "w", "--group", "Customer", "--time", "day", "--drop", "ref", "--json").json
    assert [column["name"] for column in found["columns"]] == ["amount", "age", "region", "day"]
    assert found["splits"] == "time" and found["weighted"]
    assert fit(path, "--group", "customer", "--json").json["splits"] == "groups"


def test_a_guarantee_is_stated(fit, claims, csv):
    out = fit(csv(claims(2000)), "--goal", "recall>=0.8", "--confidence", 0.9, "--positive", "FRAUD").out
    assert "With 90% confidence" in out and "at least 80% of the positives" in out


def test_shrink_prints_one_set_of_rules(fit, claims, csv):
    path = csv(claims())
    assert fit(path, "--ranker", "shrink").out.count("amount >= ") == 1
    assert fit(path, "--ranker", "shrink", "--json").json["rules"][0]["column"] == "amount"


def test_shrink_makes_no_rule_of_an_identifier(fit, claims, csv):
    path = csv(claims().sort("outcome").with_columns(ref=pl.int_range(600)))
    found = fit(path, "--ranker", "shrink", "--json").json
    assert found["columns"][0]["kind"] == "identifier" and "ref" not in [rule["column"] for rule in found["rules"]]


def test_blank_labels_are_dropped_only_on_request(fit, claims, csv):
    table = claims()
    path = csv(table.with_columns(table["outcome"].scatter([4, 9], None)))
    assert fit(path).refuses("2 rows", "rows 5, 10 of table.csv", "--drop-unlabelled")
    dropped = fit(path, "--drop-unlabelled", "--json")
    assert dropped.json["training_rows"] == 598 and dropped.err.count("Left out 2 rows") == 1


def test_na_among_words_is_a_blank_label_unless_the_column_is_named_as_text(fit, claims, csv):
    table = claims()
    path = csv(table.with_columns(table["outcome"].scatter(range(20), "NA")))
    assert fit(path).refuses("blank in 20 rows")
    assert fit(path, "--text", "outcome", "--json").json["labels"] == ["NA", "fraud", "ok"]


def test_a_streamed_table_gives_the_model_of_a_kept_one(fit, claims, parquet_folder, tmp_path, monkeypatch):
    folder = parquet_folder(claims())
    fit(folder, "-o", tmp_path / "kept")
    monkeypatch.setattr(labelled, "SETTINGS", replace(labelled.SETTINGS, kept_bytes=20_000))
    fit(folder, "-o", tmp_path / "streamed")
    kept, streamed = (load(tmp_path / name).predict_proba(claims(seed=1)) for name in ("kept", "streamed"))
    np.testing.assert_array_equal(kept, streamed)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-t", "outcom"], ["'outcom'", "Closest: 'outcome'"]),
        (["--positive", "theft"], ["'theft'", "'fraud'"]),
        (["--goal", "best"], ["Unknown goal"]),
        (["--confidence", 0.9], ["recall"]),
        (["--weight", "region"], ["--weight", "'region'"]),
        (["--weight", "amount"], ["'amount', row 2 of table.csv"]),
        (["--time", "age"], ["'age', row", "missing"]),
        (["--time", "region"], ["--time", "'region'"]),
        (["--group", "outcome"], ["--target", "--group"]),
        (["--ordinal"], ["--levels"]),
        (["--levels", "ok"], ["each of 'fraud', 'ok' once"]),
        (["--jobs", 0], ["jobs"]),
        (["--id", "ref"], ["--pairs"]),
        (["--separator", "|"], ["no column 'outcome'"]),
        (["-o", "table.csv"], ["also an input"]),
        (["-o", "absent/m"], ["no folder absent"]),
        (["-o", "."], ["folder"]),
        (["--report", "kept.model"], ["two outputs"]),
    ],
)
def test_a_mistake_gets_one_message_and_changes_no_file(fit, claims, csv, options, words):
    path = csv(claims())
    Path("kept.model").write_text("as it was")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    assert fit(path, "-o", "kept.model", *options).refuses(*words)
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_unusable_tables_are_refused(rarerank, fit, claims, csv):
    table = claims()
    assert fit("absent.csv").refuses("absent.csv")
    assert rarerank("fit", csv(table)).refuses("--target", "'outcome'")
    assert fit(csv(table.rename({"age": "^age$"}))).refuses("'^age$'", "Rename")
    assert fit(csv(table.head(0))).refuses("no rows")
    assert fit(csv(table.filter(outcome="ok"))).refuses("only one class")
    assert fit(csv(table.select("outcome"))).refuses("no columns left")
    assert fit(csv(table.with_columns(outcome=None)), "--drop-unlabelled").refuses("no labelled rows")
    assert fit(csv(pl.concat([table.filter(outcome="ok"), table.filter(outcome="fraud").head(1)]))).refuses("1")


def test_users_text_is_neither_markup_nor_escapes(fit, claims, csv, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    path = csv(claims().rename({"amount": "[/red]:smile:\x1b[2J"}))
    for outcome in (fit(path), fit(path, "-t", "[/red]:smile:\x1b[2Jx")):
        assert "[/red]:smile:\\x1b[2J" in outcome.out + outcome.err and "\x1b[2J" not in outcome.out + outcome.err


def test_the_leak_in_the_ctg_table_is_named(rarerank, shared_data):
    found = rarerank(
        "fit", shared_data / "cruz2016/ctg.csv", "-t", "target", "--ranker", "trees", "--jobs", 1, "--json"
    )
    assert [column["name"] for column in found.json["columns"] if column["leak"]] == ["CLASS"]
