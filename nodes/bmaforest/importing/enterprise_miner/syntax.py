"""The statements of a DATA step, as far as score code uses them."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias


class Refusal(Exception):
    """`at` is a position in the files' text, counted through all of them."""

    def __init__(self, at: int, why: str) -> None:
        super().__init__(why)
        self.at, self.why = at, why


class Term(NamedTuple):
    """A part of an expression. What `value` and `args` hold depends on the kind:

    number: a float, or None for missing. text, format: its characters. date: days since 1960.
    name: the variable, in capitals. call: a function or an array, with its arguments.
    prefix: an operator and its operand. chain, comparison: the operators between the operands.
    in: whether only the beginnings are compared; the operand, and then the members.
    special: a special missing value, such as .Z. members: an array, for all its elements.
    unreadable: why not.
    """

    kind: str
    at: int
    value: Any = None
    args: "tuple[Term, ...]" = ()


@dataclass(frozen=True)
class Assignment:
    """`target` is a name, or a call: an array's element, or SUBSTR of a variable."""

    target: Term
    value: Term


@dataclass(frozen=True)
class Choice:
    """IF with its ELSE IFs, or SELECT: the first arm whose condition holds, or else `otherwise`."""

    at: int
    arms: "list[tuple[Term, Block]]"
    otherwise: "Block"


@dataclass(frozen=True)
class Loop:
    """`bounds` are its start, stop and step; None for a loop that is not counted."""

    at: int
    counter: Term | None
    bounds: tuple[Term, Term, Term] | None
    body: "Block"


@dataclass(frozen=True)
class Jump:
    at: int
    label: str


@dataclass(frozen=True)
class Label:
    name: str


@dataclass(frozen=True)
class Array:
    """ranges: of each subscript. members: the variables; None if it is temporary."""

    at: int
    name: str
    ranges: list[range]
    members: list[str] | None
    is_text: bool
    length: int | None
    initial: list[Term]


@dataclass(frozen=True)
class Declaration:
    """value: a text's length, a label, a retained variable's first value, or a new name.

    "subset" marks a statement that drops rows, and "leave" one that breaks off a loop.
    """

    kind: Literal["length", "label", "drop", "retain", "rename", "subset", "leave"]
    at: int
    name: str = ""
    value: Any = None


Statement: TypeAlias = Assignment | Choice | Loop | Jump | Label | Array | Declaration
Block: TypeAlias = list[Statement]
# Where RETURN jumps to.
END = ""
