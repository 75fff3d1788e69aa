"""A scorecard as `scorecard.csv` for programs, and as a workbook for people."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from bmaforest.evaluation.evaluation import Evaluation
from bmaforest.model.description import card_table
from bmaforest.reporting.card_workbook import card_workbook
from bmaforest.reporting.findings.card import printed_card
from bmaforest.tables.writing import write_chunks


def card_files(evaluation: Evaluation) -> dict[str, bytes]:
    """By their names. A model without a card has none."""
    if (card := printed_card(evaluation.model, evaluation.rows)) is None:
        return {}
    return {
        "scorecard.csv": _csv(card_table(evaluation.model)),
        "scorecard.xlsx": card_workbook(evaluation, card),
    }


def _csv(table: pd.DataFrame) -> bytes:
    with TemporaryDirectory() as folder:
        write_chunks([table], path := Path(folder, "scorecard.csv"))
        return path.read_bytes()
