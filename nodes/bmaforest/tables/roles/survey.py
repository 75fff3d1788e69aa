"""Each column's role and level, with the reason for it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from bmaforest.errors import InputError
from bmaforest.phrases import counted
from bmaforest.settings.tables import Level, Role
from bmaforest.tables.cells.levels import look_alike
from bmaforest.tables.cells.numerals import parse_number
from bmaforest.tables.cells.typed_table import TypedTable
from bmaforest.tables.limits import MAX_LEVELS
from bmaforest.tables.names import listed, quoted
from bmaforest.tables.partitioning import Sample
from bmaforest.tables.roles.declared import TypedColumns
from bmaforest.tables.roles.identifiers import why_free_text
from bmaforest.tables.roles.inputs import InputMaker
from bmaforest.tables.roles.leaks import find_leaks
from bmaforest.tables.roles.period_columns import unproven_period_columns
from bmaforest.tables.schema import Input, Target

_MOST_DOUBTS = 20
_MANY_LEVELS = 1000
_AS_DECLARED: dict[Role, str] = {
    "id": "declared an ID",
    "frequency": "counts how many rows each row stands for",
    "weight": "sampling weights: tests and intervals count the rows",
    "time": "puts the rows in order of time",
    "rejected": "dropped in the settings",
}


@dataclass(frozen=True)
class Column:
    """One line of `bmaforest inspect`. `missing` is a share; `suspect` marks a possible leak."""

    name: str
    role: Role
    level: Level
    missing: float
    reason: str
    suspect: bool = False
    label: str = ""


@dataclass(frozen=True)
class Survey:
    """faults: why columns that would be inputs cannot be used. They are listed as rejected."""

    columns: tuple[Column, ...]
    inputs: tuple[Input, ...]
    faults: tuple[str, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def survey(typed: TypedColumns, sample: Sample | None, unusable: Mapping[str, str]) -> Survey:
    """Without a sample there is no target: all rows are looked at, and no leak is sought."""
    table, declared, ids = typed.table, typed.declared, typed.guessed_ids
    rows = sample.trains if sample else np.ones(len(table.values), dtype=np.bool_)
    cases = sample.rows.weighing.cases[rows] if sample else np.ones(len(rows))
    is_wanted = sample is not None and sample.rows.schema.target.event_is == "wanted"
    maker = InputMaker(table, rows, cases, is_wanted=is_wanted)
    missing = np.isnan(table.values).mean(axis=0).tolist()
    columns, inputs, faults = [], {}, list[str]()
    for position, name in enumerate(table.names.names):
        role = declared.roles.get(position)
        level = declared.of(position).level or maker.guess_level(position)
        if role == "target" and sample is not None:
            level, reason = _describe_target(sample.rows.schema.target)
            if sample.doubt is not None:
                faults.insert(0, sample.doubt)
                reason = f"stops training: {sample.doubt}"
        elif role is not None and role != "input":
            reason = declared.reserved.get(position, _AS_DECLARED[role])
        elif name in unusable:
            role, reason = "rejected", unusable[name]
        elif position in ids:
            role, reason = "id", ids[position]
        elif role is None and (why := _why_set_aside(typed, maker, position)):
            role, reason = "rejected", why
        else:
            try:
                inputs[position] = made = maker.make(position, declared.of(position))
                role, level, reason = "input", made.level, _describe_input(made)
            except InputError as fault:
                faults.append(str(fault))
                role, reason = "rejected", f"stops training: {fault}"
        level = "nominal" if role == "id" else level
        label = table.facts.labels.get(name, "")
        columns.append(Column(name, role, level, missing[position], reason, label=label))

    warnings = (
        [*sample.warnings, *_judge_by_target(typed, sample, columns, inputs)] if sample else []
    )
    warnings += [f"{quoted(name)} was left out: it is {why}." for name, why in unusable.items()]
    inputs = {at: made for at, made in inputs.items() if columns[at].role == "input"}
    notes = (*table.facts.notes, *table.notes)
    notes += (
        *(sample.notes if sample else ()),
        *islice(_doubts(inputs, maker, table), _MOST_DOUBTS),
    )
    return Survey(tuple(columns), tuple(inputs.values()), tuple(faults), notes, tuple(warnings))


def _doubts(inputs: dict[int, Input], maker: InputMaker, table: TypedTable) -> Iterator[str]:
    """Notes on inputs that may be dates, IDs, or have slips of the keyboard."""
    for position, column in inputs.items():
        name = quoted(column.name)
        if column.level == "interval" and column.storage == "number" and maker.is_dated(position):
            yield f"{name} may hold dates written as numbers. If so, use --time or --drop."
        if column.storage != "text":
            continue
        levels = table.levels(position).spellings
        if len(levels) > _MANY_LEVELS:
            yield f"{name} has {len(levels):,} levels. If it is an ID, give it to --id."
        # Notes are logged, so they name no level that the model would not.
        if (pair := look_alike([*column.levels, *levels])) and pair[0] in column.levels:
            other = quoted(pair[1]) if pair[1] in column.levels else "a rare one"
            yield f"{name} has the look-alike levels {quoted(pair[0])} and {other}, kept apart."
        words = [level for level in column.levels if parse_number(level, ".") is None]
        if column.level == "nominal" and 0 < len(words) < len(column.levels) / 2:
            yield f"{name} is nominal, because it has {listed(words, 3)} among its numbers."


def nominal_positions(inputs: Iterable[Input]) -> set[int]:
    return {position for position, column in enumerate(inputs) if column.levels}


def _judge_by_target(
    typed: TypedColumns, sample: Sample, columns: list[Column], inputs: dict[int, Input]
) -> list[str]:
    """Marks leaks and stand-ins for the period. Returns warnings about columns like weights."""
    positions, warnings, rows = list(inputs), [], sample.rows.take(sample.trains)
    x, nominal = typed.table.values[:, positions][sample.trains], nominal_positions(inputs.values())
    classes = bool(rows.schema.target.classes)
    leaks = find_leaks(x, rows.y, classes=classes, nominal=nominal, group=rows.group)
    for at, leak in leaks.items():
        position = positions[at]
        column = replace(columns[position], suspect=True, reason=leak.reason)
        if leak.certain and position in typed.declared.roles:
            column = replace(column, reason=f"kept, though it {leak.reason}")
        elif leak.certain:
            column = replace(column, role="rejected", suspect=not leak.like_weights)
            if leak.like_weights:
                warnings.append(f"{quoted(column.name)} was left out. It {leak.reason}.")
        columns[position] = column
    for at, reason in unproven_period_columns(x, rows, nominal).items():
        position = positions[at]
        if position not in typed.declared.roles and not typed.declared.describes(position):
            columns[position] = replace(columns[position], role="rejected", reason=reason)
    return warnings


def _why_set_aside(typed: TypedColumns, maker: InputMaker, position: int) -> str | None:
    kind = typed.table.kinds[position]
    if useless := maker.why_useless(position):
        return useless
    if typed.declared.describes(position):
        return None
    if kind.storage == "date":
        return "a date: later rows lie outside its range; use it with --time or --keep"
    if kind.text is None or kind.storage != "text":
        return None
    if len(kind.text.spellings) > MAX_LEVELS:
        return f"more than the limit of {MAX_LEVELS:,} levels"
    return why_free_text(kind.text)


def _describe_target(target: Target) -> tuple[Level, str]:
    if not target.classes:
        return "interval", "regression"
    level: Level = "binary" if target.task == "binary" else "nominal"
    return level, f"{len(target.classes)} classes; the event is {target.classes[-1]}"


def _describe_input(column: Input) -> str:
    if column.has_others:
        return f"{counted(len(column.levels), 'level')}, and a pool of rare ones"
    if column.levels:
        return counted(len(column.levels), "level")
    if column.special_codes:
        return f"numbers; special codes {', '.join(map(column.code_text, column.special_codes))}"
    return {"date": "dates, as days", "binary": "two numbers"}.get(column.level, "numbers")
