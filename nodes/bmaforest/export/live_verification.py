"""Running exported SQL in the user's own database, and comparing it with the model's scores."""

from contextlib import closing
from dataclasses import replace

from bmaforest.database_urls import Url
from bmaforest.errors import InputError
from bmaforest.export.dialects import DIALECTS
from bmaforest.export.expected import expected_scores
from bmaforest.export.exporters import Request
from bmaforest.export.plan import Plan
from bmaforest.export.sql import export
from bmaforest.export.verification import Verification, compare
from bmaforest.scoring.model import Model
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables.databases.source import DatabaseSource

MOST_ROWS = 100_000
# By SQLAlchemy's name, where that is not the dialect's.
_DIALECTS = {
    "postgresql": "postgres",
    "mariadb": "mysql",
    "mssql": "sqlserver",
    "databricks": "spark",
}


def dialect_of(url: Url) -> str:
    engine = url.revealed().get_backend_name()
    if (dialect := _DIALECTS.get(engine, engine)) not in DIALECTS:
        raise InputError(f"No dialect is known for {url}. Choose one with --dialect.")
    return dialect


def verify_live(model: Model, url: Url, request: Request) -> Verification:
    """On the first rows of `request.table`. Nothing is written.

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
            part = compare(inputs, expected_scores(plan, inputs), found, total.engine)
            total = Verification(
                total.engine,
                total.rows + part.rows,
                max(total.largest_difference, part.largest_difference),
                total.rows_that_differ + part.rows_that_differ,
                total.first or part.first,
            )
            if total.rows >= MOST_ROWS:
                break
    if not total.rows:
        raise InputError("The table to verify on has no rows.")
    return total
