"""A model as one SELECT, for SQLite, DuckDB or PostgreSQL."""

from collections.abc import Callable
from itertools import count, islice

from bmaforest.errors import InputError
from bmaforest.export.branching import Cases, Condition, Outcome
from bmaforest.export.dialects import DIALECTS, Dialect, PostgreSQL
from bmaforest.export.names import one_line, unused_prefix
from bmaforest.export.plan import Plan, table_parts
from bmaforest.export.prediction import link_steps
from bmaforest.export.query import INDENT, Query, case
from bmaforest.export.sql_inputs import TABLE_ALIAS, WARNING, add_input_steps
from bmaforest.model import columns
from bmaforest.model.contents import Contents

# A sum nests as deep as it is long, and SQLite and DuckDB stop at a depth of 1,000.
_TREES_PER_STEP = 100
_LEAVES_WORTH_COMPILING = 300
_ROW_ESTIMATE_CUTS = 9


def to_sql(model: Contents, dialect: str, table: str, reasons: int = 0) -> str:
    """One SELECT over `table` that gives the columns of `model.score`, without a semicolon."""
    if dialect not in DIALECTS:
        raise InputError(f"{dialect!r} is not an SQL dialect: choose from {', '.join(DIALECTS)}.")
    write = DIALECTS[dialect]
    parts = table_parts(table)
    plan = Plan(model, write.language, reasons)
    source = ".".join(map(write.name, parts))
    query = Query(write, f"{source} AS {TABLE_ALIAS}", unused_prefix("step", parts))

    ids = add_input_steps(query, plan, write)
    if isinstance(write, PostgreSQL):
        _keep_from_compiling(query, plan)
    sums = _add_trees(query, plan, write)
    scores = _add_scores(query, plan, sums, write) | _add_reasons(query, plan, write)
    scores |= dict(zip(plan.ids, ids, strict=True)) | {columns.WARNING: WARNING}
    select = query.finish({write.name(new): scores[old] for old, new in plan.outputs.items()})
    return "".join(f"-- {line}".rstrip() + "\n" for line in plan.header()) + select


def _keep_from_compiling(query: Query, plan: Plan) -> None:
    """A query cannot switch the JIT off, but the JIT leaves alone one that looks cheap."""
    if sum(tree.leaf_count for tree in plan.model.forest.trees) <= _LEAVES_WORTH_COMPILING:
        return
    about = (
        "These limits drop no row. Each cuts the planner's estimate tenfold, which keeps\n"
        "-- PostgreSQL from compiling the trees: that takes far longer than running them."
    )
    for number in range(1, _ROW_ESTIMATE_CUTS + 1):
        query.clause(f"no_jit_{number}", about * (number == 1), "LIMIT (SELECT NULL::bigint)")


def _add_trees(query: Query, plan: Plan, write: Dialect) -> list[str]:
    """Add the trees in order, as the model does. Gives the names of the sums."""
    target, total = plan.model.schema.target, len(plan.model.forest.trees)
    sums = [f"trees_{output + 1}" for output in range(target.width)]
    purposes = [f", class {name}" for name in target.classes] if len(sums) > 1 else [""]
    units = {source: f"units_{each.stem}" for source, each in plan.inputs.items() if plan.reasons}
    starts = dict.fromkeys(sums, write.number(0.0))
    starts |= dict.fromkeys(units.values(), "CAST(0 AS bigint)")
    features = {f"x_{stem}" for stem in plan.stems.values()}

    def term(about: str, outcome: Outcome, leaf: Callable[[float], str]) -> str:
        lines = [f"\n\n{INDENT}-- {one_line(about)}\n{INDENT}+ "]
        _write_outcome(lines, outcome, leaf, lambda each: _condition(each, plan, write), 1)
        return "".join(lines)

    blocks = plan.blocks()
    for first in range(0, total, _TREES_PER_STEP):
        terms = {name: [name if first else start] for name, start in starts.items()}
        for block in islice(blocks, _TREES_PER_STEP):
            for name, purpose, outcome in zip(sums, purposes, block.sums, strict=True):
                terms[name].append(term(block.about + purpose, outcome, write.number))
            for source, outcome in block.gathered.items():
                about = f"{block.about}, contribution of {plan.inputs[source].name}"
                terms[units[source]].append(term(about, outcome, "{:.0f}".format))
        last = min(first + _TREES_PER_STEP, total)
        in_units = f" A contribution of 1 is {plan.units_per_one:g} units." if units else ""
        query.step(
            f"trees_to_{last}",
            f"Trees {first + 1} to {last}.{in_units}",
            {name: "".join(parts) for name, parts in terms.items()},
            drop=features if last == total else (),
        )
    return sums


def _write_outcome(
    lines: list[str],
    outcome: Outcome,
    leaf: Callable[[float], str],
    condition: Callable[[Condition], str],
    depth: int,
) -> None:
    if not isinstance(outcome, Cases):
        lines.append(leaf(outcome))
        return
    margin = "\n" + INDENT * depth
    lines.append("CASE")
    for when, then in outcome.branches:
        lines.append(f"{margin}{INDENT}WHEN {condition(when)} THEN ")
        _write_outcome(lines, then, leaf, condition, depth + 1)
    lines.append(f"{margin}{INDENT}ELSE {leaf(outcome.otherwise)}{margin}END")


def _condition(condition: Condition, plan: Plan, write: Dialect) -> str:
    value, relation = f"x_{plan.stems[condition.feature]}", condition.relation
    if relation == "any":
        return f"{value} IS NOT NULL" if condition.missing is False else "1 = 1"
    if relation == "none":
        return f"{value} IS NULL" if condition.missing else "1 = 0"
    if condition.codes:
        labels = plan.inputs[condition.feature].labels
        listed = write.text("".join(labels[code] for code in condition.codes))
        if len(condition.codes) == 1:
            holds = f"{value} {'=' if relation == 'in' else '<>'} {listed}"
        else:
            # Every IN would cost SQLite a table, and DuckDB a join.
            holds = f"{write.position}({listed}, {value}) {'>' if relation == 'in' else '='} 0"
    else:
        holds = f"{value} {relation} {write.exact(condition.threshold)}"
    return f"{holds} OR {value} IS NULL" if condition.missing else holds


def _add_scores(query: Query, plan: Plan, sums: list[str], write: Dialect) -> dict[str, str]:
    """Add the link. Gives the formulas of the predictions and the class, by `score`'s names."""
    target = plan.model.schema.target
    steps, predictions = link_steps(plan.model.forest, sums, "", write)
    for step in steps:
        query.step(step.name, step.about, step.formulas, drop=step.spent)
    scores = dict(zip(columns.prediction_columns(target), predictions, strict=True))
    if target.classes:
        branches = zip(predictions, map(write.text, target.classes), strict=True)
        chosen = case(branches, subject=write.greatest(predictions))
        query.step("class", "The likeliest class; of equals, the first.", {"chosen": chosen})
        scores[columns.class_column(target)] = scores[columns.CLASSIFICATION] = "chosen"
        scores[columns.EVENT_PROBABILITY] = predictions[-1]
    return scores


def _add_reasons(query: Query, plan: Plan, write: Dialect) -> dict[str, str]:
    """Add the ranking. Gives the formulas of the reasons, by `score`'s names."""
    inputs = list(plan.inputs.values())
    ranks = range(1, min(plan.reasons, len(inputs)) + 1)
    base = len(inputs) + 1
    tags = dict(zip((each.stem for each in inputs), count(len(inputs), -1), strict=False))
    if ranks:
        query.step(
            "keys",
            f"The remainder by {base} names the input, and puts the earlier of two equals ahead.",
            {
                f"key_{stem}": f"CASE WHEN units_{stem} > 0 THEN units_{stem} * {base} + {tag} "
                "ELSE 0 END"
                for stem, tag in tags.items()
            },
            drop={f"units_{stem}" for stem in tags},
        )
    formulas = {}
    for rank in range(1, plan.reasons + 1):
        name, amount = "CAST(NULL AS text)", f"CAST(NULL AS {write.float_type})"
        if rank in ranks:
            best, keys = f"best_{rank}", [f"key_{stem}" for stem in tags]
            if rank > 1:
                keys = [f"CASE WHEN {key} < best_{rank - 1} THEN {key} ELSE 0 END" for key in keys]
            greatest = write.greatest(keys).replace(", ", f",\n{INDENT * 2}")
            query.step(f"reason_{rank}", f"Reason {rank}.", {best: greatest})
            names = [(str(tags[each.stem]), write.text(each.column.name)) for each in inputs]
            name = case(names, subject=f"{best} % {base}")
            whole = f"CAST(nullif({best} - {best} % {base}, 0) / {base} AS {write.float_type})"
            amount = f"{whole} / {write.number(plan.units_per_one)}"
        formulas |= dict(zip(columns.reason_columns(rank), (name, amount), strict=True))
    return formulas
