import sqlite3

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bmaforest.errors import InputError
from bmaforest.export.literals import exact_arithmetic
from bmaforest.export.names import NameRules, one_line
from bmaforest.export.plan import table_parts
from bmaforest.scoring.program import stems


@settings(max_examples=1500)
@given(
    st.floats(allow_nan=False, allow_infinity=False) | st.integers().map(lambda n: n % 10**9 / 1e4)
)
@example(5e-324)
@example(1.7976931348623157e308)
@example(2.0**53 + 2)
def test_a_threshold_reaches_sqlite_to_the_last_bit(value):
    [(found,)] = sqlite3.connect(":memory:").execute(f"SELECT {exact_arithmetic(value)}")
    assert found == value


def test_ordinary_thresholds_stay_readable():
    spelt = [exact_arithmetic(value) for value in (12460.0, -32.5, 40.2)]
    assert spelt == ["12460", "-32.5", "(402 / 10.0)"]


@given(st.lists(st.text("aAé_2", max_size=9), max_size=30), st.booleans())
def test_fitted_names_are_short_and_distinct(names, keep_ends):
    fitted = NameRules(6).fit(names, keep_ends=keep_ends)
    assert len({name.lower() for name in fitted}) == len(names)
    assert all(0 < len(name.encode()) <= 6 for name in fitted)


def test_a_name_that_fits_is_never_given_to_another_column():
    assert NameRules(4).fit(["abcde", "abcd", "a", "A", "a_2"]) == [
        "ab_2",
        "abcd",
        "a",
        "A_3",
        "a_2",
    ]


def test_a_long_prediction_column_keeps_its_class():
    names = ["P_defaulted_in_a_yearNo", "P_defaulted_in_a_yearYes"]
    assert NameRules(12).fit(names, keep_ends=True) == ["P_defayearNo", "P_defaearYes"]


def test_working_names_resemble_the_users():
    assert stems(["Humidity(%)", "Durée prêt", "收入", "支出"]) == [
        "humidity",
        "duree_pret",
        "input",
        "input_2",
    ]


@given(st.text("*/\n\r\u2028a"))
def test_no_text_can_end_a_comment(text):
    shown = one_line(text)
    assert len(shown.splitlines()) <= 1
    assert "*/" not in shown
    assert "/*" not in shown


def test_a_table_may_have_a_schema():
    assert table_parts("risk.new loans") == ["risk", "new loans"]
    assert table_parts('risk."loans.2024"') == ["risk", "loans.2024"]


@pytest.mark.parametrize("table", ["", "risk.", '"loans', "a\nb"])
def test_a_malformed_table_name_is_refused(table):
    with pytest.raises(InputError, match="not a table's name"):
        table_parts(table)
