"""The code as IT puts it to work: as a view, through a client in another encoding, in pypmml."""

from dataclasses import replace

import pandas as pd
import pytest

from bmaforest.model.cutoff_and_profit import Decisions
from bmaforest.tables.schema import Input
from export import engines, runtimes
from export.databases import connect, fetch
from export.engines import SERVERS, to_sql
from export.generated import full_tree, hard_rows, number, regression_of, three_way
from export.test_cards import card_model
from export.test_decisions import AMOUNTS, LENDING, deciding
from export.test_derived_columns import APPLICANTS, LOANS, lending, network

ACCENTS = three_way(Input("x", "ordinal", "text", ("Café", "tab\tbed", "it's \\")), 0.5)


def examples():
    card = card_model()
    card = replace(card, reasons=replace(card.reason_table, reference_points=(100.0,) * 5))
    yield replace(card, decisions=Decisions(0.2)), hard_rows(card, 30), 2
    yield *deciding(Decisions(None, LENDING, AMOUNTS)), 1
    yield lending(), LOANS.assign(status="x"), 1
    yield network(), APPLICANTS, 0
    yield ACCENTS, pd.DataFrame({"x": ["café ", "cafe", "tab\tbed", "it's \\", None]}), 0


@pytest.mark.parametrize("dialect", [*SERVERS, pytest.param("spark", marks=pytest.mark.slow)])
def test_the_code_works_as_a_view(dialect):
    # Spark takes seconds to prepare each.
    for model, frame, reasons in list(examples())[2::2] if dialect == "spark" else examples():
        engines.assert_same_scores(dialect, model, frame, reasons, as_view=True)


@pytest.mark.slow
def test_pypmml_gives_the_same_scores():
    for model, frame, reasons in examples():
        runtimes.assert_same_scores("pypmml", model, frame, reasons)


def test_mysql_keeps_accents_from_a_client_in_latin_1():
    with connect("mysql") as connection:
        connection.execute("CREATE TEMPORARY TABLE loans (x text CHARACTER SET utf8mb4)")
        connection.execute("INSERT INTO loans VALUES ('Café')")
        connection.execute("SET NAMES latin1")
        found = fetch(connection, to_sql(ACCENTS, "mysql", "loans"))
    assert found.to_numpy().tolist() == [[1, ""]]


@pytest.mark.parametrize(
    ("dialect", "name", "written"),
    [
        *(("snowflake", "_cost$", "_COST$"), ("snowflake", "a#", "a#")),
        *(("oracle", "a$#", "A$#"), ("oracle", "_a", "_a")),
    ],
)
def test_a_name_is_in_capitals_if_a_table_made_without_quotes_has_it_so(dialect, name, written):
    assert f't."{written}"' in to_sql(three_way(number(name), 0), dialect, "loans")


@pytest.mark.parametrize(("dialect", "limit"), [("snowflake", "95,000"), ("bigquery", "256,000")])
def test_code_that_is_too_long_for_a_view_says_so(dialect, limit):
    small, large = (regression_of([number()], [full_tree(depth)]) for depth in (3, 12))
    assert "allows a view" not in to_sql(small, dialect, "loans")
    assert f"longer than the {limit} bytes" in to_sql(large, dialect, "loans")
