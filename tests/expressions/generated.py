"""Seeded SQL expressions, rows to try them on, and what DuckDB makes of both."""

from typing import NamedTuple

import duckdb
import numpy as np
import pandas as pd

NUMBERS = ("income", "end", "débt %", 'say "x"')
TEXTS = ("state", "it's")
DATES = ("opened", "from")
TYPES = {
    **dict.fromkeys(NUMBERS, "number"),
    **dict.fromkeys(TEXTS, "text"),
    **dict.fromkeys(DATES, "date"),
}
_VALUES = (0, 0, 1, -1, 2, 0.5, -0.5, 1.5, 2.5, -2.5, 3, -7, 12, 0.125, 800, -800, None, None)
_LEVELS = ("a", "A", " a ", "b", "Fully Paid", "fully paid", "it's", "été", "c%", "10", None)
_DAYS = (
    *("2024-01-31", "2024-02-01", "2024-02-29", "2024-03-01", "2023-02-28", "2023-12-31"),
    *("2024-01-01", "2000-02-29", "1900-03-01", "1969-12-31", "1970-01-01", "2100-02-28", None),
)


class Sql(NamedTuple):
    """As a user writes it; and with our two departures from DuckDB's meaning spelt out."""

    ours: str
    theirs: str


def rows(count=60):
    random = np.random.default_rng(0)

    def some(pool):
        return [pool[at] for at in random.integers(len(pool), size=count)]

    table = {name: pd.Series(some(_VALUES), dtype=float) for name in NUMBERS}
    table |= {name: pd.Series(some(_LEVELS), dtype=object) for name in TEXTS}
    table |= {name: pd.Series(some(_DAYS), dtype="datetime64[s]") for name in DATES}
    return pd.DataFrame(table)


def in_duckdb(expressions, frame):
    """A list of values for each: floats with NaN, dates as days, or text with None."""
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("CREATE MACRO finite(x) AS CASE WHEN isfinite(x) THEN x END")
        connection.register("given", frame)
        dates = ", ".join(f'"{name}"::DATE AS "{name}"' for name in DATES)
        connection.execute(f"CREATE TABLE loans AS SELECT * REPLACE ({dates}) FROM given")
        query = f"SELECT {', '.join(it.theirs for it in expressions)} FROM loans"
        return list(zip(*connection.execute(query).fetchall(), strict=True))


class Generator:
    """Rounding steps get only exact arguments, since engines' logarithms differ in the last bit."""

    def __init__(self, seed):
        self._random = np.random.default_rng(seed)

    def number(self, depth):
        if self._random.random() < 0.6:
            return self.exact(depth)
        a, b = self.exact(depth - 1), self.exact(1)
        return self._pick(
            _form("ln({0})", "ln(CASE WHEN {0} > 0 THEN {0} END)", a),
            _form("sqrt({0})", "sqrt(CASE WHEN {0} >= 0 THEN {0} END)", a),
            _form("exp({0})", "finite(exp({0}))", a),
            _form("power({0}, {1})", "finite(power({0}, {1}))", a, b),
            _form("({0}) ^ 2", "finite(power({0}, 2))", a),
        )

    def exact(self, depth):
        if depth <= 0:
            if self._random.random() < 0.7:
                return self._column(NUMBERS)
            value = self._pick("0", "1", "2", "0.5", "-3", "12", "1e2")
            return Sql(value, f"({value})::DOUBLE")

        def part():
            return self.exact(depth - self._pick(1, 1, 2))

        unit = self._pick("day", "week", "month", "quarter", "year")
        return self._pick(
            lambda: _form(
                f"({{0}} {self._pick('+', '-')} {{1}} - {{2}})", None, part(), part(), part()
            ),
            lambda: _form("({0} * {1} + {2})", None, part(), part(), part()),
            lambda: _form("({0} / {1})", "finite({0} / {1})", part(), part()),
            lambda: _form("({0} % {1})", "finite({0} % {1})", self.exact(0), self.exact(0)),
            lambda: _form(f"{self._pick('abs', 'floor', 'round', '- ')}({{0}})", None, part()),
            lambda: _form(f"round({{0}}, {self._pick(1, 2, -1)})", None, part()),
            lambda: _form(
                f"{self._pick('least', 'greatest', 'coalesce')}({{0}}, {{1}}, {{2}})",
                *(None, part(), part(), part()),
            ),
            lambda: _form("nullif({0}, {1})", None, part(), part()),
            lambda: self._case(depth, part),
            lambda: _form("CASE {0} WHEN 0 THEN 1e0 WHEN {1} THEN 2e0 END", None, part(), part()),
            lambda: _form(
                "CASE {0} WHEN 'a' THEN 1e0 WHEN 'fully PAID' THEN 2e0 ELSE 3e0 END",
                "CASE {0} WHEN 'A' THEN 1e0 WHEN 'FULLY PAID' THEN 2e0 ELSE 3e0 END",
                _keyed(self.text(depth - 1)),
            ),
            lambda: _as_double(_form(f"{self._pick('year', 'month')}({{0}})", None, self.date(1))),
            lambda: _as_double(_form("({0} - {1})", None, self.date(1), self.date(0))),
            lambda: _as_double(
                _form(f"date_diff('{unit}', {{0}}, {{1}})", None, self.date(0), self.date(1))
            ),
        )()

    def truth(self, depth):
        sign, negation = self._pick("=", "<>", "<", "<=", ">", ">="), self._pick("", "NOT ")

        def part():
            return self.exact(depth - 1)

        def inner():
            return self.truth(depth - 1)

        simple = (
            lambda: _form(f"{{0}} {sign} {{1}}", None, part(), part()),
            lambda: _form(f"{{0}} {sign} {{1}}", None, self.date(depth - 1), self.date(0)),
            lambda: _form(f"{{0}} {sign} '2024-02-01'", None, self._column(DATES)),
            lambda: _form(f"{{0}} {sign} {{1}}", None, _keyed(self.text(depth - 1)), self._level()),
            lambda: _form(
                f"{{0}} {self._pick('=', '<>')} {{1}}",
                *(None, _keyed(self.text(depth - 1)), _keyed(self.text(0))),
            ),
            lambda: _form(f"{{0}} {negation}BETWEEN {{1}} AND 3", None, part(), part()),
            lambda: _form(f"{{0}} {negation}IN (0, 2.5, -1)", None, part()),
            lambda: _form(f"{{0}} {negation}IN (1, {{1}}, NULL)", None, part(), part()),
            lambda: _form(
                f"{{0}} {negation}IN ({{1}}, {{2}})",
                *(None, _keyed(self.text(depth - 1)), self._level(), self._level()),
            ),
            lambda: _form(
                f"{{0}} IS {negation}NULL", None, self._pick(self.exact, self.text)(depth - 1)
            ),
        )
        nested = (
            lambda: _form("{0} AND NOT {1} OR {2}", None, inner(), inner(), inner()),
            lambda: _form("NOT ({0} OR {1})", None, inner(), inner()),
            lambda: _form("({0} AND {1})", None, inner(), inner()),
            lambda: _form(f"({{0}}) IS {self._pick('NULL', 'NOT TRUE')}", None, inner()),
            lambda: _form("coalesce({0}, {1})", None, inner(), inner()),
            lambda: self._case(depth, inner),
        )
        return self._pick(*simple, *(nested if depth > 0 else ()))()

    def text(self, depth):
        if depth <= 0:
            return self._column(TEXTS)
        level = Sql(*[self._level().ours] * 2)
        return self._pick(
            lambda: self._column(TEXTS),
            lambda: _form("coalesce({0}, {1})", None, self.text(depth - 1), level),
            lambda: self._case(depth, lambda: self._pick(level, self.text(depth - 1))),
        )()

    def date(self, depth):
        if depth <= 0:
            return self._pick(*[self._column(DATES)] * 3, Sql(*["DATE '2024-02-29'"] * 2))
        return self._pick(
            self.date(0),
            _form(f"({{0}} {self._pick('+ 1', '- 1', '+ 365')})", None, self.date(0)),
            _form(
                f"{self._pick('least', 'greatest', 'coalesce')}({{0}}, {{1}})",
                *(None, self.date(0), self.date(0)),
            ),
        )

    def _case(self, depth, value):
        tests = [self.truth(depth - 1) for _ in range(2)]
        otherwise = self._pick("", " ELSE {4}")
        pattern = f"CASE WHEN {{0}} THEN {{2}} WHEN {{1}} THEN {{3}}{otherwise} END"
        return _form(pattern, None, *tests, value(), value(), value())

    def _level(self):
        level = self._pick(*_LEVELS[:-1], "", "Z").replace("'", "''")
        return _keyed(Sql(*[f"'{level}'"] * 2))

    def _column(self, names):
        return Sql(*['"{}"'.format(self._pick(*names).replace('"', '""'))] * 2)

    def _pick(self, *choices):
        return choices[self._random.integers(len(choices))]


def _form(ours, theirs, *parts):
    return Sql(
        ours.format(*(part.ours for part in parts)),
        (theirs or ours).format(*(part.theirs for part in parts)),
    )


def _keyed(text):
    letters = "abcdefghijklmnopqrstuvwxyz"
    return text._replace(theirs=f"translate(trim({text.theirs}), '{letters}', '{letters.upper()}')")


def _as_double(whole):
    return whole._replace(theirs=f"{whole.theirs}::DOUBLE")
