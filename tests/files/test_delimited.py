import csv
import io

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rarerank.data.files.reading import Reading
from rarerank.data.files.settings import SETTINGS
from rarerank.data.files.table import open_like, open_table
from rarerank.errors import RareRankError, RareRankWarning

CLEAN = "code,amount,town\n007,1.5,Porto\n012,,Faro\n013,1200.25,Porto\n"
ROWS = [("007", "1.5", "Porto"), ("012", None, "Faro"), ("013", "1200.25", "Porto")]
HEADER = "ref,amount,age,label\n"
BODY = "".join(f"r{row},{row * 7 % 11 + 1}.5,{30 + row % 4},{row % 2}\n" for row in range(12))
SUMS = "73.0,378,6"


def cells(path, **options):
    return pl.concat(open_table(path, **options).raw_parts())


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        *(CLEAN.replace(",", separator) for separator in ",;\t| "),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", "\n  \n,,\n")),
        CLEAN.replace("Faro", "Faro,,"),
        'code, amount, town\n007, 1.5, "Porto"\n012, , Faro\n013, "1200.25", Porto',
        'code  amount   town\n 007  1.5      Porto\n 012  ""       Faro\n 013  1200.25  Porto\n',
    ],
)
def test_every_dialect_gives_the_same_cells(saved, content):
    table = cells(saved(content))
    assert (table.columns, table.rows()) == (["code", "amount", "town"], ROWS)


@pytest.mark.parametrize(
    ("content", "row"),
    [
        ('id;note\n1;"' + "a, b, c\n" * 60 + '"\n2;x\n', ("2", "x")),
        ("id,tags\n" + "1,a|b|c\n" * 9, ("1", "a|b|c")),
        ("note\ncall back soon\nno answer today\n", ("no answer today",)),
        ("a;b\n1,5;x\0\n2,5;y\n", ("2,5", "y")),
        ('n;a;b\n0;p;q\n1;"x; "; y\n', ("1", "x; ", " y")),
        ('n,item\n1,5" disk\n2,6" disk\n', ("2", '6" disk')),
    ],
)
def test_marks_inside_cells_do_not_split_or_join_them(saved, content, row):
    assert cells(saved(content)).row(-1) == row


@pytest.mark.parametrize("content", ["Claims, 2024\n\n" + CLEAN, "sep=;\n\n" + CLEAN.replace(",", ";")])
def test_a_title_is_left_out_and_reported(saved, content):
    with pytest.warns(RareRankWarning, match="row 3"):
        assert cells(saved(content)).rows() == ROWS
    assert cells(saved(content), header_row=3).rows() == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (CLEAN + "014,2", "Line 5 .* 2 cells"),
        (CLEAN + "014,2,x,y\n015,3\n", "Line 5 .* 4 cells"),
        (CLEAN + '014,2,"Lis\n015,3,x\n', "Line 5 .* quote"),
        (CLEAN + '014,2,"Lis\n015,3,"x"\n016,4,"y\n017,5,"z"\n', "Line 5 .* quote"),
        (CLEAN + "Total,1201.75,\n", "Row 4.*totals"),
        ("a,b,a\n1,2,3\n", "more than one column named 'a'"),
        ("a,b\né,1\n".encode("cp1252"), "--encoding"),
        (CLEAN.encode("utf-16"), "--encoding"),
    ],
)
def test_a_faulty_file_is_refused(saved, content, message):
    with pytest.raises(RareRankError, match=message):
        cells(saved(content))


@pytest.mark.parametrize(
    ("content", "option", "value"),
    [
        (BODY, "header_row", 0),
        ("X1,X2,X3,Y\n" + HEADER + BODY, "header_row", 2),
        (HEADER + ",€,years,\n" + BODY, "skip_rows", 1),
        (HEADER + ",$,,\n" + BODY, "skip_rows", 1),
        (HEADER + BODY + "\nSource: the ledger\n", "skip_footer", 1),
        (HEADER + BODY + ",,,\nSource: the ledger,,,\nPrinted on Monday,,,\n", "skip_footer", 2),
        (HEADER + BODY + f",{SUMS}\n", "skip_footer", 1),
        (HEADER + BODY + ",73,,\n", "skip_footer", 1),
        (HEADER + BODY + f",{SUMS}\nMean,6.08,31.5,0.5\n", "skip_footer", 2),
        (HEADER + "[-],[kg],[-],[-]\n" + BODY, "skip_rows", 1),
        (HEADER + "---,-----,---,-----\n" + BODY, "skip_rows", 1),
        (HEADER + BODY + f"Gesamt,{SUMS}\n* provisional,,,\n", "skip_footer", 2),
    ],
)
def test_rows_that_are_not_data_lead_to_the_option_that_a_model_remembers(saved, content, option, value):
    path = saved(content)
    with pytest.raises(RareRankError, match=f"--{option.replace('_', '-')} {value}"):
        cells(path)
    table = open_table(path, **{option: value})
    expected = [tuple(line.split(",")) for line in BODY.split()]
    assert pl.concat(table.raw_parts()).rows() == expected
    assert pl.concat(open_like(path, Reading(), table.reading, table.columns).raw_parts()).rows() == expected


def test_a_cleaner_file_loses_no_row_to_remembered_options(saved):
    fitted = open_table(saved(HEADER + ",€,years,\n" + BODY + "The end\n"), skip_rows=1, skip_footer=1)
    for content in (HEADER + BODY, HEADER + ",$,years,\n" + BODY, HEADER + ",$,years,\n" + BODY + "Good bye\n"):
        with pytest.warns(RareRankWarning, match="training file was read with --skip"):
            table = open_like(saved(content), Reading(), fitted.reading, fitted.columns)
        assert pl.concat(table.raw_parts()).height == 12


@pytest.mark.parametrize("header", ["0,1,2,3\n", "ref,2023,2024,label\n", ",2023,2024,2025\n"])
def test_positions_and_years_are_names(saved, header):
    assert cells(saved(header + BODY)).height == 12


@pytest.mark.parametrize("last", ["r12,9000,,", "r12,,,", "r12,NA,NA,1", "r12,many,old,"])
def test_an_odd_row_is_data(saved, last):
    assert cells(saved(f"{HEADER}{last}\n{BODY}{last}\n")).height == 14


def test_a_sum_is_checked_against_every_part(saved, monkeypatch):
    monkeypatch.setitem(vars(SETTINGS), "block_bytes", 400)
    with pytest.raises(RareRankError, match=r"Row 121 .* totals"):
        cells(saved(HEADER + BODY * 10 + ",730,3780,60\n"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding(saved, encoding):
    assert cells(saved("a,b\né,1\n".encode(encoding)), encoding=encoding).rows() == [("é", "1")]


def test_numbers_come_as_floats_only_in_parts_where_all_are_plain(saved, monkeypatch):
    monkeypatch.setitem(vars(SETTINGS), "block_bytes", 6)
    parts = open_table(saved("a,b\n1.5,07\n1_0,08\n,09000\n")).placed_parts(numbers=["a"])
    assert [row for part, _ in parts for row in part.rows()] == [(1.5, "07"), ("1_0", "08"), (None, "09000")]


text = st.text('ab1 ,;"\n\ré', max_size=5)


@given(st.lists(st.tuples(text, text), max_size=12), st.sampled_from(",;"), st.integers(1, 80), st.booleans())
def test_cells_are_those_written_wherever_blocks_end(tmp_path_factory, rows, separator, block, quote_all):
    rows = [(str(index), *row) for index, row in enumerate([("p", "q")] * 50 + rows + [("p", "q")])]
    written = io.StringIO()
    csv.writer(written, delimiter=separator, quoting=int(quote_all)).writerows([("n", "a", "b"), *rows])
    path = tmp_path_factory.mktemp("blocks") / "a.csv"
    path.write_bytes(written.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(vars(SETTINGS), "block_bytes", block)
        assert cells(path).rows() == [tuple(cell or None for cell in row) for row in rows]


def test_empty_rows_keep_their_numbers(saved):
    _, place = next(open_table(saved(CLEAN + ",,\n014,abc,Faro\n")).placed_parts())
    assert place.rows.to_list() == [1, 2, 3, 5]


def test_a_wrong_name_leads_to_the_right_one(saved):
    names = [*(f"v{index}" for index in range(15)), "isFraud", *(f"w{index}" for index in range(15))]
    path = saved(",".join(names) + "".join(f"\n{f'{row},' * 15}{row % 2}{f',{row}' * 15}" for row in range(4)))
    table = open_table(path)
    assert table.find("Is Fraud") == "isFraud"
    for name, message in [("fraud_reported", "Closest: 'isFraud'"), ("y", "labels do: 'isFraud'"), (None, "'w14'")]:
        with pytest.raises(RareRankError, match=message):
            table.find_label(name)
    with pytest.raises(RareRankError, match="--separator"):
        open_table(saved("a:b\n1:2\n")).find("b")


@given(st.lists(st.lists(st.sampled_from(["", " ", "1", "x"]), min_size=4, max_size=6), max_size=6), st.integers(1, 60))
def test_one_column_alone_has_the_rows_and_the_faults_of_all(tmp_path_factory, rows, block):
    path = tmp_path_factory.mktemp("narrow") / "a.csv"
    plain = "p,q,r,s,t\n" * 9
    path.write_text("a,b,c,d,e\n" + plain + "".join(",".join(row) + "\n" for row in rows) + plain)

    def outcome(columns):
        try:
            return pl.concat(open_table(path, header_row=1).raw_parts(columns))["b"].to_list()
        except RareRankError as error:
            return str(error)

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(vars(SETTINGS), "block_bytes", block)
        assert outcome(["b"]) == outcome(None)
