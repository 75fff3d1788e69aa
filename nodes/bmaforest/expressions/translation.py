"""From sqlglot's tree to ours. Only what is listed here is admitted, with DuckDB's meaning."""

import math
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import TypeAlias

from sqlglot import exp

from bmaforest.errors import InputError, did_you_mean
from bmaforest.expressions.syntax import FUNCTIONS, Source
from bmaforest.expressions.tree import (
    Expression,
    Type,
    any_of,
    call,
    case,
    column,
    constant,
    missing,
    sum_of,
)

MAX_DEPTH = 70
# BETWEEN and `CASE x WHEN` repeat a part, so a short text could make a huge tree.
MAX_SIZE = 20_000

_COMPARISONS: dict[type[exp.Expr], str] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
}
_OF_NUMBERS: dict[type[exp.Expr], str] = {
    **{exp.Mul: "*", exp.Div: "/", exp.Mod: "%", exp.Pow: "power", exp.Abs: "abs"},
    **{exp.Floor: "floor", exp.Ln: "ln", exp.Exp: "exp", exp.Sqrt: "sqrt"},
}
_OF_ONE_TYPE: dict[type[exp.Expr], str] = {
    **{exp.Coalesce: "coalesce", exp.Nullif: "nullif"},
    **{exp.Least: "least", exp.Greatest: "greatest"},
}
_WORDS = {"number": "a number", "truth": "a condition", "text": "text", "date": "a date"}
_CURES: dict[type[exp.Expr], str] = {
    exp.Log: "Write ln(x), or ln(x) / ln(10).",
    exp.Ceil: "Write -floor(-x).",
    exp.IntDiv: "Write floor(a / b).",
    exp.If: "Write CASE WHEN a THEN b ELSE c END.",
    exp.Max: "For the largest of a row's values write greatest(a, b).",
    exp.Min: "For the smallest of a row's values write least(a, b).",
    exp.Interval: "Write date_diff('month', a, b), or add days as a number.",
    exp.Cast: "Leave it out: a column has its type already, and a division keeps its fraction.",
    **dict.fromkeys((exp.Like, exp.ILike), "List the values: x IN ('a', 'b')."),
    **dict.fromkeys(
        (exp.Upper, exp.Lower, exp.Trim),
        "Leave it out: text compares whatever its case and blanks.",
    ),
    **dict.fromkeys(
        (exp.CurrentDate, exp.CurrentTimestamp),
        "A score may not depend on the day of scoring: use a column of dates.",
    ),
}
_EPOCH = date(1970, 1, 1).toordinal()
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}

# None is a bare NULL, whose type its neighbours settle.
_Result: TypeAlias = Expression | None


class Translation:
    def __init__(self, text: str, setting: str, columns: Mapping[str, Type]) -> None:
        self._source = Source(text, setting)
        self._columns = columns
        self._rules: dict[type[exp.Expr], Callable[..., _Result]] = {
            **dict.fromkeys(_COMPARISONS, self._comparison),
            **dict.fromkeys(_OF_NUMBERS, self._of_numbers),
            **dict.fromkeys(_OF_ONE_TYPE, self._of_one_type),
            **dict.fromkeys((exp.Add, exp.Sub), self._sum),
            **dict.fromkeys((exp.And, exp.Or), self._junction),
            **{exp.Column: self._column, exp.Literal: self._literal, exp.Cast: self._date},
            **{exp.Is: self._is, exp.In: self._in, exp.Between: self._between},
            **{exp.Case: self._case, exp.Round: self._round, exp.DateDiff: self._date_diff},
            exp.Null: lambda node: None,
            exp.Boolean: lambda node: constant(bool(node.this)),
            exp.Paren: lambda node: self._any(node.this),
            exp.Neg: lambda node: -self._typed(node.this, "number"),
            exp.Not: lambda node: ~self._typed(node.this, "truth"),
            exp.Year: lambda node: _periods(self._typed(node.this, "date"), 12),
            exp.Month: lambda node: call("%", _periods(self._typed(node.this, "date"), 1), 12) + 1,
        }

    def whole(self, wanted: Type | None) -> Expression:
        tree = self._source.tree
        try:
            return self._typed(tree, wanted) if wanted else self._any(tree) or missing()
        except RecursionError:
            raise self._source.too_deep(None) from None

    def _any(self, node: exp.Expr) -> _Result:
        if type(node) not in self._rules:
            raise self._refusal(node)
        result = self._rules[type(node)](node)
        if result and (result.depth > MAX_DEPTH or result.size > MAX_SIZE):
            raise self._source.too_deep(node)
        return result

    def _refusal(self, node: exp.Expr) -> InputError:
        cure = _CURES.get(type(node))
        if isinstance(node, exp.AggFunc | exp.Window | exp.Query | exp.Subquery) and not cure:
            cure = "An expression sees one row: totals, joins and windows belong in --query."
        if isinstance(node, exp.Func) and (name := self._source.written_name(node)):
            cure = cure or f"The functions are {FUNCTIONS}."
            return self._source.error(node, f"there is no function {name!r:.40}. {cure}")
        cure = cure or f"Use arithmetic, comparisons, CASE, IN, BETWEEN, IS NULL, {FUNCTIONS}."
        return self._source.error(node, f"{_shown(node)} is not allowed. {cure}")

    def _only(self, node: exp.Expr, *parts: str) -> None:
        """sqlglot takes options of other dialects, which must not be passed over in silence."""
        if any(value for key, value in node.args.items() if key not in parts):
            raise self._source.error(node, f"{_shown(node)} has a part too many. Leave it out.")

    def _typed(self, node: exp.Expr, wanted: Type) -> Expression:
        return self._converted(node, self._any(node), wanted)

    def _converted(self, node: exp.Expr, value: _Result, wanted: Type) -> Expression:
        if value is None or value.type == wanted:
            return value or missing(wanted)
        if (value.type, wanted) == ("truth", "number"):
            is_constant = value.op == "constant"
            return replace(value, type="number") if is_constant else call("as_number", value)
        if (value.type, wanted) == ("number", "truth"):
            return call("<>", value, 0)
        if value.op == "constant" and isinstance(value.value, str) and wanted != "truth":
            return self._read(node, value.value, wanted)
        cure = {
            ("text", "number"): "Give its values numbers: CASE x WHEN 'a' THEN 1 ELSE 0 END.",
            ("text", "truth"): "Compare it with a value: x = 'a'.",
            ("number", "text"): "Put text in single quotes: '1'.",
            ("truth", "text"): "Put text in single quotes: 'true'.",
            ("date", "number"): "Use year(x), month(x) or date_diff('day', a, b).",
        }.get((value.type, wanted), "Write a date as '2024-01-31'." if wanted == "date" else "")
        fault = f"{_shown(node)} is {_WORDS[value.type]}, where {_WORDS[wanted]} is needed."
        return self._fail(node, f"{fault} {cure or 'Compare it with a value of its own type.'}")

    def _fail(self, node: exp.Expr, fault: str) -> Expression:
        raise self._source.error(node, fault)

    def _read(self, node: exp.Expr, text: str, wanted: Type) -> Expression:
        try:
            if wanted == "date":
                year, month, day = map(int, text.split("-"))
                if year > 99:
                    return constant(date(year, month, day).toordinal() - _EPOCH, "date")
            elif math.isfinite(float(text)):
                return constant(float(text))
        except (ValueError, OverflowError):
            pass
        example = "'2024-01-31'" if wanted == "date" else "1200.5"
        return self._fail(node, f"{text!r:.40} is not {_WORDS[wanted]} such as {example}.")

    def _alike(self, nodes: Sequence[exp.Expr]) -> list[Expression]:
        """In one type. A constant takes that of the columns beside it, as '2024-01-31' must."""
        values = [self._any(node) for node in nodes]
        known = [value for value in values if value]
        computed = [value.type for value in known if value.op != "constant"]
        types = computed or sorted((it.type for it in known), key=lambda kind: kind == "text")
        wanted = types[0] if types else "number"
        if wanted == "truth" and any(value.type == "number" for value in known):
            wanted = "number"
        return [self._converted(*pair, wanted) for pair in zip(nodes, values, strict=True)]

    def _column(self, node: exp.Column) -> Expression:
        name = node.name
        if node.table or not isinstance(node.this, exp.Identifier):
            whole = ".".join(part.name for part in node.parts)
            return self._fail(node, f'put a name that holds a dot in double quotes: "{whole:.60}".')
        matches = [name] if name in self._columns else []
        matches = matches or [known for known in self._columns if _key(known) == _key(name)]
        if len(matches) == 1:
            return column(matches[0], self._columns[matches[0]])
        if matches:
            return self._fail(node, f"write {matches[0]!r} or {matches[1]!r}, in its own case.")
        hint = did_you_mean(name, self._columns)
        if node.this.quoted or not hint:
            hint += f" If it is text, put it in single quotes: '{name:.40}'."
        return self._fail(node, f"there is no column {name!r:.60}.{hint}")

    def _literal(self, node: exp.Literal) -> Expression:
        if not node.is_string:
            return self._read(node, node.this, "number")
        if "\0" in node.this:
            return self._fail(node, "text cannot hold the NUL character. Remove it.")
        return constant(node.this)

    def _date(self, node: exp.Cast) -> Expression:
        if not node.to.is_type("date"):
            raise self._refusal(node)
        return self._typed(node.this, "date")

    def _of_numbers(self, node: exp.Expr) -> Expression:
        self._only(node, "this", "expression", "safe")
        parts = filter(None, (node.this, node.args.get("expression")))
        return call(_OF_NUMBERS[type(node)], *(self._typed(part, "number") for part in parts))

    def _of_one_type(self, node: exp.Expr) -> Expression:
        op = _OF_ONE_TYPE[type(node)]
        values = self._alike([node.this, *filter(None, [node.expression]), *node.expressions])
        if op in ("least", "greatest") and values[0].type == "text":
            return self._fail(node, f"{op} takes numbers or dates. For text, write a CASE.")
        return call(op, *values) if len(values) > 1 else values[0]

    def _sum(self, node: exp.Expr) -> Expression:
        """A date plus or minus days is a date, and the difference of two dates is days."""
        first, *rest = _chain(node, exp.Add, exp.Sub)
        terms, dates = [], 0
        for part in (first, *rest):
            is_taken = part is not first and isinstance(part.parent, exp.Sub)
            value = self._any(part)
            if value and value.type == "date":
                dates += -1 if is_taken else 1
                if dates not in (0, 1):
                    self._converted(part, value, "number")
                value = call("as_number", value)
            term = self._converted(part, value, "number")
            terms.append(-term if is_taken else term)
        return call("as_date", sum_of(terms)) if dates else sum_of(terms)

    def _junction(self, node: exp.Expr) -> Expression:
        parts = (self._typed(part, "truth") for part in _chain(node, type(node)))
        return call("and" if isinstance(node, exp.And) else "or", *parts)

    def _comparison(self, node: exp.Expr) -> Expression:
        for side in (node.this, node.expression):
            if isinstance(side, exp.Predicate):
                self._fail(node, "comparisons cannot be chained. Write a < x AND x < b.")
            if isinstance(side, exp.Null):
                self._fail(node, "a comparison with NULL is never true. Write x IS NULL.")
        return call(_COMPARISONS[type(node)], *self._alike([node.this, node.expression]))

    def _is(self, node: exp.Is) -> Expression:
        self._only(node, "this", "expression")
        if isinstance(node.expression, exp.Null):
            return (self._any(node.this) or missing()).is_missing()
        if not isinstance(node.expression, exp.Boolean):
            raise self._refusal(node)
        test = self._typed(node.this, "truth")
        return call("coalesce", test if node.expression.this else ~test, False)

    def _in(self, node: exp.In) -> Expression:
        if not node.expressions:
            return self._fail(node, "IN needs a list of values in brackets: x IN ('a', 'b').")
        value, *members = self._alike([node.this, *node.expressions])
        listed = [it.value for it in members if it.op == "constant" and it.value is not None]
        others = (it for it in members if it.op != "constant" or it.value is None)
        return any_of([value.among(listed), *map(value.equals, others)])

    def _between(self, node: exp.Between) -> Expression:
        self._only(node, "this", "low", "high")
        value, low, high = self._alike([node.this, node.args["low"], node.args["high"]])
        return (value >= low) & (value <= high)

    def _case(self, node: exp.Case) -> Expression:
        whens = [branch.this for branch in node.args["ifs"]]
        if node.this:
            subject, *choices = self._alike([node.this, *whens])
            tests = list(map(subject.equals, choices))
        else:
            tests = [self._typed(when, "truth") for when in whens]
        thens = [branch.args["true"] for branch in node.args["ifs"]]
        *values, otherwise = self._alike([*thens, node.args.get("default") or exp.Null()])
        return case(zip(tests, values, strict=True), otherwise)

    def _round(self, node: exp.Round) -> Expression:
        self._only(node, "this", "decimals")
        value = self._typed(node.this, "number")
        places = self._typed(node.args.get("decimals") or exp.Literal.number(0), "number")
        if places.op != "constant" or places.value not in range(-15, 16):
            return self._fail(node, "round's decimals must be a whole number from -15 to 15.")
        scale = 10.0 ** abs(decimals := int(places.value or 0))
        if decimals > 0:
            return call("round", value * scale) / scale
        return call("round", value / scale) * scale if decimals else call("round", value)

    def _date_diff(self, node: exp.DateDiff) -> Expression:
        """Months, quarters and years count the boundaries crossed. Weeks are whole weeks."""
        unit = node.text("unit").lower().removesuffix("s")
        if unit not in (*_MONTHS_IN, "day", "week"):
            return self._fail(
                node,
                "write date_diff('month', start, end), with 'day', 'week', 'month', 'quarter' "
                "or 'year'.",
            )
        start, end = (self._typed(part, "date") for part in (node.expression, node.this))
        if unit in _MONTHS_IN:
            return _periods(end, _MONTHS_IN[unit]) - _periods(start, _MONTHS_IN[unit])
        days = call("as_number", end) - call("as_number", start)
        return days if unit == "day" else (days - call("%", days, 7)) / 7


def _periods(day: Expression, months: int) -> Expression:
    count = call("months", day)
    return count if months == 1 else call("floor", count / months)


def _chain(node: exp.Expr, *kinds: type[exp.Expr]) -> list[exp.Expr]:
    """The terms of a + b + c, which sqlglot nests as deep as it is long."""
    terms = []
    while isinstance(node, kinds):
        terms.append(node.expression)
        node = node.this
    return [node, *reversed(terms)]


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()


def _shown(node: exp.Expr) -> str:
    text = node.name if isinstance(node, exp.Column) else node.sql("duckdb", comments=False)
    return repr(text if len(text) <= 40 else f"{text[:37]}...")
