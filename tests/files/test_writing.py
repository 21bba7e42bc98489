import json
import subprocess
import sys
from datetime import date

import openpyxl
import polars as pl
import pytest

from rarerank.data.files.reading import Reading
from rarerank.data.files.table import open_table
from rarerank.data.files.writing import write_table
from rarerank.data.sources.files import dialect_of
from rarerank.errors import RareRankError, RareRankWarning

FRAME = pl.DataFrame({"code": ["00123", "-5", "<r>x</r>"], "note": ['a,"b"\nc', None, " é"], "p": [0.25, 1e-9, None]})


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.csv.gz", "a.jsonl", "a.jsonl.gz", "a.parquet", "a.xlsx"])
def test_round_trip(tmp_path, name):
    write_table(FRAME.iter_slices(2), tmp_path / name)
    assert pl.concat(open_table(tmp_path / name).raw_parts()).cast({"p": pl.Float64}).equals(FRAME)


@pytest.mark.parametrize(
    ("original", "expected"),
    [
        ("\ufeffcode;x\n007;1,50\n008;\n", "code;x;p\n007;1,50;0,25\n008;;0,25\n"),
        ("code;x\n007;1.50\n", "code;x;p\n007;1.50;0.25\n"),
        ("code\tx\n007\t NA \n", "code,x,p\n007, NA ,0.25\n"),
        ("code,x\n", "code,x,p\n"),
    ],
)
def test_output_keeps_the_cells_and_the_dialect(saved, tmp_path, original, expected):
    table = open_table(saved(original))
    parts = (part.with_columns(p=0.25) for part in table.raw_parts())
    write_table(parts, tmp_path / "out.csv", *dialect_of(table, Reading()))
    assert (tmp_path / "out.csv").read_text(encoding="utf-8") == expected


def test_a_sheet_holds_no_formula_and_loses_no_digit(tmp_path):
    frame = pl.DataFrame({"=A1": ["=1+1"], "id": [2**60], "day": [date(2024, 1, 2)], "tags": [["a"]]})
    write_table([frame], tmp_path / "a.xlsx")
    header, row = openpyxl.load_workbook(tmp_path / "a.xlsx").active.rows
    assert [cell.data_type for cell in (header[0], *row)] == ["s", "s", "s", "d", "s"]
    assert (row[1].value, row[3].value) == (str(2**60), '["a"]')


def test_nested_bytes_reach_json_as_text(tmp_path):
    write_table([pl.DataFrame({"a": [[b"x"]], "b": [[1]]})], tmp_path / "a.jsonl")
    assert pl.read_ndjson(tmp_path / "a.jsonl").rows() == [("""["b'x'"]""", [1])]


@pytest.mark.parametrize("cell", [{}, 2**70])
def test_what_parquet_cannot_hold_is_refused(saved, tmp_path, cell):
    table = open_table(saved(json.dumps({"a": cell}), "a.jsonl"))
    with pytest.raises(RareRankError, match="Write CSV"):
        write_table(table.raw_parts(), tmp_path / "a.parquet")


def test_only_cells_that_a_spreadsheet_would_run_change_and_only_in_csv(tmp_path):
    runs = ["=1+1", " +A1", "-2+3", "@SUM(A1)", "\t=x", "-cmd|' /C calc'!A0"]
    stays = ["-5", "+1.5e-3", "-1.200,50 €", "-$5", "-5%", "-", "--", "-inf", "e=f", None]
    frame = pl.DataFrame({"=name": runs + stays}).with_columns(kind=pl.first().cast(pl.Categorical))
    with pytest.warns(RareRankWarning, match="before 13 cells"):
        write_table(frame.iter_slices(4), tmp_path / "a.csv")
    written = pl.read_csv(tmp_path / "a.csv", infer_schema=False)
    assert written["'=name"].to_list() == written["kind"].to_list() == ["'" + cell for cell in runs] + stays
    write_table([frame], tmp_path / "a.jsonl")
    assert pl.read_ndjson(tmp_path / "a.jsonl").rows() == frame.rows()


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.parquet", "a.xlsx"])
@pytest.mark.filterwarnings("error")
def test_a_full_disk_gives_one_message_and_no_file(tmp_path, name):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    frame = pl.select(a=pl.int_range(3000).hash())
    with pytest.raises(RareRankError, match=r"Cannot write.*too large"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
            write_table([frame], tmp_path / name)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx", "a.docx"])
def test_a_failure_leaves_the_old_file(saved, tmp_path, name):
    def parts():
        yield FRAME
        raise RareRankError("bad row")

    path = saved("old", name)
    with pytest.raises(RareRankError, match=r"bad row|End its name"):
        write_table(parts(), path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_closed_pipe_is_quiet():
    script = "import polars as pl, rarerank.data.files.writing as t;"
    script += "t.write_table([pl.DataFrame({'a': range(300_000)})], None)"
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"a\n"
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
