"""A card that we exported. Its record gives the bins, and what people see gives the points."""

import math
from dataclasses import replace

from bmaforest.errors import InputError
from bmaforest.importing.points_table import PointsTable
from bmaforest.model.card import Characteristic, SetByHand
from bmaforest.model.card_forest import MAX_POINTS, with_points_of
from bmaforest.model.card_record import RECORD_NAME
from bmaforest.model.contents import Contents
from bmaforest.reporting.pages.formats import visible
from bmaforest.tables.cells.values import plain_text
from bmaforest.tables.names import quoted
from bmaforest.tables.sources.text_rows import PADDING

_EDITED = "Changed in the imported workbook"


def with_points_in(model: Contents, table: PointsTable) -> Contents:
    """With the points that the workbook's first sheet shows now."""
    assert model.card is not None
    unclaimed = {
        (_as_shown(name), _as_shown(line.label)): line
        for name, lines in table.lines.items()
        for line in lines
    }

    def edited(one: Characteristic) -> Characteristic:
        attributes = []
        for row in one.attributes:
            line = unclaimed.pop((_as_shown(one.name), _as_shown(row.label)), None)
            if line is None or abs(line.points) > MAX_POINTS:
                raise _other_bins(f"It has no row {quoted(row.label)} of {quoted(one.name)}")
            points = int(line.points) if line.points.is_integer() else line.points
            fitted = row.override.fitted_points if row.override else row.points
            changed = replace(row, points=points, override=SetByHand(fitted, _EDITED))
            attributes.append(row if math.isclose(points, row.points, rel_tol=1e-12) else changed)
        return replace(one, attributes=tuple(attributes))

    card = replace(model.card, characteristics=tuple(map(edited, model.card.characteristics)))
    if sum(map(len, table.lines.values())) > card.row_count:
        raise _other_bins("It has more rows than the card that was exported")
    references = (
        round(reference + new.mean_points - old.mean_points, 1)
        if model.reason_table.reference != "best"
        else reference
        + (
            new.points.min() - old.points.min()
            if card.more_is_worse
            else new.points.max() - old.points.max()
        )
        for reference, old, new in zip(
            model.reason_table.reference_points,
            model.card.characteristics,
            card.characteristics,
            strict=True,
        )
    )
    if card == model.card:
        return model
    return replace(
        model,
        card=card,
        forest=with_points_of(model.forest, card, model.schema),
        reasons=replace(model.reason_table, reference_points=tuple(map(float, references))),
    )


def _as_shown(text: str) -> str:
    return " ".join(plain_text(visible(text)).split()).strip(PADDING)


def _other_bins(fault: str) -> InputError:
    return InputError(
        f"{fault}. Only points may be changed. To import other bins, delete the sheet "
        f"{RECORD_NAME!r} and state the scaling in --config."
    )
