"""The fields of a PMML document that read the table's cells."""

import string
from collections.abc import Iterable

from bmaforest.export.encoding import Cell, date_steps
from bmaforest.export.pmml.printer import Printer
from bmaforest.export.pmml.syntax import (
    MISSING,
    apply,
    constant,
    element,
    reference,
    replaced,
    typed,
)
from bmaforest.export.spellings import NO_DATE_OR_TIME, PATTERNS, has_odd_blanks
from bmaforest.scoring.program import Stage
from bmaforest.tables.cells.numerals import MISSING_MARKS, NULLS
from bmaforest.tables.schema import Input

_NO_NUMBER = (*sorted(MISSING_MARKS), "NA", "N/A", *NULLS)
_CAPITALS = "capitals_a_to_z"


def data_field(name: str, column: Input) -> str:
    """No level is listed as valid, since an unseen one must be scored and not refused."""
    if column.storage != "number":
        return element("DataField", name=name, displayName=column.label or None, **typed("text"))
    words = (element("Value", value=word, property="missing") for word in _NO_NUMBER)
    return element("DataField", *words, name=name, displayName=column.label or None, **typed())


def cell_fields(write: Printer) -> list[str]:
    """Those that leave each cell's `result`."""
    cells = write.plan.cells
    parts = [_capitals()] if any(it.column.storage != "number" for it in cells) else []
    return [*parts, *(field for cell in cells for field in _reading_fields(write, cell))]


def _capitals() -> str:
    """PMML's own `uppercase` would also fold the letters that `score` keeps apart."""
    text = reference("text")
    for letter in string.ascii_lowercase:
        text = replaced(text, letter, letter.upper())
    parameter = element("ParameterField", name="text", **typed("text"))
    return element("DefineFunction", parameter, text, name=_CAPITALS, **typed("text"))


def _reading_fields(write: Printer, reading: Cell) -> list[str]:
    column, stem, cell = reading.column, reading.stem, reference(reading.name)
    if column.storage == "number":
        # Adding 0 makes -0 the same as 0, which an engine may otherwise tell apart.
        return [write.derived_field(f"in_{stem}", apply("+", cell, constant(0)))]
    if has_odd_blanks(column):
        trimmed = replaced(cell, r"\A +| +\z", "")
    else:
        trimmed = replaced(replaced(cell, r"\xA0", " "), r"\A\s+|\s+\z", "")
    tidied = apply("if", apply("isMissing", cell), constant(""), apply(_CAPITALS, trimmed))
    fields = [write.derived_field(f"text_{stem}", tidied, "text")]
    if column.storage == "text":
        return fields

    text = reference(f"{write.prefix}text_{stem}")
    fits = apply("matches", text, constant(rf"\A({PATTERNS[column.storage]})\z"))
    # This is no date and no number, so the engine stops the row, and shows it as the cause.
    complaint = apply("concat", constant(reading.complaint), text)

    def add_parts(source: str, pattern: str, *units: str) -> list[str]:
        for group, unit in enumerate(units, start=1):
            digits = apply("if", fits, replaced(source, pattern, f"${group}"), complaint)
            checked = _unless_among(text, NO_DATE_OR_TIME, digits)
            fields.append(write.derived_field(f"{unit}_{stem}", checked))
        return [reference(f"{write.prefix}{unit}_{stem}") for unit in units]

    if column.storage == "date":
        # pypmml cannot make a date of text.
        add_parts(text, r"\A(\d+)-(\d+)-(\d+).*", "year", "month", "day")
        return [*fields, *write.fields([Stage("", "", date_steps(reading), is_safe=True)])]
    clock = apply("concat", text, constant(":0"))
    hour, minute, second = add_parts(clock, r"\A(\d+):(\d+):(\d+).*", "hour", "minute", "second")
    whole = apply("+", apply("*", hour, constant(3600)), apply("*", minute, constant(60)))
    return [*fields, write.derived_field(f"in_{stem}", apply("+", whole, second))]


def _unless_among(text: str, words: Iterable[str], value: str) -> str:
    return apply("if", apply("isIn", text, *map(constant, words)), MISSING, value)
