"""The steps of a query that do what `tables.encoding.encode` does."""

from bmaforest.export.dialects import Dialect
from bmaforest.export.names import one_line
from bmaforest.export.plan import Plan, Reading
from bmaforest.export.query import Query, case
from bmaforest.model import columns
from bmaforest.tables.schema import level_key

# SQLite takes an unknown name in double quotes for a string, unless a table is named before it.
TABLE_ALIAS = "t"
WARNING = "warn"


def add_input_steps(query: Query, plan: Plan, dialect: Dialect) -> list[str]:
    """Leave each feature in x_<stem>, and the letters of `_WARN_`. Gives the IDs' columns."""
    inputs = plan.inputs.values()
    ids = {
        f"id_{number}": f"{TABLE_ALIAS}.{dialect.name(name)}"
        for number, name in enumerate(plan.ids.values(), start=1)
    }
    cells = {f"in_{each.stem}": _cell(each, dialect) for each in inputs}
    query.step(
        "cells",
        "The table's columns, in the types that the model expects.",
        ids | cells or {"nothing_needed": "0"},
    )

    features = {f"x_{each.stem}": _feature(each, dialect) for each in inputs}
    for each in inputs:
        for stem, code in each.indicators.items():
            is_code = f"in_{each.stem} = {dialect.exact(code)}"
            features[f"x_{stem}"] = f"CASE WHEN {is_code} THEN 1 ELSE 0 END"
    features[WARNING] = _warning(plan, dialect)
    query.step("features", "What the trees split on. NULL is missing.", features, drop=cells)
    return list(ids)


def _cell(reading: Reading, dialect: Dialect) -> str:
    """A level's key, a number, or a date's count of days; NULL where nothing is written."""
    cell = f"{TABLE_ALIAS}.{dialect.name(reading.name)}"
    text = f"trim(CAST({cell} AS text), ' ')"
    if reading.column.storage == "text":
        return f"nullif({dialect.upper(text)}, '')"

    def complaint(expected: str) -> str:
        return f"{dialect.text(f'{one_line(reading.name)} should hold {expected}, not ')} || {text}"

    if reading.column.storage == "date":
        is_iso = (f"{text} LIKE '____-__-__%'", dialect.days(f"substr({text}, 1, 10)"))
        return case([is_iso, (f"{text} <> ''", dialect.fail(complaint("dates like 2024-01-31")))])
    return case([(f"{text} <> ''", dialect.as_number(cell, complaint("numbers")))])


def _feature(reading: Reading, dialect: Dialect) -> str:
    column, cell = reading.column, f"in_{reading.stem}"
    if not column.levels:
        return case([(_is_plain(reading, dialect), cell)])
    branches = [
        (f"{cell} = {_constant(reading, level, dialect)}", dialect.text(label))
        for level, label in zip(column.levels, reading.labels, strict=False)
    ]
    if column.pooled:
        branches.append(
            (_is_among(reading, column.pooled, dialect), dialect.text(reading.labels[-1]))
        )
    return case(branches)


def _warning(plan: Plan, dialect: Dialect) -> str:
    unseen, infinite = [], []
    for reading in plan.inputs.values():
        column = reading.column
        if column.levels:
            known = _is_among(reading, (*column.levels, *column.pooled), dialect)
            unseen.append(
                (f"{_is_plain(reading, dialect)} AND NOT {known}", f"'{columns.UNSEEN_LEVEL}'")
            )
        if column.storage == "number":
            is_infinite = f"abs(in_{reading.stem}) = {dialect.infinity}"
            infinite.append((is_infinite, f"'{columns.INFINITE_VALUE}'"))
    return " || ".join(case(branches, "''") for branches in (unseen, infinite))


def _is_plain(reading: Reading, dialect: Dialect) -> str:
    """Present, finite and no special code. DuckDB and PostgreSQL sort NaN above infinity."""
    column, cell = reading.column, f"in_{reading.stem}"
    if column.storage != "number":
        return f"{cell} IS NOT NULL"
    is_plain = f"abs({cell}) < {dialect.infinity}"
    if column.special_codes:
        codes = ", ".join(map(dialect.exact, column.special_codes))
        is_plain += f" AND NOT {dialect.is_among(cell, codes)}"
    return is_plain


def _is_among(reading: Reading, levels: tuple[str, ...], dialect: Dialect) -> str:
    constants = ", ".join(_constant(reading, level, dialect) for level in levels)
    return dialect.is_among(f"in_{reading.stem}", constants)


def _constant(reading: Reading, level: str, dialect: Dialect) -> str:
    if reading.column.storage == "number":
        return dialect.exact(float(level))
    return dialect.text(level_key(level))
