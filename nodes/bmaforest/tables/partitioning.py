"""Which rows train and which test, with their targets, weights, groups and times."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.errors import InputError
from bmaforest.phrases import counted
from bmaforest.settings import Settings
from bmaforest.settings.tables import Role
from bmaforest.statistics.hold_out import largest_by_unit
from bmaforest.statistics.seeds import stream
from bmaforest.tables.cells.typed_table import TypedTable
from bmaforest.tables.cells.values import bad_cell
from bmaforest.tables.counts import are_counts, drawn_cases
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.encoder import frequencies
from bmaforest.tables.limits import MIN_ROWS
from bmaforest.tables.names import quoted
from bmaforest.tables.periods import Times, read_times
from bmaforest.tables.repeats import find_repeats
from bmaforest.tables.roles.declared import TypedColumns
from bmaforest.tables.roles.identifiers import link_rows
from bmaforest.tables.roles.leaks import constant_by_class
from bmaforest.tables.roles.targets import read_target
from bmaforest.tables.schema import Schema, level_key
from bmaforest.tables.waterfall import Removal, removals_for

_PARTS = ("train", "validate", "test")
_SPELLINGS = {"training": "train", "valid": "validate", "validation": "validate", "testing": "test"}


@dataclass(frozen=True, eq=False)
class Sample:
    """rows: all of the table's, as yet without inputs and with sampling weights unscaled.
    A row may neither train nor test. doubt: why the user must name the event.
    test_cases: in a table of counts, how many of each row's cases test. Its weight holds the rest.
    split: how the test rows were chosen, as a sentence.
    """

    rows: Dataset
    trains: Flags
    tests: Flags
    notes: list[str]
    warnings: list[str]
    doubt: str | None = None
    removals: tuple[Removal, ...] = ()
    times: Times | None = None
    test_cases: Floats | None = None
    split: str = ""


def draw_sample(typed: TypedColumns, settings: Settings) -> Sample:
    _check_ways_to_test(typed, settings)
    sample = _labelled_rows(typed, settings)
    if settings.partition is not None:
        sample = _as_marked(sample, typed.table, settings)
    elif sample.times is not None and settings.test_file is None:
        sample = _by_time(sample, sample.times, settings)
    elif settings.test_file is None and settings.test_share:
        sample = _at_random(sample, settings)
    rows, grows = sample.rows, sample.trains
    if rows.validates is not None:
        grows = grows & ~rows.validates
    for position, label in enumerate(rows.schema.target.classes):
        if position not in rows.y[grows]:
            raise InputError(
                f"Every row of class {quoted(label)} falls among the test rows. Add earlier rows "
                "of it, merge it with another class, or check --time, --id and --partition."
            )
    if settings.partition is not None or settings.test_from is not None:
        _require_rows(grows, rows.weight if sample.test_cases is not None else None)
    if sample.times is not None:
        sample = replace(sample, rows=replace(rows, block=sample.times.blocks(sample.trains)))
    return sample


def _check_ways_to_test(typed: TypedColumns, settings: Settings) -> None:
    if settings.test_from is None:
        return
    if not typed.declared.having("time"):
        raise InputError("--test-from needs the column of dates or periods. Name it with --time.")
    if settings.partition is not None or settings.test_file is not None:
        other = "--test" if settings.partition is None else "--partition"
        raise InputError(f"--test-from and {other} both choose the test rows. Give one of them.")


def _at_random(sample: Sample, settings: Settings) -> Sample:
    rows, kept, random = sample.rows, sample.trains, stream(settings.seed, "test")
    if sample.test_cases is not None:
        drawn = drawn_cases(rows.weight * kept, settings.test_share, random)
        rows = replace(rows, weight=rows.weight - drawn)
        split = "The test cases were drawn at random from those that each row counts."
        trains = kept & (rows.weight > 0)
        return replace(
            sample, rows=rows, trains=trains, tests=drawn > 0, test_cases=drawn, split=split
        )
    tests = np.zeros_like(kept)
    tests[kept] = rows.take(kept).hold_out(settings.test_share, random)
    split = "The test rows were set aside at random."
    return replace(sample, trains=kept & ~tests, tests=tests, split=split)


def _by_time(sample: Sample, times: Times, settings: Settings) -> Sample:
    """Strictly by date: an account's whole history in the test would choose the survivors."""
    rows, kept = sample.rows, sample.trains
    if settings.test_from is not None:
        tests = times.from_period(settings.test_from, kept)
    else:
        tests = np.zeros_like(kept)
        tests[kept] = rows.take(kept).hold_out(settings.test_share, stream(settings.seed, "test"))
        # Tuning needs one period to learn from and another to judge on.
        tests &= times.values > np.unique(times.values[kept])[1]
    if not tests.any():
        return sample
    trains = kept & ~tests
    split = (
        f"The test rows are the latest by {quoted(times.name)}: {times.span(tests)}. The training "
        f"rows are of {times.span(trains)}."
    )
    if (
        rows.group is not None
        and (both := np.intersect1d(rows.group[trains], rows.group[tests])).size
    ):
        split += (
            f" {len(both):,} of the {counted(len(np.unique(rows.group[tests])), 'account')} in the "
            "test rows are on both sides, with earlier rows in training."
        )
    return replace(sample, trains=trains, tests=tests, split=split, notes=[*sample.notes, split])


def _as_marked(sample: Sample, table: TypedTable, settings: Settings) -> Sample:
    rows, kept = sample.rows, sample.trains
    validates, tests = _marked_rows(table, kept, settings)
    held = validates | tests
    return replace(
        sample,
        rows=replace(rows, validates=validates if validates.any() else None),
        trains=kept & ~tests,
        tests=tests,
        test_cases=None if sample.test_cases is None else rows.weight * tests,
        warnings=[*sample.warnings, *overlap_warnings(rows.group, kept & ~held, held)],
        split=f"Column {quoted(settings.partition)} chose the held-out rows.",
    )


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
    cases = weight if noun == "frequency" and not (weight % 1).any() else None
    _require_rows(weight > 0, cases)
    outcomes = read_target(table, position, declared.of(position), settings, weight)
    target, y, notes = outcomes.target, outcomes.y, outcomes.notes
    kept = (weight > 0) & ~np.isnan(y)
    left_out = {f"a {noun} of 0": weight == 0, "no target": (weight > 0) & ~kept}
    _require_rows(kept, cases)

    warnings = [*_doubts_of_frequency(typed, weight[kept], y[kept] if target.classes else None)]
    may_count = cases is not None and not warnings
    if reason := typed.like_ids.get(position):
        warnings.append(
            f"The target {quoted(target.name)} looks like an ID ({reason}). Check --target."
        )

    times = None if (at := declared.only("time")) is None else read_times(table, at, kept)
    time = None if times is None else times.values
    group, group_notes = link_rows(table, declared.having("id"), list(typed.guessed_ids))
    is_counts = may_count and group is None and weight.max() > 1
    is_counts = is_counts and are_counts(
        table.values[kept][:, typed.candidates], y[kept], weight[kept]
    )
    repeats = copies = None
    if settings.copies == "once" and not is_counts:
        repeats = find_repeats(typed, y, kept, group, time)
    if repeats is not None:
        if time is not None:
            first = -largest_by_unit(repeats.original, -np.nan_to_num(time))[repeats.original]
            is_late = kept & (time > first)
            left_out["an earlier copy"], kept = is_late, kept & ~is_late
        copies = np.maximum(np.bincount(repeats.original, kept).astype(np.intp), 1)[
            repeats.original
        ]
        weight, group = weight / copies, repeats.within(group)
        (notes if repeats.are_few else warnings).append(repeats.words)
    if times is not None:
        _require_times(times, kept, has_copies=repeats is not None)
    elif group is not None and len(np.unique(group[kept])) < 3:
        raise InputError("The rows have fewer than 3 different IDs to partition. Check --id.")

    weight_name = None if (at := declared.only("weight")) is None else table.names.names[at]
    schema = Schema((), target, weight=weight_name)
    removals = (*(typed.excluded.removals if typed.excluded else ()), *removals_for(left_out))
    notes += [removal.sentence for removal in removals]
    return Sample(
        Dataset(schema, np.empty((len(y), 0)), y, weight, group, time, copies),
        trains=kept,
        tests=np.zeros_like(kept),
        notes=notes + (group_notes if times is None and settings.partition is None else []),
        warnings=warnings,
        doubt=outcomes.doubt,
        removals=removals,
        times=times,
        test_cases=np.zeros(len(y)) if is_counts and times is None else None,
    )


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


def _require_rows(usable: Flags, cases: Floats | None) -> None:
    if (rows := int(usable.sum() if cases is None else cases[usable].sum())) < MIN_ROWS:
        raise InputError(
            f"The table has {counted(rows, 'row')} to learn from, and training needs at least "
            f"{MIN_ROWS}. Add rows that have a target."
        )


def _require_times(times: Times, rows: Flags, *, has_copies: bool) -> None:
    if len(np.unique(times.values[rows])) < 3:
        once = ", once copies count at their first appearance" if has_copies else ""
        raise InputError(
            f"There are fewer than 3 different times in column {quoted(times.name)}{once}, and "
            "training, validation and test need one each. Remove --time."
        )
