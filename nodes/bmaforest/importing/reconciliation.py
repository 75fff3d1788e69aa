"""Holding an imported model's scores against those from production, row by row."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags, Floats
from bmaforest.errors import InputError
from bmaforest.model.contents import Contents
from bmaforest.phrases import counted, listed
from bmaforest.scoring import columns
from bmaforest.scoring.chunks import Scorer
from bmaforest.tables.names import Names, name_key, quoted, row_name
from bmaforest.tables.table import Table

_MOST_DECIMALS, _NAMED_ROWS = 9, 3


def reconcile(model: Contents, table: Table, column: str, rounding: str = "") -> str:
    """A sentence if every row agrees, as far as the column's digits tell. Otherwise an error."""
    cells = table.frame.iloc[:, Names(table.frame.columns).require(column, "--reconcile")]
    theirs = table.numbers(cells, model.schema.decimal)
    if not (is_scored := np.isfinite(theirs)).any():
        raise InputError(
            f"Column {quoted(column)} (from --reconcile) holds no score. Name another."
        )
    table, theirs, scorer = table.take(is_scored), theirs[is_scored], Scorer(model)
    chunks = [scorer(piece) for piece in scorer.pieces(table)]
    scores = pd.concat([chunk.scores for chunk in chunks])
    name = _counterpart(model, scores, column, theirs)
    ours = scores[name].to_numpy(np.float64)
    decimals = next((d for d in range(_MOST_DECIMALS) if _has_decimals(theirs, d)), _MOST_DECIMALS)
    if name != columns.POINTS and model.schema.target.classes and decimals < 2:
        raise InputError(
            f"Column {quoted(column)} (from --reconcile) holds no probability. Name another."
        )
    differs = _differs(ours, theirs, decimals)
    if not differs.any():
        exact = not _differs(ours, theirs, _MOST_DECIMALS).any()
        digits = "" if exact else f", to its {counted(decimals, 'decimal')}"
        rest = (
            f" {counted(int((~is_scored).sum()), 'other row')} had no score."
            if not is_scored.all()
            else ""
        )
        rows = counted(len(ours), "row")
        return f"Reconciled: {name} equals {quoted(column)} in all {rows}{digits}.{rest}"

    gaps = (ours - theirs)[differs]
    examples = [
        f"{row_name(table.frame, at)} has {ours[at]:.10g} against {theirs[at]:.10g}"
        for at in np.flatnonzero(differs)[:_NAMED_ROWS]
    ]
    x = np.vstack([chunk.encoded.x for chunk in chunks])
    where = _where(model, table, scores, x, differs, gaps, decimals)
    raise InputError(
        f"No model was written: {name} differs from {quoted(column)} in {differs.sum():,} of "
        f"{counted(len(ours), 'row')}, by up to {np.abs(gaps).max():.4g}. {where} For example, "
        f"{listed(examples)}. {rounding or 'Correct the source, or the column.'}"
    )


def _counterpart(model: Contents, scores: pd.DataFrame, column: str, theirs: Floats) -> str:
    """The column of the same name; or else the points, or the event's probability."""
    predictions = columns.prediction_columns(model.schema.target)
    for name in (*predictions, columns.POINTS):
        # SAS spells the class 0.00 as 0_00.
        if name in scores and re.fullmatch(f"{re.escape(name_key(name))}(_0+)?", name_key(column)):
            return name
    is_probability = bool(((theirs >= 0) & (theirs <= 1)).all())
    return columns.POINTS if model.card and not is_probability else predictions[-1]


def _has_decimals(values: Floats, decimals: int) -> bool:
    return bool(np.allclose(values, values.round(decimals), rtol=1e-13, atol=0))


@np.errstate(over="ignore")
def _differs(ours: Floats, theirs: Floats, decimals: int) -> Flags:
    was_single = decimals > 4 and np.array_equal(theirs, theirs.astype(np.float32))
    allowed = 0.5 / 10**decimals + np.abs(theirs) * (2e-7 if was_single else 1e-10) + 1e-9
    return ~(np.abs(ours - theirs) <= allowed)


def _where(
    model: Contents,
    table: Table,
    scores: pd.DataFrame,
    x: Floats,
    differs: Flags,
    gaps: Floats,
    decimals: int,
) -> str:
    if differs.all() and np.ptp(gaps) <= 1.1 / 10**decimals and np.ptp(gaps) < abs(gaps.mean()):
        return f"Every row is off by about {gaps.mean():+.4g}, as if the base differed."
    faulty = []
    for name in (
        columns.points_column(it.name) for it in (model.card.characteristics if model.card else ())
    ):
        if (cells := table.column(name)) is not None:
            rows = _differs(scores[name].to_numpy(np.float64), table.numbers(cells), decimals)
            faulty += [f"{name} in {counted(int(rows.sum()), 'row')}"] if rows.any() else []
    if faulty:
        return f"The parts that differ are {listed(faulty)}."

    def overlap(rows: Flags) -> float:
        return float((rows & differs).sum() / (rows | differs).sum())

    words, rows = max(
        _sets_of_rows(model, x, differs), key=lambda one: overlap(one[1]), default=("", ~differs)
    )
    if differs.mean() > 0.9 or overlap(rows) < 0.2:
        return "No one bin or level explains it."
    return f"Of the {rows.sum():,} where {words}, {(rows & differs).sum():,} differ."


def _sets_of_rows(model: Contents, x: Floats, differs: Flags) -> Iterator[tuple[str, Flags]]:
    """Places where a source may be wrong: a bin, the edge of one, a level, missing values."""
    at_cuts: list[tuple[str, Flags]] = []
    for one in model.card.characteristics if model.card else ():
        held = one.attribute_of(model.schema, x)
        for at in np.unique(held[differs]):
            yield f"{one.name} is {quoted(one.attributes[at].label)}", held == at
        for slots in one.slots(model.schema):
            for cut in slots.cuts:
                spelt = f"{cut:z.8f}".rstrip("0").rstrip(".")
                words = f"{slots.column.name} {spelt}"
                yield (
                    f"{slots.column.name} is at the cut {spelt}",
                    (at_cut := np.abs(x[:, slots.source] - cut) <= 0.005),
                )
                at_cuts += [(words, at_cut)] if differs[at_cut].any() else []
    if len(at_cuts) > 1:
        yield (
            f"a value is at a cut ({listed([words for words, _ in at_cuts], 3)})",
            np.any([rows for _, rows in at_cuts], axis=0),
        )
    for source in model.inputs_used.tolist():
        column, values = model.schema.inputs[source], x[:, source]
        yield f"{column.name} is missing", np.isnan(values)
        for code, level in enumerate(column.levels):
            yield f"{column.name} is {quoted(level)}", values == code
