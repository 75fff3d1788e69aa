import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmaforest import InputError, read_table
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables.reading import table_source
from bmaforest.tables.schema import Input, Schema, Target
from bmaforest.tables.sources import delimited
from bmaforest.tables.sources.plain_text import PlainCutter

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")
ROWS = 1200
SCHEMA = Schema((Input("amount", "interval", "number"),), Target("bad", ("0", "1")), ids=("id",))
ODD_CELLS = [
    "",
    "NA",
    "007",
    " 5",
    "$3",
    "1e3",
    "x",
    "Total",
    '"7"',
    '"a\nb"',
    "é\u00a0",
    "–",
    "1.5",
]
ODD_LINES = ["", "{0}{0}{0}", "Total{0}9999999{0}{0}77777", "id{0}amount{0}job{0}bad", "1{0}2{0}3"]


def loans(separator, mark, quote):
    rows = [["id", "amount", "job", "bad"]] + [
        [str(at), f"{at % 97}{mark}25" if mark else str(at % 97), f"job {at % 3}", str(at % 2)]
        for at in range(ROWS)
    ]
    for number, row in enumerate(rows):
        for at in range(4) if quote and not number else quote:
            row[at] = f'"{row[at]}"'
    return rows


def outcome(path):
    try:
        chunks = table_source(path, ReadingSettings()).chunks(SCHEMA, ["id", "amount"])
        whole, ids = read_table(path), pd.concat([chunk["id"] for chunk in chunks])
    except InputError as error:
        return str(error)
    return whole.to_csv(), whole.dtypes.tolist(), whole.attrs, ids.to_csv()


@settings(max_examples=60)
@given(
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), (",", ""), ("|", "")]),
    st.sampled_from([(), (2,), (0, 1, 2, 3)]),
    st.lists(st.tuples(st.integers(300, ROWS), st.integers(0, 3), st.sampled_from(ODD_CELLS))),
    st.lists(st.tuples(st.integers(300, ROWS + 1), st.sampled_from(ODD_LINES)), max_size=2),
)
def test_the_shortcut_changes_nothing(tmp_path_factory, form, quote, cells, odd_lines):
    rows, path = loans(*form, quote), tmp_path_factory.getbasetemp() / "plain.csv"
    for row, column, cell in cells[:2]:
        rows[row][column] = cell
    lines = [form[0].join(row) for row in rows]
    for at, line in odd_lines:
        lines.insert(at, line.format(form[0]))
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_PIECE", 4000)
        quick = outcome(path)
        patch.setattr(PlainCutter, "cut", lambda *_: None)
        assert quick == outcome(path)


@pytest.mark.parametrize("quote", [(), (2,), (0, 1, 2, 3)])
@pytest.mark.parametrize("form", [(",", "."), (";", ","), (",", "")])
def test_a_tidy_file_takes_it(tmp_path, monkeypatch, form, quote):
    path, cut, taken = tmp_path / "loans.csv", PlainCutter.cut, []
    path.write_text("\n".join(form[0].join(row) for row in loans(*form, quote)))
    monkeypatch.setattr(delimited, "_PIECE", 4000)
    monkeypatch.setattr(PlainCutter, "cut", lambda *given: taken.append(cut(*given)) or taken[-1])
    amounts = read_table(path)["amount"]
    np.testing.assert_array_equal(amounts, np.arange(ROWS) % 97 + 0.25 * bool(form[1]))
    assert taken
    assert all(taken)
