"""Text files and workbooks as the tools of our users save them."""

import csv
import io
import struct
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmaforest import InputError, read_table
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables.reading import table_source
from bmaforest.tables.schema import Input, Schema, Target
from bmaforest.tables.sources import delimited
from bmaforest.tables.table import Table

LOANS = pd.DataFrame(
    {
        "income": 1000.5 + 7 * np.arange(40),
        "job": ["Office", "Sales", "Self", "Mgr"] * 10,
        "late": np.arange(40) % 3,
        "bad": np.arange(40) % 2,
    }
)
TEXT = LOANS.to_csv(index=False)
SCHEMA = Schema((Input("income", "interval", "number"),), Target("bad", ("0", "1")))


@pytest.fixture(params=[2**21, 100], ids=["one piece", "many pieces"])
def saved(request, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_PIECE", request.param)

    def saved(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return saved


def streamed(path):
    return pd.concat(map(Table.for_user, table_source(path, ReadingSettings()).stream(SCHEMA)))


def notes(frame):
    return " ".join(Table.of(frame).facts.notes)


@pytest.mark.parametrize(
    "footer",
    [
        "Sum lent under scheme A: 1234500\nSum lent under scheme B: 0\n",
        "Sum lent under scheme A: 1234500,,,\nSum lent under scheme B: 0,,,\n",
        "(40 rows affected)\n",
        "40 rows selected.",
        "TRAILER,40\n",
        "45480,,39,20\n",
        "Total,,39,20\nAverage,,1,0.5\nSource: the loan book\n",
    ],
)
def test_a_footer_is_not_data(saved, footer):
    path = saved(f"{TEXT}\n{footer}")
    pd.testing.assert_frame_equal(read_table(path), LOANS)
    assert f"from line {43 + footer.startswith('Total')} on" in notes(read_table(path))
    assert streamed(path)["income"].tolist() == LOANS["income"].tolist()


def test_what_only_resembles_a_footer(saved):
    assert len(read_table(saved(f"{TEXT}45480,,1,1\n"))) == 41
    assert len(read_table(saved(f"{TEXT}45480,Mgr,39,20\n"))) == 41
    assert read_table(saved(f"{TEXT}9,,,\n"))["income"].iloc[-1] == 9
    with pytest.raises(InputError, match="line 42 has 1 field"):
        read_table(saved(f"{TEXT}12"))
    with pytest.raises(InputError, match="line 42 has 1 field"):
        read_table(saved(f"{TEXT}Page 2 of 2\n{TEXT}"))


def test_a_level_named_total_is_data(tmp_path):
    (path := tmp_path / "table.csv").write_text(TEXT.replace("Mgr,0", "Total,"))
    assert len(read_table(path)) == 40


@pytest.mark.parametrize("read", [read_table, streamed])
@pytest.mark.parametrize("employer", ["Total", "TOTAL", "Sales Total", "Max", "Average"])
def test_an_applicant_whose_employer_sounds_like_a_total_is_kept(saved, read, employer):
    rows = np.arange(1, 2001)
    table = pd.DataFrame({"id": rows, "employer": "Acme", "income": 900 + rows % 70, "debt": 5.0})
    table.loc[[1700, 1999], ["employer", "debt"]] = employer, np.nan
    assert len(read(saved(table.to_csv(index=False)))) == 2000
    assert len(read(saved(table.drop(columns="id").to_csv(index=False)))) == 2000


@pytest.mark.parametrize("rows", [3, 40])
def test_totals_under_a_column_of_text_are_known_by_their_numbers(saved, rows):
    table = LOANS[["job", "income", "late"]].head(rows)
    totals = f"Total,{table['income'].sum()},{table['late'].sum()}\n"
    pd.testing.assert_frame_equal(read_table(saved(table.to_csv(index=False) + totals)), table)


def test_a_last_row_with_a_long_name_and_little_else_is_kept(saved):
    text = LOANS[["job", "income", "late", "bad"]].to_csv(index=False)
    assert len(read_table(saved(f"{text}Head of the sales office,1200,,\n"))) == 41


@pytest.mark.parametrize("gap", ["\n\n{}\n", ",,,\n{},,,\n", "\n{}\nincome,job,late,bad\n"])
def test_a_heading_between_two_sections(saved, gap):
    heading = gap.format("Loans under the earlier policy")
    path = saved(TEXT.replace("\n1070.5", f"\n{heading}1070.5"))
    pd.testing.assert_frame_equal(frame := read_table(path), LOANS)
    assert "'Loans under the earlier policy'" in notes(frame)
    assert len(streamed(path)) == 40


def test_underlined_names_and_subtotals(saved):
    text = TEXT.replace("bad\n", "bad\n------,---,----,---\n")
    pd.testing.assert_frame_equal(read_table(saved(text)), LOANS)
    text = TEXT.replace("bad\n", "bad\n,Total,39,20\n")
    pd.testing.assert_frame_equal(read_table(saved(text)), LOANS)
    text = TEXT.replace("\n1070.5", "\n,Sales Total,9,5\n1070.5")
    pd.testing.assert_frame_equal(read_table(saved(text)), LOANS)


@pytest.mark.parametrize("separator", ["\t", ",", " "])
def test_r_leaves_the_names_of_rows_without_a_name(saved, separator):
    frame = read_table(saved(LOANS.to_csv(sep=separator, index_label=False)))
    pd.testing.assert_frame_equal(frame, LOANS.reset_index(names="column_1"))


def test_a_header_that_lost_its_last_name_is_not_shifted(saved):
    with pytest.raises(InputError, match="line 2 has 4 fields"):
        read_table(saved(TEXT.replace(",bad", "")))


@pytest.mark.parametrize("read", [read_table, streamed])
def test_a_late_cell_counts_for_the_decimal_mark(saved, read):
    start = "income;bad\n" + "1;0\n" * 1200
    with pytest.raises(InputError, match=r"line 1202, '4,184'.*--decimal"):
        read(saved(f"{start}4,184;1\n"))
    assert read(saved(f"{start}4,18;1\n"))["income"].iloc[-1] == 4.18


def test_a_thousands_mark_that_was_assumed_is_told(saved):
    frame = read_table(saved("a\tb\n1,125\t0\n2\t1\n"))
    assert frame["a"][0] == 1125
    assert "line 2, '1,125'" in notes(frame)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_late_accent(saved, encoding):
    assert read_table(saved(f"{TEXT}1,Café,1,1\n".encode(encoding)))["job"][40] == "Café"


def test_an_accent_is_read_wherever_it_lies(tmp_path):
    for spare in range(3):
        start = "job\n" + "x\n" * (2**19 - 4) + "x" * spare
        (path := tmp_path / "table.csv").write_bytes(f"{start}Café\nCafé\n".encode())
        assert read_table(path)["job"].iloc[-1] == "Café"


def test_the_note_on_a_code_page_shows_a_word(saved):
    assert "'Café'" in notes(read_table(saved(f"{TEXT}1,Le Café,1,1\n".encode("cp1252"))))
    assert "'£ód" in notes(read_table(saved(f"{TEXT}1,Łódź,1,1\n".encode("cp1250"))))


def test_bad_bytes_are_never_replaced(saved):
    with pytest.raises(InputError, match=r"Caf\\xe9.* is not utf-8"):
        read_table(saved(f"{TEXT}1,Café,1,1\n".encode("cp1252")), encoding="utf-8")


def test_notes_of_several_lines(saved):
    table = LOANS.assign(job="late; called\npromised; ok\nclosed; paid")
    path = saved("Extract\r\n" + table.to_csv(index=False, lineterminator="\r\n"))
    pd.testing.assert_frame_equal(read_table(path), table)
    assert streamed(path).index.tolist() == list(range(3, 123, 3))


@pytest.mark.parametrize("last", [5, 30])
def test_two_stray_quotes_do_not_swallow_the_rows_between(saved, last):
    table = LOANS.copy()
    table.loc[[4, last], "job"] = ['"Best Deals', 'Screens 40"']
    with pytest.raises(InputError, match="line 6 has a quote"):
        read_table(saved(table.to_csv(index=False, sep="\t", quoting=csv.QUOTE_NONE)))


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (r'"The \"Best\", Ltd"', 'The "Best", Ltd'),
        (r'"40\" wide"', '40" wide'),
        ('"C:\\"', "C:\\"),
        ('Screens 40"', 'Screens 40"'),
        ('  "a, ""b"""', 'a, "b"'),
    ],
)
def test_quotes_inside_a_cell(saved, cell, text):
    assert read_table(saved(f"{TEXT}1,{cell},1,1\n"))["job"][40] == text


@given(
    st.lists(st.text('a1 ,;"\n\\', max_size=6), min_size=1, max_size=12),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    st.sampled_from([16, 2**21]),
)
def test_what_pythons_writer_writes_comes_back(tmp_path_factory, texts, separator, quoting, piece):
    rows = [[number, f"<{text}>", "x"] for number, text in enumerate(texts)]
    content, path = io.StringIO(), tmp_path_factory.getbasetemp() / "written.csv"
    csv.writer(content, delimiter=separator, quoting=quoting).writerows([list("ntu"), *rows])
    path.write_bytes(content.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_PIECE", piece)
        assert read_table(path).to_numpy().tolist() == rows


def test_special_missing_values_as_sas_prints_them(saved):
    frame = read_table(saved(TEXT.replace("1000.5", "A").replace("1007.5", "_")))
    np.testing.assert_array_equal(frame["income"], [np.nan, np.nan, *LOANS["income"][2:]])
    assert "'income'" in notes(frame)
    assert read_table(saved("grade,y\n1,0\n2,1\nA,0\n3,1\n"))["grade"][2] == "A"


def test_a_letter_among_small_whole_numbers_stays_there_for_a_nominal_input(saved):
    codes = [*map(str, range(20)), "A"]
    assert read_table(saved("\n".join(["code", *codes])))["code"].tolist() == codes


def test_cells_that_were_guarded_against_a_spreadsheet(saved):
    frame = read_table(saved(TEXT.replace("1000.5", "'1000.5").replace("1007.5", '="1007.5"')))
    pd.testing.assert_frame_equal(frame, LOANS)
    assert read_table(saved('id,y\n="007",1\n="010",0\n'))["id"][0] == '="007"'


def test_a_zip_file_of_one_table(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "loans.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("loans.csv", TEXT)
        archive.writestr("__MACOSX/._loans.csv", "")
    pd.testing.assert_frame_equal(read_table(path), LOANS)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("more.csv", TEXT)
    with pytest.raises(InputError, match=r"'loans.csv', 'more.csv'"):
        read_table(path)


@pytest.mark.parametrize("start", ["", "<!DOCTYPE html>\n<html>", '<?xml version="1.0"?>'])
def test_a_web_page_under_a_workbooks_name(saved, start):
    with pytest.raises(InputError, match=r"web page.*save it as \.xlsx"):
        read_table(saved(start + LOANS.to_html()))


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    for row in [list(LOANS), *LOANS.to_numpy().tolist()]:
        book.active.append(row)
    return book


def edited(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(old, new))
    return path


def test_a_formula_needs_its_value(book, tmp_path):
    book.create_sheet("Sums")["A1"] = "=1+1"
    book.save(path := tmp_path / "book.xlsx")
    pd.testing.assert_frame_equal(read_table(path), LOANS)
    book.active["C4"] = "=1+1"
    book.save(path)
    with pytest.raises(InputError, match="formula in cell C4 has no stored value"):
        read_table(path)
    with pytest.raises(InputError, match="formula in cell C4"):
        read_table(edited(path, b"</f><v />", b"</f><v>0</v>"))
    pd.testing.assert_frame_equal(read_table(edited(path, b"</f><v>0", b"</f><v>2")), LOANS)


def test_a_merged_cell_holds_its_value_throughout(book, tmp_path):
    sheet = book.active
    sheet.move_range("A1:D41", rows=2, cols=1)
    sheet["B2"], sheet["B45"] = "Loans by job", "Source: the loan book"
    for cells in ("B2:E2", "C4:C9", "D4:E4", "B45:E45"):
        sheet.merge_cells(cells)
    book.save(tmp_path / "book.xlsx")
    expected = LOANS.assign(job=["Office"] * 6 + LOANS["job"][6:].tolist())
    pd.testing.assert_frame_equal(read_table(tmp_path / "book.xlsx"), expected)


def test_a_workbook_whose_two_lists_of_dates_differ(book, tmp_path):
    book.save(path := tmp_path / "book.xlsx")
    content = bytearray(path.read_bytes())
    for member in zipfile.ZipFile(io.BytesIO(content)).infolist():
        struct.pack_into("<HH", content, member.header_offset + 10, 0, 33)
    path.write_bytes(content)
    pd.testing.assert_frame_equal(read_table(path), LOANS)
