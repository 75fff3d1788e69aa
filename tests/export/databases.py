"""Each dialect's engine, or for those that we cannot run, sqlglot's translation in DuckDB."""

import atexit
import os
import shutil
import sqlite3
import sys
import tempfile
import uuid
from contextlib import ExitStack, closing
from functools import cache

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pymysql
import pytest
import sqlglot
from sqlalchemy import make_url
from sqlglot import exp

from bmaforest.export.sql.dialects import DIALECTS

TYPES = {"f": "double precision", "M": "timestamp", "i": "bigint", "b": "boolean", "O": "text"}
TRANSLATED = {
    "sqlserver": "tsql",
    "oracle": "oracle",
    "snowflake": "snowflake",
    "bigquery": "bigquery",
}
AS_A_WAREHOUSE = "SET TimeZone = 'UTC'; CREATE TABLE dual AS SELECT 1"


class MariaDB:
    """PyMySQL behind the `execute` that the other connections have."""

    def __init__(self, url):
        arguments = make_url(url).translate_connect_args(username="user") | make_url(url).query
        self.connection = pymysql.connect(**arguments, autocommit=True)
        self.cursor, self.close = self.connection.cursor, self.connection.close

    def execute(self, sql):
        cursor = self.cursor()
        cursor.execute(sql)
        return cursor


def address(variable):
    return os.environ.get(variable) or pytest.skip(f"{variable} is not set")


def connect(dialect):
    if dialect == "sqlite":
        return closing(sqlite3.connect(":memory:"))
    if dialect == "duckdb":
        return closing(duckdb.connect(config={"threads": 1}))
    if dialect == "mysql":
        return closing(MariaDB(address("BMAFOREST_TEST_MARIADB")))
    server = address("BMAFOREST_TEST_POSTGRES")
    return closing(psycopg.connect(server, cursor_factory=psycopg.RawCursor, autocommit=True))


def fetch(connection, sql):
    cursor = connection.execute(sql)
    names = [column[0] for column in cursor.description]
    return pd.DataFrame(list(cursor.fetchall()), columns=names)


@cache
def spark():
    """One local session for all tests, on loopback, in a zone that is not UTC."""
    pyspark = pytest.importorskip("pyspark.sql")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    folder = tempfile.mkdtemp()
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.session.timeZone": "Asia/Tokyo",
        "spark.sql.warehouse.dir": folder,
    }
    session = pyspark.SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    atexit.register(session.stop)
    return session


def in_spark(sql):
    result = spark().sql(sql)
    return pd.DataFrame(list(map(tuple, result.collect())), columns=result.columns)


def translated(dialect, sql):
    """DuckDB compares text exactly, and lacks or misreads a few functions."""

    def mended(node):
        if isinstance(node, exp.Collate):
            return node.this.transform(mended)
        if isinstance(node, exp.Anonymous) and node.name.lower() in ("nchar", "nchr"):
            return exp.func("chr", *node.expressions)
        if isinstance(node, exp.Cast) and node.args.get("default"):
            return exp.TryCast(this=node.this, to=node.to)
        return node

    tree = sqlglot.parse_one(sql, TRANSLATED[dialect]).transform(mended)
    return tree.sql("duckdb", comments=False, unsupported_level=sqlglot.ErrorLevel.IGNORE)


def run_sql(dialect, sql, frame=None, as_view=False):
    """`frame` is the table loans. Missing numbers are NULL and NaN by turns, where NaN exists."""
    frame = pd.DataFrame({"unused": [1]}) if frame is None else frame
    if dialect == "spark":
        with tempfile.TemporaryDirectory() as folder:
            frame.to_parquet(f"{folder}/loans.parquet", index=False, coerce_timestamps="us")
            spark().read.parquet(folder).createOrReplaceTempView("loans")
            if as_view:
                spark().sql(f"CREATE OR REPLACE TEMP VIEW scores AS {sql}")
            return in_spark("SELECT * FROM scores" if as_view else sql)
    has_nan = DIALECTS[dialect].infinity is not None
    if dialect in TRANSLATED:
        return _run_in("duckdb", translated(dialect, sql), frame, has_nan, AS_A_WAREHOUSE)
    return _run_in(dialect, sql, frame, has_nan, as_view=as_view)


def _run_in(dialect, sql, frame, has_nan, setup=None, as_view=False):
    types = [
        (TYPES | {"M": "datetime"} if dialect == "mysql" else TYPES)[t.kind] for t in frame.dtypes
    ]
    mark = {"postgres": "${}", "mysql": "%s"}.get(dialect, "?")
    marks = ", ".join(mark.format(position + 1) for position in range(len(types)))

    def stored(cell, row):
        if pd.isna(cell):
            return np.nan if has_nan and row % 2 and cell is not None else None
        return str(cell) if isinstance(cell, pd.Timestamp) else cell

    cells = frame.astype(object).where(frame.notna() | (frame.dtypes == "float64"), None)
    rows = [[stored(cell, row) for cell in record] for row, record in enumerate(cells.to_numpy())]
    with connect(dialect) as connection, ExitStack() as cleanup:
        if setup:
            connection.execute(setup)
        columns = map(" ".join, zip(map(DIALECTS[dialect].name, frame), types, strict=True))
        # MySQL has no temporary views, and its views can read no temporary table.
        temporary = "" if as_view and dialect == "mysql" else "TEMPORARY"
        if not temporary:
            schema = f"views_{uuid.uuid4().hex}"
            connection.execute(f"CREATE DATABASE {schema} CHARACTER SET utf8mb4")
            cleanup.callback(connection.execute, f"DROP DATABASE {schema}")
            connection.execute(f"USE {schema}")
        connection.execute(f"CREATE {temporary} TABLE loans ({', '.join(columns)})")
        inserter = connection if dialect == "duckdb" else connection.cursor()
        inserter.executemany(f"INSERT INTO loans VALUES ({marks})", rows)
        if as_view:
            connection.execute(f"CREATE {temporary} VIEW scores AS {sql}")
        return fetch(connection, "SELECT * FROM scores" if as_view else sql)
