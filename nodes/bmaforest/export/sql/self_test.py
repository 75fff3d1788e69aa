"""The first and last steps of a query that tests itself."""

from typing import Any

import pandas as pd

from bmaforest.export.expected import RELATIVE_TOLERANCE, TOLERANCE
from bmaforest.export.self_test import SelfTest
from bmaforest.export.sql.dialect import Dialect
from bmaforest.export.sql.query import INDENT, Query, case

# SQLite takes 500 parts in one UNION.
_ROWS_PER_LIST = 400


def rows_select(test: SelfTest, write: Dialect) -> str:
    """A SELECT of the test's rows, under the names that the code reads."""
    in_table = {each.column.name: each.name for each in test.plan.cells} | test.plan.ids
    dates = {each.column.name for each in test.plan.cells if each.column.storage == "date"}
    names = [write.name(in_table[str(name)]) for name in test.rows]
    constants = [
        [_constant(cell, cells.dtype.kind in "fi", name in dates, write) for cell in cells]
        for name, cells in test.rows.items()
    ]
    rows, selects = list(zip(*constants, strict=True)), []
    for start in range(0, len(rows), _ROWS_PER_LIST):
        lines = [", ".join(row) for row in rows[start : start + _ROWS_PER_LIST]]
        if "{names}" not in write.rows:
            lines[0] = ", ".join(map(" AS ".join, zip(rows[start], names, strict=True)))
        listed = f"{write.between_rows}\n{INDENT}".join(map(write.row.format, lines))
        listed = write.rows.format(rows=f"\n{INDENT}{listed}\n", names=", ".join(names))
        selects.append(f"SELECT * FROM {listed}")
    return "\nUNION ALL\n".join(selects)


def finish_comparison(query: Query, test: SelfTest, results: dict[str, str], write: Dialect) -> str:
    """`results` gives the formula of each of the plan's outputs."""
    plan = test.plan
    found = {name: f"found_{number}" for number, name in enumerate(plan.scores, start=1)}
    computed = {found[name]: results[name] for name in found}
    query.step("found", "What this engine computed.", computed)
    query.keep([*computed, "verdict"])
    differences = []
    shown: dict[str, str] = {}
    for name in plan.scores:
        theirs, ours = found[name], results[test.expected[name]]
        same = f"{write.collated.format(theirs)} = {write.collated.format(ours)}"
        if plan.kind(name) != "text":
            slack = f"{write.number(TOLERANCE)} + {write.number(RELATIVE_TOLERANCE)} * abs({ours})"
            same = f"abs({theirs} - {ours}) <= {slack}"
        agree = f"CASE WHEN {same} OR {theirs} IS NULL AND {ours} IS NULL THEN 1 ELSE 0 END"
        differences.append((f"{agree} = 0", write.text(plan.outputs[name])))
        shown |= {name: theirs, test.expected[name]: ours}
    query.step("verdict", "The first score that differs, if any.", {"verdict": case(differences)})
    formulas = {plan.outputs[test.about]: results[test.about], test.verdict: "verdict"}
    formulas |= {plan.outputs[name]: column for name, column in shown.items()}
    named = {write.name(name): formula for name, formula in formulas.items()}
    return query.finish(named) + "WHERE verdict IS NOT NULL\n"


def _constant(cell: Any, is_number: bool, is_date: bool, write: Dialect) -> str:
    if is_date:
        return write.date.format(cell) if cell else "CAST(NULL AS date)"
    if pd.isna(cell):
        return write.as_float("NULL") if is_number else write.as_text("NULL")
    if is_number:
        return write.number(float(cell), exactly=True)
    return write.text(cell)
