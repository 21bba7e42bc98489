from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarerank import RareClassifier, load
from rarerank.cli.ranking import Ranks, ScoreSpool
from rarerank.data.files import workbook_writing
from rarerank.data.files.settings import SETTINGS
from rarerank.data.files.writing import write_table
from rarerank.export import onnx_inputs


def test_input_lines_come_back_unchanged_with_the_librarys_answers(rarerank, model, claims, csv):
    new = claims(seed=1).select("region", "ref", "age", "amount", note=pl.lit(" 007, =x "))
    outcome = rarerank("predict", model, csv(new))
    for line, written in zip(Path("table.csv").read_text().splitlines(), outcome.out.splitlines(), strict=True):
        assert written.startswith(line + ",")
    scored, library = outcome.table, load(model)
    assert scored.columns[5:] == ["probability", "flagged", "rank"] and "Warning" not in outcome.err
    assert "that of the label 'fraud'" in outcome.err
    np.testing.assert_allclose(scored["probability"], library.predict_proba(new)[:, 0], rtol=1e-12)
    assert scored["flagged"].to_list() == list(library.predict(new) == "fraud")
    assert scored["rank"].to_list() == scored["probability"].rank("ordinal", descending=True).to_list()


@given(st.lists(st.lists(st.integers(-3, 3), max_size=150), min_size=1, max_size=4))
def test_ranks_by_parts_equal_a_stable_sort(parts):
    with ScoreSpool(1) as spool:
        for part in parts:
            spool.add(np.array(part, float)[:, None])
        ranks = Ranks(spool, np.ravel)
    scores = [score for part in parts for score in part]
    order = sorted(range(len(scores)), key=lambda row: -scores[row])
    found = np.concatenate([ranks.of_next(np.array(part, float)) for part in parts])
    assert found[order].tolist() == list(range(1, len(scores) + 1))


@pytest.mark.parametrize("top", [1, 25, 10_000])
def test_top_gives_the_best_rows_of_all_parts(rarerank, model, claims, parquet_folder, top):
    folder = parquet_folder(claims(seed=1))
    every = rarerank("predict", model, folder, "--reasons").table
    best = rarerank("predict", model, folder, "--reasons", "--top", top).table
    assert best["ref", "rank", "reasons"].equals(every.sort("rank").head(top)["ref", "rank", "reasons"])


def test_shares_add_up_to_the_log_odds(rarerank, model, claims, csv):
    scored = rarerank("predict", model, csv(claims(seed=1).rename({"ref": "other"})), "--reasons").table
    total = scored["baseline", "share_amount", "share_age", "share_region"].sum_horizontal()
    np.testing.assert_allclose(1 / (1 + np.exp(-total)), scored["probability"], rtol=1e-4)
    best = scored.sort("rank").row(0, named=True)
    assert best["reasons"].startswith(f"amount = {best['amount']} (+")


def test_another_goal_moves_only_the_flags(rarerank, model, claims, csv):
    path = csv(claims(seed=1))
    usual, other = (rarerank("predict", model, path, *goal).table for goal in ([], ["--goal", "probability>0.03"]))
    assert other.drop("flagged").equals(usual.drop("flagged"))
    assert other["flagged"].to_list() == (other["probability"] > 0.03).to_list()


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_empty_rows_keep_their_place_and_get_no_answer(rarerank, model, claims, csv, monkeypatch, suffix):
    monkeypatch.setitem(vars(SETTINGS), "block_bytes", 1)
    table = claims(4)
    plain = rarerank("predict", model, csv(table), "--reasons").table
    write_table([pl.concat([table.clear(1), table[:2], table.clear(2), table[2:]])], path := "spaced" + suffix)
    spaced = rarerank("predict", model, path, "--reasons").table
    assert spaced.equals(pl.concat([plain.clear(1), plain[:2], plain.clear(2), plain[2:]]))
    assert rarerank("predict", model, path, "--top", 9).table["rank"].to_list() == [1, 2, 3, 4]


def test_the_stated_decimal_mark_serves_the_output_too(rarerank, model, csv):
    Path("whole.csv").write_text("amount;age;region\n1;30;east\n")
    assert rarerank("predict", model, "whole.csv", "--decimal", ",").out.splitlines()[1].startswith("1;30;east;0,")


def test_reasons_quote_a_large_amount_in_full(rarerank, model, claims, csv):
    scored = rarerank("predict", model, csv(claims(1).with_columns(amount=12345678.91)), "--reasons").table
    assert scored["reasons"][0].startswith("amount = 12345678.91 (+")


def test_clashing_names_lose_nothing(rarerank, model, claims, csv):
    outcome = rarerank("predict", model, csv(claims().with_columns(Rank=pl.lit("major"), rarerank_rank=7)))
    assert outcome.table.columns[-5:] == ["Rank", "rarerank_rank", "probability", "flagged", "rarerank_rarerank_rank"]
    assert set(outcome.table["Rank"]) == {"major"} and outcome.err.count("already has a column") == 1


@pytest.mark.parametrize("options", [[], ["--top", 3, "--reasons"]])
def test_a_table_without_rows_gives_a_header(rarerank, model, claims, csv, options):
    scored = rarerank("predict", model, csv(claims().head(0)), *options).table
    assert scored.height == 0 and "probability" in scored.columns


def test_mistakes_leave_no_output(rarerank, model, claims, csv):
    table = claims()
    bad = csv(table.with_columns(table["amount"].cast(pl.String).scatter(598, "abc")))
    assert rarerank("predict", model, bad).refuses("'amount', row 599", "'abc'")
    assert rarerank("predict", model, csv(table.drop("age")), "-o", "out.csv").refuses("'age'")
    assert rarerank("predict", model, "absent.csv", "-o", "out.pdf").refuses("out.pdf")
    assert rarerank("predict", model, csv(table), "-o", model).refuses("also an input")
    assert rarerank("predict", model, ".", "-o", "out.csv").refuses("input folder")
    assert rarerank("predict", "table.csv", model).refuses("not a rarerank model")
    assert [file.name for file in Path().iterdir()] == ["table.csv"]


def test_a_model_from_python_reads_a_file_as_it_read_the_frame(rarerank, claims, csv):
    table = claims().with_columns(pl.col("region").replace("east", "NA"), old=pl.col("age") > 50)
    table = table.with_columns(day=pl.date(2024, 1, 1) + pl.duration(days=pl.int_range(600) % 50))
    fitted = RareClassifier("trees", n_jobs=1, random_state=0).fit(table.drop("outcome"), table["outcome"])
    path = csv(table.drop("ref"))
    fitted.save("python.model")
    scored = rarerank("predict", "python.model", path).table
    np.testing.assert_allclose(scored["probability"], fitted.predict_proba(table)[:, 0], rtol=1e-12)
    assert rarerank("evaluate", "python.model", path).status == 0


def test_a_model_without_column_names_reads_by_position(rarerank, claims, csv):
    table = claims()
    X, path = table["amount", "age"].to_numpy(), csv(table["amount", "age"])
    fitted = RareClassifier("trees", n_jobs=1, random_state=0).fit(X, table["outcome"])
    fitted.save("array.model")
    outcome = rarerank("predict", "array.model", path)
    np.testing.assert_allclose(outcome.table["probability"], fitted.predict_proba(X)[:, 0], rtol=1e-12)
    assert "taken in order" in outcome.err
    assert rarerank("predict", "array.model", csv(table)).refuses("2 columns without names")


@pytest.mark.parametrize("options", [[], ["--levels", "-low, mid,=high()"]])
def test_several_labels_give_a_prediction_and_probabilities(rarerank, fit, claims, csv, options):
    amount = pl.col("amount")
    grade = pl.when(amount > 1).then(pl.lit("=high()")).when(amount > 0).then(pl.lit("mid")).otherwise(pl.lit("-low"))
    path = csv(claims(300).with_columns(outcome=grade))
    assert "Each class" in fit(path, "-o", "m", *options).out
    scored = rarerank("predict", "m", path, "--reasons").table
    assert set(scored["predicted"]) == {"-low", "mid", "'=high()"}
    assert (scored["predicted"] == scored["outcome"]).mean() > 0.9
    np.testing.assert_allclose(scored.select("^probability_.*$").sum_horizontal(), 1)
    assert rarerank("evaluate", "m", path, "--json").json["figures"]["macro_f1"]["value"] > 0.9
    best = rarerank("predict", "m", path, "--top", 5)
    assert set(best.table["outcome"]) == {"'=high()"} if options else best.refuses("--positive")


def test_reasons_cannot_become_a_formula(rarerank, fit, claims, csv):
    path = csv(claims().rename({"amount": "=1+1"}))
    fit(path, "-o", "m")
    assert rarerank("predict", "m", path, "--reasons", "--top", 1).table["reasons"][0].startswith("'=1+1 = ")
    rarerank("predict", "m", path, "--reasons", "--top", 1, "-o", "out.parquet")
    assert pl.read_parquet("out.parquet")["reasons"][0].startswith("=1+1 = ")


def test_gap_markers_of_the_training_file_hold_in_python_and_in_a_graph(rarerank, fit, claims, csv):
    onnxruntime = pytest.importorskip("onnxruntime")
    table, row = claims(), pl.int_range(pl.len())
    marked = (row % 3 == 0) & (pl.col("outcome") == "fraud") | (row % 20 == 0)
    table = table.with_columns(
        age=pl.when(marked).then(-999).otherwise("age"),
        region=pl.when(marked).then(pl.lit("N/A")).when(row % 7 == 0).then(pl.lit("Unknown")).otherwise("region"),
        seen=pl.when(marked).then(pl.date(1900, 1, 1)).otherwise(pl.date(2020, 1, 1) + pl.duration(days=row % 90)),
    )
    markers = [f"--missing={marker}" for marker in ("-999", "unknown", "1900-01-01", "inf")]
    assert fit(csv(table), *markers, "-o", "gaps.model").status == 0
    want, library = rarerank("predict", "gaps.model", "table.csv").table["probability"], load("gaps.model")
    np.testing.assert_allclose(library.predict_proba(table)[:, 0], want, rtol=1e-12)
    np.testing.assert_allclose(library.predict_proba(table[:1])[:, 0], want[:1], rtol=1e-12)
    library.export("gaps.onnx")
    raw = {"age": table["age"].to_numpy()[:, None], "region": table["region"].to_numpy()[:, None]}
    got = onnxruntime.InferenceSession("gaps.onnx").run(["probability"], onnx_inputs(library, table) | raw)[0]
    np.testing.assert_allclose(got, want, atol=1e-9)


def test_codes_that_a_spreadsheet_stripped_of_zeros_find_their_levels(rarerank, fit, claims, csv):
    table = claims().with_columns(pl.col("region").replace({"north": "001", "south": "020", "east": "003"}))
    assert fit(csv(table), "-o", "codes.model").status == 0
    stripped = csv(table.cast({"region": pl.Int64}), "stripped.csv")
    want, got = (rarerank("predict", "codes.model", path).table["probability"] for path in ("table.csv", stripped))
    assert got.to_list() == want.to_list()


@pytest.mark.parametrize("note", ["plain", "a,b", "two\nlines", "=1+1", None])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_copied_lines_equal_parsed_ones(rarerank, model, claims, csv, monkeypatch, note, ending):
    monkeypatch.setitem(vars(SETTINGS), "block_bytes", 500)
    table = claims(60).with_columns(note=pl.when(pl.int_range(60) == 50).then(pl.lit(note)).otherwise(pl.lit("x")))
    table.write_csv("new.csv", line_terminator=ending)
    copied, parsed = (rarerank("predict", model, "new.csv", *options).table for options in ([], ["--reasons"]))
    assert copied.equals(parsed[copied.columns]) and copied["note"][50] == ("'=1+1" if note == "=1+1" else note)


@pytest.mark.parametrize("per", ["region", "day", "week", "seen:month"])
def test_top_per_gives_the_best_rows_of_each_queue(rarerank, model, claims, parquet_folder, per):
    seen = pl.datetime(2024, 1, 1) + pl.duration(hours=pl.int_range(600) * 37 % 1500)
    folder = parquet_folder(claims(seed=1).with_columns(seen=seen))
    periods = {"day": "1d", "week": "1w", "seen:month": "1mo"}
    queue = pl.col("seen").str.to_datetime().dt.truncate(periods[per]) if per in periods else pl.col(per)
    every = rarerank("predict", model, folder).table.with_columns(pl.col("rank").rank("ordinal").over(queue))
    best = rarerank("predict", model, folder, "--top", 3, "--per", per).table
    assert best.rows() == every.filter(pl.col("rank") <= 3).sort(queue, "rank").rows()


def test_per_needs_top_and_something_to_divide_by(rarerank, model, claims, csv):
    path = csv(claims())
    assert rarerank("predict", model, path, "--per", "region").refuses("--top")
    assert rarerank("predict", model, path, "--top", 1, "--per", "day").refuses("dates")


def test_no_output_replaces_an_input_or_a_table(rarerank, fit, model, claims, csv):
    path, before = csv(claims()), claims().write_csv()
    Path("links").mkdir()
    Path("links/part.csv").symlink_to(path.resolve())
    assert rarerank("predict", model, "links", "-o", path).refuses("also an input")
    assert fit(csv(claims(), "other.csv"), "-o", path).refuses("replace a table")
    assert fit(path, "-o", csv(claims(), "bare")).refuses("replace a table")
    claims().write_parquet("part-0")
    assert fit(path, "-o", "part-0").refuses("replace a table")
    assert rarerank("export", model, "-o", "model.sql").refuses("ONNX")
    assert path.read_text() == before


def test_an_amount_orders_the_ranks_and_the_queue(rarerank, fit, claims, csv):
    path = csv(claims().with_columns(value=pl.int_range(600) * 7 % 50 + 1.5))
    assert fit(path, "--amount", "value", "-o", "m").status == 0
    every = rarerank("predict", "m", path).table
    assert every["rank"].to_list() == (every["probability"] * every["value"]).rank("ordinal", descending=True).to_list()
    assert rarerank("predict", "m", path, "--top", 9).table.equals(every.sort("rank").head(9))


def test_a_file_fitted_with_reading_options_needs_them_no_more(rarerank, fit, claims, csv):
    text = "A,B,C,D,Y\n" + claims().write_csv().replace("north", "nórth") + "Mean,0.1,48,east,ok\n"
    Path("odd.csv").write_text(text, "cp1252")
    assert fit("odd.csv", "--header-row", 2, "--skip-footer", 1, "--encoding", "cp1252", "-o", "m").status == 0
    assert rarerank("predict", "m", "odd.csv").table.height == 600
    assert rarerank("predict", "m", csv(claims(seed=1))).table.height == 600


def test_too_many_rows_for_a_sheet_are_refused_before_writing(rarerank, model, claims, csv, monkeypatch):
    monkeypatch.setattr(workbook_writing, "SHEET_ROWS", 599)
    assert rarerank("predict", model, csv(claims()), "-o", "out.xlsx").refuses("A sheet holds")
    assert rarerank("predict", model, "table.csv", "-o", "out.xlsx", "--top", 5).status == 0
