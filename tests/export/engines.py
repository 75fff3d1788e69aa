"""Runs score code on a DataFrame, in each real SQL engine and in the SAS interpreter."""

import os
import sqlite3
import warnings
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest

from bmaforest.errors import DataWarning
from bmaforest.export.dialects import DIALECTS
from bmaforest.export.plan import Plan
from bmaforest.export.sas import SAS, to_sas
from bmaforest.export.sql import to_sql
from export.sas_interpreter import run_sas

LANGUAGES = (*DIALECTS, "sas")
TYPES = {"f": "double precision", "M": "timestamp", "i": "bigint", "b": "boolean", "O": "text"}


def connect(dialect):
    if dialect == "sqlite":
        return closing(sqlite3.connect(":memory:"))
    if dialect == "duckdb":
        return closing(duckdb.connect(config={"threads": 1}))
    if not (address := os.environ.get("BMAFOREST_TEST_POSTGRES")):
        pytest.skip("BMAFOREST_TEST_POSTGRES is not set")
    return closing(psycopg.connect(address, cursor_factory=psycopg.RawCursor, autocommit=True))


def fetch(connection, sql):
    cursor = connection.execute(sql)
    return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])


def run_sql(dialect, sql, frame):
    """Missing numbers are stored as NULL and as NaN by turns."""
    quoted = ['"' + name.replace('"', '""') + '"' for name in frame]
    types = [TYPES[kind.kind] for kind in frame.dtypes]
    marks = [f"${n + 1}" if dialect == "postgres" else "?" for n in range(len(types))]

    def stored(cell, row):
        if pd.isna(cell):
            return np.nan if row % 2 and cell is not None else None
        return str(cell) if isinstance(cell, pd.Timestamp) else cell

    cells = frame.astype(object).where(frame.notna() | (frame.dtypes == "float64"), None)
    rows = [[stored(cell, row) for cell in record] for row, record in enumerate(cells.to_numpy())]
    with connect(dialect) as connection:
        columns = ", ".join(map(" ".join, zip(quoted, types, strict=True)))
        connection.execute(f"CREATE TEMP TABLE loans ({columns})")
        inserter = connection if dialect == "duckdb" else connection.cursor()
        inserter.executemany(f"INSERT INTO loans VALUES ({', '.join(marks)})", rows)
        return fetch(connection, sql)


def as_sas(frame):
    """Dates are datetimes, but dates where they fall within a year of 1960."""
    table = {}
    for name, cells in frame.items():
        if cells.dtype.kind == "M":
            days = (cells - pd.Timestamp("1960-01-01")) / pd.Timedelta(days=1)
            cells = days.where(days.abs() < 365, days * 86400)
        if cells.dtype.kind == "O":
            table[name] = cells.fillna("").tolist()
        else:
            table[name] = [None if pd.isna(cell) else float(cell) for cell in cells]
    return table


def assert_same_scores(language, model, frame, reasons=0):
    rules = SAS if language == "sas" else DIALECTS[language].language
    if language == "sas":
        frame = frame.replace([np.inf, -np.inf], np.nan)
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        expected = model.score(frame, reasons=reasons)
    names = Plan(model, rules, reasons).outputs
    known = [*(column.name for column in model.schema.inputs), *model.schema.ids]
    table = frame[known].set_axis(rules.names.fit(known), axis=1)
    if language == "sas":
        found = run_sas(to_sas(model, "loans", reasons), loans=as_sas(table))
    else:
        found = run_sql(language, to_sql(model, language, "loans", reasons), table)

    assert list(names) == [name for name in expected if not name.startswith(("L95_", "U95_"))]
    assert [name.lower() for name in found] == [name.lower() for name in names.values()]
    for (name, _), (_, cells) in zip(names.items(), found.items(), strict=True):
        if expected[name].dtype.kind in "fi":
            np.testing.assert_allclose(
                cells.astype(float), expected[name], rtol=0, atol=1e-9, err_msg=name
            )
        else:
            texts = [
                column.astype(object).fillna("").tolist() for column in (cells, expected[name])
            ]
            assert texts[0] == texts[1], name
