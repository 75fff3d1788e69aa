"""What the page shows, as plain values. It draws them, and works nothing out."""

import math
from typing import Any

import numpy as np

from bmaforest.evaluation.screening import Candidate
from bmaforest.model.bin_words import OTHER_LEVELS, bin_words, range_words
from bmaforest.model.card import Bin, Characteristic
from bmaforest.model.rules import value_text
from bmaforest.presets.scorecard.attributes import bin_of
from bmaforest.presets.scorecard.bins import totals
from bmaforest.presets.scorecard.thin_rows import is_thin
from bmaforest.tables.schema import RARE_LEVELS, Input
from bmaforest.workbench.bench import Bench, Draft
from bmaforest.workbench.changes import value_in

Values = dict[str, Any]


def card_view(bench: Bench, draft: Draft) -> Values:
    """The figures, the list of candidates, and the whole card."""
    target, card, edited = bench.data.schema.target, draft.card, _edited(bench, draft)
    rows = [_characteristic(bench, draft, one) for one in card.characteristics]
    flagged = {one["name"] for one in rows if one["cautions"]}
    return {
        "event": f"{target.name} = {target.classes[-1]}",
        "favours_event": card.scaling.favours_event,
        "training_rows": len(bench.data),
        "test_rows": bench.test_rows,
        "max_rows": bench.settings.scorecard.max_rows,
        "figures": _figures(draft),
        "automatic": _figures(bench.automatic),
        "candidates": [
            _candidate(one, draft, one.name in edited, one.name in flagged)
            for one in bench.candidates
        ],
        "characteristics": rows,
        "cautions": [one.words for one in draft.cautions if not one.characteristic],
    }


def input_view(bench: Bench, draft: Draft, name: str) -> Values | None:
    """One input's fine classes, each with its row of the card. None if it is not an input."""
    if (source := bench.names.find(name)) is None:
        return None
    parted, fine = draft.partition, draft.partition.fine[source]
    slots, column = fine.slots, fine.slots.column
    given = draft.edits.columns[column.name]
    own = next((it for it in draft.card.characteristics if it.inputs == (source,)), None)
    by_slot = own.lookup([slots]).tolist() if own and given.in_card else [None] * len(slots)
    by_class = (np.where(parted.data.y == y, parted.data.weight, 0) for y in (0, 1))
    counts = np.array([totals(parted.rows.slots[source], it, len(slots)) for it in by_class])
    population = counts * np.array(draft.prior_factors or (1.0, 1.0))[:, np.newaxis]
    edges = (*column.levels, RARE_LEVELS)[: column.code_count] or _cut_texts(column, slots.cuts)
    names = (*edges, *[None] * (slots.ordinary - len(edges)))
    names += (*map(column.code_text, column.special_codes), None)
    classes = [
        {
            "label": _class_label(column, bin_of(slots, np.array([slot]))),
            "value": names[slot],
            "is_apart": slot >= slots.ordinary,
            "rows": counts[:, slot].sum(),
            "rate": population[1, slot] / size if (size := population[:, slot].sum()) else None,
            "row": by_slot[slot],
        }
        for slot in range(len(slots))
    ]
    return {
        "name": column.name,
        "label": column.label,
        "is_ordered": fine.is_ordered,
        "has_levels": bool(column.code_count),
        "shape": given.shape,
        "is_monotone": bool(column.monotone),
        "reason": given.edit_reason or "",
        "classes": classes,
        "rate": population[1].sum() / population.sum(),
    }


def _figures(draft: Draft) -> Values:
    figures, card = draft.figures, draft.card
    return {
        "gini": figures and figures.gini,
        "loss": figures and figures.loss,
        "rows": card.row_count,
        "characteristics": len(card.characteristics),
    }


def _edited(bench: Bench, draft: Draft) -> set[str]:
    """An input that is out of both cards keeps its bins for its return, but is not edited."""
    now, automatic = draft.edits.columns, bench.automatic.edits.columns
    differing = draft.edits.differing(bench.automatic.edits)
    return {name for name in differing if now[name].in_card or automatic[name].in_card}


def _candidate(one: Candidate, draft: Draft, is_edited: bool, is_flagged: bool) -> Values:
    given = draft.edits.columns.get(one.name)
    figures = ("information_value", "gini", "missing", "correlation")
    return {
        "name": one.name,
        "correlate": one.correlate,
        **{key: None if math.isnan(it := getattr(one, key)) else it for key in figures},
        "set_aside": one.why if given is None else "",
        "in_card": bool(given and given.in_card),
        "is_edited": is_edited,
        "is_flagged": is_flagged,
    }


def _characteristic(bench: Bench, draft: Draft, one: Characteristic) -> Values:
    column, is_pair = bench.data.schema.inputs[one.inputs[0]], len(one.inputs) == 2
    found = [it for it in draft.cautions if it.characteristic == one.name]
    reversed_rows = {row for it in found if it.kind == "reversal" for row in it.rows}
    shares = np.array([row.rows for row in one.attributes]) / draft.partition.data.weight.sum()
    is_apart = np.array([not (row.bins[0].range or row.bins[0].levels) for row in one.attributes])
    thin = np.where(
        is_apart, is_thin(shares, draft.partition), shares < draft.partition.least_share
    )
    thin &= not is_pair
    words = [it.words for it in found]
    words += [
        f"The row {row.label!r} is thin: it holds {row.rows:,.0f} training rows, of which "
        f"{row.events:,.0f} are events."
        for row, is_so in zip(one.attributes, thin, strict=True)
        if is_so and row.rows and not row.is_neutral and not row.override
    ]
    rows = [
        {
            "label": row.label,
            "range": row.bins[0].range and range_words(column, row.bins[0].range),
            "value": None if (it := value_in(column, row.bins[0])) is None else str(it),
            "points": row.points,
            "lead": row.points - one.mean_points,
            "rows": row.rows,
            "share": row.share,
            "rate": row.event_rate,
            "woe": row.woe,
            "is_thin": bool(thin[at]),
            "is_neutral": row.is_neutral,
            "is_reversed": at in reversed_rows,
            "override": row.override and vars(row.override),
        }
        for at, row in enumerate(one.attributes)
    ]
    return {
        "name": one.name,
        "is_pair": is_pair,
        "inputs": [bench.names.names[source] for source in one.inputs],
        "information_value": one.information_value,
        "rows": rows,
        "cautions": words,
    }


def _cut_texts(column: Input, cuts: tuple[float, ...]) -> tuple[str, ...]:
    return tuple(value_text(column, cut) for cut in cuts)


def _class_label(column: Input, held: Bin) -> str:
    """A level stands alone here, so it needs quotes only if it reads as the card's own words."""
    words = bin_words(column, held)
    is_level = held.levels and words != OTHER_LEVELS and words.startswith('"')
    return column.levels[held.levels[0]] if is_level else words
