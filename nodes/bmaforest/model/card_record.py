"""A card's exact bins, scaling and policy as text. Its workbook and PMML carry it."""

import hashlib
import json
import re
from dataclasses import fields, make_dataclass, replace
from typing import Any, get_type_hints
from xml.etree.ElementTree import Element

import numpy as np
from pydantic import TypeAdapter

from bmaforest.errors import InputError
from bmaforest.model.card import Card, Characteristic
from bmaforest.model.card_forest import MAX_CARD_ROWS, card_forest, is_sound
from bmaforest.model.contents import Contents, Origin
from bmaforest.model.integrity import check_contents, require
from bmaforest.model.link import Link

# What names the record: a sheet of the workbook, and an Extension of the PMML.
RECORD_NAME = "For import"
_PARTS = ("schema", "card", "reasons", "decisions", "grades", "rules")
_TYPES = get_type_hints(Contents)
_Record = make_dataclass(
    "_Record",
    [
        *((it.name, _TYPES[it.name], it.default) for it in fields(Contents) if it.name in _PARTS),
        ("link", Link | None, None),
    ],
)
_JSON: TypeAdapter[Any] = TypeAdapter(_Record)


def card_record(model: Contents) -> str:
    """It holds no count of training rows, and no decision that needs a second model."""
    assert model.card is not None
    parts = {it.name: getattr(model, it.name) for it in fields(Contents) if it.name in _PARTS}
    if model.amount_forest is not None and model.decisions is not None:
        plain = replace(model.decisions, profit=None, amounts=())
        parts |= {"decisions": plain} if plain.cutoff is not None else {"decisions": None}
    parts["card"] = _without_counts(model.card)
    link = None if model.card.intercept is None else model.forest.link
    record = _JSON.dump_python(_Record(**parts, link=link), mode="json", exclude_defaults=True)
    # Without blanks or other letters than ASCII's, no spreadsheet or XML reader alters it.
    return (
        json.dumps(record, separators=(",", ":")).replace(" ", r"\u0020").replace("_x", r"\u005fx")
    )


def recorded_model(text: str, origin: Origin) -> Contents:
    try:
        parts = vars(_JSON.validate_json(text))
        link, card, schema = parts.pop("link"), parts["card"], parts["schema"]
        require(card and 0 < card.row_count <= MAX_CARD_ROWS, "it has no card")
        require(all(is_sound(one, schema) for one in card.characteristics), "its bins are wrong")
        forest = card_forest(card, schema, np.empty((0, len(schema.features))), np.empty(0))
        model = Contents(forest=replace(forest, link=link or forest.link), origin=origin, **parts)
        check_contents(model)
    except (ValueError, ArithmeticError) as error:
        cause = f": {error}" if isinstance(error, InputError) else ""
        raise InputError(
            f"Its record {RECORD_NAME!r} is damaged{cause}. Export it again."
        ) from None
    return model


def _without_counts(card: Card) -> Card:
    def bare(one: Characteristic) -> Characteristic:
        rows = (
            replace(row, rows=0.0, events=0.0, event_rate=None, woe=0.0) for row in one.attributes
        )
        return replace(one, attributes=tuple(rows))

    return replace(card, characteristics=tuple(map(bare, card.characteristics)))


def document_digest(root: Element) -> str:
    """Of all that decides a PMML document's scores, to tell whether its record still does."""
    digest = hashlib.sha256()
    for element in (it for part in root if not part.tag.endswith("Header") for it in part.iter()):
        values = sorted(value for key, value in element.attrib.items() if key.isalnum())
        name = re.split("[}:]", element.tag)[-1]
        digest.update(json.dumps([name, values, (element.text or "").strip()]).encode())
    return digest.hexdigest()[:32]
