"""Tables as a database really holds them. Each model's score says which way the cell went."""

import sqlite3
from dataclasses import replace

import duckdb
import psycopg
import pymysql
import pytest

from bmaforest.export.sql.dialects import DIALECTS
from bmaforest.tables.schema import Input
from export.databases import connect, fetch
from export.engines import SERVERS, to_sql
from export.generated import HIGH, LOW, MISSING, number, three_way

ENGINE_ERRORS = (sqlite3.Error, duckdb.Error, psycopg.Error, pymysql.Error)
DATE = Input("x", "date", "date")
TIME = Input("x", "interval", "time")
LAST_DAY_OF_2023 = 19722
TOKYO = "SET TimeZone = 'Asia/Tokyo'"

pytestmark = pytest.mark.parametrize("dialect", SERVERS)


def ordered(*levels, storage="text"):
    return three_way(Input("x", "ordinal", storage, levels), 0.5)


def scores(dialect, model, column_type, cells, setup=None):
    with connect(dialect) as connection:
        if setup:
            connection.execute(setup)
        connection.execute(f"CREATE TEMPORARY TABLE loans (x {column_type})")
        connection.execute(f"INSERT INTO loans VALUES ({'), ('.join(cells)})")
        found = fetch(connection, to_sql(model, dialect, "loans"))
    return [(row.P_y, row[-1]) if row[-1] else row.P_y for row in found.itertuples()]


@pytest.mark.parametrize(
    ("column_type", "threshold", "cells"),
    [
        ("smallint", 7.5, ["7", "8", "NULL"]),
        ("bigint", 5e12, ["5000000000000", "5000000000001", "NULL"]),
        ("numeric(10, 2)", 33.14, ["33.14", "33.15", "NULL"]),
        ("real", 0.25, ["0.25", "0.26", "NULL"]),
        ("text", 7.5, ["' 7.5'", "'1e3'", "''"]),
        ("text", 7.5, ["'-8'", "'8'", "'n/a'"]),
    ],
)
def test_any_numeric_type_will_do(dialect, column_type, threshold, cells):
    model = three_way(number(), threshold)
    assert scores(dialect, model, column_type, cells) == [LOW, HIGH, MISSING]


@pytest.mark.parametrize("column_type", ["boolean", "integer"])
@pytest.mark.parametrize(
    "model",
    [
        three_way(Input("x", "binary", "number"), 0.5),
        ordered("False", "True"),
        ordered("f", "t"),
        ordered("0", "1", storage="number"),
    ],
)
def test_a_flag_may_be_boolean_or_whole(dialect, model, column_type):
    cells = ["false", "true"] if column_type == "boolean" else ["0", "1"]
    assert scores(dialect, model, column_type, [*cells, "NULL"]) == [LOW, HIGH, MISSING]


def test_levels_survive_the_loss_of_their_zeros(dialect):
    found = scores(dialect, ordered("01", "02"), "integer", ["1", "2", "3"])
    assert found == [LOW, HIGH, (MISSING, "U")]


def test_blanks_and_marks_are_missing_but_words_are_levels(dialect):
    cells = ["' a b\r'", "'A\u00a0B'", "'None'", "''", "'\t'", "'?'", "'.'", "'NA'"]
    found = scores(dialect, ordered("A b", "None"), "varchar(12)", cells)
    assert found == [LOW, LOW, HIGH, *[MISSING] * 4, (MISSING, "U")]


@pytest.mark.parametrize(
    ("column_type", "cells"),
    [
        ("date", ["'2023-12-31'", "'2024-01-01'", "NULL"]),
        ("timestamp", ["'2023-12-31 23:59:59'", "'2024-01-01 00:00:00'", "NULL"]),
        ("timestamptz", ["'2024-01-01 01:00:00+02:00'", "'2023-12-31 20:00:00-05:00'", "NULL"]),
        ("text", ["'2023-12-31T23:00:00Z'", "'2024-01-01'", "''"]),
    ],
)
def test_dates_are_whole_days_in_utc(dialect, column_type, cells):
    zone = {"sqlite": None, "mysql": "SET time_zone = '+09:00'"}.get(dialect, TOKYO)
    if dialect == "mysql" and column_type == "timestamptz":
        column_type = "text"
    found = scores(dialect, three_way(DATE, LAST_DAY_OF_2023), column_type, cells, zone)
    assert found == [LOW, HIGH, MISSING]


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        (number(), "1,200"),
        (number(), "12 kg"),
        (DATE, "01/02/2024"),
        (TIME, "6:52 PM"),
        (TIME, "ab:cd"),
    ],
)
def test_a_cell_that_could_be_misread_stops_the_query(dialect, column, cell):
    shown = "" if dialect == "mysql" else cell.upper()
    with pytest.raises(ENGINE_ERRORS, match=f"x should hold .* not {shown}"):
        scores(dialect, three_way(column, 0), "text", [f"'{cell}'"])


def test_text_is_no_number_to_a_model_that_was_trained_on_decimal_commas(dialect):
    model = three_way(number(), 2)
    model = replace(model, schema=replace(model.schema, decimal=","))
    assert scores(dialect, model, "double precision", ["1.234"]) == [LOW]
    with pytest.raises(ENGINE_ERRORS, match="should hold numbers"):
        scores(dialect, model, "text", ["'1.234'"])


def test_an_absent_column_is_an_error(dialect):
    with pytest.raises(ENGINE_ERRORS, match="income"):
        scores(dialect, three_way(number("income"), 0), "integer", ["1"])


@pytest.mark.parametrize("table", ["step_cells", "order", 'my "new" loans'])
def test_the_code_serves_as_a_view_over_any_table(dialect, table):
    name = DIALECTS[dialect].name
    with connect(dialect) as connection:
        connection.execute(f"CREATE TEMPORARY TABLE {name(table)} AS SELECT 1 AS x")
        sql = to_sql(three_way(number(), 0), dialect, table)
        # MariaDB allows no view of a temporary table.
        kind = "TABLE" if dialect == "mysql" else "VIEW"
        connection.execute(f"CREATE TEMPORARY {kind} scores AS {sql}")
        assert fetch(connection, "SELECT * FROM scores")["P_y"].tolist() == [HIGH]


@pytest.mark.parametrize("as_decimal", [False, True])
def test_a_special_code_matches_in_32_bits(dialect, as_decimal):
    column = number(special_codes=(-999.9,), float32_as_decimal=as_decimal)
    model = three_way(column, 0)
    assert scores(dialect, model, "float4", ["-999.9", "-999.8"]) == [MISSING, LOW]
    assert scores(dialect, model, "double precision", ["-999.9000244140625"]) == [MISSING]


def test_a_32_bit_float_counts_as_its_decimal_in_a_new_model(dialect):
    """In 32 bits, 3.47 is 3.4700000286. SQLite has no such type."""
    new, old = (three_way(number(float32_as_decimal=rule), 3.47) for rule in (True, False))
    assert scores(dialect, new, "float4", ["3.47", "3.48"]) == [LOW, HIGH]
    assert scores(dialect, new, "double precision", ["3.4700000286102295"]) == [HIGH]
    assert scores(dialect, old, "float4", ["3.47"]) == [LOW if dialect == "sqlite" else HIGH]


@pytest.mark.parametrize(
    ("column_type", "cells"),
    [
        ("time", ["'09:30:00'", "'09:30:01'", "NULL"]),
        ("text", ["'9:30'", "'25:00:00'", "'NA'"]),
        ("text", ["'9:30:00.9'", "'09:31'", "''"]),
    ],
)
def test_a_time_of_day_counts_whole_seconds(dialect, column_type, cells):
    assert scores(dialect, three_way(TIME, 9.5 * 3600), column_type, cells) == [LOW, HIGH, MISSING]
