"""The steps of a query that read the table's cells."""

from bmaforest.export.encoding import Cell
from bmaforest.export.plan import Plan
from bmaforest.export.spellings import has_odd_blanks
from bmaforest.export.sql.dialect import Dialect
from bmaforest.export.sql.query import Query, case
from bmaforest.tables.cells.numerals import MISSING_MARKS
from bmaforest.tables.schema import Input, level_key

# SQLite takes an unknown name in double quotes for a string, unless a table is named before it.
TABLE_ALIAS = "t"
# The commonest of the words that a file may use. The others stop the query.
_MISSING_WORDS = (*sorted(MISSING_MARKS), "NA", "N/A", "NAN", "NULL")


def add_cell_steps(query: Query, plan: Plan, write: Dialect) -> list[str]:
    """Leave each cell's `result`. Gives the IDs' columns."""
    ids = {
        f"id_{number}": f"{TABLE_ALIAS}.{write.name(name)}"
        for number, name in enumerate(plan.ids.values(), start=1)
    }
    cells: dict[str, str] = {}
    values: dict[str, str] = {}
    reads: list[str] = []
    takes_text = plan.model.schema.decimal == "."
    for reading in plan.cells:
        cell = f"{TABLE_ALIAS}.{write.name(reading.name)}"
        own = {f"text_{reading.stem}": _text(reading, cell, write)}
        if reading.column.storage in ("number", "date"):
            own[f"cell_{reading.stem}"] = cell
        if reading.column.storage != "text":
            values[reading.result.name] = _value(reading, write, takes_text)
            reads += own
        cells |= own
    query.step("cells", "The table's columns, and their tidied text.", ids | cells or {"one": "1"})
    if values:
        about = "Numbers, days since 1970 and seconds. Anything else stops the query."
        query.step("values", about, values, reads=reads)
    return list(ids)


def _text(reading: Cell, cell: str, write: Dialect) -> str:
    storage = reading.column.storage
    text, blanks = write.as_text(cell), " "
    if storage == "date" and write.date_text:
        text = write.date_text.format(cell=cell)
    text = write.collated.format(text)
    if not has_odd_blanks(reading.column):
        blanks = " \t\n\r"
        if storage == "text":
            text = f"replace({text}, {write.no_break_space}, ' ')"
    trimmed = write.trim.format(text=text, characters=write.text(blanks))
    return write.upper(trimmed, ascii_only=storage == "text" or bool(reading.column.code_words))


def _value(reading: Cell, write: Dialect, takes_text: bool) -> str:
    """`takes_text` is false for a model trained on decimal commas, where 1.234 is ambiguous."""
    column, text, cell = reading.column, f"text_{reading.stem}", f"cell_{reading.stem}"
    words = list(map(write.text, _MISSING_WORDS))
    branches = [(f"{text} IS NULL OR {write.is_among(text, words)}", "NULL")]
    branches += [
        (f"{text} = {write.text(level_key(word))}", write.number(code, exactly=True))
        for word, code in column.code_words
    ]
    failure = write.fail.format(write.joined([write.text(reading.complaint), text]))
    names = {"cell": cell, "text": text}
    if column.storage == "date":
        branches.append((write.is_date.format(**names), write.days.format(**names)))
    elif column.storage == "time":
        branches += [_seconds(text, hour_digits, write) for hour_digits in (2, 1)]
    else:
        if not takes_text:
            branches.append((write.is_text.format(**names), failure))
        if column.level != "interval":
            branches += [
                (f"{text} = 'TRUE'", write.number(1)),
                (f"{text} = 'FALSE'", write.number(0)),
            ]
        branches.append((write.is_number.format(**names), _number(column, cell, text, write)))
    return case(branches, failure)


def _number(column: Input, cell: str, text: str, write: Dialect) -> str:
    """Through its text only where it must be, because a float's text may lose digits."""
    number = write.as_float(cell)
    if column.level != "interval" and not write.casts_booleans:
        number = write.as_float(text)
    elif column.float32_as_decimal and write.is_float32:
        is_float32 = write.is_float32.format(cell=cell, text=text)
        number = f"CASE WHEN {is_float32}\n      THEN {write.as_float(text)} ELSE {number} END"
    return number


def _seconds(text: str, hour_digits: int, write: Dialect) -> tuple[str, str]:
    """Whether the text is a time whose hour has that many digits, and its whole seconds."""
    others = write.trim.format(text=text, characters="'0123456789:.'")
    has_digits = f"{write.joined([others, write.text('#')])} = '#'"
    shapes = (f"{text} LIKE '{'_' * hour_digits}:__{end}'" for end in ("", ":__", ":__.%"))
    hours, minutes, seconds = (
        write.as_float(f"{write.substring}({text}, {start}, {digits})")
        for start, digits in ((1, hour_digits), (hour_digits + 2, 2), (hour_digits + 5, 2))
    )
    seconds = f"CASE WHEN {text} LIKE '%:%:%' THEN {seconds} ELSE 0 END"
    return (
        f"{has_digits}\n      AND ({' OR '.join(shapes)})",
        f"3600 * {hours}\n      + 60 * {minutes}\n      + {seconds}",
    )
