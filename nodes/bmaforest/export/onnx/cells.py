"""The nodes that turn a column of text into keys, days or seconds."""

import math

import numpy as np

from bmaforest.export.encoding import Cell
from bmaforest.export.onnx.graph import Graph
from bmaforest.export.spellings import NO_DATE_OR_TIME, PATTERNS

_EXAMPLES = {"text": "A", "date": "1970-01-01", "time": "0:00:00"}
# Counted from March, so that a leap day ends its year. 1 January 1970 is then day 719,469.
_DAYS_BEFORE_MONTH = (306, 337, 0, 31, 61, 92, 122, 153, 184, 214, 245, 275)
_DAY_OF_1970 = 719_469


def read_column(graph: Graph, reading: Cell) -> str:
    """The cell's `result`, of shape (rows, 1)."""
    storage = reading.column.storage
    if storage == "number":
        return reading.name
    # The operators for text fail on no rows or only blank ones, so one row is lent to them.
    cells = graph.reshape(reading.name, -1)
    cells = graph.add("Concat", cells, graph.constant([_EXAMPLES[storage]], object), axis=0)
    # The C locale is on every machine, and folds A to Z alone.
    cells = graph.add("StringNormalizer", cells, case_change_action="UPPER", locale="C")
    # Splitting no times still drops the blanks at both ends.
    cells = graph.add("StringSplit", cells, maxsplit=0)
    values = cells if storage == "text" else _date_or_time(graph, reading, cells)
    return graph.add("Slice", values, graph.constant([0]), graph.constant([-1]))


def _date_or_time(graph: Graph, reading: Cell, cells: str) -> str:
    storage = reading.column.storage
    fits = graph.add("RegexFullMatch", cells, pattern=PATTERNS[storage])
    others = graph.look_up(cells, dict.fromkeys(NO_DATE_OR_TIME, 1.0), 2.0)
    kinds = graph.add("Where", fits, graph.number(0.0), others)
    # A cell of the third kind has no entry, which stops the run. The error names this node.
    gaps = graph.add(
        "Gather",
        graph.constant([0.0, math.nan], float),
        graph.cast(kinds, np.int64),
        name=reading.complaint.removesuffix(", not "),
    )
    cells = graph.add("Where", fits, cells, graph.constant(_EXAMPLES[storage], object))
    read = _days if storage == "date" else _seconds
    return graph.add("Add", read(graph, cells), gaps)


def _days(graph: Graph, cells: str) -> str:
    for before_the_time in "T ":
        [cells] = _pieces(graph, cells, before_the_time, 1)
    year, month, day = (graph.cast(piece, float) for piece in _pieces(graph, cells, "-", 3))
    is_early = graph.add("Less", month, graph.number(3.0))
    year = graph.add("Sub", year, graph.cast(is_early, float))
    fourths, hundredths, four_hundredths = (
        graph.add("Floor", graph.add("Div", year, graph.number(years)))
        for years in (4.0, 100.0, 400.0)
    )
    return graph.add(
        "Sum",
        graph.add("Mul", year, graph.number(365.0)),
        graph.add("Sub", fourths, hundredths),
        four_hundredths,
        graph.look_up(month, dict(enumerate(_DAYS_BEFORE_MONTH, start=1)), math.nan),
        day,
        graph.number(float(-_DAY_OF_1970)),
    )


def _seconds(graph: Graph, cells: str) -> str:
    with_seconds = graph.add("StringConcat", cells, graph.constant(":0", object))
    pieces = _pieces(graph, with_seconds, ":", 3)
    terms = (
        graph.add("Mul", graph.add("Floor", graph.cast(piece, float)), graph.number(seconds))
        for piece, seconds in zip(pieces, (3600.0, 60.0, 1.0), strict=True)
    )
    return graph.add("Sum", *terms)


def _pieces(graph: Graph, cells: str, delimiter: str, count: int) -> list[str]:
    pieces = graph.add("StringSplit", cells, delimiter=delimiter)
    return [graph.add("Gather", pieces, graph.constant(at), axis=2) for at in range(count)]
