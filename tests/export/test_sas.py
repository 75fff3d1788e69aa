import re

import pytest
from hypothesis import given

from bmaforest.errors import InputError
from export.engines import to_sas
from export.generated import models, number, regression_of, tree_of
from export.sas_interpreter import SasError, run_sas

STUMP = tree_of([0, -1, -1], [0, 1, 2])


def result_of(statements):
    code = f"data out; set given(keep=x); {statements} keep r; run;"
    return run_sas(code, given={"x": [None]})["r"].tolist()


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("r = (x <= -1e300);", 1),
        ("r = (x > -1e300);", 0),
        ("r = missing(x + 1);", 1),
        ("r = max(x, -3);", -3),
        ("r = ('fox' = 'fox  ');", 1),
        ("r = ('fox' = ' fox');", 0),
        ("length r $ 3; r = 'Tom''s';", "Tom"),
        ("length r $ 4; r = translate('XYZW', 'AB', 'VW');", "XYZB"),
        ("r = -2 ** 2;", -4),
        ("r = 1 or 1 and 0;", 1),
        ("r = 0; if 0 then if 1 then r = 1; else r = 2;", 0),
    ],
)
def test_the_interpreter_keeps_sas_rules(statements, expected):
    assert result_of(statements) == [expected]


@pytest.mark.parametrize(
    "statements",
    ["r = unset;", "r = 'text';", "select; when (0) r = 1; end;", "r = 1; 'a b'n = 1;", "r = %x;"],
)
def test_the_interpreter_refuses_what_sas_would_complain_of(statements):
    with pytest.raises(SasError):
        result_of(statements)


def test_a_missing_number_does_not_pass_for_a_small_one():
    code = to_sas(regression_of([number()], [STUMP]), "loans")
    assert run_sas(code, loans={"x": [-1e300, None, 1.0]})["P_y"].tolist() == [1, 2, 2]


def test_an_input_may_share_its_name_with_a_score():
    code = to_sas(regression_of([number("P_y")], [STUMP]), "loans")
    assert run_sas(code, loans={"P_y": [-5.0]})["P_y"].tolist() == [1]


def test_an_absent_variable_is_an_error():
    with pytest.raises(SasError, match="absent"):
        run_sas(to_sas(regression_of([number("income")], [STUMP]), "loans"), loans={"x": [1.0]})


def test_the_result_never_replaces_the_input():
    table = "a" * 25 + "_scored"
    code = to_sas(regression_of([number()], [STUMP]), table)
    assert run_sas(code, **{table: {"x": [1.0]}})["P_y"].tolist() == [2]


def test_long_names_are_cut_and_the_header_says_so():
    name = "months_since_the_most_recent_delinquency"
    code = to_sas(regression_of([number(name)], [STUMP]), "loans")
    assert f"{name[:32]}  number (numeric)  (stands for {name})" in code


@given(models())
def test_lines_are_short_and_comments_avoid_the_first_column(model):
    code = to_sas(model, "risk.loans", reasons=2)
    assert [line for line in code.splitlines() if len(line.encode()) > 256] == []
    assert not re.search(r"^/\*", code, re.MULTILINE)


@pytest.mark.parametrize("table", ["my loans", "a.b.c", "toolongalib.loans", "x; run"])
def test_a_name_that_is_no_data_set_is_refused(table):
    with pytest.raises(InputError, match="not a SAS data set's name"):
        to_sas(regression_of([number()], [STUMP]), table)
