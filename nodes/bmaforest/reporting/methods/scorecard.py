"""The workings of preset `scorecard`: why each input is in the card or not."""

from bmaforest.presets.scorecard.edits import column_edits
from bmaforest.presets.scorecard.selection import LEAST_CHANCE
from bmaforest.presets.scorecard.weights import ScorecardDetails
from bmaforest.reporting.pages.sheets import Exhibits, Field, Sheet
from bmaforest.training.record import TrainingRun

_WORDS = (
    "A smooth additive model of the inputs came first. Those that probably have an effect in it, "
    "given the others, then competed for the card's rows. A shape says how the event's rate may "
    "run as the input rises. To overrule any of this, use bmaforest workbench or edit "
    "scorecard.toml."
)


def scorecard_exhibits(run: TrainingRun[ScorecardDetails]) -> Exhibits:
    details, schema = run.fit.details, run.model.schema
    on_card = {
        at for one in details.card.characteristics for at in one.inputs if one.points.size > 1
    }
    lines = []
    for at, edits in enumerate(column_edits(schema, run.settings)):
        name = schema.inputs[at].name
        chance = details.chances.get(name)
        if edits.in_card:
            outcome = "Put in by the settings"
        elif at in on_card:
            outcome = "In the card" if name in details.shapes else "In a two-way table"
        elif edits.in_card is False:
            outcome = "Kept out by the settings"
        elif (chance or 0) > LEAST_CHANCE:
            outcome = "Adds too little for its rows"
        else:
            outcome = "Too little evidence"
        lines.append((at not in on_card, name, outcome, details.shapes.get(name, ""), chance))
    lines.sort(key=lambda line: (line[0], -(line[-1] or 0)))
    _, names, outcomes, shapes, chances = zip(*lines, strict=True)
    fields = [
        Field("input", "Input", names),
        Field("outcome", "Outcome", outcomes),
        Field("shape", "Shape", shapes),
        Field("chance_of_effect", "Chance of an effect", chances, _percent),
    ]
    return Exhibits(
        [Sheet("selection", "Why each input is in the card or not", fields)],
        heading="Choice of inputs",
        words=_WORDS,
    )


def _percent(chance: float | None) -> str:
    return "" if chance is None else f"{chance:.0%}"
