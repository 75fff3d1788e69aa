"""Telling of the cells that a model does not know: unseen levels and infinite values."""

import warnings
from collections import Counter

import numpy as np

from bmaforest.errors import DataWarning
from bmaforest.phrases import counted, listed
from bmaforest.tables.encoder import Encoded
from bmaforest.tables.names import quoted


def count_faults(encoded: Encoded) -> tuple[Counter[str], Counter[str]]:
    """The rows with an unseen level, and those with an infinite value, by input."""
    unseen, infinite = (
        +Counter({name: int(np.count_nonzero(rows)) for name, rows in by_input.items()})
        for by_input in (encoded.unseen_by_input, encoded.infinite_by_input)
    )
    return unseen, infinite


def describe_faults(unseen: Counter[str], infinite: Counter[str]) -> list[str]:
    """A sentence for each kind of fault that occurred."""
    sentences = []
    kinds = {
        "Unseen levels were scored as rare ones, or else as missing": unseen,
        "Infinite values were scored as missing": infinite,
    }
    for fault, counts in kinds.items():
        parts = [f"{quoted(name)} in {counted(rows, 'row')}" for name, rows in counts.most_common()]
        if parts:
            sentences.append(f"{fault}: {listed(parts, 8)}.")
    return sentences


def warn_of_faults(encoded: Encoded) -> None:
    """One counted DataWarning, if any row had an unseen level or an infinite value."""
    if encoded.unseen.any() or encoded.infinite_by_input:
        warnings.warn(" ".join(describe_faults(*count_faults(encoded))), DataWarning, stacklevel=3)
