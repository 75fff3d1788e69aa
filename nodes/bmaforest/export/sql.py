"""A model as one SELECT, in any dialect."""

from collections.abc import Sequence

from bmaforest.export import enterprise_miner
from bmaforest.export.decisions import DecisionCode, decision_code
from bmaforest.export.dialect import Dialect
from bmaforest.export.dialects import DIALECTS
from bmaforest.export.exporters import Request
from bmaforest.export.header import header
from bmaforest.export.names import unused_prefix
from bmaforest.export.plan import Plan, table_parts
from bmaforest.export.prediction import link_steps
from bmaforest.export.query import Query, case
from bmaforest.export.self_test import self_test
from bmaforest.export.sql_card import add_card_steps
from bmaforest.export.sql_inputs import TABLE_ALIAS, WARNING, add_input_steps
from bmaforest.export.sql_reasons import add_bin_reasons, add_reason_steps
from bmaforest.export.sql_self_test import finish_comparison, rows_select
from bmaforest.export.sql_trees import add_tree_steps
from bmaforest.model.contents import Contents
from bmaforest.scoring import columns
from bmaforest.tables.schema import Target

_LEAVES_WORTH_COMPILING = 300


def export(model: Contents, request: Request) -> bytes:
    write, parts = DIALECTS[request.dialect], table_parts(request.table)
    plan = Plan(model, write.language, request.reasons, request.ids, request.names)
    source = ".".join(write.name(write.language.names.legal(part)) for part in parts)
    query = Query(write, f"{source} {TABLE_ALIAS}", unused_prefix("step", parts))
    if request.sample is None:
        comments, results = header(plan), _add_steps(query, plan, write)
        select = query.finish({write.name(new): results[old] for old, new in plan.outputs.items()})
    else:
        test = self_test(plan, request.sample)
        rows = query.aside("test_rows", "With the model's own results.", rows_select(test, write))
        query.source = f"{rows} {TABLE_ALIAS}"
        comments = [*test.notes, "", *header(plan)]
        select = finish_comparison(query, test, _add_steps(query, test.plan, write), write)
    return ("".join(f"-- {line}".rstrip() + "\n" for line in comments) + select).encode()


def to_sql(
    model: Contents, dialect: str, table: str, reasons: int = 0, ids: Sequence[str] = ()
) -> str:
    """One SELECT over `table` that gives the columns of `model.score`, without a semicolon."""
    return export(model, Request(table, dialect, reasons, ids)).decode()


def _add_steps(query: Query, plan: Plan, write: Dialect) -> dict[str, str]:
    """Gives the formula of each of the plan's outputs."""
    carried = add_input_steps(query, plan, write)
    if plan.leaves > _LEAVES_WORTH_COMPILING:
        _keep_from_compiling(query, write)
    add_bin_reasons(query, plan, write)
    results = add_card_steps(query, plan, plan.model.card, write) if plan.model.card else {}
    add_tree_steps(query, plan, write)
    results |= _add_scores(query, plan, write) | add_reason_steps(query, plan, write)
    return results | dict(zip(plan.ids, carried, strict=True)) | {columns.WARNING: WARNING}


def _keep_from_compiling(query: Query, write: Dialect) -> None:
    """A query cannot switch the JIT off, but the JIT leaves alone one that looks cheap."""
    about = (
        "These limits drop no row. Each cuts the planner's estimate tenfold, which keeps\n"
        "-- PostgreSQL from compiling the trees: that takes far longer than running them."
    )
    for number, clause in enumerate(write.against_jit, start=1):
        query.clause(f"no_jit_{number}", about, clause)
        about = ""


def _add_scores(query: Query, plan: Plan, write: Dialect) -> dict[str, str]:
    """Add the link. Gives the formulas of the predictions and the class, by `score`'s names."""
    target = plan.model.schema.target
    steps, predictions = link_steps(plan.model.forest, plan.sums, "", write)
    for step in steps:
        query.step(step.name, step.about, step.formulas, drop=step.spent)
    scores = dict(zip(columns.prediction_columns(target), predictions, strict=True))
    if target.classes:
        branches = zip(predictions, map(write.text, plan.classes), strict=True)
        chosen = case(branches, subject=write.greatest(predictions))
        query.step("class", "The likeliest class; of equals, the first.", {"chosen": chosen})
        scores[columns.class_column(target)] = scores[columns.CLASSIFICATION] = "chosen"
        scores[columns.EVENT_PROBABILITY] = predictions[-1]
    if plan.as_enterprise_miner:
        scores |= _enterprise_miner_scores(target, predictions, write)
    if plan.model.decisions:
        code = decision_code(plan, plan.model.decisions, predictions[-1], write)
        scores |= _add_decision(query, plan, code, write)
    return scores


def _enterprise_miner_scores(
    target: Target, predictions: list[str], write: Dialect
) -> dict[str, str]:
    greatest = write.greatest(predictions)
    if not target.classes:
        return {enterprise_miner.PREDICTION: greatest}
    held = enterprise_miner.unnormalised(target)
    constants = (write.text(each) if isinstance(each, str) else write.exact(each) for each in held)
    chosen = case(zip(predictions, constants, strict=True), subject=greatest)
    return {
        enterprise_miner.PROBABILITY: greatest,
        enterprise_miner.unnormalised_column(target): chosen,
    }


def _add_decision(query: Query, plan: Plan, code: DecisionCode, write: Dialect) -> dict[str, str]:
    target = plan.model.schema.target
    for step in code.steps:
        query.step(step.name, step.about, step.formulas, drop=step.spent)
    passed, flagged = map(write.text, plan.classes)
    formulas = {"decision": case([(code.is_flagged, flagged)], passed)}
    scores = dict.fromkeys(columns.decision_columns(target), "decision")
    if code.profits:
        unknown = [(f"{amount} IS NULL", "NULL") for amount in code.amounts]
        formulas["profit"] = case([*unknown, (code.is_flagged, code.profits[0])], code.profits[1])
        scores |= dict.fromkeys(columns.profit_columns(target), "profit")
    query.step("decision", "A flagged row gets the event's level.", formulas)
    return scores
