"""A scorecard as `scorecard.csv` for programs, and as a workbook for people."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from bmaforest.evaluation.evaluation import Evaluation
from bmaforest.reporting.card_workbook import card_workbook
from bmaforest.reporting.findings.card import PrintedCard, printed_card
from bmaforest.tables.writing import write_chunks


def card_files(evaluation: Evaluation) -> dict[str, bytes]:
    """By their names. A model without a card has none."""
    if (card := printed_card(evaluation.model, evaluation.rows)) is None:
        return {}
    return {"scorecard.csv": _csv(card), "scorecard.xlsx": card_workbook(evaluation, card)}


def _csv(card: PrintedCard) -> bytes:
    table = pd.DataFrame(
        [
            (one.characteristic.name, row.label, row.points, row.rows, row.event_rate, row.woe)
            for one in card.characteristics
            for row in one.characteristic.attributes
        ],
        columns=["characteristic", "attribute", "points", "rows", "event_rate", "woe"],
    )
    with TemporaryDirectory() as folder:
        write_chunks([table], path := Path(folder, "scorecard.csv"))
        return path.read_bytes()
