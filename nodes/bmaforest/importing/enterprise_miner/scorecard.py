"""Recognising a scorecard: points and log-odds that are both sums of tables."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bmaforest.importing.enterprise_miner.steps import remade
from bmaforest.importing.enterprise_miner.values import Value, Values, reached
from bmaforest.importing.foreign_card import ForeignRow, Interval

# The log-odds at which a probability is checked to be their logistic function.
_TRIED = np.linspace(-6, 6, 25)


@dataclass(frozen=True)
class Sum:
    """A constant, and a table for each subject."""

    constant: float
    tables: dict[Value, Value]


def as_sum(values: Values, total: Value) -> Sum | None:
    constant, tables, waiting = 0.0, dict[Value, Value](), [total]
    while waiting:
        values.spend(10)
        term = waiting.pop()
        if term.op == "+":
            waiting += reversed(term.args)
        elif term.table is None or term.can_miss or term.is_text:
            return None
        elif term.op == "constant":
            constant += term.data
        else:
            both = values.apply("+", tables.pop(term.subject, values.zero), term).table
            if both is None:
                return None
            if both.op == "constant":
                constant += both.data or 0.0
            else:
                tables[term.subject] = both
    return Sum(constant, tables)


def log_odds(values: Values, probability: Value) -> Sum | None:
    """If the probability is the logistic function of one sum of tables, with or without a prior."""
    if probability.table is not None:
        table = values.tabulate(_logit, probability)
        return as_sum(values, table) if table else None
    parts = reached([probability])
    sums = {it for it in parts if it.op == "switch" and it.table is not None}
    for part in parts:
        if part.op == "+" and all(it in sums or it.op == "constant" for it in part.args):
            sums.add(part)
    above, tops, waiting = {probability}, set[Value](), [probability]
    while waiting:
        for part in set(waiting.pop().args) - above:
            (tops if part in sums else above).add(part)
            waiting += [] if part in sums else [part]
    if len(tops) != 1 or (inner := as_sum(values, top := tops.pop())) is None:
        return None
    # Where it branches at all, the logistic function does so at 0.
    if any(part.op == "input" or (part.op == "switch" and not _is_guard(part)) for part in above):
        return None
    ordered = sorted(above, key=lambda part: part.number)
    found = np.array([_log_odds_at(values, ordered, top, at) for at in _TRIED], dtype=np.float64)
    shift, slope = found[len(found) // 2], np.sign(found[-1] - found[0])
    if not np.allclose(found, shift + slope * _TRIED, rtol=0, atol=1e-9):
        return None
    sign = values.constant(float(slope))
    tables = {subject: values.apply("*", sign, it) for subject, it in inner.tables.items()}
    return Sum(float(shift + slope * inner.constant), tables)


def _is_guard(switch: Value) -> bool:
    """Enterprise Miner tests the sign of the log-odds, and that probabilities add up to over 0."""
    return all(abs(cut) < 1e-6 for cut in switch.data) and not switch.subject.is_flag


def _log_odds_at(values: Values, ordered: Sequence[Value], top: Value, at: float) -> float | None:
    new = {top: values.constant(float(at))}
    for part in ordered:
        new[part] = remade(values, part, [new[it] for it in part.args])
    result = new[ordered[-1]]
    return _logit(result.data) if result.op == "constant" else None


def _logit(probability: float | None) -> float | None:
    if probability is None or not 0 < probability < 1:
        return None
    return math.log(probability / (1 - probability))


def card_rows(
    values: Values, subject: Value, points: Sum, odds: Sum | None, place: str
) -> list[ForeignRow]:
    """One subject's pieces, joined where both their points and their log-odds are the same."""
    # Numbered below 0, since a table of 0 and 1 may simplify to its subject.
    pairs: dict[tuple[float, float], float] = {}
    numbered = values.tabulate(
        lambda *pair: pairs.setdefault(pair, -1 - len(pairs)),
        points.tables.get(subject, values.zero),
        odds.tables.get(subject, values.zero) if odds else values.zero,
    )
    assert numbered is not None
    cuts, pieces = numbered.data, [-1 - int(it.data) for it in numbered.outcomes]
    is_listed = len(set(pieces[1::2])) == 1
    rows = []
    for number in dict.fromkeys([*(pieces[2::2] if is_listed else ()), *pieces[1:], pieces[0]]):
        own = [at for at in range(1, len(pieces)) if pieces[at] == number]
        is_other = is_listed and pieces[1] == number and bool(cuts or subject.is_text)
        earned, odds_part = list(pairs)[number]
        rows.append(
            ForeignRow(
                place,
                earned,
                intervals=() if subject.is_text or is_other else _intervals(cuts, own),
                levels=tuple(cuts[at // 2 - 1] for at in own if subject.is_text and not is_other),
                missing=pieces[0] == number,
                other=is_other,
                log_odds=odds_part if odds else None,
            )
        )
    return rows


def _intervals(cuts: Sequence[float], pieces: Sequence[int]) -> tuple[Interval, ...]:
    """An even piece is a cut, and an odd one lies between two."""
    edges, own = [-math.inf, *cuts, math.inf], set(pieces)
    firsts = [at for at in pieces if at - 1 not in own]
    lasts = [at for at in pieces if at + 1 not in own]
    return tuple(
        Interval(edges[first // 2], edges[(last + 1) // 2], first % 2 == 0, last % 2 == 0)
        for first, last in zip(firsts, lasts, strict=True)
    )
