"""What statements mean, against SAS's documented rules worked by hand, and against Python."""

import math
import random
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import score_code
from bmaforest import InputError
from bmaforest.expressions import Texts, run
from bmaforest.importing.enterprise_miner import read_score_code
from bmaforest.importing.enterprise_miner import score_code as reader
from bmaforest.tables.table import Table

NAN = math.nan


def predicted(code, table=None, **columns):
    """What the code leaves in y, for each row of the columns."""
    text = f"{code}\nEM_PREDICTION = y;"
    formula = read_score_code([("score.sas", text)], target="y", table=table)
    given = {name.upper(): cells for name, cells in columns.items()}
    cells = {
        name: (Texts.of if kind == "text" else lambda it: np.array(it, float))(given[name.upper()])
        for name, kind in formula.inputs.items()
    }
    rows = len(next(iter(columns.values())))
    return run(formula.steps, cells, rows, formula.results)[formula.results[0]]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("y = x < 0;", [1, 1, 0, 0, 0]),
        ("y = x > .;", [0, 1, 1, 1, 1]),
        ("y = x <= .Z;", [1, 0, 0, 0, 0]),
        ("y = -3 <= x <= 1.5;", [0, 1, 1, 1, 0]),
        ("y = 1 * (x ne 0) + (X = .);", [2, 1, 0, 1, 1]),
        ("y = not x;", [1, 0, 1, 0, 0]),
        ("y = not x = 1;", [1, 0, 1, 0, 0]),
        ("if x then y = 1; else y = 2;", [2, 1, 2, 1, 1]),
        ("y = -x**2;", [NAN, -4, 0, -2.25, -9]),
        ("y = 2**x**2;", [NAN, 16, 1, 2**2.25, 512]),
        ("y = 6 / x;", [NAN, -3, NAN, 4, 2]),
        ("y = log(x) + sqrt(x);", [NAN, NAN, NAN, math.log(1.5) + 1.5**0.5, math.log(3) + 3**0.5]),
        ("y = max(x, 1) + min(x, 1);", [2, -1, 1, 2.5, 4]),
        ("y = x >< 1;", [NAN, -2, 0, 1, 1]),
        ("y = x <> 1;", [1, 1, 1, 1.5, 3]),
        ("y = sum(x, 1) + mean(x, 2);", [3, -1, 2, 4.25, 6.5]),
        ("y = sum(x, x);", [NAN, -4, 0, 3, 6]),
        ("y = round(-x) + 10 * int(-x) + 100 * ceil(x);", [NAN, -178, 0, 188, 267]),
        ("y = round(x / 7, 0.1);", [NAN, -0.3, 0, 0.2, 0.4]),
        ("y = mod(x, 2) * sign(x);", [NAN, 0, 0, 1.5, 1]),
        ("y = coalesce(x, 7) + ifn(x > 1, 10, 20);", [27, 18, 20, 11.5, 13]),
        ("y = x in (., 1:3);", [1, 0, 0, 0, 1]),
        ("y = x not in (0 -2);", [1, 0, 0, 1, 1]),
        ("y = x < 2 * x - 1;", [0, 0, 0, 1, 1]),
        ("y = x = 1 / x * x * x;", [1, 1, 0, 1, 1]),
        ("y = x>0&x<2;", [0, 0, 0, 1, 0]),
        ("select (x); when (0, 3) y = 1; when (.) y = 2; otherwise y = 3; end;", [2, 3, 1, 3, 1]),
        ("y = 5; select; when (x > 2) y = 1; when (x > 1) y = 2; otherwise; end;", [5, 5, 5, 2, 1]),
        ("label y = 'new'; if x > 2 then y = 1;", [NAN, NAN, NAN, NAN, 1]),
        ("y = 0; if x > 0 then if x > 2 then y = 1; else y = 2;", [0, 0, 0, 2, 1]),
        ("if x > 2 then x = 2; y = x;", [NAN, -2, 0, 1.5, 2]),
        ("y = 0; do i = 1 to 5 by 2; y + i * x; end; y = y + i;", [7, -11, 7, 20.5, 34]),
        ("array w[3] _temporary_ (5 6 7); k = 1 + (x > 0) + (x > 2); y = w[k];", [5, 5, 5, 6, 7]),
        (
            "array v{2} a1-a2; do i = 1 to dim(v); v{i} = i * x; end; y = sum(of v{*}, of a1-a2);",
            [NAN, -12, 0, 9, 18],
        ),
        ("array w[2,2] _temporary_ (1,2,3,4); y = w[2,1] * x;", [NAN, -6, 0, 4.5, 9]),
        (
            "y = 1; if x > 2 then goto b; if x > 0 then go to a; y = 2; a: y = y + 10; b:",
            [12, 12, 12, 11, 1],
        ),
        (
            "y = 1; if x > 2 then goto a; if x > 0 then goto b; y = 2; a: y = y + 10; b:",
            [12, 12, 12, 1, 11],
        ),
        ("retain k 3; * it's 3; y = k /* ; */ * x; call missing(z);", [NAN, -6, 0, 4.5, 9]),
        ("data out; set in; 'a b'n = x; y = 'A B'n;", [NAN, -2, 0, 1.5, 3]),
        ("z = weird(x) $ 3; do while (z); z = 1; end; y = x;", [NAN, -2, 0, 1.5, 3]),
        ("y = x; EM_PREDICTION = y; output; y = 0;", [NAN, -2, 0, 1.5, 3]),
        (
            "y = x; array s{2} a b; call sortn(of s{*}); if first.id then a = 1;"
            "do i = 1 to 2; if s{i} > 1 then leave; end;",
            [NAN, -2, 0, 1.5, 3],
        ),
        ("t = put(x, best12.); y = (t = '3') + 2 * (left(t) = '3');", [0, 0, 0, 0, 2]),
        ("t = put(x, best.); %dmnormip(t) y = t in ('.', '-2', '1.5', '3.0');", [1, 1, 0, 1, 0]),
        ("t = strip(put(x, 3.)); y = t = '2';", [0, 0, 0, 1, 0]),
        ("t = strip(put(1000 * x, comma10.2)); y = t in ('1,500.00', '0.00');", [0, 0, 1, 1, 0]),
        ("if x > 1 then t = 'ab'; else t = 'abcd'; y = (t = 'ab') * x;", [NAN, -2, 0, 1.5, 3]),
    ],
)
def test_numbers_follow_sas_rules(code, expected):
    np.testing.assert_allclose(predicted(code, x=[NAN, -2, 0, 1.5, 3]), expected, atol=1e-12)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("y = t = '';", [1, 0, 0, 0, 0]),
        ("y = missing(t) + 2 * (t = 'Sales   ');", [1, 2, 0, 0, 0]),
        ("y = upcase(t) in ('SALES', 'Self');", [0, 1, 0, 0, 0]),
        ("length u $5; u = t; y = u = 'Sales';", [0, 1, 1, 0, 0]),
        ("y = t =: 'Sa';", [0, 1, 1, 0, 0]),
        ("y = substr(t, 2, 2) = 'el';", [0, 0, 0, 1, 0]),
        ("%dmnormcp(t, u) y = u = 'CAFÉ';", [0, 0, 0, 0, 1]),
        ("u = t; if t = '' then u = 'Self'; y = u ^= 'Self';", [0, 1, 1, 0, 1]),
        (
            "length u $3; u = 'a'; if t = 'Self' then u = 'b'; y = u || 'c' = 'b  c';",
            [0, 0, 0, 1, 0],
        ),
    ],
)
def test_text_follows_sas_rules(code, expected):
    assert predicted(code, t=[None, "Sales", "Salesman", "Self", "Café"]).tolist() == expected


@pytest.mark.parametrize(
    ("name", "function"),
    [("sin", np.sin), ("cos", np.cos), ("atan", np.arctan), ("probnorm", ndtr), ("tanh", np.tanh)],
)
def test_functions_that_a_model_lacks_are_met_to_the_last_digits(name, function):
    x = np.append(np.linspace(-60, 60, 4001), [NAN, 1e-9, 400])
    np.testing.assert_allclose(predicted(f"y = {name}(x);", x=x), function(x), rtol=0, atol=1e-13)


def test_dates_count_from_1960():
    days = (pd.to_datetime(["2020-01-31", "2021-03-01"]) - pd.Timestamp(0)).days
    code = "y = year(d) + month(d) / 100 + 1e4 * intck('month', d, '01MAR2021'd) + (d = 21945) / 2;"
    assert predicted(code, d=days) == pytest.approx([142020.51, 2021.03])


def test_the_table_says_whether_a_variable_set_in_some_rows_is_a_column():
    code, columns = "if x > 0 then z = 0; y = z;", {"x": [1, 0], "z": [5, 6]}
    with pytest.raises(InputError, match=r"line 1: z is given a value in some rows only.*--data"):
        predicted(code, **columns)
    frame = pd.DataFrame(columns)
    assert predicted(code, Table(frame), **columns).tolist() == [0, 6]
    np.testing.assert_equal(predicted(code, Table(frame[["x"]]), **columns), [0, NAN])


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("\ny = today() - x;", "line 2: the score depends on TODAY()"),
        ("y = x +\n ranuni(1);", "line 2: the score depends on the random numbers"),
        ("y = lag(x);", "line 1: this use of the function LAG is not translated"),
        ("y + x;", "line 1: y keeps its value from row to row"),
        ("y = &rate * x;", "line 1: &rate belongs to SAS's macro language"),
        ("y = x;\n%mine(y);", "line 2: the macro %MINE is not translated"),
        ("y = x;\nproc hp4score data=a;", "line 2: PROC HP4SCORE is not translated"),
        ("y = x;\nset other;", "line 2: this SET statement is not translated"),
        ("y = x;\nx 'rm -rf .';", "line 2: this X statement is not translated"),
        ("a: y = x;\nif x then goto a;", "line 2: only a jump forward"),
        ("goto a; y = 0;\nif x then do; a: y = 1; end;", "line 1: only a jump forward"),
        ("y = 0;\ndo i = 1 to x; y = y + 1; end;", "line 2: a loop is translated only if"),
        ("y = put(x, myfmt.) = 'a';", "line 1: the format MYFMT. is not translated"),
        ("length u $2; u = put(x, best.); y = u = '3';", "line 1: a part of a formatted number"),
        ("y = 0; do i = 1 to 3; y = y + 1; if x then leave; end;", "line 1: a loop is translated"),
        ("y = 0;\nif first.x then y = 1;", "line 2: '.x' stands where THEN should"),
        ("y = t < 'M';", "line 1: the score depends on the alphabetical order"),
        ("y = (t = 'a') + 2 * (t = 'A');", "line 1: the code tells"),
        ("y = x = .A;", "line 1: .A is not translated"),
        ("array w[2] _temporary_ (1 2);\ny = w[x];", "line 2: a subscript can fall outside"),
        ("y = 2 * WOE_AGE;", "line 1: no line before this one gives WOE_AGE a value"),
        ("y = 1;\nz = x\ny = 2;", "line 3: 'y' stands where ';' should"),
        ("if x then do;\ny = 1;", "line 1: this DO has no END"),
        ("y = x;\n/* the end", "line 2: a quotation or a comment is never closed"),
        ("y = 1;", "this prediction reads no column"),
        ("y = " + "(" * 5000 + "x" + ")" * 5000 + ";", "line 1: the code nests more than 100 deep"),
        ("if x then " * 5000 + "y = 1;", "line 1: the code nests more than 100 deep"),
        ("array w[999999999] _temporary_; y = x;", "line 1: the arrays must have from 1 to"),
        ("y = x; do i = 1 to 1e15; end;", "line 1: the code is too large"),
    ],
    ids=lambda it: it[:30],
)
def test_what_is_needed_and_cannot_be_translated_is_refused_with_its_line(code, message):
    with pytest.raises(InputError, match=re.escape(message)):
        predicted(code, x=[1], t=["a"])


def test_the_table_says_whether_missing_text_is_the_level_dot():
    code = "y = missing(t) + 2 * (strip(t) in ('.', 'a'));"
    for cells, expected in ((["a", " ."], 2), (["a", None], 1)):
        assert predicted(code, Table(pd.DataFrame({"t": cells})), t=[None]) == expected
    for table in (None, Table(pd.DataFrame({"t": [".", None]}))):
        with pytest.raises(InputError, match=r"line 1: SAS tells '\.' from a blank in t"):
            predicted(code, table, t=[None])


def test_a_column_that_is_only_tested_for_missing_has_the_tables_type():
    files = [("score.sas", "EM_PREDICTION = missing(a) + missing(b);")]
    table = Table(pd.DataFrame({"a": [1.5], "b": ["x"]}))
    assert read_score_code(files, target="y").inputs == {"a": "number", "b": "number"}
    assert read_score_code(files, target="y", table=table).inputs == {"a": "number", "b": "text"}


def test_a_line_is_counted_within_its_own_file():
    files = [("a.sas", "z = x;\r\n\r\n"), ("b.sas", "\r\nEM_PREDICTION = lag(z);")]
    with pytest.raises(InputError, match=r"^b\.sas, line 2: "):
        read_score_code(files, target="y")


def test_code_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(reader, "MAX_CHARACTERS", 100)
    with pytest.raises(InputError, match="more than 100 characters"):
        predicted("y = x;" * 20, x=[1])


def test_long_sums_and_long_chains_are_translated():
    chain = " else ".join(f"if x < {cut} then z = {cut};" for cut in range(300))
    code = f"{chain} else z = 0; y = z;" + "".join(f"y = y + x / {n};" for n in range(1, 2000))
    assert predicted(code, x=[7.5]) == pytest.approx(8 + 7.5 * sum(1 / n for n in range(1, 2000)))


class Programs:
    """Random statements, each as SAS and as a function of one row. A jump raises its label."""

    NAMES = ("a", "b", "c", "y")

    def __init__(self, seed):
        self.random = random.Random(seed)

    def term(self, depth):
        pick = self.random.choice
        if depth == 0:
            if self.random.random() < 0.7:
                return (name := pick(["p", "q", *self.NAMES])), lambda row: row[name]
            number = pick([None, -1, 0, 0.5, 1, 2])
            return "." if number is None else f"({number})", lambda row: number
        form, function = pick(list(OPERATIONS.items()))
        (left, one), (right, other) = (self.term(self.random.randrange(depth)) for _ in range(2))
        return f"({form.format(left, right)})", lambda row: function(one(row), other(row))

    def block(self, depth):
        statements = [self.statement(depth) for _ in range(self.random.randint(1, 3))]
        return " ".join(text for text, _ in statements), lambda row: [
            do(row) for _, do in statements
        ]

    def statement(self, depth):
        text, value = self.term(2)
        name, chance = self.random.choice(self.NAMES), self.random.random()
        if chance < 0.1 and depth < 3:
            label = self.random.choice(["one", "two"])
            return f"goto {label};", lambda row: _jump(label)
        if chance < 0.35:
            return f"{name} = {name} + {text};", lambda row: row.update(
                {name: _add(row[name], value(row))}
            )
        if chance < 0.6 or depth == 0:
            return f"{name} = {text};", lambda row: row.update({name: value(row)})
        (first, then), (second, otherwise) = self.block(depth - 1), self.block(depth - 1)
        code = f"if {text} then do; {first} end; else do; {second} end;"
        return code, lambda row: (then if value(row) else otherwise)(row)


def _jump(label):
    raise LookupError(label)


def _add(one, other):
    return None if None in (one, other) else one + other


def _rank(number):
    return -math.inf if number is None else number


OPERATIONS = {
    "{} + {}": _add,
    "{} * {}": lambda a, b: None if None in (a, b) else a * b,
    "{} < {}": lambda a, b: int(_rank(a) < _rank(b)),
    "{} >= {}": lambda a, b: int(_rank(a) >= _rank(b)),
    "{} = {}": lambda a, b: int(a == b),
    "{} and {}": lambda a, b: int(bool(a and b)),
    "{} or not {}": lambda a, b: int(bool(a or not b)),
    "missing({}) + ({} in (0, 2))": lambda a, b: (a is None) + (b in (0, 2)),
    "max({}, {})": lambda a, b: max(a, b, key=_rank),
    "coalesce({}, {})": lambda a, b: b if a is None else a,
}


@pytest.mark.parametrize("seed", range(10))
def test_generated_programs_give_what_running_them_gives(seed):
    cells = [None, -1, 0, 0.25, 0.5, 1, 2, 3]
    rows = [{"p": p, "q": q, "a": p, "b": 1, "c": None, "y": q} for p in cells for q in cells]
    for number in range(30):
        programs = Programs(30 * seed + number)
        (first, start), expected = programs.block(3), []
        code = f"a = p; b = 1; c = .; y = q; {first} one: y = y + 1; two: y = sum(y, a, b, c, p);"
        for row in map(dict, rows):
            label = None
            try:
                start(row)
            except LookupError as jump:
                label = jump.args[0]
            row["y"] = row["y"] if label == "two" else _add(row["y"], 1)
            known = [row[name] for name in "yabcp" if row[name] is not None]
            expected.append(sum(known) if known else NAN)
        found = predicted(code, p=[it["p"] for it in rows], q=[it["q"] for it in rows])
        np.testing.assert_allclose(found, expected, err_msg=code)


@pytest.mark.parametrize("seed", range(4))
def test_damaged_code_is_translated_or_refused_and_never_crashes(seed):
    dice = random.Random(seed)
    models = score_code.network(1), score_code.logistic(), score_code.boosting(), score_code.tree()
    whole = [score_code.score_sas(), *(score_code.preparation() + it for it in models)]
    odd = [
        "(",
        ")",
        ";",
        "'",
        ".",
        "*",
        "end;",
        "do;",
        "1e999",
        "''",
        "$",
        ",",
        "||",
        "%x",
        "\0",
        "é",
        "²",
    ]
    refused = 0
    for _ in range(60):
        words = re.findall(r"\s+|\w+|.", dice.choice(whole))
        for _ in range(dice.randint(1, 3)):
            at = dice.randrange(len(words))
            words[at] = dice.choice(["", dice.choice(odd), *dice.choices(words, k=3)])
        try:
            read_score_code([("score.sas", "".join(words))])
        except InputError as error:
            refused += "\n" not in str(error)
    assert 10 < refused < 60
