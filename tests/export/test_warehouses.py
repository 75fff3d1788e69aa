"""Spark, which is slow to run, and the four engines that we cannot run at all."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sqlglot
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from bmaforest.errors import InputError
from bmaforest.export.sql.dialects import DIALECTS
from bmaforest.tables.schema import Input
from export.databases import TRANSLATED, in_spark, spark
from export.engines import assert_same_scores, to_sql
from export.generated import full_tree, hard_rows, models, number, regression_of, three_way


@pytest.mark.parametrize("dialect", TRANSLATED)
def test_the_translation_gives_the_scores_and_reasons_of_any_model(dialect):
    @settings(max_examples=10)
    @given(models(), st.integers(0, 3))
    def check(model, reasons):
        # DuckDB cannot hold two columns whose names differ only in case.
        names = [*(column.name for column in model.schema.inputs), *model.schema.ids]
        assume(len({name.lower() for name in names}) == len(names))
        assert_same_scores(dialect, model, hard_rows(model, 30), reasons)

    check()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_header_says_whether_the_engine_was_tested(dialect):
    sql = to_sql(three_way(number(), 0), dialect, "loans")
    assert ("was not tested in" in sql) == (dialect in TRANSLATED)


@pytest.mark.parametrize("dialect", TRANSLATED)
def test_the_check_for_text_after_decimal_commas_parses(dialect):
    model = three_way(number(), 0)
    sql = to_sql(replace(model, schema=replace(model.schema, decimal=",")), dialect, "risk.loans")
    query = sqlglot.parse_one(sql, TRANSLATED[dialect])
    assert [name.upper() for name in query.named_selects] == ["P_Y", "_WARN_"]
    assert sql.count("should hold numbers") == 2


@pytest.mark.parametrize(
    ("dialect", "name", "written"),
    [
        ("oracle", "income", 't."INCOME"'),
        ("snowflake", "net income", 't."net income"'),
        ("oracle", 'say "x"', 't."say _x_"'),
        ("sqlserver", "a]b", "t.[a]]b]"),
        ("bigquery", "Humidity(%)", "t.`Humidity_%_`"),
        ("spark", "${env:HOME}", "t.`_{env:HOME}`"),
    ],
)
def test_names_are_those_that_the_engine_can_hold(dialect, name, written):
    sql = to_sql(three_way(number(name), 0), dialect, "loans")
    assert written in sql
    assert "${" not in sql


def test_no_list_is_longer_than_oracle_takes():
    column = Input("x", "ordinal", "text", ("a",), tuple(f"z{n}" for n in range(2500)))
    query = sqlglot.parse_one(to_sql(three_way(column, 0.5), "oracle", "loans"), "oracle")
    assert max(len(each.expressions) for each in query.find_all(sqlglot.exp.In)) == 1000


@pytest.mark.parametrize(
    ("dialect", "trees", "message"),
    [
        ("sqlserver", [full_tree(11)], "11 nested CASEs, and the limit for SQL Server is 10"),
        ("bigquery", [full_tree(12)] * 4, "bytes, and the limit for BigQuery is 1,000,000"),
        ("mysql", [full_tree(1)] * 6000, "steps, and the limit for MySQL is 60"),
    ],
)
def test_an_engines_own_limit_is_kept(dialect, trees, message):
    with pytest.raises(InputError, match=message):
        to_sql(regression_of([number()], trees), dialect, "loans")


@pytest.mark.slow
def test_spark_gives_the_scores_and_reasons_of_any_model():
    spark()

    @settings(max_examples=5)
    @given(models(), st.integers(0, 3))
    def check(model, reasons):
        assert_same_scores("spark", model, hard_rows(model, 30), reasons)

    check()


def spark_scores(model, cells):
    rows = ", ".join(f"({cell})" for cell in cells)
    spark().sql(f"CREATE OR REPLACE TEMP VIEW loans AS SELECT * FROM VALUES {rows} AS t(x)")
    return in_spark(to_sql(model, "spark", "loans"))["P_y"].tolist()


@pytest.mark.slow
def test_spark_reads_its_own_types():
    new_year = three_way(Input("x", "date", "date"), 19722)
    moments = ["2024-01-01 01:00:00+02:00", "2023-12-31 20:00:00-05:00"]
    assert spark_scores(new_year, [f"TIMESTAMP '{moment}'" for moment in moments]) == [1, 2]
    assert spark_scores(new_year, ["DATE '2023-12-31'", "DATE '2024-01-01'", "NULL"]) == [1, 2, 3]
    assert spark_scores(three_way(number(), 33.14), ["33.14BD", "33.15BD"]) == [1, 2]
    assert spark_scores(three_way(Input("x", "binary", "number"), 0.5), ["false", "true"]) == [1, 2]
    with pytest.raises(Exception, match="x should hold numbers, not 12F"):
        spark_scores(three_way(number(), 0), ["'12f'"])


@pytest.mark.slow
def test_spark_keeps_quotes_dollars_and_backslashes_as_text():
    levels = ("it's", "${spark.master}", "end\\")
    model = three_way(Input("x\\", "ordinal", "text", levels), 1.5)
    assert_same_scores("spark", model, pd.DataFrame({"x\\": [*levels, "its", np.nan]}), reasons=1)
