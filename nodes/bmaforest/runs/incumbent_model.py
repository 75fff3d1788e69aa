"""Another model as the incumbent: its predictions join the table as one more column."""

from bmaforest.arrays import Flags
from bmaforest.errors import InputError
from bmaforest.evaluation.promotion import learned_among
from bmaforest.phrases import counted
from bmaforest.scoring.broken_feeds import broken_inputs
from bmaforest.scoring.model import load
from bmaforest.tables.names import listed, quoted
from bmaforest.tables.schema import Target, level_key
from bmaforest.tables.table import Table


def with_incumbent_scores(
    place: str, table: Table, target: Target, judged: Flags | None = None
) -> tuple[Table, list[str]]:
    """The table with a column named `place`, and warnings of the `judged` rows, or of all."""
    try:
        model = load(place)
        position = _event_position(model.schema.target, target)
        encoded, check = model.scorer.encoder(table), model.scorer.check
        if broken := broken_inputs(check, check(encoded).counts()):
            faults = (
                f"{quoted(model.schema.inputs[at].name)} {fault.words}"
                for at, fault in broken.items()
            )
            raise InputError(f"The table is not as that model needs it: {'; '.join(faults)}.")
    except InputError as error:
        raise InputError(f"--incumbent: {error}") from error
    scores, warnings = model.forest.predict(encoded.x)[:, position], []
    compared = table if judged is None else table.take(judged)
    if (seen := learned_among(model, compared)) and seen.rows:
        warnings.append(
            f"The incumbent learned from {'about ' * (seen.which is None)}{seen.rows:,} of the "
            f"{counted(len(compared), 'row')} on which it is compared, so its figures "
            "flatter it."
        )
    return table.with_frame(table.frame.assign(**{place: scores})), warnings


def _event_position(theirs: Target, ours: Target) -> int:
    """Of our event among their predictions. Under other names, their event is taken for ours."""
    if theirs.task != ours.task:
        predicts = listed(theirs.classes) if theirs.classes else "a quantity"
        raise InputError(f"It predicts {predicts}, unlike the target {quoted(ours.name)}.")
    is_same_column = level_key(theirs.name) == level_key(ours.name)
    is_turned = is_same_column and len(ours.classes) == 2 and theirs.classes == ours.classes[::-1]
    opposed = {theirs.event_is, ours.event_is} == {"wanted", "unwanted"}
    return 0 if is_turned or opposed else -1
