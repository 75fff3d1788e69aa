"""The comment that opens score code: which model this is, what it needs and what it gives."""

from collections.abc import Callable

from bmaforest.export.names import one_line
from bmaforest.export.plan import Plan
from bmaforest.phrases import counted
from bmaforest.tables.schema import Input


def header(plan: Plan, stored: Callable[[Input], str] | None = None) -> list[str]:
    model = plan.model
    lines = [
        *description(plan, stored),
        "",
        "A threshold may be spelt as a quotient, which is exact even where a decimal would be",
        "parsed a bit off. Infinities and unseen levels go where missing values go.",
    ]
    if plan.trees:
        lines.append("Leaf values include their tree's weight.")
    if model.posterior is not None:
        lines.append("The intervals that `bmaforest score` adds are not computed here.")
    if not plan.language.was_run:
        lines.append(f"bmaforest was not tested in {plan.language.title}: check this code there.")
    return lines


def description(plan: Plan, stored: Callable[[Input], str] | None = None) -> list[str]:
    """`stored` names the type that an input must have, where only one will do."""
    model, origin, target = plan.model, plan.model.origin, plan.model.schema.target
    goal = f"event {target.classes[-1]}" if target.classes else "regression"
    needs = [(name, in_table, "ID, any type") for name, in_table in plan.ids.items()]
    needs += dict.fromkeys((e.column.name, e.name, _kind(e.column, stored)) for e in plan.cells)
    width = min(max((len(in_table) for _, in_table, _ in needs), default=0), 32)
    form = f"Forest       preset {origin.preset}, weighting {origin.weighting}, "
    form += f"{len(model.forest.trees)} trees"
    if model.card:
        form = f"Scorecard    {counted(len(model.card.characteristics), 'characteristic')}"
    elif model.schema.derived.formula:
        form = f"Formula      {counted(len(model.schema.derived.steps), 'step')}"
    made = "imported" if "imported_from" in origin.settings else f"trained on {origin.rows:,} rows"
    lines = [
        f"Score code for {plan.language.title}, from a bmaforest {origin.version} model.",
        "",
        f"Target       {target.name} ({goal})",
        f"{form}, {made}",
        f"Fingerprint  {model.fingerprint}",
        f"Data digest  {origin.data_digest}",
        f"MLflow run   {origin.mlflow_run_id or 'none'}",
        "",
        "Reads",
        *(f"  {new:<{width}}  {kind}{_stands_for(old, new)}" for old, new, kind in needs),
        "",
        "Writes",
        *(f"  {new}{_stands_for(old, new)}" for old, new in plan.outputs.items()),
    ]
    return [one_line(line) for line in lines]


def _kind(column: Input, stored: Callable[[Input], str] | None) -> str:
    kind = f"{column.storage} ({stored(column)})" if stored else column.storage
    if column.levels:
        kind += f", {len(column.levels) + len(column.pooled)} known levels"
    if column.special_codes:
        kind += f", special codes {' '.join(map(column.code_text, column.special_codes))}"
    return kind


def _stands_for(name: str, written: str) -> str:
    return "" if name == written else f"  (stands for {name})"
