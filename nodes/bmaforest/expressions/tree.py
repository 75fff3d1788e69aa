"""The typed tree of a row expression, and the functions that build one.

Any value may be missing, and SQL's rules hold: missing spreads through arithmetic, a comparison
with it is unknown, and `case` passes over a condition that is unknown. A number that is not finite
is missing. Text compares by `text_key`. A date is whole days since 1970-01-01.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeAlias

Type = Literal["number", "truth", "text", "date"]

# A model file's JSON nests twice as deep, and its parser stops at 200.
MAX_DEPTH = 80
COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")

# By operator: the types of its arguments, and of its result. `...` repeats the type before it,
# and "any" is one type throughout.
_SIGNATURES: dict[str, tuple[tuple[object, ...], str]] = {
    # Added from left to right. a - b is a + negative(b), which rounds alike.
    "+": (("number", ...), "number"),
    # A remainder has the sign of its dividend.
    **dict.fromkeys(("*", "/", "%", "power"), (("number", "number"), "number")),
    # `round` takes a half away from zero.
    **dict.fromkeys(
        ("negative", "abs", "round", "floor", "ln", "exp", "sqrt", "tanh"), (("number",), "number")
    ),
    **dict.fromkeys(COMPARISONS, (("any", "any"), "truth")),
    # A value, and then constants that are not missing.
    "in": (("any", "any", ...), "truth"),
    **dict.fromkeys(("and", "or"), (("truth", ...), "truth")),
    "not": (("truth",), "truth"),
    "is_missing": (("any",), "truth"),
    # For cells as an engine reads them. Nothing that is computed is infinite.
    "is_infinite": (("number",), "truth"),
    # These three pass over missing values.
    **dict.fromkeys(("coalesce", "least", "greatest"), (("any", ...), "any")),
    "nullif": (("any", "any"), "any"),
    # A truth as 1 or 0, or a date as its days; and the date on which a count of days falls.
    "as_number": (("any",), "number"),
    "as_date": (("number",), "date"),
    # 12 × year + month - 1.
    "months": (("date",), "number"),
    # Of the text's key, from a constant start (from 1) and of a constant length. Blank is missing.
    "substring": (("text", "number", "number"), "text"),
    "concat": (("text", ...), "text"),
}


@dataclass(frozen=True)
class Expression:
    """Build one with `column`, `constant`, `call`, `case` and Python's operators.

    op: "column", "constant", "case" (conditions and values by turns, then the value if none
        holds), or a key of `_SIGNATURES`.
    value: a column's name, or a constant: None if missing, and 1 or 0 for a truth.
    note: a comment for printed code, on a value of a `case`.
    """

    op: str
    type: Type
    args: "tuple[Expression, ...]" = ()
    value: float | str | None = None
    note: str = field(default="", compare=False, repr=False)

    def __post_init__(self) -> None:
        # Trees also come from model files, so each node is checked as it is made.
        if not _is_well_formed(self):
            types = ", ".join(argument.type for argument in self.args)
            raise ValueError(f"{self.op!r:.40} of ({types:.200}) gives no {self.type}.")
        if self.depth > MAX_DEPTH:
            raise ValueError(f"An expression nests more than {MAX_DEPTH} deep.")

    @cached_property
    def depth(self) -> int:
        return 1 + max((argument.depth for argument in self.args), default=0)

    @cached_property
    def size(self) -> int:
        """Its nodes, counting one that is shared each time that it stands."""
        return 1 + sum(argument.size for argument in self.args)

    @cached_property
    def columns(self) -> Mapping[str, Type]:
        """The names that it reads, in the order in which they first stand."""
        if self.op == "column":
            return {self.name: self.type}
        return {name: kind for part in self.args for name, kind in part.columns.items()}

    @property
    def name(self) -> str:
        assert self.op == "column"
        return str(self.value)

    @property
    def branches(self) -> "list[tuple[Expression, Expression]]":
        """Of a `case`: each condition with its value. The last argument is the value otherwise."""
        return list(zip(self.args[:-1:2], self.args[1::2], strict=True))

    @property
    def outcomes(self) -> "tuple[Expression, ...]":
        """Of a `case`: every value that it can give, the last one too."""
        return (*self.args[1::2], self.args[-1])

    def with_args(self, args: "Iterable[Expression]") -> "Expression":
        return replace(self, args=tuple(args))

    def substituted(self, columns: "Callable[[Expression], Expression]") -> "Expression":
        """With each column replaced by what the function makes of it."""
        if self.op == "column":
            return columns(self)
        return self.with_args(it.substituted(columns) for it in self.args) if self.args else self

    def nodes(self) -> "Iterator[Expression]":
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += node.args

    def noted(self, note: str) -> "Expression":
        return replace(self, note=note)

    def equals(self, other: "Operand") -> "Expression":
        return call("=", self, other)

    def among(self, members: Iterable[float | str]) -> "Expression":
        listed = [constant(member, self.type) for member in members]
        return call("in", self, *listed) if listed else constant(False)

    def is_missing(self) -> "Expression":
        return call("is_missing", self)

    def __add__(self, other: "Operand") -> "Expression":
        return call("+", *(self.args if self.op == "+" else (self,)), other)

    def __radd__(self, other: float) -> "Expression":
        return call("+", other, self)

    def __sub__(self, other: "Operand") -> "Expression":
        return self + -_operand(other)

    def __rsub__(self, other: float) -> "Expression":
        return call("+", other, -self)

    def __neg__(self) -> "Expression":
        if self.op == "constant" and self.type == "number" and self.value is not None:
            return constant(-float(self.value))
        return call("negative", self)

    def __mul__(self, other: "Operand") -> "Expression":
        return call("*", self, other)

    def __rmul__(self, other: float) -> "Expression":
        return call("*", other, self)

    def __truediv__(self, other: "Operand") -> "Expression":
        return call("/", self, other)

    def __rtruediv__(self, other: float) -> "Expression":
        return call("/", other, self)

    def __lt__(self, other: "Operand") -> "Expression":
        return call("<", self, other)

    def __le__(self, other: "Operand") -> "Expression":
        return call("<=", self, other)

    def __gt__(self, other: "Operand") -> "Expression":
        return call(">", self, other)

    def __ge__(self, other: "Operand") -> "Expression":
        return call(">=", self, other)

    def __and__(self, other: "Expression") -> "Expression":
        return all_of([self, other])

    def __or__(self, other: "Expression") -> "Expression":
        return any_of([self, other])

    def __invert__(self) -> "Expression":
        return self.args[0] if self.op == "not" else call("not", self)


Operand: TypeAlias = Expression | float | str


@dataclass(frozen=True)
class Step:
    """A named result, which later steps read as a column.

    note: what it is, for people: a user's own text of the expression, or a comment.
    """

    name: str
    expression: Expression
    note: str = field(default="", compare=False, repr=False)

    @property
    def result(self) -> Expression:
        return column(self.name, self.expression.type)


def column(name: str, type: Type = "number") -> Expression:
    return Expression("column", type, value=name)


def constant(value: float | str, type: Type | None = None) -> Expression:
    """A bool is a truth. A number that is not finite is missing."""
    if isinstance(value, str):
        return Expression("constant", "text", value=value)
    type = type or ("truth" if isinstance(value, bool) else "number")
    # Adding 0 drops the sign of a zero.
    return Expression("constant", type, value=float(value) + 0.0 if math.isfinite(value) else None)


def missing(type: Type = "number") -> Expression:
    return Expression("constant", type)


def call(op: str, *operands: Operand) -> Expression:
    args = tuple(map(_operand, operands))
    result = _SIGNATURES[op][1]
    return Expression(op, args[0].type if result == "any" else result, args)  # type: ignore[arg-type]


def case(
    branches: Iterable[tuple[Expression, Operand]], otherwise: Operand | None = None
) -> Expression:
    """The value of the first condition that holds. Without `otherwise`, missing if none does."""
    args = [part for when, then in branches for part in (when, _operand(then))]
    last = missing(args[1].type if args else "number") if otherwise is None else _operand(otherwise)
    if last.op == "case":
        return last.with_args([*args, *last.args])
    return Expression("case", last.type, (*args, last)) if args else last


def sum_of(terms: Iterable[Operand]) -> Expression:
    args = list(map(_operand, terms)) or [constant(0)]
    return call("+", *args) if len(args) > 1 else args[0]


def all_of(conditions: Iterable[Expression]) -> Expression:
    return _joined("and", conditions, True)


def any_of(conditions: Iterable[Expression]) -> Expression:
    return _joined("or", conditions, False)


def needed_steps(steps: Sequence[Step], wanted: Iterable[str]) -> tuple[list[Step], list[str]]:
    """The steps on which the wanted names depend, in order; and the other columns that they read.

    A step may have the name of a column or of an earlier step, which it hides from then on.
    """
    needed, kept = dict.fromkeys(wanted), []
    for step in reversed(steps):
        if step.name in needed:
            del needed[step.name]
            needed |= dict.fromkeys(step.expression.columns)
            kept.append(step)
    return kept[::-1], list(needed)


def _operand(operand: Operand) -> Expression:
    return operand if isinstance(operand, Expression) else constant(operand)


def _joined(op: str, conditions: Iterable[Expression], neutral: bool) -> Expression:
    parts = [part for it in conditions for part in (it.args if it.op == op else (it,))]
    if any(part.op == "constant" and part.value == (not neutral) for part in parts):
        return constant(not neutral)
    parts = [part for part in parts if not (part.op == "constant" and part.value == neutral)]
    return call(op, *parts) if len(parts) > 1 else parts[0] if parts else constant(neutral)


def _is_well_formed(node: Expression) -> bool:
    op, args, value = node.op, node.args, node.value
    types: list[object] = [argument.type for argument in args]
    if op == "column":
        return not args and isinstance(value, str)
    if op == "constant":
        if value is None or isinstance(value, str):
            return not args and (value is None or node.type == "text")
        allowed = value in (0, 1) if node.type == "truth" else node.type != "text"
        return not args and allowed and math.isfinite(value)
    if op == "case":
        return len(args) > 1 and types == [*["truth", node.type] * (len(args) // 2), node.type]
    if op not in _SIGNATURES or not args:
        return False
    takes, gives = _SIGNATURES[op]
    if takes[-1] is ...:
        takes = (*takes[:-1], *takes[-2:-1] * (len(args) - len(takes) + 1))
    if [types[0] if kind == "any" else kind for kind in (*takes, gives)] != [*types, node.type]:
        return False
    if op in ("in", "substring"):
        if any(it.op != "constant" or it.value is None for it in args[1:]):
            return False
        return op == "in" or all(it.value in range(1, 32_768) for it in args[1:])
    return types[0] != "text" or op not in ("as_number", "least", "greatest")
