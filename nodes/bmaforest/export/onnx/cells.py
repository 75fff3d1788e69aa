"""The nodes that turn a column of text into keys, days or seconds."""

import math

import numpy as np

from bmaforest.export.encoding import Cell, date_steps
from bmaforest.export.onnx.graph import Graph
from bmaforest.export.onnx.printer import Printer
from bmaforest.export.spellings import NO_DATE_OR_TIME, PATTERNS
from bmaforest.scoring.program import Stage

_EXAMPLES = {"text": "A", "date": "1970-01-01", "time": "0:00:00"}


def add_cell(graph: Graph, printer: Printer, reading: Cell) -> None:
    """Define the cell's `result`, of shape (rows, 1)."""
    storage = reading.column.storage
    if storage == "number":
        graph.define(reading.result.name, reading.name)
        return
    # The operators for text fail on no rows or only blank ones, so one row is lent to them.
    cells = graph.reshape(reading.name, -1)
    cells = graph.add("Concat", cells, graph.constant([_EXAMPLES[storage]], object), axis=0)
    # The C locale is on every machine, and folds A to Z alone.
    cells = graph.add("StringNormalizer", cells, case_change_action="UPPER", locale="C")
    # Splitting no times still drops the blanks at both ends.
    cells = graph.add("StringSplit", cells, maxsplit=0)
    parts = (
        {reading.result.name: cells} if storage == "text" else _date_or_time(graph, reading, cells)
    )
    for name, values in parts.items():
        graph.define(name, graph.add("Slice", values, graph.constant([0]), graph.constant([-1])))
    if storage == "date":
        printer.add_stages([Stage("", "", date_steps(reading))])


def _date_or_time(graph: Graph, reading: Cell, cells: str) -> dict[str, str]:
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
    if storage == "time":
        return {reading.result.name: graph.add("Add", _seconds(graph, cells), gaps)}
    for before_the_time in "T ":
        [cells] = _pieces(graph, cells, before_the_time, 1)
    pieces = zip(("year", "month", "day"), _pieces(graph, cells, "-", 3), strict=True)
    return {
        f"{unit}_{reading.stem}": graph.add("Add", graph.cast(it, float), gaps)
        for unit, it in pieces
    }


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
