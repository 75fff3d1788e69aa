"""What the shared part of the export must know about the language that is printed."""

from dataclasses import dataclass
from typing import Literal

from bmaforest.export.names import NameRules

Lack = Literal[
    "%",
    "tanh",
    "nullif",
    "coalesce",
    "infinity",
    # Its `least` and `greatest` are missing if any argument is.
    "skipping extremes",
    # A case is a statement, and cannot stand within a formula.
    "inner case",
    # A result too small for a float is an error, and not 0.
    "underflow",
    # Its trees take a level's code, and not a label that people can read.
    "labels",
]


@dataclass(frozen=True)
class Language:
    """`max_leaves` counts a leaf each time that the code spells it out.

    lacks: what `Lowering` must say in other words.
    max_terms: the most arguments of one sum, condition or function.
    was_run: whether our tests run the code in the real thing.
    """

    title: str
    max_leaves: int
    names: NameRules
    lacks: tuple[Lack, ...] = ()
    max_terms: int = 100
    was_run: bool = True
