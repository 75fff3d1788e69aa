"""Finding the characteristics, bins and points in a sheet or a delimited file."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from bmaforest.errors import InputError
from bmaforest.settings.tables import DecimalMark
from bmaforest.tables.cells.numerals import DECIMAL_MARKS, decimal_evidence, parse_number
from bmaforest.tables.names import quoted
from bmaforest.tables.sources.text_rows import Row

Writer = Literal["scorecardpy", "optbinning", "toad", "bmaforest", "person"]

_HEADINGS = {
    "characteristic": "characteristics?|variables?|feature|predictor|factor|field|input|var|name",
    "bin": "bins?|attributes?|range|band|interval|category|class|group|bucket|level|label|values?",
    "points": "points?|pts|scores?",
}
# A heading such as "Bin id" or "Max points" is about that thing, and not the thing.
_ABOUT = re.compile(r"\b(?:id|no|number|index|count|type|max|min|mean|total|unrounded|raw)\b")
_WRITERS: dict[tuple[str, ...], Writer] = {
    ("variable", "bin", "points"): "scorecardpy",
    ("Variable", "Bin", "Points"): "optbinning",
    ("name", "value", "score"): "toad",
}
# A person may choose a library's headings, so its labels must bear its marks too.
_MARKS = {
    "scorecardpy": r"(?i)^\[-inf,\S|%,%",
    "optbinning": r"^Special$|^\['",
    "toad": r"^\[-inf ~ ",
}
_BASE = re.compile(
    r"\W*(?:(?:base|basic|start|starting|initial)[ _]?(?:points?|score)|base|intercept"
    r"|const(?:ant)?|offset)\W*",
    re.IGNORECASE,
)
_TOTAL = re.compile(r"(?:grand |sub-?)?totals?|sum|(?:max|min)(?:imum)? (?:points|score)", re.I)
_HEADER_WITHIN = 30


@dataclass(frozen=True)
class Line:
    """rows: how many rows the bin held, if the table says."""

    place: str
    label: str
    points: float
    rows: float | None = None


@dataclass(frozen=True)
class PointsTable:
    """lines: by characteristic. decimal: the mark that the points show, if they show one.

    is_headed: its headings named the three columns.
    """

    lines: dict[str, list[Line]]
    base_points: float
    writer: Writer
    decimal: DecimalMark | None
    is_headed: bool


def find_points_table(rows: Sequence[Row], noun: str, decimal: DecimalMark | None) -> PointsTable:
    """`noun` is what the file's rows are called in messages."""
    width = max((len(cells) for _, cells in rows), default=0)
    rows = [(number, [*cells, *[""] * (width - len(cells))]) for number, cells in rows]
    start, columns = (headed := _by_headings(rows)) or _by_contents(rows)
    headings = rows[start - 1][1] if start else [""] * width
    counts = next((at for at, word in enumerate(headings) if word.lower() == "count"), None)
    decimal = decimal or decimal_evidence(cells[columns[2]] for _, cells in rows[start:])

    lines: dict[str, list[Line]] = {}
    name, base = "", None
    for number, cells in rows[start:]:
        # An apostrophe keeps a spreadsheet from taking a cell for a formula.
        own, label, written = (re.sub("^'(?=[-+=@])", "", cells[at]) for at in columns)
        place = f"{noun} {number}"
        if cells == headings or (_TOTAL.fullmatch(own) and not label):
            continue
        if not label and not written:
            name = own or name
            continue
        points = parse_number(written, decimal or ".")
        if points is None or not math.isfinite(points):
            raise InputError(f"In {place}, the points are {quoted(written)}. Write a number.")
        if _is_base(own, label, is_first=not name):
            if base is not None:
                raise InputError(f"In {place} there are base points again. Keep one such row.")
            base, name = points, ""
            continue
        if not (name := own or name):
            raise InputError(f"In {place}, no characteristic is named. Write its column's name.")
        held = None if counts is None else parse_number(cells[counts], decimal or ".")
        lines.setdefault(name, []).append(Line(place, label, points + 0.0, held))
    if not lines:
        raise InputError("It has headings, and no bins below them.")
    labels = [line.label for own_lines in lines.values() for line in own_lines]
    writer = _writer(tuple(headings[at] for at in columns), headings, labels, base is not None)
    return PointsTable(lines, base or 0.0, writer, decimal, headed is not None)


def _is_base(name: str, label: str, *, is_first: bool) -> bool:
    if _BASE.fullmatch(name):
        return bool(
            re.fullmatch(r"(?i)\W*(?:na|nan|n/a|none|all|any)?\W*", label) or _BASE.fullmatch(label)
        )
    # Below a characteristic, "Base" may be one of its levels.
    return not name and bool(_BASE.fullmatch(label)) and (is_first or label.lower() != "base")


def _writer(
    chosen: tuple[str, ...], headings: list[str], labels: list[str], has_base: bool
) -> Writer:
    if {"woe", "event_rate"} <= set(headings) or {"Weight of evidence", "Attribute"} <= set(
        headings
    ):
        return "bmaforest"
    writer = _WRITERS.get(chosen, "person")
    is_marked = writer in _MARKS and any(re.search(_MARKS[writer], label) for label in labels)
    return writer if is_marked else "person"


def _by_headings(rows: Sequence[Row]) -> tuple[int, list[int]] | None:
    """The position of the first row below the headings, and those of the three columns."""
    for at, (_, cells) in enumerate(rows[:_HEADER_WITHIN]):
        words = [re.sub(r"[\W_]+", " ", cell).strip().lower() for cell in cells]
        found: list[int] = []
        for choices in reversed(_HEADINGS.values()):
            free = [i for i, word in enumerate(words) if i not in found and not _ABOUT.search(word)]
            matches = (
                i
                for pattern in ("{}", r"(?:\w+ )?{}(?: \w+)?")
                for choice in choices.split("|")
                for i in free
                if re.fullmatch(pattern.format(choice), words[i])
            )
            found = [*islice(matches, 1), *found]
        if len(found) == len(_HEADINGS):
            return at + 1, found
    return None


def _by_contents(rows: Sequence[Row]) -> tuple[int, list[int]]:
    """Whatever the headings: two columns of words, and after them a single one of numbers."""

    def is_number(cell: str) -> bool:
        return bool(re.search(r"\d", cell)) and any(
            parse_number(cell, mark) is not None for mark in DECIMAL_MARKS
        )

    has_points = [sum(map(bool, cells)) > 1 and any(map(is_number, cells)) for _, cells in rows]
    # A characteristic's name may have a row to itself.
    body = [
        cells
        for (_, cells), own, below in zip(rows, has_points, [*has_points[1:], False], strict=False)
        if own or (below and sum(map(bool, cells)) == 1)
    ]
    filled = [[cell for cell in column if cell] for column in zip(*body, strict=True)]
    are_numbers = [sum(map(is_number, cells)) > 0.9 * len(cells) for cells in filled]
    words = [at for at, cells in enumerate(filled) if cells and not are_numbers[at]]
    numbers = [at for at in range(words[1], len(filled)) if are_numbers[at]] if words[1:] else []
    if len(numbers) != 1:
        raise InputError(
            "It is no PMML, no SAS score code, and no table whose three columns can be told. "
            "Head them characteristic, bin and points."
        )
    first = next(at for at, (_, cells) in enumerate(rows) if is_number(cells[numbers[0]]))
    # A row with a name alone may stand between the headings and the first bin.
    while first > 1 and not any(rows[first - 1][1][at] for at in (words[1], numbers[0])):
        first -= 1
    return first, [*words[:2], numbers[0]]
