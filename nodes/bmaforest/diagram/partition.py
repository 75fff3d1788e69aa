"""The Data Partition box (the paper's Figure 2): training rows and validation rows.

Beyond the paper: copies and rows that share an ID stay together, a table of counts is divided by
cases, and with a time the latest periods validate.
"""

from dataclasses import dataclass, replace

import numpy as np

from bmaforest.arrays import Flags
from bmaforest.growing.scikit import Ranked, rank_features
from bmaforest.settings import Settings
from bmaforest.statistics.seeds import stream
from bmaforest.tables.dataset import Dataset


@dataclass(frozen=True, eq=False)
class Partition:
    """is_validation: by row of the table. ranked: the training rows, as the grower reads them."""

    is_validation: Flags
    training: Dataset
    validation: Dataset
    ranked: Ranked


def partition_rows(data: Dataset, settings: Settings) -> Partition:
    """Set validation rows aside, unless the table marks its own."""
    if (mean_weight := data.mean_weight) < 1 - 1e-9:
        # Such weights are not frequencies, and would make leaf sizes and ln(n) meaningless.
        data = replace(data, weight=data.weight / mean_weight)
    is_validation = data.validates
    if is_validation is None:
        share = settings.paper.validation_share
        is_validation = data.hold_out(share, stream(settings.seed, "validation"))
    training = data.take(np.logical_not(is_validation))
    # A table of one row per class has none to spare.
    validation = data.take(is_validation) if is_validation.any() else training
    return Partition(is_validation, training, validation, rank_features(training))
