import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter

from bmaforest.errors import InputError
from bmaforest.expressions import (
    Expression,
    Step,
    Texts,
    call,
    case,
    column,
    evaluate,
    names_in,
    parse,
    run,
)
from expressions.generated import TYPES, Generator, in_duckdb, rows

ROWS = rows()


def values_of(frame):
    def values(cells):
        if cells.dtype.kind == "M":
            return ((cells - pd.Timestamp(0)) / pd.Timedelta(days=1)).to_numpy()
        return cells.to_numpy() if cells.dtype.kind == "f" else Texts.of(cells)

    return {name: values(cells) for name, cells in frame.items()}


def result(text, **cells):
    frame = pd.DataFrame(cells)
    types = {
        name: {"f": "number", "M": "date"}.get(frame[name].dtype.kind, "text") for name in cells
    }
    found = evaluate(parse(text, types, "derived.X"), values_of(frame), len(frame))
    found = found.to_array() if isinstance(found, Texts) else found
    return [None if pd.isna(value) else value for value in found]


@pytest.mark.parametrize("kind", ["number", "truth", "text"])
@pytest.mark.parametrize("seed", range(3))
def test_an_expression_means_what_it_means_in_duckdb(kind, seed):
    expressions = [getattr(Generator([seed, at]), kind)(1 + at % 3) for at in range(60)]
    for sql, expected in zip(expressions, in_duckdb(expressions, ROWS), strict=True):
        found = evaluate(parse(sql.ours, TYPES, "derived.X"), values_of(ROWS), len(ROWS))
        if kind == "text":
            assert [None if pd.isna(it) else it for it in found.to_array()] == list(expected)
        else:
            np.testing.assert_allclose(found, np.array(expected, float), 1e-13, err_msg=sql.ours)


def test_what_is_not_finite_is_missing_at_once():
    assert result("coalesce(1 / x, -1)", x=[0.0, 4.0]) == [-1, 0.25]
    assert result("1 / (x * x)", x=[1e200, 2.0]) == [None, 0.25]
    assert result("ln(x) IS NULL", x=[0.0, -1.0, 1.0]) == [1, 1, 0]
    assert result("power(x, 0)", x=[np.nan, 0.0]) == [None, 1]


def test_text_compares_as_levels_do_and_keeps_its_spelling():
    cells = ["  fully\u00a0PAID ", "Current", None]
    assert result("STATUS = 'Fully Paid'", status=cells) == [1, 0, None]
    assert result("coalesce(nullif(status, 'FULLY PAID'), 'none')", status=cells) == [
        *("none", "Current", "none")
    ]


def test_months_count_the_boundaries_crossed():
    days = {"a": pd.to_datetime(["2024-01-31"] * 2), "b": pd.to_datetime(["2024-02-01", None])}
    assert result("date_diff('month', a, b)", **days) == [1, None]


def test_a_flag_is_a_condition_and_a_condition_counts():
    assert result("CASE WHEN flag THEN 5 ELSE 6 END", flag=[1.0, 0.0, np.nan]) == [5, 6, 6]
    assert result("(x > 0) + (x > 1)", x=[2.0, 1.0, np.nan]) == [2, 1, None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("12 * incom", r"derived.X, at character 6 \(incom\): .*no column 'incom'.*mean 'income'"),
        ('state = "Fully Paid"', r"character 9 .*single quotes: 'Fully Paid'"),
        ("1 + foo(income)", r"character 5 .*no function 'foo'. The functions are abs, "),
        ("log(income)", r"Write ln\(x\)"),
        ("avg(income)", "belong in --query"),
        ("read_text('x')", "no function 'read_text'"),
        ("income + state", r"character 10 .*'state' is text, where a number is needed"),
        ("state = 5", "Put text in single quotes"),
        ("opened * 2", r"is a date, where a number is needed. Use year"),
        ("opened + opened", "is a date, where a number is needed"),
        ("opened > '31/01/2024'", "is not a date such as '2024-01-31'"),
        ("opened > 2024-01-31", "Write a date as '2024-01-31'"),
        ("year(income)", "where a date is needed"),
        ("date_diff('hour', opened, opened)", "'day', 'week', 'month'"),
        ("18 <= income <= 65", "cannot be chained"),
        ("income = NULL", "IS NULL"),
        ("state LIKE 'a%'", "List the values"),
        ("current_date", "day of scoring"),
        ("income::int", "not allowed"),
        ("floor(income, 2)", "a part too many"),
        ("round(income, income)", "whole number from -15 to 15"),
        ("a.b", 'double quotes: "a.b"'),
        ("annual inc", r"character 8 .*double quotes"),
        ("(income + 1", "bracket is not closed"),
        ("income +", "A value is missing"),
        ("CASE WHEN income > 1 THEN 2", "needs WHEN, THEN and END"),
        ("state = 'a", "quote or a comment is not closed"),
        (" ", "it is empty"),
        ("(SELECT 1)", "not a query"),
        ("1; DROP TABLE loans", "not a query or a statement"),
        ("1e999", "is not a number"),
        ("income + " * 2000 + "1", "the limit is 10,000"),
        ("(" * 33 + "1" + ")" * 33, "the limit is 32"),
        ("NOT " * 2000 + "income", "cannot be read|nests too deeply"),
        ("*".join(["income"] * 1000), "nests too deeply"),
        ("(" * 30 + "income" + " BETWEEN 0 AND 1)" * 30, "nests too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_names_the_setting_the_place_and_the_cure(text, message):
    with pytest.raises(InputError, match=message) as caught:
        parse(text, TYPES, "derived.X")
    assert str(caught.value).startswith("derived.X")
    assert "\n" not in str(caught.value)


def test_a_rule_must_be_a_condition():
    with pytest.raises(InputError, match="where a condition is needed"):
        parse("state", TYPES, "when", "truth")


def test_any_text_is_parsed_or_refused():
    words = "income state opened ( ) , + - * / ^ = < 'a' 1 NULL CASE WHEN THEN END IN IS NOT AND"
    words += " BETWEEN round( date_diff( year( least( nullif( :: date [ ] . || interval * over"
    random, pool = np.random.default_rng(0), words.split()
    for _ in range(1500):
        text = " ".join(random.choice(pool, random.integers(1, 7)))
        try:
            assert isinstance(parse(text, TYPES, "X"), Expression)
        except InputError:
            continue


def test_long_sums_and_lists_are_not_deep():
    assert result(" + ".join(["x"] * 2000), x=[1.0]) == [2000]
    assert result(" OR ".join(f"x = {n}" for n in range(800)), x=[799.0, 800.0]) == [1, 0]


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("(", " + 0)"),
        ("abs(", ")"),
        ("CASE WHEN x < 0 THEN 0 ELSE ", " END"),
        ("coalesce(", ", 2)"),
    ],
)
def test_nesting_up_to_the_limit_is_taken_deep_within_a_program(opening, closing):
    def within(calls):
        return within(calls - 1) if calls else result(opening * 32 + "x" + closing * 32, x=[1.0])

    assert within(100) == [1]


def test_names_are_known_before_their_types():
    assert names_in('12 * "a b" / ln(c) + "a b"', "X") == ["a b", "c"]


def test_steps_may_hide_a_name_and_skip_what_is_not_needed():
    x, count = column("x"), 70_000
    steps = [
        Step("x", call("coalesce", x, 1)),
        Step("unused", column("absent")),
        Step("x", call("tanh", x) + x),
        Step("size", case([(x > 2, "large")], "small")),
        Step("label", call("concat", call("substring", column("size", "text"), 1, 2), "!")),
    ]
    given = np.resize([np.nan, 3.0], count)
    found = run(steps, {"x": given}, count, ["x", "label"])
    np.testing.assert_allclose(found["x"], np.resize([np.tanh(1) + 1, np.tanh(3) + 3], count))
    assert list(found["label"].to_array()) == ["SM!", "LA!"] * (count // 2)


def test_a_tree_is_stored_as_json_and_checked_when_it_is_read():
    adapter, tree = TypeAdapter(Expression), parse(Generator(1).truth(3).ours, TYPES, "X")
    assert adapter.validate_json(adapter.dump_json(tree, exclude_defaults=True)) == tree
    with pytest.raises(ValueError, match="gives no number"):
        adapter.validate_python({"op": "system", "type": "number"})
