"""The steps of a query that do what `tables.encoder` does."""

from bmaforest.export.dialect import Dialect
from bmaforest.export.plan import Plan, Reading
from bmaforest.export.query import Query, case
from bmaforest.export.spellings import float32_twins, has_odd_blanks, missing_texts, spellings
from bmaforest.scoring import columns
from bmaforest.tables.cells.numerals import MISSING_MARKS
from bmaforest.tables.schema import Input

# SQLite takes an unknown name in double quotes for a string, unless a table is named before it.
TABLE_ALIAS = "t"
WARNING = "warn"
_LETTERS = {
    columns.UNSEEN_LEVEL: "an unseen level",
    columns.INFINITE_VALUE: "an infinity",
    columns.OUT_OF_RANGE: "far outside the training range",
    columns.NEW_MISSING: "a missing value",
}
# The commonest of the words that a file may use. The others stop the query.
_MISSING_WORDS = (*sorted(MISSING_MARKS), "NA", "N/A", "NAN", "NULL")


def add_input_steps(query: Query, plan: Plan, write: Dialect) -> list[str]:
    """Leave each feature in x_<stem>, and the letters of `_WARN_`. Gives the IDs' columns."""
    inputs = plan.readings
    ids = {
        f"id_{number}": f"{TABLE_ALIAS}.{write.name(name)}"
        for number, name in enumerate(plan.ids.values(), start=1)
    }
    cells = {}
    for reading in inputs:
        cell = f"{TABLE_ALIAS}.{write.name(reading.name)}"
        cells[f"text_{reading.stem}"] = _text(reading, cell, write)
        if reading.column.storage in ("number", "date"):
            cells[f"cell_{reading.stem}"] = cell
    query.step("cells", "The table's columns, and their tidied text.", ids | cells or {"one": "1"})

    takes_text = plan.model.schema.decimal == "."
    values = {f"in_{each.stem}": _value(each, write, takes_text) for each in inputs}
    about = "Numbers, levels, days since 1970 and seconds. Anything else stops the query."
    query.step("values", about, values, drop=cells)

    features = {f"x_{each.stem}": _feature(each, write) for each in inputs}
    for reading in inputs:
        for stem, code in reading.indicators.items():
            is_code = f"in_{reading.stem} = {write.exact(code)}"
            features[f"x_{stem}"] = f"CASE WHEN {is_code} THEN 1 ELSE 0 END"
        if bands := reading.bands:
            tests = ((_is_among(reading, keys, write), str(it)) for it, keys in bands.keys.items())
            features[f"x_{bands.stem}"] = case(tests, str(bands.otherwise))
    for reading in plan.binned:
        codes = map(write.exact, reading.column.special_codes)
        features[reading.special_code] = case((f"in_{reading.stem} = {c}", c) for c in codes)
    query.step("features", "What the model looks at. NULL is missing.", features)
    about = " ".join(f"{letter}: {_LETTERS[letter]}." for letter in plan.letters)
    query.step("warning", about, {WARNING: _warning(plan, write)}, drop=values)
    return list(ids)


def _text(reading: Reading, cell: str, write: Dialect) -> str:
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
    return write.upper(trimmed, ascii_only=storage == "text")


def _value(reading: Reading, write: Dialect, takes_text: bool) -> str:
    """`takes_text` is false for a model trained on decimal commas, where 1.234 is ambiguous."""
    column, text, cell = reading.column, f"text_{reading.stem}", f"cell_{reading.stem}"
    words = missing_texts(column) if column.storage == "text" else _MISSING_WORDS
    is_missing = f"{text} IS NULL OR {write.is_among(text, list(map(write.text, words)))}"
    branches = [(is_missing, "NULL")]
    if column.storage == "text":
        return case(branches, text)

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
            branches += [(f"{text} = 'TRUE'", "1"), (f"{text} = 'FALSE'", "0")]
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
    twins = [f"WHEN {write.exact(a)} THEN {write.exact(b)}" for a, b in float32_twins(column)]
    return f"CASE {number}\n      {' '.join(twins)} ELSE {number} END" if twins else number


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


def _feature(reading: Reading, write: Dialect) -> str:
    column, value = reading.column, f"in_{reading.stem}"
    if column.storage != "text" and not column.levels:
        ranked = (
            f" WHEN {value} = {write.exact(code)} THEN {write.exact(stand_in)}"
            for code, stand_in in column.stand_ins
        )
        return f"CASE WHEN {_is_plain(reading, write)} THEN {value}{''.join(ranked)} END"
    tests = (_is_among(reading, keys, write) for keys in spellings(column))
    return write.collated.format(case(zip(tests, map(write.text, reading.labels), strict=True)))


def _is_among(reading: Reading, keys: list[str], write: Dialect) -> str:
    is_number = reading.column.storage == "number"
    constants = [write.exact(float(key)) if is_number else write.text(key) for key in keys]
    return write.is_among(f"in_{reading.stem}", constants)


def _warning(plan: Plan, write: Dialect) -> str:
    tests: dict[str, list[str]] = {letter: [] for letter in plan.letters}
    for_infinity = columns.NEW_MISSING if plan.as_enterprise_miner else columns.INFINITE_VALUE
    for reading in plan.inputs.values():
        value, is_plain = f"in_{reading.stem}", _is_plain(reading, write)
        if reading.column.levels or reading.column.storage == "text":
            tests[columns.UNSEEN_LEVEL].append(f"x_{reading.stem} IS NULL AND {is_plain}")
        if reading.column.storage == "number" and write.infinity:
            tests[for_infinity].append(f"abs({value}) = {write.infinity}")
        if beyond := [f"{value} {sign} {write.exact(end)}" for sign, end in reading.bounds]:
            tests[columns.OUT_OF_RANGE].append(f"({' OR '.join(beyond)}) AND {is_plain}")
        if reading.warns_if_missing:
            tests[columns.NEW_MISSING].append(f"{value} IS NULL")
    absent = "' '" if plan.as_enterprise_miner else "''"
    letters = [case(((test, f"'{it}'") for test in some), absent) for it, some in tests.items()]
    return f"rtrim({write.joined(letters)})" if plan.as_enterprise_miner else write.joined(letters)


def _is_plain(reading: Reading, write: Dialect) -> str:
    """Present, finite and no special code. Most engines sort NaN above infinity."""
    column, value = reading.column, f"in_{reading.stem}"
    if column.storage != "number":
        return f"{value} IS NOT NULL"
    others = (f"{value} <> {write.exact(code)}" for code in column.special_codes)
    finite = f"abs({value}) < {write.infinity}" if write.infinity else f"{value} IS NOT NULL"
    return " AND ".join([finite, *others])
