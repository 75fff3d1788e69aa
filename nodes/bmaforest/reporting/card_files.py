"""A scorecard as `scorecard.csv` for programs, and as a workbook for people."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from bmaforest.evaluation.held_out import held_out
from bmaforest.reporting.card_workbook import card_workbook
from bmaforest.reporting.findings.card import PrintedCard, printed_card
from bmaforest.tables.writing import write_chunks
from bmaforest.training.record import TrainingRun


def card_files(run: TrainingRun) -> dict[str, bytes]:
    """By their names. A model without a card has none."""
    if (card := printed_card(run.model, judged := held_out(run))) is None:
        return {}
    return {"scorecard.csv": _csv(card), "scorecard.xlsx": card_workbook(run, card, judged)}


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
