"""Runs score code on a DataFrame: in SQL engines, in translation, and in the SAS interpreter."""

import numpy as np
import pandas as pd

from bmaforest.export.exporters import EXPORTERS, Request
from bmaforest.export.plan import Plan
from bmaforest.export.sas.syntax import SAS
from bmaforest.export.sql.dialects import DIALECTS
from bmaforest.tables.table import Table
from export.databases import connect, run_sql
from export.sas_interpreter import run_sas

# The engines that are quick enough to try everything in.
SERVERS = ("sqlite", "duckdb", "postgres", "mysql")
LANGUAGES = (*SERVERS, "sas")


def skip_without(language):
    """Hypothesis would take a skip for a failure."""
    if language in SERVERS:
        with connect(language):
            pass


def to_sql(model, dialect, table, reasons=0, ids=()):
    return EXPORTERS["sql"].load()(model, Request(table, dialect, reasons, ids)).decode()


def to_sas(model, table, reasons=0, ids=()):
    return EXPORTERS["sas"].load()(model, Request(table, reasons=reasons, ids=ids)).decode()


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


def run_export(language, model, frame=None, edit=str, **asked):
    """The result of the code that the command would write, after `edit` has changed it."""
    asked |= {"sample": Table(asked["sample"])} if "sample" in asked else {}
    request = Request("loans", language, **asked)
    code = edit(EXPORTERS["sas" if language == "sas" else "sql"].load()(model, request).decode())
    if language == "sas":
        return run_sas(code, loans={} if frame is None else as_sas(frame))
    return run_sql(language, code, frame)


def assert_same_scores(language, model, frame, reasons=0, as_view=False):
    rules = SAS if language == "sas" else DIALECTS[language].language
    if language == "sas" or DIALECTS[language].infinity is None:
        frame = frame.replace([np.inf, -np.inf], np.nan)
    expected = model.scorer(Table(frame), reasons).scores
    names = Plan(model, rules, reasons).outputs
    inputs = (column.name for column in model.schema.raw_columns)
    known = list(dict.fromkeys([*inputs, *model.schema.ids, *model.columns_needed]))
    table = frame[known].set_axis(rules.names.fit(known), axis=1)
    if language == "sas":
        for position, column in enumerate(model.schema.raw_columns):
            if column.storage == "time":
                clocks = table.iloc[:, position].str.replace(r"^(\d+:\d+)$", r"\1:00", regex=True)
                table.isetitem(position, pd.to_timedelta(clocks).dt.total_seconds())
        found = run_sas(to_sas(model, "loans", reasons), loans=as_sas(table))
    else:
        found = run_sql(language, to_sql(model, language, "loans", reasons), table, as_view)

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
