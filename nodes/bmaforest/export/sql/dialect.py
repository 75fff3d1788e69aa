"""How one SQL engine spells what score code needs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from string import ascii_lowercase, ascii_uppercase
from typing import Literal

from bmaforest.errors import InputError
from bmaforest.export.language import Language
from bmaforest.export.literals import exact_arithmetic

IS_ISO_DATE = "{text} LIKE '____-__-__%'"
HAS_ZONE = " OR ".join(f"{{text}} LIKE '%:%{sign}%'" for sign in "+-Z")
_MAX_LISTED = 1000


def days_by_epoch(zoned: str, plain: str, has_zone: str = HAS_ZONE) -> str:
    """From the seconds of each kind of time. One without a zone must not take the session's."""
    return f"floor(CASE WHEN {has_zone}\n      THEN {zoned}\n      ELSE {plain} END / 86400e0)"


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """The defaults are what most engines take. Strings with braces are patterns for `format`.

    In those that read an input, {cell} is its column and {text} that column's tidied text.
    Methods take SQL expressions and give one, unless their argument is a value.
    """

    language: Language
    # What the header tells whoever runs the code.
    advice: tuple[str, ...] = ()
    # The engine in which --verify runs this code, if one can be embedded.
    verified_in: Literal["sqlite", "duckdb"] | None = None
    max_columns: int = 2000
    max_nesting: int = 64
    max_steps: int | None = None
    max_bytes: int | None = None
    max_view_bytes: int | None = None

    # Either keeps the optimiser from copying a step's formulas into every use of a result.
    select: str = "SELECT"
    fence: str = ""
    # Marks a step of many trees, lest the planner copy it once for every later step.
    apart: str = ""
    # A large forest is written as lists, and not as CASEs.
    walks_lists: bool = False
    # Clauses that keep the engine from compiling a large model.
    against_jit: tuple[str, ...] = ()

    name_quotes: str = '""'
    string: str = "'{}'"
    # Line ends are spelt out lest an editor change them, backslashes lest a server does.
    spelt_out: str = r"\x01-\x1f\\"
    character: str = "chr({})"
    no_break_space: str = "chr(160)"
    has_pipes: bool = True
    text_type: str = "text"
    # Makes letter case and accents count, whatever the column's or the session's collation.
    collated: str = "{}"
    # The same for the order of texts.
    ordered: str = "{}"
    trim: str = "trim({text}, {characters})"
    ascii_upper: Literal["upper", "translate", "replace"] = "translate"
    substring: str = "substring"
    # Finds a label in a string of labels, where every IN would cost a table or a join.
    position: str | None = None
    # For a list of middling length, where IN would be planned as a join.
    in_list: str | None = None

    float_type: str = "DOUBLE"
    whole_type: str = "bigint"
    # {} has an exponent, without which most engines would read a decimal. {plain} may have none.
    float_literal: str = "{}"
    threshold: str = "{}"
    misparses_decimals: bool = False
    # For a number beyond the range of bare constants. {} has no decimal mark.
    far_literal: str | None = None
    # A constant in the trees of a large forest.
    one_of_many: str = "{}"
    infinity: str | None
    # The operators that it spells otherwise: {0} is all their arguments, and {1} the first.
    functions: Mapping[str, str] = field(default_factory=dict)

    is_text: str
    is_number: str = "TRY_CAST({cell} AS DOUBLE) IS NOT NULL"
    casts_booleans: bool = True
    # Where a 32-bit float's text is its shortest decimal.
    is_float32: str | None = None
    date_text: str | None = None
    is_date: str = IS_ISO_DATE
    # Whole days since 1970, in UTC.
    days: str = days_by_epoch(
        "extract(epoch FROM CAST({text} AS timestamptz))",
        "extract(epoch FROM CAST({text} AS timestamp))",
    )
    # Stops the query with the message, if it is ever evaluated.
    fail: str

    # How a self-test spells its table. Without {names}, the first row names the columns.
    rows: str = "(VALUES{rows}) v({names})"
    row: str = "({})"
    between_rows: str = ","
    date: str = "CAST('{}' AS date)"

    def name(self, name: str) -> str:
        opening, closing = self.name_quotes[0], self.name_quotes[1]
        return opening + _without_nul(name).replace(closing, closing * 2) + closing

    def text(self, text: str) -> str:
        pieces = re.split(f"([{self.spelt_out}])", _without_nul(text))
        spelt = [
            self.character.format(ord(piece))
            if position % 2
            else self.string.format(piece.replace("'", "''"))
            for position, piece in enumerate(pieces)
            if piece
        ]
        return self.joined(spelt) if spelt else "''"

    def joined(self, texts: Sequence[str]) -> str:
        if self.has_pipes or len(texts) == 1:
            return " || ".join(texts)
        return f"concat({', '.join(texts)})"

    def as_text(self, value: str) -> str:
        return f"CAST({value} AS {self.text_type})"

    def as_float(self, value: str) -> str:
        return f"CAST({value} AS {self.float_type})"

    def as_whole(self, value: str) -> str:
        return f"CAST({value} AS {self.whole_type})"

    def number(self, value: float, *, exactly: bool = False) -> str:
        """A float. `exactly` makes sure of its last bit, at some cost to the reader."""
        if not (exactly and self.misparses_decimals):
            return self._spelt(self.float_literal, value)
        text = exact_arithmetic(value)
        return f"{text}.0" if text.lstrip("-").isdigit() else text

    def exact(self, value: float) -> str:
        """A number to compare with, where the last bit decides."""
        if self.misparses_decimals:
            return exact_arithmetic(value)
        if abs(value) < 1e9 and (value * 16) % 1 == 0:
            # Such a decimal is a float exactly, however an engine converts it.
            return _plain(value)
        return self._spelt(self.threshold, value)

    def _spelt(self, pattern: str, value: float) -> str:
        if self.far_literal and value and not 1e-100 < abs(value) < 1e100:
            power = int(Decimal(repr(value)).as_tuple().exponent)
            return self.far_literal.format(f"{Decimal(repr(value)).scaleb(-power):f}e{power}")
        plain = _plain(value)
        return pattern.format(plain if "e" in plain else f"{plain}e0", plain=plain)

    def upper(self, text: str, *, ascii_only: bool) -> str:
        """`level_key` folds A to Z alone."""
        if not ascii_only or self.ascii_upper == "upper":
            return f"upper({text})"
        if self.ascii_upper == "translate":
            return f"translate({text},\n    '{ascii_lowercase}', '{ascii_uppercase}')"
        for position, letter in enumerate(ascii_lowercase):
            gap = " " if position % 7 else "\n    "
            text = f"replace({text},{gap}'{letter}', '{letter.upper()}')"
        return text

    def is_among(self, value: str, constants: Sequence[str], *, negated: bool = False) -> str:
        if len(constants) == 1:
            return f"{value} {'<>' if negated else '='} {constants[0]}"
        if self.in_list and 5 < len(constants) < _MAX_LISTED and not negated:
            return self.in_list.format(value=value, constants=listed(constants))
        word, joint = ("NOT IN", " AND ") if negated else ("IN", " OR ")
        lists = [f"{value} {word} ({listed(part)})" for part in _batched(constants, _MAX_LISTED)]
        return lists[0] if len(lists) == 1 else f"({joint.join(lists)})"


def _batched(items: Sequence[str], size: int) -> list[Sequence[str]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def listed(constants: Sequence[str]) -> str:
    return ",\n      ".join(map(", ".join, _batched(constants, 8)))


def _plain(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise InputError(
            f"SQL cannot hold the NUL character in {text!r}: remove it and train again."
        )
    return text
