"""Scoring a table of any length in constant memory, into a file or a database."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from bmaforest.arrays import Floats
from bmaforest.database_urls import IfExists, is_url
from bmaforest.errors import InputError
from bmaforest.scoring.cell_faults import count_faults, describe_faults
from bmaforest.scoring.feed_checks import FeedCheck, FeedCounts
from bmaforest.scoring.model import Model
from bmaforest.scoring.score_table import score_table
from bmaforest.scoring.shortlist import candidates, shortlisted
from bmaforest.settings.shortlist import ShortlistSettings
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables.names import Names
from bmaforest.tables.reading import table_source
from bmaforest.tables.table import Table
from bmaforest.tables.writing import check_format, to_arrow, write_chunks

if TYPE_CHECKING:
    from bmaforest.tables.databases.output import OutputTable

# The encoded matrix has a column for every input of the model, used or not.
_MOST_ENCODED_CELLS = 4_000_000


@dataclass(frozen=True)
class ScoreCounts:
    """unseen: rows with an unseen level, by input. infinite: rows with an infinite value.
    notes: what reading assumed or left out. warnings: the faults, each with its inputs.
    """

    rows: int
    empty_rows: int
    unseen: dict[str, int]
    infinite: int
    notes: tuple[str, ...]
    warnings: list[str]


def destination(
    out: str | os.PathLike[str], table: str | None, if_exists: IfExists | None, model: str
) -> "Path | OutputTable":
    """What the user's words stand for. `model` is where the model is, which must not be lost."""
    if isinstance(out, str) and is_url(out):
        if not table:
            raise InputError("Name the table for the scores with --out-table.")
        # Imported here, so that scoring a file does not wait for SQLAlchemy.
        from bmaforest.tables.databases.output import OutputTable

        return OutputTable(out, table, if_exists or "fail")
    if table or if_exists:
        flag = "--out-table" if table else "--if-exists"
        raise InputError(f"{flag} needs a database's URL in --out, such as sqlite:///scores.db.")
    _check_paths(Path(model), path := Path(out).expanduser())
    return path


def _check_paths(source: Path | None, out: Path) -> None:
    if source and source.exists() and out.exists() and out.samefile(source):
        raise InputError(f"The output {out} would replace the input. Give --out another name.")
    check_format(out)


def score_file(
    model: Model,
    source: str | os.PathLike[str],
    out: "Path | OutputTable",
    reasons: int = 0,
    reading: ReadingSettings | None = None,
    shortlist: ShortlistSettings | None = None,
    ids: Sequence[str] = (),
) -> ScoreCounts:
    """Write `model.score` of every row of `source`. If anything fails, `out` is left as it was.

    `ids` are passed through, beside the model's own.
    """
    table = table_source(source, reading or ReadingSettings())
    if isinstance(out, Path):
        _check_paths(table.file, out)
    else:
        out.check(model.columns_needed)
    if more := [name for name in ids if Names(model.schema.ids).find(name) is None]:
        all_ids = tuple(dict.fromkeys([*model.schema.ids, *more]))
        model = replace(model, schema=replace(model.schema, ids=all_ids))
    schema = model.schema
    rule = shortlist or ShortlistSettings()
    needed = [*model.columns_needed, *([rule.cost] if isinstance(rule.cost, str) else [])]
    needed += ids
    step = max(1, _MOST_ENCODED_CELLS // len(schema.features))
    unseen: Counter[str] = Counter()
    infinite: Counter[str] = Counter()
    feed_check, feed_counts, infinite_rows = FeedCheck(model), FeedCounts(), 0

    def scored() -> Iterator[tuple[pd.DataFrame, Floats, pd.DataFrame]]:
        nonlocal infinite_rows
        for chunk in map(Table.for_user, table.stream(schema, [*needed, *schema.ids])):
            for name in ids:
                Names(chunk.columns).require(name, "--id")
            for start in range(0, max(1, len(chunk)), step):
                frame = chunk.iloc[start : start + step]
                encoded = model.encoder(frame)
                unseen_here, infinite_here = count_faults(encoded)
                unseen.update(unseen_here)
                infinite.update(infinite_here)
                infinite_rows += int(encoded.infinite.sum())
                feed_counts.add((feed := feed_check(encoded)).counts())
                yield frame, encoded.x, score_table(model, frame, encoded, reasons, feed)

    if rule.is_given:
        frames = shortlisted((candidates(model, *batch, rule) for batch in scored()), rule)
    else:
        frames = (scores for _, _, scores in scored())
    notes: tuple[str, ...] = ()
    if isinstance(out, Path):
        write_chunks(frames, out)
    else:
        first = next(frames)
        key = [name for name in dict.fromkeys([*schema.declared_ids, *ids]) if name in first]
        notes = out.write(map(to_arrow, chain([first], frames)), key)
    faults = [*describe_faults(unseen, infinite), *feed_check.describe(feed_counts)]
    notes = (*table.notes, *notes)
    return ScoreCounts(feed_counts.rows, table.empty_rows, unseen, infinite_rows, notes, faults)
