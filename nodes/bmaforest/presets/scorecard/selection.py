"""The selection box: the inputs and pairs that matter to the reference model, with their shapes."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import expit

from bmaforest.arrays import Floats
from bmaforest.presets.scorecard.bins import FineClasses, Grouping, Rows, totals
from bmaforest.presets.scorecard.pairs import best_table, side_of
from bmaforest.presets.scorecard.partition import CardPartition, thinned
from bmaforest.presets.scorecard.search import Candidate, search
from bmaforest.presets.scorecard.shapes import simplest_shape
from bmaforest.presets.scorecard.smooth import (
    Smooth,
    Term,
    chance_of_effect,
    fit_smooth,
    input_term,
    pair_term,
)
from bmaforest.settings import Settings
from bmaforest.settings.scorecard import ScorecardSettings, Shape

# A wider table is screened, in two rounds of half as many.
_MOST_INPUTS = 100
_MOST_SLOTS = 2_500
_SEARCH_ROWS = 30_000
_PAIRED_INPUTS = 16
_TRIED_FOR_A_PAIR = 4
_SHARE_FOR_PAIRS = 0.75
# Noise would add little to the loss, but it would be printed, and given as a reason.
LEAST_CHANCE = 0.7


@dataclass(frozen=True, eq=False)
class Selection:
    """candidates: the weightiest first. curvature: of the loss, by row of their sample.

    chances: of an effect, by the position of each input that the reference model holds.
    """

    candidates: list[Candidate]
    curvature: Floats
    chances: dict[int, float]


def select(partition: CardPartition, branches: range, settings: Settings) -> list[Selection]:
    return [
        _select(partition, branch, settings.scorecard)
        for branch in branches
        if branch <= len(partition.folds)
    ]


def searched_bins(
    partition: CardPartition, settings: Settings, known: Smooth | None = None
) -> list[Grouping]:
    """The selection and the search of the first branch alone, which makes the card.

    known: the reference model of the card's inputs, if the settings say which those are.
    """
    found = _select(partition, 0, settings.scorecard, known)
    limits = settings.scorecard.row_limit, partition.least_share
    return search(found.candidates, found.curvature, *limits)


def _select(
    partition: CardPartition, branch: int, settings: ScorecardSettings, known: Smooth | None = None
) -> Selection:
    rows = partition.rows_of(branch)
    inputs, left_out = _screened(partition.fine, rows)
    sources: list[FineClasses | Grouping] = [*inputs, *partition.tables]
    terms = [input_term(one, rows) for one in inputs]
    terms += [pair_term(one, rows) for one in partition.tables]
    reference = known or fit_smooth(terms, rows, left_out)
    if settings.pairs > len(partition.tables):
        ranked = np.argsort(-_deviances(terms, reference, rows)[: len(inputs)], kind="stable")
        paired = [inputs[at] for at in ranked if not inputs[at].edits.has_order][:_PAIRED_INPUTS]
        if found := _find_pairs(partition, paired, rows, reference, settings):
            sources += found
            terms += [pair_term(one, rows) for one in found]
            reference = fit_smooth(terms, rows, left_out)

    curvature, deviances = reference.curvature(rows), _deviances(terms, reference, rows)
    chances = chance_of_effect(terms, reference, rows, left_out)
    sample = thinned(len(rows), _SEARCH_ROWS)
    candidates, slots = [], 0
    for at in np.argsort(-deviances, kind="stable"):
        source, term, curve = sources[at], terms[at], reference.curves[at]
        if isinstance(source, FineClasses):
            is_forced, shape = bool(source.edits.in_card), _shape(source, term, curve, curvature)
        else:
            is_forced, shape = source in partition.tables, source.shape
        slots += term.size
        if is_forced or (chances[at] > LEAST_CHANCE and slots <= _MOST_SLOTS):
            candidates.append(Candidate(source, shape, is_forced, term.cells[sample], curve))
    by_input = {one.slots.source: float(chances[at]) for at, one in enumerate(inputs)}
    return Selection(candidates, curvature[sample] * (len(rows) / len(sample)), by_input)


def _deviances(terms: list[Term], reference: Smooth, rows: Rows) -> Floats:
    """What each term's curve explains, if it stood alone."""
    curvature = reference.curvature(rows)
    weights = (totals(term.cells, curvature, term.size) for term in terms)
    return np.array([w @ np.square(c) for w, c in zip(weights, reference.curves, strict=True)])


def _shape(fine: FineClasses, term: Term, curve: Floats, curvature: Floats) -> Shape:
    if not fine.is_ordered:
        return "free"
    ordinary = slice(fine.slots.ordinary)
    weight = totals(term.cells, curvature, term.size)[ordinary] + 1e-9
    return fine.edits.shape or simplest_shape(curve[ordinary], weight)


def _screened(fine: list[FineClasses], rows: Rows) -> tuple[list[FineClasses], int]:
    """The inputs for the reference model, and how many were found too weak for it."""
    chosen = [one for one in fine if one.edits.in_card]
    waiting = [one for one in fine if one.edits.in_card is None and np.count_nonzero(one.share) > 1]
    if len(waiting) > _MOST_INPUTS:
        for _ in range(2):
            reference = fit_smooth([input_term(one, rows) for one in chosen], rows, len(waiting))
            gradient = rows.weight * (rows.y - expit(reference.log_odds))
            curvature = reference.curvature(rows)
            waiting.sort(key=lambda one: -_best_split(one, rows, gradient, curvature))
            chosen, waiting = chosen + waiting[: _MOST_INPUTS // 2], waiting[_MOST_INPUTS // 2 :]
    else:
        chosen, waiting = chosen + waiting, []
    return sorted(chosen, key=lambda one: one.slots.source), len(waiting)


def _best_split(fine: FineClasses, rows: Rows, gradient: Floats, curvature: Floats) -> float:
    """The largest score statistic of one slot against the rest, or of one cut."""
    cells, size = rows.slots[fine.slots.source], len(fine.slots)
    sums = np.array([totals(cells, gradient, size), totals(cells, curvature, size)])
    score, inside = np.hstack([sums, np.cumsum(sums, axis=1)]) if fine.is_ordered else sums
    return float(np.max(np.square(score) / (inside * (1 - inside / sums[1].sum()) + 4)))


def _find_pairs(
    partition: CardPartition,
    inputs: list[FineClasses],
    rows: Rows,
    reference: Smooth,
    settings: ScorecardSettings,
) -> list[Grouping]:
    """One by one, each on what those before it leave unexplained."""
    least_share, curvature = partition.least_share, reference.curvature(rows)
    by_row = (
        rows.weight * (rows.y - expit(reference.log_odds)),
        curvature,
        rows.weight / rows.weight.sum(),
    )
    most_cells = max(4, int(settings.max_rows * _SHARE_FOR_PAIRS / settings.pairs))
    sides = [
        side_of(one, rows, least_share) for one in sorted(inputs, key=lambda one: one.slots.source)
    ]
    taken = {table.inputs for table in partition.tables}
    waiting = [
        (a, b)
        for a, b in combinations(sides, 2)
        if (a.fine.slots.source, b.fine.slots.source) not in taken
    ]
    waiting.sort(key=lambda pair: -best_table(pair, by_row, most_cells, least_share, rough=True)[0])
    del waiting[_TRIED_FOR_A_PAIR * settings.pairs :]
    found: list[Grouping] = []
    while waiting and len(found) + len(taken) < settings.pairs:
        tried = [(*best_table(pair, by_row, most_cells, least_share), pair) for pair in waiting]
        tried.sort(key=lambda one: -one[0])
        if (table := tried[0][1]) is None:
            break
        found.append(table)
        waiting = [pair for *_, pair in tried[1:]]
        cells = table.cells(rows)
        step = totals(cells, by_row[0], table.row_count) / (
            totals(cells, curvature, table.row_count) + 1
        )
        by_row[0][:] -= curvature * step[cells]
    return found
