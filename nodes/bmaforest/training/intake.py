"""All that a run learns from and is tested on: the table, and those of `--test` and `--rejects`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags, Integers
from bmaforest.errors import InputError
from bmaforest.phrases import counted
from bmaforest.settings import Settings
from bmaforest.settings.database_urls import TABLE, Url, is_url
from bmaforest.settings.presets import PRESETS, preset_of
from bmaforest.statistics.copies import find_copies
from bmaforest.statistics.priors import prior_factors, row_factors
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.intake import FurtherTable, Intake, take_in
from bmaforest.tables.names import Names, listed, quoted
from bmaforest.tables.partitioning import overlap_warnings
from bmaforest.tables.reading import table_source
from bmaforest.tables.roles.identifiers import join_groups
from bmaforest.tables.table import Table
from bmaforest.tables.waterfall import added_up
from bmaforest.training import feeds
from bmaforest.training.later_rows import read_rows


def read_intake(rows: Table | pd.DataFrame, settings: Settings, query: str | None = None) -> Intake:
    """Each further table is read once, here, and checked as a feed is.

    `query`: the one that made the rows from a file. It makes the test rows from theirs too.
    """
    table = Table.of(rows)
    intake = take_in(table, settings)
    rejects = None
    if settings.rejects.file is not None:
        _require_two_classes(intake)
        with _errors_of("--rejects"):
            rejects = _load("rejects", settings.rejects.file, settings, None)
            blank = feeds.blank_among_rejects(intake, rejects.table, settings)
        if blank:
            intake = take_in(table, settings, unusable=blank)
    if settings.test_file is not None:
        with _errors_of("--test"):
            intake = _with_test(
                intake, _load("test", settings.test_file, settings, query), settings
            )
    if rejects is not None:
        with _errors_of("--rejects"):
            feeds.refuse_same_table(table, rejects.table)
            intake = _with_rejects(intake, rejects, settings)
    feeds.check_score(settings.incumbent, "--incumbent", intake.table, settings)
    return replace(intake, notes=(*intake.notes, *_advice_if_wide(intake.data, settings)))


def _advice_if_wide(data: Dataset, settings: Settings) -> Iterator[str]:
    inputs = len(data.schema.inputs)
    if inputs <= data.weighing.cases.sum() or preset_of(settings).suits_wide_tables:
        return
    name = next(name for name, one in PRESETS.items() if one.suits_wide_tables)
    yield (
        f"The table has more inputs ({inputs:,}) than training rows ({len(data):,}). The preset "
        f"{name} is made for such tables"
        + (
            ", but predicts only numbers."
            if data.schema.target.classes
            else f": try --preset {name}."
        )
    )


@contextmanager
def _errors_of(flag: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{flag}: {error}") from error


def _load(
    kind: Literal["test", "rejects"], file: str, settings: Settings, query: str | None
) -> FurtherTable:
    if is_url(file) and Url(file).table is None:
        raise InputError(f"Name the table at the end of the URL, with {TABLE}=NAME.")
    own = {"table": None, "query": None if is_url(file) else query}
    source = table_source(file, settings.reading.model_copy(update=own))
    return FurtherTable(kind, source.name, source.place, source.load())


def _require_two_classes(intake: Intake) -> None:
    if (target := intake.data.schema.target).task != "binary":
        raise InputError(
            f"Reject inference needs a target of two classes, and {quoted(target.name)} "
            f"has {len(target.classes) or 'none'}. Remove --rejects."
        )


def _with_rejects(intake: Intake, further: FurtherTable, settings: Settings) -> Intake:
    schema = intake.data.schema
    is_unweighted = schema.weight is not None and further.table.column(schema.weight) is None
    if is_unweighted and settings.rejects.share is None:
        raise InputError(
            f"The table lacks the weight {quoted(schema.weight)}, so the rejects' share of all "
            "applicants is not known. Add the column, or set rejects.share."
        )
    read = read_rows(schema, further.table, has_outcomes=False)
    feeds.refuse_broken_inputs(intake.data, read.encoded)
    feeds.refuse_accepted_rejects(intake, read.data)
    notes = [*read.notes]
    if further.table.column(schema.target.name) is not None:
        notes.append(f"its values of {quoted(schema.target.name)} were not used.")
    return replace(
        intake,
        notes=(*intake.notes, *(f"--rejects: {note}" for note in notes)),
        rejects=replace(read.data, weight=read.data.weight / intake.weight_unit),
        further_tables=(*intake.further_tables, further),
    )


def _with_test(intake: Intake, further: FurtherTable, settings: Settings) -> Intake:
    frame, data, schema = intake.frame, intake.data, intake.data.schema
    read = read_rows(schema, further.table)
    more, test, notes = read.table.frame, read.data, [f"--test: {note}" for note in read.notes]
    feeds.refuse_broken_inputs(data, read.encoded)
    feeds.refuse_turned_target(data, test)
    feeds.check_test_columns(intake, read.table, settings)

    names = Names(more.columns)
    found = {name: at for name in frame.columns if (at := names.find(str(name))) is not None}
    if absent := [name for name in frame.columns if name not in found]:
        notes.append(f"--test lacks {listed(absent)}.")
    more = more.iloc[:, list(found.values())].set_axis(list(found), axis=1)
    both = pd.concat([frame, more.set_axis(more.index + frame.index.max() + 1)])
    is_test = np.arange(len(both)) >= len(frame)

    test, warnings = _beside_training(data, test, both, is_test, settings)
    if schema.weight is not None:
        test = replace(test, weight=test.weight / test.mean_weight)
    if settings.prior is not None:
        test = _sampled_like(data, test, settings.prior, notes)
    return replace(
        intake,
        table=intake.table.with_frame(both),
        is_test=is_test,
        test=test,
        notes=(*intake.notes, *notes),
        warnings=(*intake.warnings, *warnings),
        split=f"The test rows are those of {further.name}.",
        removals=added_up([*intake.removals, *read.removals]),
        further_tables=(*intake.further_tables, further),
    )


def _beside_training(
    data: Dataset, test: Dataset, both: pd.DataFrame, is_test: Flags, settings: Settings
) -> tuple[Dataset, list[str]]:
    """The test rows with their groups and copies, and warnings of those that training had."""
    group: Integers = np.arange(len(both))
    if settings.copies == "once" and not data.is_in_lots:
        group = find_copies(np.vstack([data.x, test.x]), np.append(data.y, test.y))
    if (known := np.count_nonzero(group[is_test] < len(data))) > len(test) / 2:
        raise InputError(
            f"{known:,} of its {counted(len(test), 'row')} are training rows, so a test on "
            "them would flatter the model. Give other rows, or remove --test."
        )
    _, original, sizes = np.unique(group[is_test], return_inverse=True, return_counts=True)
    # A guessed ID may be a row number, which starts again in every file.
    for name in data.schema.declared_ids:
        codes = pd.factorize(both.iloc[:, Names(both.columns).require(name, "--id")])[0]
        codes[codes < 0] = codes.max() + 1 + np.arange(np.count_nonzero(codes < 0))
        group = join_groups(group, codes)
    warnings = overlap_warnings(group, ~is_test, is_test)
    test = replace(test, group=group[is_test])
    if repeated := len(test) - len(sizes):
        warnings.append(f"--test has {counted(repeated, 'repeated row')}. Copies count as one row.")
        test = replace(test, weight=test.weight / sizes[original], copies=sizes[original])
    return test, warnings


def _sampled_like(data: Dataset, test: Dataset, prior: float, notes: list[str]) -> Dataset:
    """A prior reweights every row, so a test file that was never oversampled is reweighted back."""
    classes = len(data.schema.target.classes)
    ours, theirs = (
        np.bincount(part.y.astype(np.intp), part.weight, classes) / part.weight.sum()
        for part in (data, test)
    )
    if (theirs[-1] < np.sqrt(prior * ours[-1])) != (prior < ours[-1]):
        notes.append("--test is taken to be oversampled as the training table is.")
        return test
    notes.append("--test has about the prior's event rate, and is taken not to be oversampled.")
    return replace(test, weight=test.weight / row_factors(test.y, prior_factors(ours, prior)))
