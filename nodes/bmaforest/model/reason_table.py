"""Which reason each input's contribution is given under, and what a card's are measured against."""

from dataclasses import dataclass
from typing import Literal

from bmaforest.arrays import Integers
from bmaforest.model.card import Bin
from bmaforest.settings.reasons import Reference
from bmaforest.tables.schema import Schema


@dataclass(frozen=True)
class Reason:
    text: str
    code: str = ""


@dataclass(frozen=True)
class InputReasons:
    """Reasons by their position in `ReasonTable.reasons`.

    source: the input's position in `schema.inputs`.
    by_bin: the first of these bins that holds the value gives the reason; otherwise it is `usual`.
    """

    source: int
    usual: int
    by_bin: tuple[tuple[Bin, int], ...] = ()


@dataclass(frozen=True)
class ReasonTable:
    """inputs: one for each input that the model uses, in the schema's order.
    reference_points: for a card, what the `reference` gets on each characteristic, to a tenth.
        An imported card may have "stated" them.
    """

    reasons: tuple[Reason, ...]
    inputs: tuple[InputReasons, ...]
    reference: Reference | Literal["stated"] = "average"
    reference_points: tuple[float, ...] = ()

    @property
    def has_codes(self) -> bool:
        return any(reason.code for reason in self.reasons)


def input_names_as_reasons(schema: Schema, used: Integers) -> ReasonTable:
    """The table of a model that was given no wording."""
    sources = used.tolist()
    return ReasonTable(
        tuple(Reason(schema.inputs[source].name) for source in sources),
        tuple(InputReasons(source, position) for position, source in enumerate(sources)),
    )
