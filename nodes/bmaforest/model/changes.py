"""What differs between a model and its revision, in words."""

from collections.abc import Iterator

from bmaforest.model.bin_words import bin_words
from bmaforest.model.contents import Contents
from bmaforest.model.cutoff_and_profit import Decisions, Payoff
from bmaforest.model.reason_table import Reason
from bmaforest.model.revision import Change

_NONE = "none"


def changes_between(parent: Contents, child: Contents) -> tuple[Change, ...]:
    before, after = dict(_parts(parent)), dict(_parts(child))
    if parent.training_scores and child.training_scores:
        part = "Mean probability of the training rows"
        before[part], after[part] = (
            f"{it.mean:.4%}" for it in (parent.training_scores, child.training_scores)
        )
    changes = (Change(it, before.get(it, _NONE), after.get(it, _NONE)) for it in after | before)
    return tuple(change for change in changes if change.before != change.after)


def _parts(model: Contents) -> Iterator[tuple[str, str]]:
    yield "The event is", model.schema.target.event_is or "not stated"
    yield from _calibration(model)
    if (grades := model.grades) is not None:
        bands = (
            f"{name} up to {bound:g}"
            for name, bound in zip(grades.names, grades.up_to, strict=False)
        )
        yield "Grades", f"{', '.join(bands)}, {grades.names[-1]} above"
    if model.decisions is not None:
        yield from _decisions(model, model.decisions)
    for place, rule in enumerate(model.rules, start=1):
        code = f", code {rule.code}" if rule.code else ""
        yield f"Rule {rule.name}", f"no. {place}: {rule.action} when {rule.when}{code}"
    yield "Columns needed", ", ".join(sorted(model.columns_needed))
    for one in model.card.characteristics if model.card else ():
        for row in one.attributes:
            reason = f" ({row.override.reason})" if row.override else ""
            yield f"Points of {one.name}, {row.label}", f"{row.points:g}{reason}"
    yield from _reasons(model)
    for name, value in dict(model.origin.settings.get("report") or {}).items():
        if isinstance(value, str | list) and value:
            yield (
                f"The report's {name}",
                value if isinstance(value, str) else ", ".join(map(str, value)),
            )


def _calibration(model: Contents) -> Iterator[tuple[str, str]]:
    link = model.forest.link
    if model.card is not None and not link.factors:
        scaling = model.card.scaling
        words = (
            f"odds of {scaling.base_odds:.6g} to 1 at {scaling.base_points:g} points, doubling "
            f"every {scaling.points_to_double:.6g}"
        )
    else:
        factor, powers = link.factors[-1] / link.factors[0] if link.factors else 1, link.powers
        power = f", to the power {powers[-1]:.6g}" if powers else ""
        words = f"the odds{power}{',' if power else ''} times {factor:.6g}"
    yield "Calibration", words


def _decisions(model: Contents, decisions: Decisions) -> Iterator[tuple[str, str]]:
    if (cutoff := decisions.cutoff) is not None and 0 < cutoff < 1:
        points = ""
        if model.card is not None and not model.card.more_is_worse:
            least = decisions.pass_points or model.card.scaling.passing_points(cutoff)
            points = f", {least} points to pass"
        yield "Cut-off", f"a probability of {cutoff:.6g}{points}"
    for cell, payoff in vars(decisions.profit).items() if decisions.profit else ():
        yield f"Profit of a {cell.replace('_', ' ')}", _payoff(payoff, decisions)


def _payoff(payoff: Payoff, decisions: Decisions) -> str:
    if payoff.amount is None:
        return f"{payoff.fixed:.10g}"
    fixed = f" {'-' if payoff.fixed < 0 else '+'} {abs(payoff.fixed):.10g}" if payoff.fixed else ""
    return f"{payoff.factor:.10g} * {decisions.amounts[payoff.amount].column.name}{fixed}"


def _reasons(model: Contents) -> Iterator[tuple[str, str]]:
    table = model.reason_table

    def worded(reason: Reason) -> str:
        return f"{reason.text} (code {reason.code})" if reason.code else reason.text

    for given in table.inputs:
        column = model.schema.inputs[given.source]
        yield f"Reason for {column.name}", worded(table.reasons[given.usual])
        for place, (held, at) in enumerate(given.by_bin, start=1):
            values = bin_words(column, held)
            yield (
                f"Reason {place} for some values of {column.name}",
                f"{values}: {worded(table.reasons[at])}",
            )
    if model.card is not None:
        points = (
            f" ({sum(table.reference_points):.1f} points)" if table.reference == "cutoff" else ""
        )
        yield "Reference of the reasons", f"{table.reference}{points}"
