"""The checks of a feed, for what comes beside the training rows: test rows, rejects, an incumbent.

They run before training, so they look at every input, whether or not the model will use it.
"""

import numpy as np
import pandas as pd

from bmaforest.arrays import Flags, Floats, Integers
from bmaforest.errors import InputError
from bmaforest.phrases import counted, listed
from bmaforest.scoring.broken_feeds import Breakage, broken_inputs
from bmaforest.scoring.feed_checks import FeedCheck
from bmaforest.settings import Settings
from bmaforest.statistics.copies import find_copies
from bmaforest.tables.coarse_bins import BIN_COUNT, input_bins
from bmaforest.tables.dataset import Dataset
from bmaforest.tables.encoder import Encoded
from bmaforest.tables.intake import Intake
from bmaforest.tables.names import Names, name_key, quoted
from bmaforest.tables.schema import number_text
from bmaforest.tables.table import Table
from bmaforest.training.baseline import MAX_INPUTS, freeze_inputs
from bmaforest.training.later_rows import read_rows

_ENOUGH_ROWS = 10
# Some applicants come back with the same details, but not this share of them.
_MOST_ACCEPTED = 0.1
# The target is turned if the strongest inputs point the other way by this many standard errors.
_STRONG_INPUTS, _TURNED = 10, 3.0
_SAMPLE_ROWS = 20_000
_USUAL_CODES = [
    *range(-9, 1),
    *(
        sign * (10**digits - less)
        for digits in range(2, 10)
        for less in (1, 2, 3)
        for sign in (1, -1)
    ),
]


def refuse_broken_inputs(data: Dataset, encoded: Encoded) -> None:
    if broken := _broken_inputs(data, encoded):
        faults = [f"{quoted(name)} {fault.words}" for name, fault in broken.items()]
        raise InputError(
            f"The table looks broken: {listed(faults, 5)}. Mend it, or --drop "
            f"{'that column' if len(broken) == 1 else 'those columns'}."
        )


def blank_among_rejects(intake: Intake, rejects: Table, settings: Settings) -> dict[str, str]:
    """Inputs that were not recorded for rejects, and why each must stay out.

    Such an input would tell rejects apart, and its missing values would take their penalty.
    One that the user asked for by name is not among them, and so is refused later.
    """
    encoded = read_rows(intake.data.schema, rejects, has_outcomes=False).encoded
    asked_for = [name for name, own in settings.columns.items() if own.in_card]
    vouched = Names(dict.fromkeys(map(name_key, [*settings.keep, *asked_for])))
    return {
        name: f"not recorded for the rejects, where it {fault.words}"
        for name, fault in _broken_inputs(intake.data, encoded).items()
        if fault.kind == "empty" and vouched.find(name) is None
    }


def _broken_inputs(data: Dataset, encoded: Encoded) -> dict[str, Breakage]:
    sources = range(len(data.schema.inputs))
    check = FeedCheck(data.schema, freeze_inputs(data, sources[:MAX_INPUTS]), sources)
    broken = broken_inputs(check, check(encoded).counts())
    return {data.schema.inputs[source].name: fault for source, fault in broken.items()}


def refuse_same_table(table: Table, rejects: Table) -> None:
    shared = [name for name in table.frame.columns if name in rejects.frame.columns]
    if shared and table.frame[shared].equals(rejects.frame[shared]):
        raise InputError("This is the training table. Give the declined applicants alone.")


def refuse_accepted_rejects(intake: Intake, rejects: Dataset) -> None:
    if intake.data.is_in_lots:
        return
    x = np.vstack([part.x for part in (intake.data, intake.test, rejects) if part is not None])
    accepted = len(x) - len(rejects)
    shared = np.count_nonzero(find_copies(x, np.zeros(len(x)))[accepted:] < accepted)
    if shared > _MOST_ACCEPTED * len(rejects):
        raise InputError(
            f"{shared:,} of its {counted(len(rejects), 'row')} are accepted applicants, from the "
            "training table. Give the declined applicants alone."
        )


def refuse_turned_target(data: Dataset, test: Dataset) -> None:
    """Judged by a crude score, the sum of the strongest inputs' mean outcomes in training."""
    target = data.schema.target
    if not target.classes and _is_mostly_outside(data.y, test.y):
        raise InputError(
            f"The target {quoted(target.name)} runs from {_span(test.y)}, and in training from "
            f"{_span(data.y)}. Write it in the same unit."
        )
    data, test = (
        part.take(np.arange(0, len(part), 1 + len(part) // _SAMPLE_ROWS)) for part in (data, test)
    )
    ours, theirs = (part.outcomes()[:, -1] for part in (data, test))
    residual = data.weight * (ours - np.average(ours, weights=data.weight))
    effects, strengths = [], []
    for own, other in input_bins(data, test):
        sums = np.bincount(own, residual, BIN_COUNT)
        means = sums / (np.bincount(own, data.weight, BIN_COUNT) + 20 * data.mean_weight)
        effects.append(means[other])
        strengths.append(means @ sums)
    score = np.sum([effects[at] for at in np.argsort(strengths)[-_STRONG_INPUTS:]], axis=0)
    if np.ptp(score) == 0 or np.ptp(theirs) == 0:
        return
    spread = np.cov(score, theirs, aweights=test.weight)
    correlation = spread[0, 1] / np.sqrt(spread[0, 0] * spread[1, 1])
    if correlation * np.sqrt(test.weighing.rows) < -_TURNED:
        raise InputError(
            f"The target {quoted(target.name)} goes against the inputs that predict it in "
            "training, as if its classes or its sign were swapped. Code it as in training."
        )


def check_test_columns(intake: Intake, test: Table, settings: Settings) -> None:
    """The columns that the test rows' figures need beside the inputs."""
    amounts = [one.name for one in settings.decisions.profit.formulas.values() if one.name]
    uses = [
        *((name, "decisions.profit") for name in amounts),
        *((name, "--protected") for name in settings.protected),
        (settings.incumbent, "--incumbent"),
        (settings.report.segment, "--segment"),
    ]
    for name, use in uses:
        if name is None or (ours := intake.table.column(name)) is None:
            continue
        if (theirs := test.column(name)) is None or (theirs.isna().all() and ours.notna().any()):
            fault = "lacks" if theirs is None else "has no value of"
            raise InputError(f"The table {fault} {quoted(name)}, which {use} needs. Add it.")
        is_amount = name in amounts or name == settings.incumbent
        own, other = (_usual_numbers(cells, settings) for cells in (ours, theirs))
        if is_amount and _is_mostly_outside(own, other):
            raise InputError(
                f"Column {quoted(name)} (from {use}) runs from {_span(other)}, and in training "
                f"from {_span(own)}. Write it in the same unit."
            )


def check_score(name: str | None, flag: str, table: Table, settings: Settings) -> None:
    """A code for no score, such as 9999, would rank as the best or the worst applicant."""
    if name is None or (cells := table.column(name)) is None:
        return
    values, rows = np.unique(_usual_numbers(cells, settings), return_counts=True)
    if (codes := _stray_ends(values, rows)).any():
        spelt = ", ".join(map(number_text, values[codes]))
        raise InputError(
            f"Column {quoted(cells.name)} (from {flag}) has {spelt} in "
            f"{counted(rows[codes].sum(), 'row')}, far from its other scores "
            f"({_span(values[~codes])}). If that stands for no score, set special_codes "
            f"= [{spelt}] under the column's settings, or empty those cells."
        )


def _stray_ends(values: Floats, rows: Integers) -> Flags:
    """Of sorted values, those beyond a gap: the usual codes, or else one that is very far out."""
    is_code = np.isin(values, _USUAL_CODES)
    if len(plain := values[~is_code]) < 4:
        return np.zeros_like(is_code)
    if plain[0] >= 0 and plain[-1] <= 1:
        return is_code & (values != 0)
    gap = np.maximum(plain[0] - values, values - plain[-1])
    far_gap = np.maximum(plain[1] - values, values - plain[-2])
    is_far = (rows > 1) & (far_gap > 5 * (plain[-2] - plain[1]))
    stray: Flags = np.where(is_code, gap > np.ptp(plain) / 4, is_far)
    return stray


def _usual_numbers(cells: pd.Series, settings: Settings) -> Floats:
    """Its numbers but the declared codes; none for a column of text."""
    if cells.dtype.kind not in "fiu":
        return np.empty(0)
    at = Names(settings.columns).find(str(cells.name))
    codes = [] if at is None else list(settings.columns.values())[at].special_codes
    values = cells.to_numpy(dtype=np.float64, na_value=np.nan)
    return values[
        np.isfinite(values) & ~np.isin(values, [it for it in codes if not isinstance(it, str)])
    ]


def _is_mostly_outside(training: Floats, later: Floats) -> bool:
    """Whether the later values, zeros aside, are nearly all beyond those of training."""
    training, later = training[training != 0], later[later != 0]
    if min(len(training), len(later)) < _ENOUGH_ROWS:
        return False
    low, high = np.quantile(training, [0.01, 0.99])
    ratio = np.median(np.abs(later)) / np.median(np.abs(training))
    return bool(np.mean((later < low) | (later > high)) > 0.5 and not 0.2 < ratio < 5)


def _span(values: Floats) -> str:
    return f"{values.min():.6g} to {values.max():.6g}"
