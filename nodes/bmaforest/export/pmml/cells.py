"""The fields of a PMML document that read the table's cells."""

import string
from collections.abc import Iterable

from bmaforest.export.encoding import Cell
from bmaforest.export.pmml.printer import Printer
from bmaforest.export.pmml.syntax import (
    MISSING,
    apply,
    constant,
    element,
    reference,
    text_element,
    typed,
)
from bmaforest.export.spellings import NO_DATE_OR_TIME, PATTERNS, has_odd_blanks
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
        text = _replaced(text, letter, letter.upper())
    parameter = element("ParameterField", name="text", **typed("text"))
    return element("DefineFunction", parameter, text, name=_CAPITALS, **typed("text"))


def _reading_fields(write: Printer, reading: Cell) -> list[str]:
    column, stem, cell = reading.column, reading.stem, reference(reading.name)
    if column.storage == "number":
        # Adding 0 makes -0 the same as 0, which an engine may otherwise tell apart.
        return [write.derived_field(f"in_{stem}", apply("+", cell, constant(0)))]
    if has_odd_blanks(column):
        trimmed = _replaced(cell, r"\A +| +\z", "")
    else:
        trimmed = _replaced(_replaced(cell, r"\xA0", " "), r"\A\s+|\s+\z", "")
    tidied = apply("if", apply("isMissing", cell), constant(""), apply(_CAPITALS, trimmed))
    fields = [write.derived_field(f"text_{stem}", tidied, "text")]
    if column.storage == "text":
        return fields

    text = reference(f"{write.prefix}text_{stem}")
    fits = apply("matches", text, constant(rf"\A({PATTERNS[column.storage]})\z"))
    # This is no date and no number, so the engine stops the row, and shows it as the cause.
    complaint = apply("concat", constant(reading.complaint), text)

    def part(name: str, taken: str, data_type: str) -> str:
        checked = _unless_among(text, NO_DATE_OR_TIME, apply("if", fits, taken, complaint))
        name = f"{write.prefix}{name}_{stem}"
        fields.append(
            element("DerivedField", checked, name=name, optype="continuous", dataType=data_type)
        )
        return reference(name)

    if column.storage == "date":
        day = part("day", _replaced(text, "[T ].*", ""), "date")
        year = text_element("Constant", "1970", dataType="integer")
        value = apply("if", apply("isMissing", day), MISSING, apply("dateDaysSinceYear", day, year))
    else:
        clock = apply("concat", text, constant(":0"))
        terms = []
        for group, (unit, seconds) in enumerate({"hour": 3600, "minute": 60, "second": 1}.items()):
            digits = _replaced(clock, r"\A(\d+):(\d+):(\d+).*", f"${group + 1}")
            terms.append(apply("*", part(unit, digits, "double"), constant(seconds)))
        value = apply("+", apply("+", *terms[:2]), terms[2])
    return [*fields, write.derived_field(f"in_{stem}", value)]


def _unless_among(text: str, words: Iterable[str], value: str) -> str:
    return apply("if", apply("isIn", text, *map(constant, words)), MISSING, value)


def _replaced(text: str, pattern: str, replacement: str) -> str:
    return apply("replace", text, constant(pattern), constant(replacement))
