"""A further table, read as the training table was: a file of test rows, or of rejects."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bmaforest.arrays import Integers
from bmaforest.database_urls import TABLE, Url, is_url
from bmaforest.errors import InputError
from bmaforest.phrases import counted
from bmaforest.scoring.cell_faults import count_faults, describe_faults
from bmaforest.settings import Settings
from bmaforest.settings.tables import ReadingSettings
from bmaforest.statistics.copies import find_copies
from bmaforest.statistics.priors import prior_factors, row_factors
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.encoder import encode, encode_outcomes
from bmaforest.tables.intake import Intake
from bmaforest.tables.names import Names, listed, quoted
from bmaforest.tables.partitioning import overlap_warnings
from bmaforest.tables.reading import table_source
from bmaforest.tables.roles.identifiers import join_groups
from bmaforest.tables.schema import Schema
from bmaforest.tables.table import Table


def read_second_file(
    file: str, flag: str, schema: Schema, reading: ReadingSettings
) -> tuple[pd.DataFrame, Dataset, list[str]]:
    """Its rows of positive weight, as read and as encoded, and notes. `y` is NaN where unknown."""
    # These two say which is the training table.
    reading = reading.model_copy(update={"table": None, "query": None})
    try:
        if is_url(file) and Url(file).table is None:
            raise InputError(f"Name the table at the end of the URL, with {TABLE}=NAME.")
        frame = table_source(file, reading).load().for_user()
        encoded = encode(schema, frame)
        rows = Dataset(schema, encoded.x, *encode_outcomes(schema, frame))
        if not (kept := rows.weight > 0).any():
            raise InputError("The table has no rows of data.")
    except InputError as error:
        raise InputError(f"{flag}: {error}") from error
    notes = [*Table.of(frame).facts.notes, *describe_faults(*count_faults(encoded))]
    return frame.reset_index(drop=True)[kept], rows.take(kept), [f"{flag}: {one}" for one in notes]


def with_test_file(intake: Intake, settings: Settings) -> Intake:
    """The rows of `--test`, if it is given, become the test rows."""
    if (file := settings.test_file) is None:
        return intake
    frame, data = intake.frame, intake.data
    schema = data.schema
    more, test, notes = read_second_file(file, "--test", schema, settings.reading)
    if not (known := np.isfinite(test.y)).any():
        raise InputError(f"--test: no row has a value of the target {quoted(schema.target.name)}.")
    if not known.all():
        notes.append(f"--test: left out {counted(int((~known).sum()), 'row')} with no target.")
    more, test, names = more[known], test.take(known), Names(more.columns)
    found = {name: at for name in frame.columns if (at := names.find(str(name))) is not None}
    if absent := [name for name in frame.columns if name not in found]:
        notes.append(f"--test lacks {listed(absent)}.")
    more = more.iloc[:, list(found.values())].set_axis(list(found), axis=1)
    both = pd.concat([frame, more.set_axis(more.index + frame.index[-1] + 1)])
    both.attrs = frame.attrs

    is_test = np.arange(len(both)) >= len(frame)
    group: Integers = np.arange(len(both))
    if settings.copies == "once":
        group = find_copies(np.vstack([data.x, test.x]), np.append(data.y, test.y))
    _, original, sizes = np.unique(group[is_test], return_inverse=True, return_counts=True)
    # A guessed ID may be a row number, which starts again in every file.
    for name in settings.id:
        codes = pd.factorize(both.iloc[:, Names(both.columns).require(name, "--id")])[0]
        codes[codes < 0] = codes.max() + 1 + np.arange(np.count_nonzero(codes < 0))
        group = join_groups(group, codes)
    warnings = overlap_warnings(group, ~is_test, is_test)
    test = replace(test, group=group[is_test])
    if repeated := len(test) - len(sizes):
        warnings.append(f"--test has {counted(repeated, 'repeated row')}. Copies count as one row.")
        test = replace(test, weight=test.weight / sizes[original], copies=sizes[original])
    if schema.weight is not None:
        test = replace(test, weight=test.weight / test.mean_weight)
    if settings.prior is not None:
        test = _sampled_like(data, test, settings.prior, notes)
    said = (*intake.notes, *notes), (*intake.warnings, *warnings)
    return Intake(intake.columns, both, is_test, data, test, *said)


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
