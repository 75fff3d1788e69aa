"""A model as one SAS DATA step."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from textwrap import wrap

from bmaforest.errors import InputError
from bmaforest.export.exporters import Request
from bmaforest.export.header import header
from bmaforest.export.names import unused_prefix
from bmaforest.export.plan import Plan, table_parts
from bmaforest.export.sas.cells import cell_lines, type_checks, variable_type
from bmaforest.export.sas.printer import Printer
from bmaforest.export.sas.self_test import DIFFERENCES, ROWS, comparison_step, rows_step
from bmaforest.export.sas.syntax import NAMES, PLAIN_NAME, SAS, comment, filled, indented, variable
from bmaforest.export.sas.trees import tree_lines
from bmaforest.export.self_test import self_test
from bmaforest.model.contents import Contents


def export(model: Contents, request: Request) -> bytes:
    plan = Plan(model, SAS, request.reasons, request.ids, request.names)
    comments = header(plan, variable_type)
    if request.sample is None:
        steps = [_DataStep(plan).lines(*_data_sets(request.table))]
    else:
        test, (rows, scored) = self_test(plan, request.sample), _data_sets(ROWS)
        plan, comments = test.plan, [*test.notes, f"They go to WORK.{DIFFERENCES}.", "", *comments]
        steps = [
            rows_step(test),
            _DataStep(plan).lines(rows, scored),
            comparison_step(test, scored),
        ]
    return "".join(f"{line}\n" for line in _program(plan, comments, chain(*steps))).encode()


def _data_sets(table: str) -> tuple[str, str]:
    """The one to read, and the one to write."""
    dotted, member = ".".join(parts := table_parts(table)), parts[-1]
    if not re.fullmatch(r"([A-Za-z_]\w{0,7}\.)?[A-Za-z_]\w{0,31}", dotted, re.ASCII):
        raise InputError(
            f"{table!r} is not a SAS data set's name: give MEMBER or LIBREF.MEMBER, of letters, "
            "digits and underscores, with at most 32 and 8 characters."
        )
    return dotted, NAMES.fit([member, f"{member[:25]}_scored"])[1]


def _program(plan: Plan, comments: list[str], steps: Iterable[str]) -> Iterator[str]:
    # Some hosts end a job at a comment that opens in the first column.
    yield " /*"
    for line in [*comments, "This code is UTF-8 text."]:
        yield from (f"  * {part}".rstrip() for part in wrap(line, 120) or [""])
    yield "  */"
    options = {"dkricond": "error"}
    names = [*plan.ids.values(), *(each.name for each in plan.cells), *plan.outputs.values()]
    if not all(map(PLAIN_NAME.fullmatch, names)):
        options["validvarname"] = "any"
    for option, value in options.items():
        yield f"%let bmaf_{option} = %sysfunc(getoption({option}, keyword));"
        yield f"options {option}={value};"
    yield from steps
    yield from (f"options &bmaf_{option};" for option in options)


class _DataStep:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._out = {old: variable(new) for old, new in plan.outputs.items()}
        self._in_table = dict.fromkeys([*plan.ids.values(), *(each.name for each in plan.cells)])
        self._prefix = unused_prefix("_m", [*self._in_table, *plan.outputs.values()])
        # One variable may be read in two ways, or be an ID too.
        self._cells = {each.name: f"{self._prefix}cell_{each.stem}" for each in plan.cells[::-1]}
        self._cells |= {name: self._out[old] for old, name in plan.ids.items()}
        self._printer = Printer(plan, self._prefix)

    def lines(self, table: str, scored: str) -> Iterator[str]:
        plan, prefix, printer = self._plan, self._prefix, self._printer
        yield f"data {scored};"
        schema = plan.model.schema
        sections = [
            self._opening(table),
            type_checks(plan, self._cells, prefix),
            comment("The table's columns: numbers, days since 1970, seconds and tidied text."),
            *(cell_lines(each, schema, self._cells[each.name], prefix) for each in plan.cells),
            *map(printer.stage_lines, plan.before),
            tree_lines(plan, prefix),
            *map(printer.stage_lines, plan.after),
            printer.score_lines(),
        ]
        for section in sections:
            yield from indented(section)
        yield "run;"

    def _opening(self, table: str) -> Iterator[str]:
        plan, out = self._plan, self._out
        renames = [
            f"{variable(name)}={self._cells[name]}"
            for name in self._in_table
            if NAMES.identity(variable(name)) != NAMES.identity(self._cells[name])
        ]
        kept = map(variable, self._in_table)
        yield "/* KEEP= makes an absent variable an error, where it would be silently missing. */"
        yield f"set {table}("
        yield from filled("  keep=" if self._in_table else "  drop=_all_", kept, "")
        if renames:
            yield from filled("  rename=(", renames, ")")
        yield ");"

        sizes = (f"{out[old]} {self._printer.length(it)}" for old, it in plan.scores.items())
        yield from filled("length ", sizes, ";")
        yield from filled("keep ", out.values(), ";")
