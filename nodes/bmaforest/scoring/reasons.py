"""Each row's reasons, ranked. A forest's sums are of whole units, so engines rank them alike."""

from bmaforest.errors import InputError
from bmaforest.expressions import Expression, call, case, constant, missing, sum_of
from bmaforest.scoring import columns
from bmaforest.scoring.card_points import bin_test
from bmaforest.scoring.program import Program

# Reference points are given to a tenth, and a pair's loss is halved.
UNITS_PER_POINT = 20


def add_reasons(program: Program) -> None:
    """What pushed each row most toward the event, or upward; on a card, what cost it most points.

    Only positive amounts count. Of equal amounts, the reason that comes first in the table leads.
    """
    if not program.reasons:
        return
    model, table = program.model, program.model.reason_table
    if model.schema.derived.formula:
        raise InputError("This model is a formula, which gives no reasons. Ask for none.")
    left = _sizes(program, program.given.units if model.card is None else _points_lost(program))
    per_one = program.moves.units_per_one if model.card is None else UNITS_PER_POINT
    numbers = range(1, len(left) + 1)
    for rank in range(1, program.reasons + 1):
        about = f"Reason {rank}: the greatest contribution left; of equals, the first."
        program.stage(f"reason_{rank}", about, is_safe=True)
        text, size, code = missing("text"), missing(), missing("text")
        if rank <= len(left):
            best = program.let(f"best_{rank}", call("greatest", 0, *left))
            first = [(best.equals(0), 0), *zip(map(best.equals, left), numbers, strict=True)]
            which = program.let(f"which_{rank}", case(first[:-1], first[-1][1]))
            named = list(zip(map(which.equals, numbers), table.reasons, strict=True))
            text = case((is_it, reason.text) for is_it, reason in named)
            code = case(((is_it, reason.code) for is_it, reason in named if reason.code), code)
            size = case([(best > 0, best / per_one)])
            left = [
                program.let(f"left_{rank}_{number}", case([(which.equals(number), 0)], units))
                for number, units in zip(numbers, left, strict=True)
            ]
        for name, value in zip(columns.reason_columns(rank), (text, size), strict=True):
            program.output(name, value)
        if table.has_codes or any(rule.code for rule in model.rules):
            program.output(columns.reason_code_column(rank), code)


def _points_lost(program: Program) -> dict[int, Expression]:
    """By input. The two inputs of a pair share its loss equally."""
    card, references = program.model.card, program.model.reason_table.reference_points
    assert card is not None
    terms: dict[int, list[Expression]] = {source: [] for source in program.given.units}
    for one, points, reference in zip(
        card.characteristics, program.points, references, strict=True
    ):
        sharing = len(one.inputs)
        lost = round(reference * UNITS_PER_POINT) / sharing - UNITS_PER_POINT / sharing * points
        if one.points.dtype.kind != "i":
            lost = call("round", (reference - points) * (UNITS_PER_POINT / sharing))
        for source in one.inputs:
            terms[source].append(-lost if card.more_is_worse else lost)
    about = f"The points that each input lost against the reference, times {UNITS_PER_POINT}."
    program.stage("lost", about, is_safe=True)
    return {
        source: program.let(f"lost_{program.given.stems[source]}", sum_of(some))
        for source, some in terms.items()
    }


def _sizes(program: Program, units: dict[int, Expression]) -> list[Expression]:
    """Each reason's sum, over the inputs that give it."""
    table = program.model.reason_table
    program.stage("sizes", "Each reason's sum, over the inputs that give it.", is_safe=True)
    terms: list[list[Expression]] = [[] for _ in table.reasons]
    for given in table.inputs:
        own = units[given.source]
        if not given.by_bin:
            terms[given.usual].append(own)
            continue
        tests = ((bin_test(program, held, given.source), at + 1) for held, at in given.by_bin)
        why = program.let(f"why_{program.given.stems[given.source]}", case(tests, given.usual + 1))
        for at in {given.usual, *(at for _, at in given.by_bin)}:
            terms[at].append(case([(why.equals(at + 1), own)], constant(0)))
    sums = map(sum_of, terms)
    return [
        total if total.op == "column" else program.let(f"size_{number}", total)
        for number, total in enumerate(sums, start=1)
    ]
