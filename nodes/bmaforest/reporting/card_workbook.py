"""What each sheet of a scorecard's workbook holds."""

from bmaforest.evaluation.evaluation import Evaluation
from bmaforest.evaluation.held_out import HeldOut
from bmaforest.model.card_record import RECORD_NAME, card_record
from bmaforest.reporting.findings.card import PrintedCard
from bmaforest.reporting.findings.reasons import reason_listing
from bmaforest.reporting.findings.stored_rule import sides_of
from bmaforest.reporting.pages.workbook import COUNT, DECIMAL, PERCENT, TEXT, WHOLE, Tab, workbook

_RECORD_WIDTH = 200
_TENTHS, _ODDS = "0.0", '#,##0.00" : 1"'


def card_workbook(evaluation: Evaluation, card: PrintedCard) -> bytes:
    return workbook(
        [
            _attributes(card),
            _characteristics(card),
            *_pairs(card),
            *_edits(evaluation),
            _bands(card, evaluation.rows),
            _cutoffs(evaluation),
            _reasons(evaluation),
            _about(evaluation, card),
            _record(evaluation),
        ]
    )


def _attributes(card: PrintedCard) -> Tab:
    return Tab(
        "Scorecard",
        {
            "Characteristic": TEXT,
            "Attribute": TEXT,
            "Points": WHOLE,
            "Rows": COUNT,
            "Share": PERCENT,
            "Events": COUNT,
            "Event rate": PERCENT,
            "Weight of evidence": DECIMAL,
        },
        [
            (
                *(one.characteristic.name, row.label, row.points, row.rows, row.share),
                *(row.events, row.event_rate, row.woe),
            )
            for one in card.characteristics
            for row in one.characteristic.attributes
        ],
        [card.scaling, f"{card.counts} {card.notes}"],
        bars=("Event rate",),
        is_grouped=True,
    )


def _characteristics(card: PrintedCard) -> Tab:
    rows = []
    for one in card.characteristics:
        own = one.characteristic
        spread = (own.points.min().item(), own.points.max().item(), own.mean_points, one.reference)
        rows.append((own.name, len(own.attributes), own.information_value, *spread, one.label))
    columns = {"Characteristic": TEXT, "Attributes": WHOLE, "Information value": DECIMAL}
    columns |= {"Fewest points": WHOLE, "Most points": WHOLE, "Mean points": _TENTHS}
    columns |= {"Reference points": _TENTHS, "Label": TEXT}
    return Tab("Characteristics", columns, rows, [card.reference], bars=("Information value",))


def _pairs(card: PrintedCard) -> list[Tab]:
    """A sheet is named by number, since Excel refuses many of the names that columns have."""
    grids = [one.grid for one in card.characteristics if one.grid]
    return [
        Tab(
            f"Pair {number}",
            {grid.down.name: TEXT} | {f"{grid.across.name}: {h}": WHOLE for h in grid.headings},
            [(label, *(cell.points for cell in cells)) for label, cells in grid.lines],
            [f"Points for {grid.down.name} with {grid.across.name}."],
        )
        for number, grid in enumerate(grids, 1)
    ]


def _edits(evaluation: Evaluation) -> list[Tab]:
    columns = dict.fromkeys(("Characteristic", "Edit", "Reason"), TEXT)
    columns |= {"Change in Gini": DECIMAL, "Change in log loss": "0.00%"}
    rows = [
        (one.name, one.change, one.reason)
        + ((one.cost.gini, one.cost.loss) if one.cost else (None, None))
        for one in evaluation.card_edits
    ]
    note = f"Each edit is measured on the {evaluation.rows.kind} rows, against the card without it."
    return [Tab("Edits by hand", columns, rows, [note])] if rows else []


def _bands(card: PrintedCard, judged: HeldOut) -> Tab:
    rows = []
    for band in card.bands:
        rates = band.rates.predicted, band.rates.observed
        odds = [(1 - rate) / rate if rate else None for rate in band.bad_rates[:2]]
        sizes = band.rates.rows, band.share, band.share_passed
        rows.append((band.points, *sizes, *odds, *rates, band.rates.low, band.rates.high))
    columns = {"Points": TEXT, "Rows": COUNT, "Share": PERCENT, "Share here or above": PERCENT}
    columns |= {"Expected odds": _ODDS, "Observed odds": _ODDS}
    columns |= dict.fromkeys(
        ("Expected event rate", "Observed event rate", "95% interval, from", "95% interval, to"),
        PERCENT,
    )
    return Tab("Score bands", columns, rows, [f"On the {judged.kind} rows."])


def _cutoffs(evaluation: Evaluation) -> Tab:
    found, judged = evaluation.cutoffs, evaluation.rows
    assert found is not None
    columns = {"Lowest passing score": WHOLE}
    for side in ("passed", "flagged"):
        columns |= {f"Share {side}": PERCENT, f"Rows {side}": COUNT, f"Event rate, {side}": PERCENT}
    rows = [
        (
            *(line.points, 1 - line.rates.flagged, line.passed_rows, line.rates.missed_rate),
            *(line.rates.flagged, line.flagged_rows, line.rates.precision),
        )
        for line in found.lines
    ]
    note = f"On the {judged.kind} rows. {sides_of(evaluation.target).meaning}"
    return Tab("Cut-offs", columns, rows, [note])


def _reasons(evaluation: Evaluation) -> Tab:
    listing = reason_listing(evaluation.model)
    assert listing is not None
    rows = [(one.code, one.text, "; ".join(one.given_for)) for one in listing.reasons]
    columns = dict.fromkeys(("Code", "Wording", "Given for"), TEXT)
    return Tab("Reasons", columns, rows, [listing.reference])


def _about(evaluation: Evaluation, card: PrintedCard) -> Tab:
    target, given = evaluation.model.schema.target, evaluation.settings.report
    facts = {
        "Title": given.title,
        "Owner": given.owner,
        "Event": f"{target.name} = {target.classes[-1]}",
        "Scaling": card.scaling,
        "Table": evaluation.rows.source,
        "Model fingerprint": evaluation.model.fingerprint,
        "MLflow run": evaluation.model.origin.mlflow_run_id,
        "Written by": f"bmaforest {evaluation.model.origin.version}",
    }
    rows = [(name, fact) for name, fact in facts.items() if fact]
    return Tab("About", {"What": TEXT, "This model": TEXT}, rows)


def _record(evaluation: Evaluation) -> Tab:
    text = card_record(evaluation.model)
    rows = [(f"|{text[at : at + _RECORD_WIDTH]}",) for at in range(0, len(text), _RECORD_WIDTH)]
    return Tab(RECORD_NAME, {"The exact bins, for bmaforest import. Do not edit.": TEXT}, rows)
