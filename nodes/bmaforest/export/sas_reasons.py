"""The statements of a DATA step that rank the reasons, from each input's `units`."""

from collections.abc import Iterator

from bmaforest.export.bins import bin_test
from bmaforest.export.plan import Plan
from bmaforest.export.sas_syntax import SasSyntax, assignment, comment, filled, indented, variable
from bmaforest.scoring import columns


def reason_lines(plan: Plan, prefix: str) -> Iterator[str]:
    count = len(plan.model.reason_table.reasons)
    if not (plan.reasons and count):
        return
    sums = [f"{prefix}reason_{number}" for number in range(1, count + 1)]
    yield from comment("Each reason's sum, over the inputs that give it.")
    yield from (f"{name} = 0;" for name in sums)
    for given in plan.model.reason_table.inputs:
        reading = plan.inputs[given.source]
        added = [f"{name} = {name} + {prefix}{reading.units};" for name in sums]
        for position, (held, reason) in enumerate(given.by_bin):
            test = bin_test(held, reading, SasSyntax(), prefix)
            yield from filled("else if " if position else "if ", test, f" then {added[reason]}")
        yield ("else " if given.by_bin else "") + added[given.usual]
    for rank in range(1, min(plan.reasons, count) + 1):
        yield from _ranked(plan, rank, sums, f"{prefix}best")


def _ranked(plan: Plan, rank: int, sums: list[str], best: str) -> Iterator[str]:
    text, amount = (variable(plan.outputs[name]) for name in columns.reason_columns(rank))
    yield from comment(f"Reason {rank}: the greatest contribution left; of equals, the first.")
    yield from filled(f"{best} = max(", ["0", *sums], ");", ", ")
    yield f"if {best} > 0 then do;"
    yield f"  {amount} = {best} / {plan.units_per_one:.0e};"
    yield "  select;"
    for name, reason in zip(sums, plan.model.reason_table.reasons, strict=True):
        actions = [f"{name} = 0;", *assignment(text, reason.text)]
        if reason.code:
            code = variable(plan.outputs[columns.reason_code_column(rank)])
            actions += assignment(code, reason.code)
        yield from indented(filled(f"  when ({name} = {best}) do; ", actions, " end;"))
    yield "  end;"
    yield "end;"
