import gzip
import zipfile
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from bmaforest import DataWarning, InputError, read_table
from bmaforest.tables import limits

CLEAN = "id,amount,job,bad\n007,1100.5,Café,1\n008,,None,0\n009,-20,NA,0\n010,3,Café,1\n"
EXPECTED = pd.DataFrame(
    {
        "id": ["007", "008", "009", "010"],
        "amount": [1100.5, np.nan, -20, 3],
        "job": ["Café", "None", "NA", "Café"],
        "bad": [1, 0, 0, 1],
    }
)
ROWS = [list(EXPECTED.columns), *EXPECTED.replace({np.nan: ""}).to_numpy().tolist()]
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture
def read(tmp_path):
    def read(content, **reading):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **reading)

    return read


SAVED = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("cp1252", "utf-8-sig", "utf-16", "utf-16-be")},
    "gzip": gzip.compress(CLEAN.encode("cp1252")),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": SEMICOLONS.replace("1100.5", "1.100,5"),
    "hint": "sep=;\n" + SEMICOLONS,
    "padded": CLEAN.replace(",", ", ").replace("1100.5", '"   $1,100.50"'),
    "title": "Loans, by job\nExported:,2024-01-31,,\n,,,\n" + CLEAN,
    "codes": ",X1,X2,Y\n" + CLEAN,
    "units": CLEAN.replace("bad\n", "bad\n,(EUR),,-\n"),
    "empty rows": CLEAN.replace("\n009", "\n\n  \n,,,\n009") + ",,,\n\x1a",
    "totals": CLEAN + "Total,1083.5,,2\n",
    "joined files": CLEAN.replace("009", "id,amount,job,bad\n009"),
    "separator after all": CLEAN.replace("\n", ",\n"),
    "separator after data": CLEAN.replace("\n", ",\n").replace("bad,", "bad"),
    "accent apart": CLEAN.replace("é", "e\u0301", 1),
    **{f"missing {mark}": CLEAN.replace(",,", f",{mark},") for mark in (".", "?", " ", "n/a")},
}


@pytest.mark.parametrize("way", SAVED)
def test_however_it_was_saved_it_is_the_same_table(read, way):
    pd.testing.assert_frame_equal(read(SAVED[way]), EXPECTED)


@pytest.mark.parametrize("word", ["Señor", "Größe", "£", "São", "O’Neil", "Île"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_one_accent_in_a_small_file(read, word, encoding):
    assert read(f"a,b\n{word},1\n".encode(encoding))["a"][0] == word


def test_flags_override_the_guesses(read):
    assert read("a\nЯ\n".encode("cp1251"), encoding="cp1251")["a"][0] == "Я"
    assert read("a:b\n1,5:2\n", separator=":", decimal=",")["a"][0] == 1.5
    assert read("a,b\n1,2\n", header=0)["column_1"].tolist() == ["a", "1"]
    assert list(read("a,b\nc,d\n1,2\n3,4\n", header=1)) == ["a", "b"]
    assert read("d\n16MAR39\n", century_start=2000)["d"][0] == datetime(2039, 3, 16)
    assert read("d\n01/02/2024\n", date_order="mdy")["d"][0] == datetime(2024, 1, 2)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("b,30.8,+\na,58.6,+\nb,?,-\nb,24.5,+\nb,2,+\nb,3,-\n", None),
        ("1.5,2\n3.5,4\n", None),
        ("x,u\nx,v\ny,u\nx,u\nx,u\nx,v\ny,v\n", None),
        ("name,2023,2024\nAda,5,7\nBo,1,9\n", ["name", "2023", "2024"]),
        ("0,1,2\n0.5,7.5,1\n2.5,0.5,0\n", ["0", "1", "2"]),
        ("1377,1748,y\n0.5,7.5,1\n2.5,0.5,0\n", ["1377", "1748", "y"]),
        ("job,town\nx,u\ny,v\n", ["job", "town"]),
        (",a\n0,5\n1,6\n", ["column_1", "a"]),
        ("a b c\n1  2 3\n4 5  6\n", ["a", "b", "c"]),
        ("a,b\n?,x\nNA,y\n1,x\n2,y\n", ["a", "b"]),
    ],
)
def test_the_header_is_found_or_known_to_be_absent(read, content, names):
    frame = read(content)
    assert list(frame) == (names or [f"column_{at + 1}" for at in range(frame.shape[1])])
    assert len(frame) == content.count("\n") - bool(names)


def test_what_a_conversion_would_damage_stays_text(read):
    frame = read("card,when,dirty,none\n1234567890123456789,01/02/2024,1,NA\n2,03/04/2024,x,NA\n")
    assert frame.iloc[0].tolist() == ["1234567890123456789", "01/02/2024", "1", "NA"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "011,1,a,b,0\n", "line 6 has 5 fields"),
        (CLEAN.replace("-20,", ""), "line 4 has 3 fields"),
        (CLEAN.replace("-20,", "").replace("\n008", "\n\n\n008"), "line 6 has 3 fields"),
        (CLEAN.replace("-20,", "").replace("None", '"a\n\nb"'), "line 6 has 3 fields"),
        (CLEAN.replace("NA,0", "NA,0,"), "line 4 has 5 fields"),
        (CLEAN.replace("NA,0", 'NA,"0'), "line 4 has a quote"),
        ("a,b,a\n1,2,3\n", "columns 1 and 3 have a duplicate name, 'a'"),
        ("a;b\n1,100;2\n", "line 2, '1,100' .* --decimal"),
        ("", "empty"),
        (bytes(range(256)), "not text"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "cut short"),
        (b"PAR1\x15 and no more", "damaged Parquet"),
        (b"PK\x03\x04 and no more", "damaged"),
        (bytes(12) + b"\xc2\xea\x81\x60", "SAS"),
    ],
)
def test_a_fault_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_rare_short_line_is_named_and_none_of_its_cells_is_shifted(read):
    rows = "1,2,3\n" * 600
    with pytest.warns(DataWarning, match="line 602"):
        frame = read(f"a,b,c\n{rows}1,3\n{rows}")
    assert len(frame) == 1201
    assert frame.iloc[600].isna().all()
    with pytest.raises(InputError, match="line 1202"):
        read(f"a,b,c\n{rows}{rows}1,3")


def test_limits(read):
    with pytest.raises(InputError, match="limit of 200,000 columns"):
        read("a," * limits.COLUMNS.most + "a\n")
    for length in (limits.CELL.most + 1, 3 * limits.CELL.most):
        with pytest.raises(InputError, match="line 3 is over the limit of 100,000"):
            read(f"a,b\n1,x\n2,{'x' * length}\n")
    with pytest.raises(InputError, match="limit of 8,000,000"):
        read("," * limits.LINE.most)
    with pytest.raises(InputError, match="limit of 2,100,000 empty"):
        read("a\n1\n" + "\n" * 3_000_000)
    with pytest.raises(InputError, match="limit of 200 times"):
        read(gzip.compress(b"1,2\n" * 2**20) * 100)


@given(
    st.lists(
        st.tuples(st.floats(allow_infinity=False), st.text('ab ,;"\n', max_size=5)),
        min_size=1,
        max_size=8,
    )
)
def test_what_pandas_writes_comes_back(tmp_path_factory, rows):
    frame = pd.DataFrame([(1.5, "x"), *rows], columns=["number", "text"])
    frame["text"] = "<" + frame["text"] + ">"
    path = tmp_path_factory.getbasetemp() / "written.csv"
    frame.to_csv(path, index=False)
    pd.testing.assert_frame_equal(read_table(path), frame, check_exact=True)


def workbook(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_sheets(tmp_path):
    other = [["when", "rate"], [date(2024, 1, 31), 33.059], [datetime(2024, 2, 1, 6), "12,5"]]
    sheets = {"Notes": [["Read me"]], "Loans": [[], ["Title"], *ROWS], "Other": other}
    path = workbook(tmp_path / "book.xlsx", sheets)
    pd.testing.assert_frame_equal(read_table(path), EXPECTED)
    pd.testing.assert_frame_equal(read_table(path, sheet=2, header=3), EXPECTED)
    assert read_table(path, sheet="other").to_dict("list") == {
        "when": [datetime(2024, 1, 31), datetime(2024, 2, 1, 6)],
        "rate": [33.059, 12.5],
    }
    with pytest.raises(InputError, match=r"no sheet 'x'.*'Loans'"):
        read_table(path, sheet="x")


def test_a_workbook_that_would_fill_the_memory_is_refused(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="1,048,576 rows by 16,384 columns"):
        read_table(tmp_path / "far.xlsx")
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(limits.SMALL_UNPACKED_BYTES + 1))
    with pytest.raises(InputError, match="limit of 200 times"):
        read_table(tmp_path / "big.xlsx")


def test_old_workbook(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Loans")
    for row, cells in enumerate(ROWS):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(tmp_path / "book.xls")
    pd.testing.assert_frame_equal(read_table(tmp_path / "book.xls"), EXPECTED)


def test_parquet(tmp_path):
    path = tmp_path / "table.parquet"
    EXPECTED.set_axis([5, 1, 7, 2]).to_parquet(path)
    pd.testing.assert_frame_equal(read_table(path), EXPECTED)
    columns = {"id": [2**60 + 1, None], "fee": [Decimal("1.10"), None], "flag": [True, None]}
    parquet.write_table(pa.table(columns | {"day": [date(2024, 1, 31), None]}), path)
    frame = read_table(path)
    assert [frame[name][0] for name in frame] == [2**60 + 1, 1.1, True, datetime(2024, 1, 31)]
    assert frame.iloc[1].isna().all()
    parquet.write_table(pa.table({"note": ["x" * 100_001]}), path)
    with pytest.raises(InputError, match="'note' is over the limit"):
        read_table(path)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "latin-1", "ISO_8859_15", "cp850"])
def test_sas_transport(tmp_path, encoding):
    path = tmp_path / "table.xpt"
    pyreadstat.write_xport(EXPECTED, str(path))
    path.write_bytes(path.read_bytes().replace("é".encode(), "é".encode(encoding).ljust(2)))
    if encoding != "utf-8":
        with pytest.raises(InputError, match="--encoding"):
            read_table(path)
    frame = read_table(path, encoding=None if encoding == "utf-8" else encoding)
    pd.testing.assert_frame_equal(frame, EXPECTED.astype({"bad": float}))


@pytest.mark.parametrize("version", [5, 8])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: content[:-3], "cut short"),
        (lambda content: content[:-80], "cut short"),
        (lambda content: content + content[240:], "several data sets"),
    ],
)
def test_a_transport_file_that_is_not_one_whole_table(tmp_path, version, change, message):
    path, table = tmp_path / "table.xpt", pd.DataFrame({name: range(1, 51) for name in "abc"})
    pyreadstat.write_xport(table, str(path), file_format_version=version)
    assert len(read_table(path)) == 50
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        read_table(path)
