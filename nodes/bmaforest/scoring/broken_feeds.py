"""Refusing a batch in which an input is clearly broken: empty, in another unit, or recoded.

Clean batches are seldom random samples. They are sorted, or come from one branch or one day, so
every test here asks for a fault in most rows, and for far more than chance would explain.
"""

import math
from bisect import bisect_right
from collections.abc import Mapping
from typing import Literal, NamedTuple

from scipy.special import rel_entr

from bmaforest.errors import InputError
from bmaforest.scoring.feed_checks import FeedCheck, FeedCounts, span_text
from bmaforest.tables.names import quoted

FEWEST_ROWS = 10
# From this many values, a batch is no longer taken for the far end of a sorted table.
_MANY_VALUES = 100
# Any fault may be this common in clean rows, even if training had none.
_LEAST_USUAL_SHARE = 0.02
_BY_CHANCE = 1e-6
_MOST_NAMED = 5


class Breakage(NamedTuple):
    """`words` follow the input's name: "is empty in …"."""

    kind: Literal["empty", "units", "levels"]
    words: str


def broken_inputs(check: FeedCheck, counts: FeedCounts) -> dict[int, Breakage]:
    """By position in `schema.inputs`."""
    if counts.rows < FEWEST_ROWS:
        return {}
    found = {}
    for source in check.sources:
        for test in (_empty, _recoded, _out_of_range, _rescaled):
            if breakage := test(check, counts, source):
                found[source] = breakage
                break
    return found


def refusal(broken: Mapping[str, Breakage], how_to_accept: str) -> InputError:
    """`how_to_accept` is the caller's way of saying so, with {} for a column's name."""
    faults = [f"{quoted(name)} {breakage.words}." for name, breakage in broken.items()]
    if len(faults) > _MOST_NAMED:
        faults[_MOST_NAMED:] = [
            f"Also broken: {', '.join(map(quoted, list(broken)[_MOST_NAMED:]))}."
        ]
    cure = how_to_accept.format(next(iter(broken)))
    return InputError(
        f"The feed looks broken, so nothing was scored. {' '.join(faults)} Mend the table. "
        f"If the values are right, give {cure}{', and so for each' if len(broken) > 1 else ''}."
    )


def _is_clear(faulty: int, rows: int, usual: float) -> bool:
    """Whether most of the rows that should be sound are not, beyond chance (Chernoff's bound).

    Neighbouring rows resemble each other, so n of them count as √(10 n) independent ones.
    """
    usual = max(usual, _LEAST_USUAL_SHARE)
    if rows == 0 or (share := faulty / rows) <= (1 + usual) / 2:
        return False
    divergence = rel_entr(share, usual) + rel_entr(1 - share, 1 - usual)
    return bool(min(rows, math.sqrt(FEWEST_ROWS * rows)) * divergence > -math.log(_BY_CHANCE))


def _empty(check: FeedCheck, counts: FeedCounts, source: int) -> Breakage | None:
    rows, infinite = counts.rows, counts.infinite[source]
    gaps = counts.missing[source] + infinite
    words = f"is {'empty or infinite' if infinite else 'empty'} in {_share(gaps, rows, 'rows')}"
    if source not in check.bins:
        return Breakage("empty", words) if gaps == rows >= _MANY_VALUES else None
    usual = check.bins[source].shares[-1]
    # Whatever the order of the rows, it takes a very long run to explain no value at all.
    is_blank = gaps == rows >= _MANY_VALUES and usual**rows < _BY_CHANCE**2
    if is_blank or _is_clear(gaps, rows, usual):
        return Breakage("empty", f"{words}, against {usual:.0%} in training")
    return None


def _recoded(check: FeedCheck, counts: FeedCounts, source: int) -> Breakage | None:
    if not (unseen := counts.unseen[source]):
        return None
    column = check.schema.inputs[source]
    if source in check.bins:
        # As many rows as had a rare level in training may have a new one.
        *levels, _ = shares = check.bins[source].shares
        usual = max(shares[len(column.levels)], column.unlisted_share) / (sum(levels) or 1)
    else:
        usual = float(column.code_count > len(column.levels))
    values = counts.rows - counts.missing[source]
    if not _is_clear(unseen, values, usual):
        return None
    return Breakage("levels", f"has an unseen level in {_share(unseen, values, 'filled rows')}")


def _out_of_range(check: FeedCheck, counts: FeedCounts, source: int) -> Breakage | None:
    if not (outside := counts.outside[source]):
        return None
    # Zeros stay zeros in any unit, and may be most of a column.
    values = max(counts.nonzero[source], outside)
    if outside < 0.9 * values or not _is_clear(outside, values, 0.2):
        values = counts.filled[source]
    if not _is_clear(outside, values, 0):
        return None
    span = span_text(check.schema.inputs[source], *counts.extremes[source])
    return Breakage(
        "units",
        f"is far out of range in {_share(outside, counts.rows, 'rows')} "
        f"({span}; {check.training_text(source)})",
    )


def _rescaled(check: FeedCheck, counts: FeedCounts, source: int) -> Breakage | None:
    values = counts.positive[source]
    least, greatest = counts.ranges.get(source, (0, 0))
    # One value throughout is a default or a what-if, and no change of unit.
    is_many = values >= _MANY_VALUES and least < greatest
    lower = (counts.small if is_many else counts.tiny)[source]
    higher = (counts.big if is_many else counts.huge)[source]
    is_shrunk = is_many and source in check.shrunk(counts)
    if not (lower or higher or is_shrunk):
        return None
    edges, shares = check.bins[source].edges, check.bins[source].shares
    positive = shares[bisect_right(edges, 0) : len(edges) + 1]
    # The outer bins hold these values and many more, so a third of their share is ample.
    lowest, highest = (share / 3 / (sum(positive) or 1) for share in (positive[0], positive[-1]))
    # Where positive values are few, a handful of sentinels would be most of them.
    least_rows = min(0.9 * values, counts.filled[source] / 2)
    if is_shrunk or (lower >= least_rows and _is_clear(lower, values, lowest)):
        size = "smaller"
    elif higher >= least_rows and _is_clear(higher, values, highest):
        size = "larger"
    else:
        return None
    span = span_text(check.schema.inputs[source], least, greatest)
    return Breakage(
        "units",
        f"has far {size} values than in training, as if in another unit "
        f"({span}; {check.deciles_text(source)})",
    )


def _share(some: int, every: int, noun: str) -> str:
    return f"all {every:,} {noun}" if some == every else f"{some:,} of {every:,} {noun}"
