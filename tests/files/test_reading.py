import csv
import gzip
import io
import pickle
import subprocess
import sys
from datetime import date

import openpyxl
import polars as pl
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarerank.data.files import delimited, json_lines, parquet
from rarerank.data.files.table import open_table
from rarerank.data.inference import infer_formats, match_formats
from rarerank.data.label_column import find_labels
from rarerank.errors import RareRankError, RareRankWarning

CLEAN = "code,amount,town\n007,1.5,Porto\n012,,Faro\n013,1200.25,Porto\n"
EXPECTED = {"code": ["007", "012", "013"], "amount": [1.5, None, 1200.25], "town": ["Porto", "Faro", "Porto"]}


def typed(path, **options):
    table = open_table(path, **options)
    return pl.concat(table.typed_parts(infer_formats(table))).to_dict(as_series=False)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        *(CLEAN.replace(",", separator) for separator in ";\t|"),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n  \n,,\n")),
        CLEAN.replace(",", ";").replace(".", ","),
        'code, amount, town\n007, 1.5, "Porto"\n012, ?, Faro \n013, "1,200.25", Porto',
        '{"code":"007","amount":1.5,"town":"Porto"}\n{"town":"Faro","code":"012","amount":NaN}\n\n'
        '{"code":"013","amount":1200.25,"town":"Porto"}',
        "% note\n@relation r\n@attribute code string\n@attribute amount real [0, 9]\n@attribute town{Porto, Faro}\n"
        "@inputs code\n@data\n007, 1.5, Porto\n012, <null>, Faro\n013, 1200.25, Porto\n",
    ],
)
def test_every_spelling_of_a_table_reads_the_same(saved, content):
    assert {name.strip(): cells for name, cells in typed(saved(content)).items()} == EXPECTED


@pytest.mark.parametrize("content", ["Claims, 2024\n\n" + CLEAN, "sep=;\n\n" + CLEAN.replace(",", ";")])
def test_a_title_is_left_out_and_reported(saved, content):
    path = saved(content)
    with pytest.warns(RareRankWarning, match="row 3"):
        assert typed(path) == EXPECTED
    assert typed(path, header_row=3) == EXPECTED


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "is empty"),
        ("a,b\n", "a.csv", "no rows"),
        (CLEAN + "014,2", "a.csv", "Line 5 .* 2 cells"),
        (CLEAN + "014,2,x,y\n015,3\n", "a.csv", "Line 5 .* 4 cells"),
        (CLEAN + '014,2,"Lis\n015,3,x\n', "a.csv", "Line 5 .* quote"),
        (CLEAN + "Total,1201.75,\n", "a.csv", "Row 4.*totals"),
        ("a,b,a\n1,2,3\n", "a.csv", "more than one column named 'a'"),
        ("a,b\né,1\n".encode("cp1252"), "a.csv", "--encoding"),
        (gzip.compress(CLEAN.encode(), mtime=0), "a.csv", "must end in .gz"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "a.csv.gz", "Cannot read"),
        (b"PAR1\x15 cut short", "a.parquet", "Cannot read"),
        (b"PK\x03\x04 cut short", "a.xlsx", "Cannot read"),
        ('{"a":1}\n{"a":', "a.jsonl", "Line 2"),
        ('{"a":[1]}\n{"a":{"b":1}}\n', "a.jsonl", "fit no one column"),
        ('{"a":[1]}\n', "a.jsonl", "--drop"),
        ("@relation r\n@attribute a real\n@data\n1,2\n", "a.arff", "line 4"),
    ],
)
def test_a_faulty_file_is_refused(saved, content, name, message):
    with pytest.raises(RareRankError, match=message):
        typed(saved(content, name))


def test_an_absent_file_is_refused(tmp_path):
    with pytest.raises(RareRankError, match="No such file"):
        open_table(tmp_path / "absent.csv")
    with pytest.raises(RareRankError, match="name is empty"):
        open_table("")


def test_a_nul_in_a_cell_does_not_stop_the_choice_of_separator(saved):
    assert typed(saved("a;b\n1,5;x\0\n2,5;y\n")) == {"a": [1.5, 2.5], "b": ["x\0", "y"]}


def test_empty_rows_keep_their_numbers(saved):
    with pytest.raises(RareRankError, match="'amount', row 5 "):
        typed(saved(CLEAN + ",,\n014,abc,Faro\n"))


def test_a_parquet_type_that_cannot_be_read_is_named(tmp_path):
    wide = pyarrow.array([1], pyarrow.decimal256(60, 2))
    pyarrow.parquet.write_table(pyarrow.table({"a": [1], "b": wide}), path := tmp_path / "a.parquet")
    assert next(open_table(path).raw_parts(["a"])).rows() == [(1,)]
    with pytest.raises(RareRankError, match="'b' as 256-bit"):
        typed(path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding(saved, encoding):
    assert typed(saved("a,b\né,1\n".encode(encoding)), encoding=encoding) == {"a": ["é"], "b": [1]}


cells = st.text('ab1 ,;"\n\ré', max_size=5)


@given(st.lists(st.tuples(cells, cells), max_size=12), st.sampled_from(",;"), st.integers(1, 80), st.booleans())
def test_raw_cells_are_those_written_wherever_blocks_end(tmp_path_factory, rows, separator, block, quote_all):
    rows = [(*row, str(index)) for index, row in enumerate([("p", "q")] * 50 + rows)]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=int(quote_all)).writerows([("a", "b", "n"), *rows])
    path = tmp_path_factory.mktemp("blocks") / "a.csv"
    path.write_bytes(text.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_CHARACTERS", block)
        assert pl.concat(open_table(path).raw_parts()).rows() == [tuple(cell or None for cell in row) for row in rows]


def test_inch_marks_do_not_join_rows(saved):
    assert typed(saved('n,item\n1,5" disk\n2,6" disk\n'))["item"] == ['5" disk', '6" disk']


def test_later_parts_settle_a_column_and_report_their_rows(saved, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1000)
    rows = "n,late,day,\n" + "1,,01/02/2024,\n" * 300 + "2,2.5,13/02/2024,\n"
    table = open_table(saved(rows))
    formats = infer_formats(table)
    assert [format.kind for format in formats.values()] == ["number", "number", "date", "empty"]
    assert formats["day"].date_format == "day-first"
    with pytest.raises(RareRankError, match=r"'n', row 302 of .*'abc'"):
        list(open_table(saved(rows + "abc,,,\n")).typed_parts(formats))


def test_json_keys_and_types_that_come_late(saved, monkeypatch):
    monkeypatch.setattr(json_lines, "BLOCK_CHARACTERS", 4)
    assert typed(saved('{"a":1}\n{"a":2.5}\n{"a":"3","b":true}\n')) == {"a": [1, 2.5, 3], "b": [None, None, True]}


def test_parquet_pieces_travel_and_cover_the_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "PART_ROWS", 20)
    frame = pl.DataFrame({"x": pl.arange(100, eager=True).cast(pl.Float32), "code": ["1", "2"] * 50})
    frame.write_parquet(tmp_path / "a[1].parquet", row_group_size=10)
    table = open_table(tmp_path / "a[1].parquet")
    formats = infer_formats(table)
    pieces = pickle.loads(pickle.dumps(table.pieces()))
    assert [next(piece.placed_parts())[1].rows_before for piece in pieces] == [0, 20, 40, 60, 80]
    together = pl.concat(part for piece in pieces for part in piece.typed_parts(formats))
    assert together.equals(frame) and together.schema == frame.schema


def test_a_folder_is_read_in_order_with_its_partitions(saved, tmp_path):
    saved("b,A\n4,3\n", "year=2024/part.10.csv")
    saved("a,b\n1,2\n", "year=2024/part.2.csv")
    saved("", "_SUCCESS")
    assert typed(tmp_path) == {"a": [1, 3], "b": [2, 4], "year": [2024, 2024]}
    saved("a\n1\n", "year=2025/part.0.csv")
    with pytest.raises(RareRankError, match=r"no column 'b' in .*part\.0\.csv"):
        open_table(tmp_path)


def test_workbook_sheets_and_types(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Data")
    for row in [], [None, "code", "x", "day"], [None, "007", 1e-12, date(2024, 1, 2)], [], [None, 12, "n/a", None]:
        sheet.append(row)
    book.save(path := tmp_path / "a.xlsx")
    read = typed(path)
    assert read == typed(path, sheet="data")
    assert (read["code"], read["x"], read["day"][0].date()) == (["007", "12"], [1e-12, None], date(2024, 1, 2))
    with pytest.raises(RareRankError, match="'Sheet', 'Data'"):
        open_table(path, sheet="Claims")


def test_names_match_whatever_their_case_and_spacing(saved):
    formats = infer_formats(open_table(saved("claim_size,blank\n1,\n")))
    table = open_table(saved("other,Claim Size \nx,2\n"))
    assert next(table.typed_parts(match_formats(table, formats))).rows(named=True) == [{"claim_size": 2, "blank": None}]
    with pytest.raises(RareRankError, match="Closest: 'Claim Size '"):
        table.find("claim sise")


def test_standard_input_can_be_read_twice_without_heavy_imports():
    script = (
        "import sys; from rarerank.data.files.table import *; from rarerank.data.inference import *;"
        "from rarerank.data.files.writing import *; table = open_table('-'); infer_formats(table);"
        "write_table(table.raw_parts(), None); assert not {'pandas', 'sklearn', 'numba'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], input=CLEAN, capture_output=True, text=True, check=True)
    assert done.stdout == CLEAN


@pytest.mark.parametrize(
    ("name", "shape", "positive", "count", "numbers"),
    [
        ("sick.arff", (3772, 30), "sick", 231, 6),
        ("yeast4.dat", (1484, 9), "positive", 51, 8),
        ("bank-additional.csv", (4119, 21), "yes", 451, 10),
    ],
)
def test_published_files(shared_data, name, shape, positive, count, numbers):
    table = open_table(shared_data / "raw" / name)
    formats = infer_formats(table, table.columns[:-1])
    frame = pl.concat(table.typed_parts(formats, find_labels(table, table.columns[-1])))
    assert (frame.shape, (frame[:, -1] == positive).sum()) == (shape, count)
    assert [format.kind for format in formats.values()].count("number") == numbers
