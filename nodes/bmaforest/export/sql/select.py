"""A model as one SELECT, in any dialect."""

from bmaforest.export.exporters import Request
from bmaforest.export.header import header
from bmaforest.export.names import unused_prefix
from bmaforest.export.plan import Plan, table_parts
from bmaforest.export.self_test import self_test
from bmaforest.export.sql.cells import TABLE_ALIAS, add_cell_steps
from bmaforest.export.sql.dialect import Dialect
from bmaforest.export.sql.dialects import DIALECTS
from bmaforest.export.sql.printer import Printer
from bmaforest.export.sql.query import Query
from bmaforest.export.sql.self_test import finish_comparison, rows_select
from bmaforest.export.sql.trees import add_tree_steps
from bmaforest.model.contents import Contents

_LEAVES_WORTH_COMPILING = 300


def export(model: Contents, request: Request) -> bytes:
    write, parts = DIALECTS[request.dialect], table_parts(request.table)
    plan = Plan(model, write.language, request.reasons, request.ids, request.names)
    source = ".".join(write.name(write.language.names.legal(part)) for part in parts)
    query = Query(write, f"{source} {TABLE_ALIAS}", unused_prefix("step", parts))
    if request.sample is None:
        comments, results = [*header(plan), *write.advice], _add_steps(query, plan, write)
        select = query.finish({write.name(new): results[old] for old, new in plan.outputs.items()})
        if write.max_view_bytes and len(select.encode()) > write.max_view_bytes:
            comments.append(
                f"This code is longer than the {write.max_view_bytes:,} bytes that "
                f"{write.language.title} allows a view: use CREATE TABLE AS, or INSERT INTO."
            )
    else:
        test = self_test(plan, request.sample)
        rows = query.aside("test_rows", "With the model's own results.", rows_select(test, write))
        query.source = f"{rows} {TABLE_ALIAS}"
        comments = [*test.notes, "", *header(plan), *write.advice]
        select = finish_comparison(query, test, _add_steps(query, test.plan, write), write)
    return ("".join(f"-- {line}".rstrip() + "\n" for line in comments) + select).encode()


def _add_steps(query: Query, plan: Plan, write: Dialect) -> dict[str, str]:
    """Gives the formula of each of the plan's outputs."""
    printer, ids = Printer(write), add_cell_steps(query, plan, write)
    for stage in plan.before:
        printer.add_stage(query, stage, compared=True)
    if plan.leaves + len(plan.model.schema.derived.steps) > _LEAVES_WORTH_COMPILING:
        _keep_from_compiling(query, write)
    add_tree_steps(query, plan, write)
    for stage in plan.after:
        printer.add_stage(query, stage)
    query.keep([*ids, *(value.name for value in plan.scores.values())])
    scores = {name: printer.result(value, plan.kind(name)) for name, value in plan.scores.items()}
    return dict(zip(plan.ids, ids, strict=True)) | scores


def _keep_from_compiling(query: Query, write: Dialect) -> None:
    """A query cannot switch the JIT off, but the JIT leaves alone one that looks cheap."""
    about = (
        "These limits drop no row. Each cuts the planner's estimate tenfold, which keeps\n"
        "-- PostgreSQL from compiling the trees: that takes far longer than running them."
    )
    for number, clause in enumerate(write.against_jit, start=1):
        query.clause(f"no_jit_{number}", about, clause)
        about = ""
