import bz2
import gzip
import io
import lzma
import pickle
import subprocess
import sys
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from rarerank.data.files.reading import Reading
from rarerank.data.files.settings import SETTINGS
from rarerank.data.files.table import open_like, open_table
from rarerank.errors import RareRankError

FRAME = pl.DataFrame({"code": ["007", "012"], "amount": [1.5, None], "town": ["Vila, Real", "Faro"]})
CSV = FRAME.write_csv().encode()


def cells(path, **options):
    return pl.concat(open_table(path, **options).raw_parts())


def written(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def zipped(content, *names):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name in names or ["folder/a.csv", "__MACOSX/._a.csv"]:
            archive.writestr(name, content)
    return stream.getvalue()


CONTENTS = {
    "gzip": gzip.compress(CSV),
    "bz2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zstd": pa.compress(CSV, "zstd", asbytes=True),
    "zip": zipped(CSV),
    "parquet": written(FRAME.write_parquet),
    "zipped parquet": zipped(written(FRAME.write_parquet)),
    "feather": written(FRAME.write_ipc),
    "arrow stream": written(FRAME.write_ipc_stream),
    "json array": FRAME.write_json(),
    "json lines": '{"code":"007","amount":1.5,"town":"Vila, Real"}\n\n{"town":"Faro","code":"012","amount":NaN}',
    "keel": "% note\n@relation r\n@attribute code string\n@attribute 'amount' real [0, 9]\n"
    "@attribute town{Faro, 'Vila, Real'}\n@inputs code\n@data\n007, 1.5, 'Vila, Real'\n{0 \"012\", 1 <null>}\n",
}


@pytest.mark.parametrize("kind", CONTENTS)
def test_every_format_is_known_by_its_content(saved, kind):
    assert cells(saved(CONTENTS[kind], "table")).cast({"amount": pl.Float64}).equals(FRAME)


@pytest.mark.parametrize("kind", ["dta", "sav", "xport"])
def test_files_of_statistical_packages(tmp_path, kind):
    write = getattr(pytest.importorskip("pyreadstat"), f"write_{kind}")
    labels = {"variable_value_labels": {"sick": {0: "no", 1: "yes"}, "age": {99: "refused"}}} if kind != "xport" else {}
    write(pd.DataFrame({"age": [30, 99], "sick": [0, 1]}), str(tmp_path / "a"), **labels)
    assert cells(tmp_path / "a").rows() == ([(30, "no"), (99, "yes")] if labels else [(30, 0), (99, 1)])


def test_libsvm_keeps_its_indices_from_file_to_file(saved):
    table = cells(saved("+1 1:0.5 3:2\n-1 3:1e-3 # note\n"))
    assert table.to_dict(as_series=False) == {"label": [1, -1], "feature_1": [0.5, 0], "feature_3": [2, 0.001]}
    later = open_like(saved("0 3:4\n"), Reading(), Reading(), table.columns[1:])
    assert next(later.raw_parts()).rows() == [(0, 0, 4)]


FAULTS = {
    "a.csv.gz": (gzip.compress(CSV)[:-12], "Cannot read"),
    "a.xz": (lzma.compress(CSV)[:-20], "Cannot read"),
    "a.zip": (zipped(CSV, "a.csv", "b.csv"), "holds 2 files"),
    "a.parquet": (b"PAR1\x15 cut short", "Cannot read"),
    "a.xlsx": (b"PK\x03\x04 cut short", "Cannot read"),
    "a.jsonl": ('{"a":1}\n{"a":', "Line 2"),
    "b.jsonl": ('{"a":[1]}\n{"a":{"b":1}}\n', "fit no one column"),
    "a.json": ("[[1, 2]]", "not an array of objects"),
    "a.arff": ("@relation r\n@attribute a real\n@data\n1,2\n", "Line 4"),
    "a.libsvm": ("1 1:2\n0 x\n", "Cannot read"),
    "a.pickle": (pickle.dumps(FRAME.to_pandas()), "binary format"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_faulty_file_is_refused(saved, name):
    content, message = FAULTS[name]
    with pytest.raises(RareRankError, match=message):
        cells(saved(content, name))


def test_an_absent_file_is_refused(tmp_path):
    with pytest.raises(RareRankError, match="No such file"):
        open_table(tmp_path / "absent.csv")
    with pytest.raises(RareRankError, match="name is empty"):
        open_table("")


def test_json_keys_and_types_that_come_late(saved, monkeypatch):
    monkeypatch.setitem(vars(SETTINGS), "block_bytes", 4)
    assert cells(saved('{"a":1}\n{"a":2.5}\n{"b":true}\n')).rows() == [(1, None), (2.5, None), (None, True)]


def test_parquet_pieces_travel_and_cover_the_rows(tmp_path, monkeypatch):
    monkeypatch.setitem(vars(SETTINGS), "part_rows", 20)
    frame = pl.DataFrame({"x": pl.arange(100, eager=True).cast(pl.Float32), "code": ["1", "2"] * 50})
    frame.write_parquet(tmp_path / "a[1].parquet", row_group_size=10)
    pieces = pickle.loads(pickle.dumps(open_table(tmp_path / "a[1].parquet").pieces()))
    assert [next(piece.placed_parts())[1].rows_before for piece in pieces] == [0, 20, 40, 60, 80]
    together = pl.concat(part for piece in pieces for part in piece.raw_parts())
    assert together.equals(frame) and together.schema == frame.schema


def test_an_unnamed_index_is_passed_through_but_is_no_column(tmp_path):
    pd.DataFrame({"a": [1, 2, 3]}, index=[7, 3, 5]).to_parquet(path := tmp_path / "a.parquet")
    table = open_table(path)
    assert table.columns == ["a"] and next(table.whole_parts())[0].rows() == [(1, 7), (2, 3), (3, 5)]


def test_sparks_times_keep_their_dates(tmp_path):
    table = pa.table({"until": [datetime(9999, 12, 31), datetime(1, 1, 2)]})
    pq.write_table(table, tmp_path / "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert cells(tmp_path / "a.parquet")["until"].to_list() == table["until"].to_pylist()


@pytest.mark.skipif(not hasattr(pa, "json_"), reason="needs Arrow 19")
def test_types_that_polars_lacks_are_read_with_or_without_pandas_loaded(tmp_path):
    frame = pd.DataFrame({"month": pd.PeriodIndex(["2024-03", None], freq="M"), "band": pd.interval_range(0, 2)})
    table = pa.Table.from_pandas(frame).add_column(0, "wide", pa.array([Decimal("1.25")] * 2, pa.decimal256(60, 2)))
    table = table.append_column("at", pa.array([0, 0], pa.timestamp("s", "+05:30")))
    pq.write_table(table.append_column("json", pa.array(["{}"] * 2, pa.json_())), path := tmp_path / "a.parquet")
    read = cells(path)
    assert read.row(0) == ("1.25", datetime(2024, 3, 1), "0 to 1", datetime(1970, 1, 1, tzinfo=UTC), "{}")
    assert read["month"][1] is None and read["at"].dt.minute()[0] == 30
    script = "from rarerank.data.files.table import *; print(next(open_table('-').raw_parts()).rows())"
    fresh = subprocess.run([sys.executable, "-c", script], input=path.read_bytes(), capture_output=True, check=True)
    assert fresh.stdout.decode().strip() == str(read.rows())


def test_a_folder_is_read_whole_and_in_order_with_its_partitions(saved, tmp_path):
    saved(bz2.compress(b"b,A\n4,3\n"), "table/year=2024/part.10.csv.bz2")
    saved("a,b\n1,2\n", "table/year=2024/part.2")
    (tmp_path / "table/year=2025").symlink_to(saved("a,b\n5,6\n", "elsewhere/part.csv").parent)
    for note in ("_SUCCESS", "README.md"):
        saved("a note", f"table/{note}")
    assert cells(tmp_path / "table").rows() == [("1", "2", "2024"), ("3", "4", "2024"), ("5", "6", "2025")]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "b.csv").write_text("code\n1\n"), r"no column 'amount' in .*b\.csv"),
        (lambda folder: FRAME.write_parquet(folder / "b.parquet"), "different formats"),
        (lambda folder: (folder / "b.csv").symlink_to("gone"), r"Cannot read .*b\.csv"),
        (lambda folder: (folder / "latest").symlink_to(folder), "count twice"),
        (lambda folder: (folder / "_delta_log").mkdir(), "Delta Lake"),
        (lambda folder: (folder.parent / "_delta_log").mkdir(), "Delta Lake"),
    ],
)
def test_a_folder_that_would_give_wrong_rows_is_refused(saved, spoil, message):
    spoil(folder := saved(CSV, "table/a.csv").parent)
    with pytest.raises(RareRankError, match=message):
        open_table(folder)


def test_a_workbook_gives_what_a_person_sees(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    for name in ("Hidden", "Data"):
        sheet = book.create_sheet(name)
        for row in [], [None, "code", name, "day"], [None, "007", 0.5, date(2024, 1, 2)], [None, 12, "n/a"]:
            sheet.append(row)
    book["Hidden"].sheet_state = "hidden"
    sheet.merge_cells("D3:D4")
    book.save(path := tmp_path / "a.xlsx")
    read = cells(path)
    assert read.to_dict(as_series=False) == {
        "code": ["007", "12"],
        "Data": ["0.5", "n/a"],
        "day": [date(2024, 1, 2)] * 2,
    }
    assert cells(path, sheet="hidden", skip_footer=1).columns[1] == "Hidden"
    with pytest.raises(RareRankError, match="'Sheet', 'Hidden', 'Data'"):
        open_table(path, sheet="Claims")


def test_a_formula_needs_a_stored_value(tmp_path):
    book = openpyxl.Workbook()
    for row in ["a", "b"], [1, "=A2*2"]:
        book.active.append(row)
    book.save(tmp_path / "none.xlsx")
    for value in 0, 2:
        with xlsxwriter.Workbook(tmp_path / f"{value}.xlsx") as book:
            (sheet := book.add_worksheet()).write_row(0, 0, ["a", "b"])
            sheet.write_number(1, 0, 1)
            sheet.write_formula(1, 1, "=A2*2", value=value)
    assert cells(tmp_path / "2.xlsx").rows() == [(1, 2)]
    for name in "none.xlsx", "0.xlsx":
        with pytest.raises(RareRankError, match=r"Cell B2 .* no stored value"):
            open_table(tmp_path / name)


def test_standard_input_can_be_read_twice_without_heavy_imports():
    script = (
        "import sys; from rarerank.data.files.table import open_table; from rarerank.data.files.writing import *;"
        "table = open_table('-'); list(table.raw_parts()); write_table(table.raw_parts(), None);"
        "assert not {'pandas', 'sklearn', 'numba', 'pyarrow'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], input=gzip.compress(CSV), capture_output=True, check=True)
    assert done.stdout == CSV


@pytest.mark.parametrize(
    ("name", "shape", "positive", "count"),
    [
        ("sick.arff", (3772, 30), "sick", 231),
        ("yeast4.dat", (1484, 9), "positive", 51),
        ("bank-additional.csv", (4119, 21), "yes", 451),
    ],
)
def test_published_files(shared_data, name, shape, positive, count):
    frame = cells(shared_data / "raw" / name)
    assert (frame.shape, (frame[:, -1] == positive).sum()) == (shape, count)


@pytest.mark.parametrize("span", [1, 2])
def test_an_opendocument_sheet_is_read_unless_rows_are_merged(tmp_path, span):
    def row(*texts, span=1):
        cell = '<table:table-cell office:value-type="string" table:number-rows-spanned="{}"><text:p>{}</text:p>'
        cells = "".join(cell.format(span, text) + "</table:table-cell>" for text in texts)
        return f"<table:table-row>{cells}</table:table-row>"

    with zipfile.ZipFile(path := tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f'<table:table table:name="A">{row(*"ab")}{row(*"xy", span=span)}</table:table>'
        )
    if span == 1:
        assert cells(path).rows() == [("x", "y")]
    else:
        with pytest.raises(RareRankError, match="merged across rows"):
            open_table(path)
