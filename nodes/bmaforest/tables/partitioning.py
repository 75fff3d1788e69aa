"""Which rows train and which test, with their targets, weights, groups and times."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.errors import InputError
from bmaforest.phrases import counted
from bmaforest.seeds import stream
from bmaforest.settings import Settings
from bmaforest.settings.tables import Role
from bmaforest.statistics.hold_out import hold_out, largest_by_unit
from bmaforest.tables.cells.typed_table import TypedTable
from bmaforest.tables.cells.values import bad_cell, parse_dates
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.encoder import frequencies
from bmaforest.tables.limits import MIN_ROWS
from bmaforest.tables.names import quoted
from bmaforest.tables.repeats import find_repeats
from bmaforest.tables.roles.declared import TypedColumns
from bmaforest.tables.roles.identifiers import link_rows
from bmaforest.tables.roles.leaks import constant_by_class
from bmaforest.tables.roles.targets import read_target
from bmaforest.tables.schema import Schema, level_key

_PARTS = ("train", "validate", "test")
_SPELLINGS = {"training": "train", "valid": "validate", "validation": "validate", "testing": "test"}


@dataclass(frozen=True, eq=False)
class Sample:
    """rows: all of the table's, as yet without inputs and with sampling weights unscaled.
    A row may neither train nor test. doubt: why the user must name the event.
    """

    rows: Dataset
    trains: Flags
    tests: Flags
    notes: list[str]
    warnings: list[str]
    doubt: str | None = None


def draw_sample(typed: TypedColumns, settings: Settings) -> Sample:
    labelled = _labelled_rows(typed, settings)
    rows, kept, warnings = labelled.rows, labelled.trains, labelled.warnings
    validates, tests = np.zeros((2, len(rows)), dtype=np.bool_)
    if settings.partition is not None:
        validates, tests = _marked_rows(typed.table, kept, settings)
    elif settings.test_file is None:
        usable = rows.take(kept)
        tests[kept] = hold_out(
            settings.test_share,
            stream(settings.seed, "test"),
            rows=len(usable),
            classes=usable.y if rows.schema.target.classes else None,
            group=usable.group,
            time=usable.time,
            copies=usable.copies,
        )
    grows = kept & ~validates & ~tests
    for position, label in enumerate(rows.schema.target.classes):
        if position not in rows.y[grows]:
            raise InputError(
                f"Every row of class {quoted(label)} falls among the test rows. Add earlier rows "
                "of it, merge it with another class, or check --time, --id and --partition."
            )
    if settings.partition is not None:
        _require_rows(grows)
        warnings += overlap_warnings(rows.group, grows, validates | tests)
    rows = replace(rows, validates=validates if validates.any() else None)
    return replace(labelled, rows=rows, trains=kept & ~tests, tests=tests, warnings=warnings)


def _marked_rows(table: TypedTable, rows: Flags, settings: Settings) -> tuple[Flags, Flags]:
    """Those of the rows that the partition column marks to validate, and to test."""
    position = table.names.require(settings.partition or "", "--partition")
    words = {part: part for part in _PARTS} | _SPELLINGS | settings.partition_values
    meaning = {level_key(word): part for word, part in words.items()}
    levels = table.levels(position)
    parts = np.array([*(meaning.get(level_key(one), "") for one in levels.spellings), ""])
    if (unknown := rows & (parts[levels.codes] == "")).any():
        fault = (
            "is not train, validate or test. Give every row one, or say in the settings what the "
            'values mean, as in partition_values = {1 = "train", 0 = "validate"}.'
        )
        raise bad_cell(table.cells(position), int(np.argmax(unknown)), fault)
    trains, validates, tests = (rows & (parts[levels.codes] == part) for part in _PARTS)
    if not trains.any() or (tests.any() and settings.test_file):
        fault = "test rows, as --test does" if trains.any() else "no row that has a target train"
        raise InputError(f"Column {quoted(settings.partition)} marks {fault}. Check --partition.")
    return validates, tests


def overlap_warnings(group: Integers | None, trains: Flags, held: Flags) -> list[str]:
    if group is None or not (shared := np.isin(group[held], group[trains])).any():
        return []
    return [
        f"{np.count_nonzero(shared):,} of the {counted(len(shared), 'held-out row')} repeat a "
        "training row or share its ID. Your partition is kept, so its figures flatter the model."
    ]


def _labelled_rows(typed: TypedColumns, settings: Settings) -> Sample:
    """As yet, every row that has a target and a weight trains."""
    table, declared = typed.table, typed.declared
    position, weight = declared.having("target")[0], np.ones(len(table.values))
    noun: Role = "weight" if declared.having("weight") else "frequency"
    if (weights := declared.only(noun)) is not None:
        weight = frequencies(table.cells(weights), table.decimal, noun)
    _require_rows(weight > 0)
    outcomes = read_target(table, position, declared.of(position), settings, weight)
    target, y, notes = outcomes.target, outcomes.y, outcomes.notes
    kept = (weight > 0) & ~np.isnan(y)
    if weightless := int(np.sum(weight == 0)):
        notes.append(f"Left out {counted(weightless, 'row')} with a {noun} of 0.")
    if unlabelled := int(np.sum((weight > 0) & ~kept)):
        notes.append(f"Left out {counted(unlabelled, 'row')} with no target.")
    _require_rows(kept)

    warnings = [*_doubts_of_frequency(typed, weight[kept], y[kept] if target.classes else None)]
    if reason := typed.like_ids.get(position):
        warnings.append(
            f"The target {quoted(target.name)} looks like an ID ({reason}). Check --target."
        )

    time = _times(table, declared.only("time"), kept)
    group, group_notes = link_rows(table, declared.having("id"), list(typed.guessed_ids))
    repeats = find_repeats(typed, y, kept, group) if settings.copies == "once" else None
    if repeats is not None and time is not None:
        # A copy that was loaded again later is no later case.
        time = -largest_by_unit(repeats.original, -np.nan_to_num(time))[repeats.original]
        _require_times(time[kept], "once copies take the time of their first appearance")
    by_time = settings.partition is None
    if by_time and group is not None and time is not None and _is_panel(group[kept], time[kept]):
        if declared.having("id"):
            raise InputError(
                "Most IDs have rows in the latest period, so the latest rows cannot be held out "
                "while each ID stays in one partition. Remove --time, or --drop the ID column."
            )
        group = None
        group_notes = ["IDs recur in the latest period, so rows are partitioned by time alone."]
    if group is not None and len(np.unique(group[kept])) < 3:
        raise InputError("The rows have fewer than 3 different IDs to partition. Check --id.")
    copies = None
    if repeats is not None:
        copies, weight, group = repeats.copies, weight / repeats.copies, repeats.within(group)
        (notes if repeats.are_few else warnings).append(repeats.words)
    rows = Dataset(Schema((), target), np.empty((len(y), 0)), y, weight, group, time, copies)
    return Sample(rows, kept, np.zeros_like(kept), notes + group_notes, warnings, outcomes.doubt)


def _doubts_of_frequency(typed: TypedColumns, counts: Floats, y: Floats | None) -> Iterator[str]:
    position = typed.declared.only("frequency")
    if position is None or (counts == 1).all():
        return
    name = typed.table.names.names[position]
    if y is not None and constant_by_class(counts[:, np.newaxis], y)[0]:
        sign = "is constant within each class"
    elif (counts % 1).any():
        sign = "has fractions"
    elif re.search("weight|wgt|wt$", name, re.IGNORECASE):
        sign = "is named like a weight"
    else:
        return
    yield (
        f"The frequency {quoted(name)} {sign}, so it may not count rows. If it holds sampling "
        "weights, use --weight: --frequency takes them for more evidence than there is."
    )


def _require_rows(usable: Flags) -> None:
    if (rows := int(usable.sum())) < MIN_ROWS:
        raise InputError(
            f"The table has {counted(rows, 'row')} to learn from, and training needs at least "
            f"{MIN_ROWS}. Add rows that have a target."
        )


def _times(table: TypedTable, position: int | None, kept: Flags) -> Floats | None:
    if position is None:
        return None
    kind, cells, time = table.kinds[position], table.cells(position), table.values[:, position]
    if kind.fault is not None:
        raise InputError(kind.fault)
    if kind.storage == "text":
        time = parse_dates(cells, None, table.century_start)
    if (unknown := kept & np.isnan(time)).any():
        raise bad_cell(cells, int(unknown.argmax()), "is no time. With --time, each row needs one.")
    _require_times(time[kept], f"in column {quoted(cells.name)}")
    return time


def _require_times(time: Floats, where: str) -> None:
    if len(np.unique(time)) < 3:
        raise InputError(
            f"There are fewer than 3 different times {where}, and training, validation and test "
            "need one each. Remove --time."
        )


def _is_panel(group: Integers, time: Floats) -> bool:
    """Whether most IDs last until the end."""
    ends = largest_by_unit(group, time)[group]
    return bool(np.mean(ends == time.max()) > 0.5) or len(np.unique(ends)) < 3
