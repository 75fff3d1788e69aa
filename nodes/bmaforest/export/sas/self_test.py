"""The DATA steps before and after the score code, in a program that tests itself."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from bmaforest.export.expected import RELATIVE_TOLERANCE, TOLERANCE
from bmaforest.export.literals import exact_arithmetic
from bmaforest.export.sas.cells import is_character, stored_number
from bmaforest.export.sas.syntax import assignment, filled, indented, length, string, variable
from bmaforest.export.self_test import SelfTest
from bmaforest.tables.schema import Input, Schema

ROWS, DIFFERENCES = "bmaf_self_test", "bmaf_differences"


def rows_step(test: SelfTest) -> Iterator[str]:
    plan = test.plan
    inputs = {each.column.name: each.column for each in plan.cells[::-1]}
    in_table = {each.column.name: each.name for each in plan.cells} | plan.ids
    table, sizes = {}, []
    for name, cells in test.rows.items():
        column, key = inputs.get(str(name)), variable(in_table[str(name)])
        is_text = is_character(column) if column else cells.dtype.kind not in "fi"
        table[key] = [_stored(cell, is_text, column, plan.model.schema) for cell in cells]
        sizes.append(f"{key} {length(map(str, table[key])) if is_text else 8}")
    yield f"data {ROWS};"
    yield from indented(filled("length ", sizes, ";"))
    for row in zip(*table.values(), strict=True):
        statements = (
            line for name, cell in zip(table, row, strict=True) for line in _set(name, cell)
        )
        yield from indented(filled("", statements, " output;"))
    yield "run;"


def comparison_step(test: SelfTest, scored: str) -> Iterator[str]:
    out = {old: variable(new) for old, new in test.plan.outputs.items()}
    yield f"data {DIFFERENCES};"
    yield f"  set {scored};"
    yield f"  length {test.verdict} $ 32;"
    for position, name in enumerate(test.plan.scores):
        theirs, ours = out[name], out[test.expected[name]]
        differs = [f"{theirs} ne {ours}"]
        if test.plan.kind(name) != "text":
            slack = f"{TOLERANCE} + {RELATIVE_TOLERANCE} * abs(coalesce({ours}, 0))"
            gap = f"abs(coalesce({theirs}, 0) - coalesce({ours}, 0))"
            differs = [f"missing({theirs}) ne missing({ours})", f"or {gap}", f"> {slack}"]
        verdict = f"then {test.verdict} = {string(test.plan.outputs[name])};"
        yield from indented(filled("else if " if position else "if ", [*differs, verdict], ""))
    yield f"  if not missing({test.verdict}) then do;"
    yield f"    putlog 'ERROR: The self-test differs in ' {test.verdict} 'for ' {out[test.about]};"
    yield "    output;"
    yield "  end;"
    yield "run;"


def _stored(cell: Any, is_text: bool, column: Input | None, schema: Schema) -> float | str | None:
    if pd.isna(cell) or cell == "":
        return "" if is_text else None
    if isinstance(cell, str):
        return cell if is_text or column is None else stored_number(column, schema, cell)
    if column and (words := [word for word, code in column.code_words if code == cell]):
        return words[0]
    return repr(float(cell)).replace(".", schema.decimal) if is_text else float(cell)


def _set(name: str, cell: float | str | None) -> Iterator[str]:
    if isinstance(cell, str):
        yield from assignment(name, cell)
    else:
        yield f"{name} = {'.' if cell is None else exact_arithmetic(cell)};"
