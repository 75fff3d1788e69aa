"""Where the column names stand among a table's first rows, and where its data start."""

import math
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from bmaforest.errors import InputError
from bmaforest.tables.cells.numerals import is_missing_word, parse_number
from bmaforest.tables.cells.values import cell_storage, plain_text
from bmaforest.tables.names import name_key
from bmaforest.tables.sources.text_rows import Row

_UNDERLINE_OR_BRACKETS = re.compile(r"[-–]|[-=+:]{2,}|\(.{1,20}\)|\[.{1,20}\]")
_TOTAL = re.compile(
    r"(?:(?:.+ |sub-?)?totaa?ls?|(?:sub-?)?total(?::| for) .+|summe?|gesamt(?:ergebnis)?|average"
    r"|avg|mean|median|(?:min|max)(?:imum)?|count|st(?:andar)?d\.? ?dev\w*):?",
    re.IGNORECASE,
)
_NAMES_ROWS = re.compile(r"(?:id|no|nr|num|number|key|name)$", re.IGNORECASE)
_BY_POSITION = re.compile(r"column_[0-9]+")
_TOP_ROWS = 60
_BODY_ROWS = 40
_END_COLUMNS = 100


@dataclass(frozen=True)
class Layout:
    """names: empty where a column has none. above: the last line that is not data.
    width: fields in a data row, beyond the names if each ends in a separator.
    first_rows: those of the head that lie below the names.
    """

    names: list[str]
    header: list[str]
    above: int
    width: int
    first_rows: list[list[str]]
    notes: list[str]

    def is_remark(self, cells: list[str]) -> bool:
        """Whether a row is a few words that are unlike the cells above them."""
        at, label = next(((at, cell) for at, cell in enumerate(cells) if cell), (0, ""))
        earlier, filled = self._surely_data(at), set(filter(None, cells))
        if len(earlier) < 2 or label in earlier or len(filled) > min(3, self.width / 2):
            return False
        words = [len(cell.split()) for cell in earlier if _form(cell) == "text"]
        # A long name with a value beside it is a row that is mostly empty.
        if words and len(filled) > 1 and len(cells) == self.width:
            return False
        is_wordy = re.search(r"\b[^\W\d]{3}", label) and _form(label) == "text"
        return bool(is_wordy) and len(label.split()) > max(words, default=0)

    def is_total(self, cells: list[str], before: list[str], *, is_last: bool) -> bool:
        """Numbers under a label such as Total. The last row needs no label if it has a gap.

        An employer may be called Total, so in a column of text the word alone proves nothing.
        """
        forms = {at: _form(cell) for at, cell in enumerate(cells[:_END_COLUMNS])}
        numbers = [at for at, form in forms.items() if form == "number"]
        labels = {cells[at]: at for at, it in forms.items() if it not in ("number", "missing")}
        if len(labels) > 1 or not all(map(_TOTAL.fullmatch, labels)):
            return False
        if not labels and not (is_last and "" in cells and len(numbers) > 1):
            return False
        for at in labels.values():
            usual = {_form(cell) for cell in self._surely_data(at) if cell != cells[at]}
            if usual - {"missing"} and "text" not in usual:
                return True
        summing = sum(self._sums_up(at, cells, before) for at in numbers)
        return summing > len(numbers) / 2 or (is_last and not numbers)

    def _sums_up(self, at: int, cells: list[str], before: list[str]) -> bool:
        """Whether a number is its column's sum, or else one that the column does not hold."""
        value = _number(cells[at])
        column = [_number(row[at]) for row in self.first_rows if row[at:] and row != cells]
        if sum(map(bool, column)) > 1 and math.isclose(value, sum(column)):
            return True
        # In a sorted table a late row dwarfs the early ones, but not its neighbour.
        rows = [row for row in (*self._early, before) if row[at:] and row != cells]
        if not (others := [_number(row[at]) for row in rows]):
            return False
        is_mean = not value.is_integer() and all(other.is_integer() for other in others)
        return is_mean or abs(value) > 3 * max(map(abs, others))

    @cached_property
    def _early(self) -> list[list[str]]:
        """The later half may hold a footer, and a lone cell may be a heading."""
        first_half = self.first_rows[: (len(self.first_rows) + 1) // 2]
        return [row for row in first_half if len(set(row) - {""}) > 1] or first_half

    def _surely_data(self, at: int) -> list[str]:
        return [row[at] for row in self._early if row[at:]]


def find_layout(head: list[Row], header_line: int | None, expected: Collection[str]) -> Layout:
    """`head` has no blank rows. `expected` holds names that the table is known to have."""
    if not head:
        raise InputError("It is empty. Export the table again.")
    shape = _Shape([cells for _, cells in head])
    notes = []
    if header_line is None and len(head) == 1 and set(expected).isdisjoint(head[0][1]):
        # One row cannot show that it is data, but a model trained without a header can.
        header_line = 0 if expected and all(map(_BY_POSITION.fullmatch, expected)) else None
    if header_line is None:
        at, has_header = _find_header(shape, set(map(name_key, expected)))
        if at:
            notes.append(
                f"Skipped the lines above line {head[at][0]}. --header names the header's line."
            )
    elif header_line == 0:
        at, has_header = 0, False
    else:
        at, has_header = _position_of(head, header_line), True
    start = at + 1 if has_header else at
    if has_header and start + 1 < len(head) and shape.annotates_names(start):
        notes.append(
            f"Skipped line {head[start][0]}, which underlines the names or is in brackets."
        )
        start += 1
    above, data = head[start - 1][0] if start else 0, shape.rows[start:]
    if not has_header:
        width = len(head[at][1]) if header_line == 0 else shape.width
        cure = "" if header_line == 0 else f" If line {head[at][0]} has the names, give --header."
        notes.append(f"Found no header: the columns are named column_1 to column_{width}.{cure}")
        return Layout([""] * width, [], above, width, data, notes)

    names = [" ".join(plain_text(cell).splitlines()) for cell in head[at][1]]
    widths = Counter(map(len, data))
    usual = max(widths, key=lambda width: (widths[width], width == len(names)), default=len(names))
    if usual == len(names) + 1 and not _NAMES_ROWS.search(names[0]) and _has_row_names(data):
        notes.append("The header is one name short, as R writes it: column_1 names the rows.")
        names.insert(0, "")
    width = len(names) if any(names[usual:]) else usual
    return Layout(names[:width], head[at][1], above, width, data, notes)


def _has_row_names(rows: list[list[str]]) -> bool:
    """The other cause of one field too many, a separator that ends each line, leaves it empty."""
    firsts = {row[0] for row in rows if not re.fullmatch(r"[0-9]*\.[0-9]+|", row[0])}
    return len(firsts) == len(rows) and sum(bool(row[-1]) for row in rows) > len(rows) / 2


def _number(cell: str) -> float:
    number = parse_number(cell, ".") or parse_number(cell, ",") or 0.0
    return number if math.isfinite(number) else 0.0


def _position_of(head: list[Row], line: int) -> int:
    for position, (number, _) in enumerate(head):
        if number == line:
            return position
    raise InputError(f"Line {line} is empty or lies too far down to be the header. Check --header.")


def _form(cell: str) -> str:
    return "missing" if is_missing_word(cell) else cell_storage(cell)


class _Shape:
    """The first rows, held against the later ones, which are surely data."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.rows = rows
        self.top = range(min(len(rows), _TOP_ROWS))
        self._body = rows[len(rows) // 2 :]
        self.width = Counter(map(len, reversed(self._body))).most_common(1)[0][0]
        ends = {*range(_END_COLUMNS), *range(self.width - _END_COLUMNS, self.width)}
        self._columns = [column for column in sorted(ends) if 0 <= column < self.width]
        self._filled = [sum(map(bool, rows[at])) for at in self.top]

    @cached_property
    def forms(self) -> dict[int, str]:
        """What each column that is not empty mostly holds."""
        sample = self._body[:: max(1, len(self._body) // _BODY_ROWS)]
        forms: dict[int, str] = {}
        for column in self._columns:
            seen = Counter(_form(cells[column]) for cells in sample if column < len(cells))
            del seen["missing"]
            if seen:
                form, count = seen.most_common(1)[0]
                forms[column] = form if count > 0.6 * seen.total() else "text"
        return forms

    def is_full(self, at: int) -> bool:
        """False for a title, but not for a header that leaves its index column unnamed."""
        unnamed_index = not self.rows[at][0] and self._filled[at] == self.width - 1
        return unnamed_index or self._filled[at] > max(self._filled) / 2

    def fit(self, at: int) -> tuple[int, int]:
        """In the columns of numbers and dates: the cells that are such, and those that are not."""
        pairs = [(_form(cell), self.forms[column]) for column, cell in self._cells(at, words=False)]
        fitting = sum(form == usual for form, usual in pairs)
        return fitting, sum(form != "missing" for form, _ in pairs) - fitting

    def recurs(self, at: int) -> bool | None:
        """Whether the row's words come again below. None if no column repeats its words."""
        votes = []
        for column, cell in self._cells(at, words=True):
            below = [
                cells[column]
                for cells in self.rows[at + 1 :]
                if column < len(cells) and cells != self.rows[at]
            ]
            if cell and 0 < len(set(below)) <= len(below) / 2:
                votes.append(cell in below)
        return sum(votes) >= len(votes) / 2 if votes else None

    def annotates_names(self, at: int) -> bool:
        """Accountants write a negative number in brackets, and that is data."""
        return not self.fit(at)[0] and all(
            map(_UNDERLINE_OR_BRACKETS.fullmatch, filter(None, self.rows[at]))
        )

    def numbers_are_names(self, at: int) -> bool:
        """Years or positions, one after the other."""
        values = [_number(cell) for _, cell in self._cells(at, words=False)]
        if {later - earlier for earlier, later in pairwise(values)} != {1}:
            return False
        return 1900 <= values[0] <= 2100 or len(values) == self.width > 2

    def _cells(self, at: int, *, words: bool) -> list[tuple[int, str]]:
        cells = self.rows[at]
        return [
            (column, cells[column])
            for column, form in self.forms.items()
            if column < len(cells) and (form == "text") == words
        ]


def _find_header(shape: _Shape, expected: set[str]) -> tuple[int, bool]:
    """The position of the header, or else of the first row of data; and which it is."""
    for at in shape.top if expected else ():
        if len(expected & set(map(name_key, shape.rows[at]))) > len(expected) / 2:
            return at, True
    full = [at for at in shape.top if shape.is_full(at)]
    candidates: list[int] = []
    for at in full:
        fitting, foreign = shape.fit(at)
        if fitting > foreign or shape.recurs(at):
            break
        if foreign and not (candidates and shape.annotates_names(at)):
            candidates.append(at)
    if candidates:
        # Codes and group titles stand above the names, and name no more columns than they do.
        return max(candidates, key=lambda at: (len(set(shape.rows[at]) - {""}), at)), True

    first = next((at for at in full if len(shape.rows[at]) == shape.width), full[0] if full else 0)
    fitting, foreign = shape.fit(first)
    recurs = shape.recurs(first)
    looks_like_data = recurs if recurs is not None else fitting > 0
    if len(shape.rows) == 1 or foreign or not looks_like_data or shape.numbers_are_names(first):
        return first, True
    above = [at for at in range(first) if len(shape.rows[at]) == shape.width]
    sparse = [at for at in above if shape.fit(at)[0] and not shape.fit(at)[1]]
    return min(sparse, default=first), False
