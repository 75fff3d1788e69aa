"""Running exported SQL, on a file or in the user's database, and comparing it with the model."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace

import duckdb
import numpy as np
import pandas as pd

from bmaforest.errors import InputError
from bmaforest.export.expected import RELATIVE_TOLERANCE, TOLERANCE, expected_scores, typed_table
from bmaforest.export.exporters import Naming, Request
from bmaforest.export.plan import Plan, check_size
from bmaforest.export.sql.dialect import Dialect
from bmaforest.export.sql.dialects import DIALECTS
from bmaforest.export.sql.select import export
from bmaforest.scoring.model import Model
from bmaforest.settings.database_urls import Url
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables.databases.source import DatabaseSource
from bmaforest.tables.names import row_name
from bmaforest.tables.table import Table

# Of another dialect's code, DuckDB can prepare no more within about 5 GB.
_MAX_LEAVES_AS_CASES = 300_000
_TABLE = "verified"
# By SQLAlchemy's name, where that is not the dialect's.
_DIALECTS = {
    "postgresql": "postgres",
    "mariadb": "mysql",
    "mssql": "sqlserver",
    "databricks": "spark",
}


@dataclass(frozen=True)
class Verification:
    """A row differs if a class, reason or warning does, or a number by more than the tolerance.

    first: the first such row and column, in words.
    """

    engine: str
    rows: int
    largest_difference: float
    rows_that_differ: int
    first: str | None


def verify(
    model: Model,
    dialect: str,
    rows: Table | pd.DataFrame,
    reasons: int = 0,
    names: Naming = "bmaforest",
) -> Verification:
    """Load `rows` in the types that the code's header asks for, and score it both ways.

    PostgreSQL cannot be embedded. DuckDB runs its code instead, unchanged.
    """
    if not len(table := Table.of(rows)):
        raise InputError("The table to verify on has no rows.")
    write = DIALECTS[dialect]
    if write.verified_in is None:
        raise InputError(
            f"--verify cannot run {write.language.title} on a file. Give it the URL of such a "
            "database, or use --self-test."
        )
    engine = DIALECTS[write.verified_in]
    try:
        if engine is not write:
            check_size(model, replace(engine.language, max_leaves=_MAX_LEAVES_AS_CASES), reasons)
    except InputError as error:
        raise InputError(f"--verify runs in {engine.language.title}. {error}") from None
    plan = Plan(model, write.language, reasons, names=names)
    expected = expected_scores(plan, table)
    sql = export(model, Request(_TABLE, dialect, reasons, names=names)).decode()
    run = _run_in_sqlite if dialect == "sqlite" else _run_in_duckdb
    found = run(sql, _table_for(plan, table), write).set_axis(list(plan.outputs), axis=1)
    return compare(table.frame, expected, found, engine.language.title)


def dialect_of(url: Url) -> str:
    engine = url.revealed().get_backend_name()
    if (dialect := _DIALECTS.get(engine, engine)) not in DIALECTS:
        raise InputError(f"No dialect is known for {url}. Choose one with --dialect.")
    return dialect


def verify_live(model: Model, url: Url, request: Request) -> Verification:
    """On every row of `request.table`, a chunk at a time. Nothing is written.

    The code also passes the inputs through, so that each row comes back beside its scores.
    """
    if url.table:
        raise InputError("With --verify, name the table with --table and not in the URL.")
    ids = [*request.ids, *model.columns_needed]
    plan = Plan(model, DIALECTS[request.dialect].language, request.reasons, ids, request.names)
    sql = export(model, replace(request, ids=ids, sample=None)).decode()
    source = DatabaseSource(url, ReadingSettings(query=sql))
    source.name = f"the scores of {request.table}"
    total = Verification(plan.language.title, 0, 0.0, 0, None)
    with closing(source.stream(replace(model.schema, ids=()))) as chunks:
        for chunk in chunks:
            found = chunk.frame.set_axis(list(plan.outputs), axis=1)
            inputs = found[list(plan.ids)]
            part = compare(
                inputs, expected_scores(plan, chunk.with_frame(inputs)), found, total.engine
            )
            total = Verification(
                total.engine,
                total.rows + part.rows,
                max(total.largest_difference, part.largest_difference),
                total.rows_that_differ + part.rows_that_differ,
                total.first or part.first,
            )
    if not total.rows:
        raise InputError("The table to verify on has no rows.")
    return total


def compare(
    frame: pd.DataFrame, expected: pd.DataFrame, found: pd.DataFrame, engine: str
) -> Verification:
    """`found` is what an engine made of `frame`, with the columns of `expected` among its own."""
    scores = list(expected)
    differs = np.zeros((len(frame), len(scores)), dtype=np.bool_)
    largest = 0.0
    for position, name in enumerate(scores):
        if expected[name].dtype.kind == "f":
            ours, theirs = expected[name].to_numpy(), found[name].to_numpy(dtype=np.float64)
            largest = np.fmax.reduce(np.abs(ours - theirs), initial=largest)
            close = np.isclose(
                theirs, ours, rtol=RELATIVE_TOLERANCE, atol=TOLERANCE, equal_nan=True
            )
            differs[:, position] = ~close
        else:
            ours, theirs = (table[name].fillna("").to_numpy() for table in (expected, found))
            differs[:, position] = ours != theirs
    first = None
    if differs.any():
        row, position = np.argwhere(differs)[0]
        first = f"{scores[position]} in {row_name(frame, row)}"
    rows = int(differs.any(axis=1).sum())
    return Verification(engine, len(frame), float(largest), rows, first)


def _table_for(plan: Plan, table: Table) -> pd.DataFrame:
    """IDs are only passed through, so the row's number stands in for them."""
    typed, numbers = typed_table(plan, table), np.arange(len(table))
    columns = dict.fromkeys(plan.ids.values(), numbers)
    columns |= {each.name: typed[each.column.name].to_numpy() for each in plan.cells}
    return pd.DataFrame(columns or {"row": numbers})


def _run_in_sqlite(sql: str, table: pd.DataFrame, write: Dialect) -> pd.DataFrame:
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE {_TABLE} ({', '.join(map(write.name, table.columns))})")
        insert = f"INSERT INTO {_TABLE} VALUES ({', '.join('?' * table.shape[1])})"
        connection.executemany(insert, table.astype(object).to_numpy().tolist())
        return pd.DataFrame(connection.execute(sql).fetchall())


def _run_in_duckdb(sql: str, table: pd.DataFrame, write: Dialect) -> pd.DataFrame:
    if table.columns.str.lower().has_duplicates and write is not DIALECTS["duckdb"]:
        raise InputError(
            "--verify runs in DuckDB, which cannot tell apart inputs whose names differ only in "
            "letter case. Verify with --dialect sqlite."
        )
    # One thread keeps the rows in order, and holds one copy of the trees' working memory.
    with closing(duckdb.connect(config={"threads": 1})) as connection:
        connection.register(_TABLE, table)
        return pd.DataFrame(connection.execute(sql).fetchall())
