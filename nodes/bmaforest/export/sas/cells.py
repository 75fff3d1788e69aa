"""The statements of a DATA step that read the data set's variables."""

from collections.abc import Iterator
from string import ascii_lowercase, ascii_uppercase

from bmaforest.export.encoding import Cell
from bmaforest.export.literals import exact_arithmetic
from bmaforest.export.names import one_line
from bmaforest.export.plan import Plan
from bmaforest.export.sas.syntax import comment, filled, indented, string
from bmaforest.export.spellings import spellings
from bmaforest.tables.cells import dates
from bmaforest.tables.cells.numerals import MISSING_WORDS, parse_number
from bmaforest.tables.schema import Input, Schema, level_key

_DAYS_FROM_1960_TO_1970 = 3653
_LAST_DATE = 2_936_547
_DATETIME_FORMATS = "/DT|TIME|AMPM|DATM|8601D[NXZ]/"
_TEXT_BYTES = 200


def is_character(column: Input) -> bool:
    """As the training data set stored it; or, for a table without types, as its values suggest."""
    return (column.stored_as or column.storage) == "text" or bool(column.code_words)


def variable_type(column: Input) -> str:
    return "character" if is_character(column) else "numeric"


def text_bytes(column: Input) -> int:
    """Longer than any level, so that no text is cut down to one."""
    return max([_TEXT_BYTES, *(len(it.encode()) + 2 for it in (*column.levels, *column.pooled))])


def type_checks(plan: Plan, cells: dict[str, str], prefix: str) -> Iterator[str]:
    """`cells` gives each variable's name in the step, by its name in the data set."""
    if not plan.cells:
        return
    yield from comment("SAS would convert a variable of the other type, with only a note.")
    yield "if _n_ = 1 then do;"
    yield f"  {prefix}faults = 0;"
    for name, kind in dict.fromkeys((e.name, variable_type(e.column)) for e in plan.cells):
        complaint = string(f"ERROR: {one_line(name)} must be a {kind} variable.")
        yield f"  if vtype({cells[name]}) ne '{kind[0].upper()}' then do;"
        yield f"    putlog {complaint};"
        yield f"    {prefix}faults = 1;"
        yield "  end;"
    yield f"  if {prefix}faults then abort;"
    yield "end;"


def cell_lines(reading: Cell, schema: Schema, cell: str, prefix: str) -> Iterator[str]:
    """Leave the cell's `result`."""
    column, value, text = (
        reading.column,
        prefix + reading.result.name,
        f"{prefix}text_{reading.stem}",
    )
    if column.storage == "number" and not is_character(column):
        yield f"{value} = {cell};"
        return
    yield from comment(reading.name)
    if is_character(column) or column.storage == "text":
        yield f"length {text} $ {text_bytes(column)};"
    if is_character(column):
        yield f"{text} = translate(strip({cell}),"
        yield f"    '{ascii_uppercase}', '{ascii_lowercase}');"
    if column.storage == "text":
        yield from () if is_character(column) else _levels_of_numbers(column, schema, cell, text)
        return
    if is_character(column):
        yield f"{value} = .;"
        yield from _read_text(reading, schema, text, value)
    else:
        yield f"{value} = {cell};"
    if column.storage == "date" and not is_character(column):
        yield "/* A datetime counts seconds. Its format shows it, or its size. */"
        yield f"if abs({cell}) > {_LAST_DATE} or prxmatch('{_DATETIME_FORMATS}', vformat({cell}))"
        yield f"    then if not missing({value}) then {value} = {value} / 86400;"
    if column.storage in ("date", "time"):
        since_1970 = f" - {_DAYS_FROM_1960_TO_1970}" if column.storage == "date" else ""
        yield f"if not missing({value}) then {value} = floor({value}){since_1970};"


def _levels_of_numbers(column: Input, schema: Schema, cell: str, text: str) -> Iterator[str]:
    """For levels that the data set holds as numbers or dates."""
    yield "select;"
    yield f"  when (missing({cell})) {text} = ' ';"
    for keys in spellings(column):
        numbers = {stored_number(column, schema, key): key for key in reversed(keys)}
        for number, key in numbers.items():
            if number is not None:
                yield f"  when ({cell} = {exact_arithmetic(number)}) {text} = {string(key)};"
    yield f"  otherwise {text} = '(unseen)';"
    yield "end;"


def stored_number(column: Input, schema: Schema, text: str) -> float | None:
    """What a numeric variable holds for a level, a date or a time."""
    kind = column.stored_as or column.storage
    if kind == "time":
        return dates.parse_time(text)
    if kind not in ("date", "datetime"):
        return parse_number(text, ".")
    days = dates.parse_date(text, column.date_order, schema.century_start)
    per_day = 86400 if kind == "datetime" and column.storage != "date" else 1
    return None if days is None else round((days + _DAYS_FROM_1960_TO_1970) * per_day, 3)


def _read_text(reading: Cell, schema: Schema, text: str, value: str) -> Iterator[str]:
    """Only spellings that cannot be misread. Any other stops the step."""
    column = reading.column
    source = f"translate({text}, '.', ',')" if schema.decimal == "," else text
    for pattern, informat in _informats(column, schema).items():
        yield f"if prxmatch('/^{pattern} *$/', {text})"
        yield f"    then {value} = input({source}, ?? {informat});"
    for word, code in column.code_words:
        yield f"if {text} = {string(level_key(word))} then {value} = {exact_arithmetic(code)};"
    words = {word for word in MISSING_WORDS if word.isascii()}
    if column.storage == "number" and column.level == "interval":
        words.update(ascii_uppercase)
    listed = (string(word) for word in sorted(words))
    yield from filled(f"if missing({value}) and {text} not in (", listed, ") then do;", ", ")
    complaint = f"ERROR: {reading.complaint}"
    yield from indented([f"putlog {string(complaint)} {text};", "abort;"])
    yield "end;"


def _informats(column: Input, schema: Schema) -> dict[str, str]:
    """By the pattern that each may read. A year of two digits would depend on YEARCUTOFF=."""
    if column.storage == "number":
        return {rf"[-+]?\d*[{schema.decimal}]?\d+(E[-+]?\d+)?": "best32."}
    if column.storage == "time":
        return {r"\d\d?:\d\d(:\d\d(\.\d+)?)?( [AP]M)?": "time32."}
    informats = {
        r"\d{4}([-.\/]\d\d[-.\/]\d\d([ T][\d:.]+Z?)?|\d{4})": "yymmdd10.",
        r"\d\d?-?[A-Z]{3}-?\d{4}": "date11.",
    }
    if column.date_order in ("dmy", "mdy"):
        informat = "ddmmyy10." if column.date_order == "dmy" else "mmddyy10."
        informats[r"\d\d?[-.\/]\d\d?[-.\/]\d{4}"] = informat
    return informats
