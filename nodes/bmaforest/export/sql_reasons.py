"""The steps of a query that rank the reasons, from each input's `units`."""

from bmaforest.export.bins import bin_test
from bmaforest.export.dialect import Dialect
from bmaforest.export.plan import Plan
from bmaforest.export.query import INDENT, Query, case
from bmaforest.scoring import columns


def add_bin_reasons(query: Query, plan: Plan, write: Dialect) -> None:
    """While the features are at hand: which reason each input gives, if that depends on its bin."""
    chosen = {}
    for given in plan.reasons_by_bin:
        reading = plan.inputs[given.source]
        tests = [(bin_test(held, reading, write), reason) for held, reason in given.by_bin]
        branches = [(" ".join(test), str(reason + 1)) for test, reason in tests]
        chosen[reading.reason] = case(branches, str(given.usual + 1))
    if chosen:
        query.step("wording", "The number of the reason that an input's value falls under.", chosen)


def add_reason_steps(query: Query, plan: Plan, write: Dialect) -> dict[str, str]:
    """Gives the formulas of the reasons, by `score`'s names."""
    table = plan.model.reason_table
    count, base = len(table.reasons), len(table.reasons) + 1
    ranks = range(1, min(plan.reasons, count) + 1)
    if ranks:
        _add_keys(query, plan, base)
    formulas: dict[str, str] = {}
    for rank in range(1, plan.reasons + 1):
        text = code = write.as_text("NULL")
        amount = write.as_float("NULL")
        if rank in ranks:
            best, keys = f"best_{rank}", [f"key_{number}" for number in range(1, base)]
            if rank > 1:
                keys = [f"CASE WHEN {key} < best_{rank - 1} THEN {key} ELSE 0 END" for key in keys]
            greatest = write.greatest(keys).replace(", ", f",\n{INDENT * 2}")
            query.step(f"reason_{rank}", f"Reason {rank}.", {best: greatest})
            tag = write.remainder.format(best, base)
            tagged = [(str(count - at), reason) for at, reason in enumerate(table.reasons)]
            text = case([(n, write.text(reason.text)) for n, reason in tagged], subject=tag)
            code = case([(n, write.text(r.code)) for n, r in tagged if r.code], subject=tag)
            whole = write.as_float(f"nullif({best} - {tag}, 0) / {base}")
            amount = f"{whole} / {write.number(plan.units_per_one)}"
        formulas |= dict(zip(columns.reason_columns(rank), (text, amount), strict=True))
        formulas[columns.reason_code_column(rank)] = code
    return formulas


def _add_keys(query: Query, plan: Plan, base: int) -> None:
    keys = {}
    for number, shares in enumerate(plan.reason_shares, start=1):
        terms = [
            f"CASE WHEN {reading.reason} = {number} THEN {reading.units} ELSE 0 END"
            if by_bin
            else reading.units
            for reading, by_bin in shares
        ]
        units = terms[0] if len(terms) == 1 else f"({' + '.join(terms) or 0})"
        keys[f"key_{number}"] = (
            f"CASE WHEN {units} > 0 THEN {units} * {base} + {base - number} ELSE 0 END"
        )
    query.step(
        "keys",
        f"The remainder by {base} names the reason, and puts the earlier of two equals ahead.",
        keys,
        drop={name for each in plan.inputs.values() for name in (each.units, each.reason)},
    )
