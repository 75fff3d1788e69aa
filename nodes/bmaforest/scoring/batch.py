"""Scoring a table of any length in constant memory, into a file, a folder or a database."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bmaforest.errors import InputError
from bmaforest.model.contents import Contents
from bmaforest.scoring.chunks import ScoredChunk, Scorer
from bmaforest.scoring.feed_checks import FeedCounts
from bmaforest.scoring.shortlist import candidates, shortlisted
from bmaforest.settings.database_urls import IfExists, is_url
from bmaforest.settings.shortlist import ShortlistSettings
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables.names import Names, name_key
from bmaforest.tables.parts import table_parts
from bmaforest.tables.patterns import is_pattern, tables_at
from bmaforest.tables.reading import Source, table_source
from bmaforest.tables.table import Table
from bmaforest.tables.writing import check_format, folder_of_parts, to_arrow, write_chunks

if TYPE_CHECKING:
    from bmaforest.tables.databases.output import OutputTable

# As the built-in `map`, wherever it runs the calls.
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


@dataclass(frozen=True)
class Options:
    """ids: passed through, beside the model's own. accept: inputs that may look broken."""

    reasons: int = 0
    reading: ReadingSettings = field(default_factory=ReadingSettings)
    shortlist: ShortlistSettings = field(default_factory=ShortlistSettings)
    ids: Sequence[str] = ()
    accept: Sequence[str] = ()


@dataclass(eq=False)
class Scored:
    """notes: what reading assumed or left out. warnings: the faults, each with its inputs."""

    counts: FeedCounts = field(default_factory=FeedCounts)
    empty_rows: int = 0
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return self.counts.rows

    def add(self, other: "Scored") -> None:
        self.counts.add(other.counts)
        self.empty_rows += other.empty_rows
        self.notes = list(dict.fromkeys([*self.notes, *other.notes]))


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


def score_file(
    model: Contents,
    source: str | os.PathLike[str] | Table,
    out: "Path | OutputTable",
    options: Options | None = None,
) -> Scored:
    """Write `Model.score` of every row. If anything fails, `out` is left as it was.

    A pattern stands for the rows of all its files, one file after another.
    """
    job, scored = _Job(model, options or Options()), Scored()
    if isinstance(source, Table):
        files, tables = [], iter([source])
    else:
        places = tables_at(str(source)) if is_pattern(str(source)) else [source]
        sources = [table_source(place, job.options.reading) for place in places]
        files = [one.file for one in sources]
        tables = chain.from_iterable(job.read(one, scored) for one in sources)
    frames = job.scores_of(tables, scored)
    if isinstance(out, Path):
        for file in files or [None]:
            _check_paths(file, out)
        write_chunks(frames, out)
        return scored
    out.check(model.columns_needed)
    first = next(frames)
    declared = set(map(name_key, [*model.schema.declared_ids, *job.options.ids]))
    key = [it for it in job.scorer.model.schema.ids if it in first and name_key(it) in declared]
    written = out.write(map(to_arrow, chain([first], frames)), key)
    scored.notes += written
    return scored


def score_parts(
    model: Contents, source: str, out: "Path | OutputTable", options: Options, mapper: Mapper
) -> Scored:
    """Score each file of a Parquet folder or a pattern into a file of the folder `out`."""
    check_parts(source, out, options)
    assert isinstance(out, Path)
    job, scored = _Job(model, options), Scored()
    job.scorer.accepted(options.accept)
    parts = table_parts(_paths(source), options.reading)
    with folder_of_parts(out, len(parts)) as files:
        work = partial(_score_part, _Job(model, options))
        for one in mapper(work, list(zip(parts, files, strict=True))):
            scored.add(one)
        job.judge(scored)
    return scored


def check_parts(source: str, out: "Path | OutputTable", options: Options) -> None:
    """Refuse what `score_parts` cannot do, before a cluster is started for it."""
    if is_url(source) or not isinstance(out, Path):
        raise InputError(
            "--dask reads files and writes a folder. For a database leave it out, or score in "
            "place with bmaforest export."
        )
    if options.shortlist.is_given:
        raise InputError("--best and --budget compare all rows with each other. Leave out --dask.")
    for path in _paths(source):
        _check_paths(path, out)


def _paths(source: str) -> list[Path]:
    return tables_at(source) if is_pattern(source) else [Path(source).expanduser()]


@dataclass(frozen=True, eq=False)
class _Job:
    model: Contents
    options: Options

    @cached_property
    def scorer(self) -> Scorer:
        schema = self.model.schema
        more = [name for name in self.options.ids if Names(schema.ids).find(name) is None]
        ids = tuple(dict.fromkeys([*schema.ids, *more]))
        return Scorer(replace(self.model, schema=replace(schema, ids=ids)))

    def read(self, source: Source, scored: Scored) -> Iterator[Table]:
        model, cost = self.scorer.model, self.options.shortlist.cost
        names = [
            *model.columns_needed,
            *model.schema.ids,
            *([cost] if isinstance(cost, str) else []),
        ]
        yield from source.stream(model.schema, names)
        scored.add(Scored(empty_rows=source.empty_rows, notes=source.notes))

    def chunks(self, tables: Iterable[Table], scored: Scored) -> Iterator[ScoredChunk]:
        for table in tables:
            for name in self.options.ids:
                Names(table.frame.columns).require(name, "--id")
            for piece in self.scorer.pieces(table):
                chunk = self.scorer(piece, self.options.reasons)
                scored.counts.add(chunk.counts)
                yield chunk

    def scores_of(self, tables: Iterable[Table], scored: Scored) -> Iterator[pd.DataFrame]:
        """A broken feed is refused after the last chunk, and so before anything is kept."""
        self.scorer.accepted(self.options.accept)
        chunks = self.chunks(tables, scored)
        if (rule := self.options.shortlist).is_given:
            yield from shortlisted((candidates(self.model, one, rule) for one in chunks), rule)
        else:
            yield from (chunk.scores for chunk in chunks)
        self.judge(scored)

    def judge(self, scored: Scored) -> None:
        self.scorer.refuse_broken(scored.counts, self.options.accept, "--accept {}")
        scored.warnings += self.scorer.warnings(scored.counts)


def _score_part(job: _Job, part: tuple[Source, Path]) -> Scored:
    """It may run twice, if a worker dies: the file is written whole or not at all."""
    scored, (source, file) = Scored(), part
    if not file.parent.is_dir():
        raise InputError(f"A worker cannot see {file.parent.parent}. Write to a shared folder.")
    chunks = job.chunks(job.read(source, scored), scored)
    try:
        write_chunks((chunk.scores for chunk in chunks), file)
    except InputError as error:
        raise InputError(f"In the part {source.name}: {error}") from None
    return scored


def _check_paths(source: Path | None, out: Path) -> None:
    if source and source.exists() and out.exists() and out.samefile(source):
        raise InputError(f"The output {out} would replace the input. Give --out another name.")
    if source and source.resolve() != out.resolve():
        inner, outer = sorted((source.resolve(), out.resolve()), key=lambda it: -len(it.parts))
        if inner.is_relative_to(outer):
            raise InputError(f"One of {out} and {source} lies in the other. Give another --out.")
    check_format(out)
