"""The statements of a DATA step that do what `tables.encoder` does."""

from collections.abc import Callable, Iterable, Iterator
from string import ascii_lowercase, ascii_uppercase

from bmaforest.export.literals import exact_arithmetic
from bmaforest.export.names import one_line
from bmaforest.export.plan import Plan, Reading
from bmaforest.export.sas_syntax import comment, filled, indented, length, string
from bmaforest.export.spellings import float32_twins, missing_texts, spellings
from bmaforest.scoring import columns
from bmaforest.tables.cells import dates
from bmaforest.tables.cells.numerals import MISSING_WORDS, parse_number
from bmaforest.tables.schema import Input, Schema

_DAYS_FROM_1960_TO_1970 = 3653
_LAST_DATE = 2_936_547
_DATETIME_FORMATS = "/DT|TIME|AMPM|DATM|8601D[NXZ]/"
_TEXT_BYTES = 200


def is_character(column: Input) -> bool:
    """As the training data set stored it; or, for a table without types, as its values suggest."""
    return (column.stored_as or column.storage) == "text"


def variable_type(column: Input) -> str:
    return "character" if is_character(column) else "numeric"


def letter_variable(letter: str, prefix: str) -> str:
    """It holds that letter of `_WARN_`, or a blank."""
    return f"{prefix}warn_{letter.lower()}"


def type_checks(plan: Plan, cells: dict[str, str], prefix: str) -> Iterator[str]:
    """`cells` gives each variable's name in the step, by its name in the data set."""
    if not plan.readings:
        return
    yield from comment("SAS would convert a variable of the other type, with only a note.")
    yield "if _n_ = 1 then do;"
    yield f"  {prefix}faults = 0;"
    for name, kind in dict.fromkeys((e.name, variable_type(e.column)) for e in plan.readings):
        complaint = string(f"ERROR: {one_line(name)} must be a {kind} variable.")
        yield f"  if vtype({cells[name]}) ne '{kind[0].upper()}' then do;"
        yield f"    putlog {complaint};"
        yield f"    {prefix}faults = 1;"
        yield "  end;"
    yield f"  if {prefix}faults then abort;"
    yield "end;"


def input_lines(plan: Plan, reading: Reading, cell: str, prefix: str) -> Iterator[str]:
    """Leave the input's features in x_<stem>, and raise the letters of `_WARN_`."""
    column = reading.column
    value, feature = cell, f"{prefix}x_{reading.stem}"
    yield from comment(reading.name)
    if column.storage == "text" and is_character(column):
        yield from _text_levels(reading, value, feature, prefix)
        yield from _bands(reading, _folded(value), lambda keys: map(string, keys), prefix)
        return
    if is_character(column):
        text, value = f"{prefix}text_{reading.stem}", f"{prefix}value_{reading.stem}"
        yield f"length {text} $ {_TEXT_BYTES} {value} 8;"
        yield f"{text} = upcase(strip({cell}));"
        yield from _read_text(reading, plan.model.schema, text, value)
    elif column.storage == "date":
        yield "/* A datetime counts seconds. Its format shows it, or its size. */"
        yield f"if abs({value}) > {_LAST_DATE} or prxmatch('{_DATETIME_FORMATS}', vformat({value}))"
        yield f"    then if not missing({value}) then {value} = {value} / 86400;"
    if column.storage in ("date", "time"):
        since_1970 = f" - {_DAYS_FROM_1960_TO_1970}" if column.storage == "date" else ""
        yield f"if not missing({value}) then {value} = floor({value}){since_1970};"

    for twin, code in float32_twins(column):
        yield f"if {value} = {exact_arithmetic(twin)} then {value} = {exact_arithmetic(code)};"
    for stem, code in reading.indicators.items():
        yield f"{prefix}x_{stem} = ({value} = {exact_arithmetic(code)});"
    yield f"length {feature} {length(reading.labels) if column.levels else 8};"
    yield from _from_number(plan, reading, value, feature, prefix)

    def numbers(keys: list[str]) -> Iterable[str]:
        return map(exact_arithmetic, _level_numbers(column, plan.model.schema, keys))

    yield from _bands(reading, [f"select ({value});"], numbers, prefix)


def _bands(
    reading: Reading, opening: list[str], spelt: Callable[[list[str]], Iterable[str]], prefix: str
) -> Iterator[str]:
    if (bands := reading.bands) is None:
        return
    feature = f"{prefix}x_{bands.stem}"
    yield f"{feature} = {bands.otherwise};"
    if listed := {band: it for band, keys in bands.keys.items() if (it := list(spelt(keys)))}:
        yield from opening
        for band, constants in listed.items():
            yield from filled("  when (", constants, f") {feature} = {band};", ", ")
        yield from ("  otherwise;", "end;")


def _folded(cell: str) -> list[str]:
    return [f"select (translate(strip({cell}),", f"    '{ascii_uppercase}', '{ascii_lowercase}'));"]


def _from_number(
    plan: Plan, reading: Reading, value: str, feature: str, prefix: str
) -> Iterator[str]:
    column, stand_ins = reading.column, dict(reading.column.stand_ins)
    is_binned = reading in plan.binned
    yield f"call missing({feature}{f', {prefix}{reading.special_code}' if is_binned else ''});"
    yield "select;"
    yield f"  when (missing({value})){_if_missing(reading, prefix)};"
    for code in column.special_codes:
        actions = [f"{prefix}{reading.special_code} = {value};"] if is_binned else []
        if code in stand_ins:
            actions.append(f"{feature} = {exact_arithmetic(stand_ins[code])};")
        yield from filled(f"  when ({value} = {exact_arithmetic(code)}) do; ", actions, " end;")
    for keys, label in zip(spellings(column), reading.labels, strict=True):
        numbers = _level_numbers(column, plan.model.schema, keys)
        if tests := [f"{value} = {exact_arithmetic(number)}" for number in numbers]:
            yield from filled("  when (", tests, f") {feature} = {string(label)};", ", ")
    if column.levels:
        yield f"  otherwise {_raised(columns.UNSEEN_LEVEL, prefix)};"
    else:
        if beyond := [f"{value} {sign} {exact_arithmetic(end)}" for sign, end in reading.bounds]:
            actions = [f"{feature} = {value};", f"{_raised(columns.OUT_OF_RANGE, prefix)};"]
            yield from filled("  when (", beyond, ")", ", ")
            yield from filled("    do; ", actions, " end;")
        yield f"  otherwise {feature} = {value};"
    yield "end;"


def _text_levels(reading: Reading, cell: str, feature: str, prefix: str) -> Iterator[str]:
    yield f"length {feature} {length(reading.labels)};"
    yield from _folded(cell)
    marks = (string(mark or " ") for mark in missing_texts(reading.column))
    yield from filled("  when (", marks, f"){_if_missing(reading, prefix)};", ", ")
    for keys, label in zip(spellings(reading.column), reading.labels, strict=True):
        yield from filled("  when (", map(string, keys), f") {feature} = {string(label)};", ", ")
    yield f"  otherwise {_raised(columns.UNSEEN_LEVEL, prefix)};"
    yield "end;"


def _if_missing(reading: Reading, prefix: str) -> str:
    return f" {_raised(columns.NEW_MISSING, prefix)}" if reading.warns_if_missing else ""


def _raised(letter: str, prefix: str) -> str:
    return f"{letter_variable(letter, prefix)} = '{letter}'"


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


def _level_numbers(column: Input, schema: Schema, keys: list[str]) -> list[float]:
    numbers = dict.fromkeys(stored_number(column, schema, key) for key in keys)
    return [number for number in numbers if number is not None]


def _read_text(reading: Reading, schema: Schema, text: str, value: str) -> Iterator[str]:
    """Only spellings that cannot be misread. Any other stops the step."""
    column = reading.column
    source = f"translate({text}, '.', ',')" if schema.decimal == "," else text
    for pattern, informat in _informats(column, schema).items():
        yield f"if prxmatch('/^{pattern} *$/', {text})"
        yield f"    then {value} = input({source}, ?? {informat});"
    words = {word for word in MISSING_WORDS if word.isascii()}
    if column.storage == "number" and column.level == "interval":
        words.update(ascii_uppercase)
    listed = (string(word or " ") for word in sorted(words))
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
