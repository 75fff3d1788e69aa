"""The workings of preset `brf`: which inputs matter, and whether the samplers can be trusted."""

import numpy as np

from bmaforest.phrases import counted, listed
from bmaforest.presets.brf.assembly import BrfDetails
from bmaforest.presets.brf.groups import LEAST_CORRELATION
from bmaforest.reporting.pages import formats
from bmaforest.reporting.pages.charts import Axis, Bar, bar_chart
from bmaforest.reporting.pages.sheets import ROWS_PRINTED, Exhibits, Field, Sheet
from bmaforest.training.record import TrainingRun

INTERVAL_LEVELS = (0.5, 0.8, 0.95)
_LEAST_LISTED = 0.05
_DIAGNOSTICS = (
    ("acceptance_rate", "Acceptance rate", formats.percent),
    ("r_hat", "R-hat", formats.fixed),
    ("effective_sample_size", "Effective sample size", formats.count),
)


def brf_exhibits(run: TrainingRun[BrfDetails]) -> Exhibits:
    assert run.fit.posterior is not None
    inclusion = run.fit.posterior.inclusion
    order, figures = np.argsort(-inclusion, kind="stable"), run.fit.figures
    names = [run.model.schema.inputs[source].name for source in order]
    shown = zip(names[:ROWS_PRINTED], inclusion[order].tolist(), strict=False)
    bars = [Bar(name, share, formats.fixed(share)) for name, share in shown]
    ranking = [
        Field("rank", "", range(1, len(order) + 1)),
        Field("input", "", names),
        Field("inclusion_probability", "", inclusion[order].tolist()),
    ]
    likely = int(np.count_nonzero(inclusion > 0.5))
    words = (
        f"The probability of mattering is above one half for {formats.count(likely)} of the "
        f"{counted(len(order), 'input')}. These probabilities guided the splits."
    )
    if effect_trees := figures.get("effect_trees"):
        words += (
            f" The first {counted(effect_trees, 'tree')} hold smooth effects that add up, "
            "and the others are averaged."
        )
    return Exhibits(
        [
            Sheet("inclusion", "", ranking),
            *_group_sheets(run),
            _sampler_sheet(run),
            *_coverage_sheets(run),
        ],
        {"inclusion": bar_chart("Posterior probability of inclusion", Axis("", 0, 1), bars)},
        "Posterior",
        words,
    )


def _group_sheets(run: TrainingRun[BrfDetails]) -> list[Sheet]:
    """None if no likely input has a close correlate."""
    groups = [group for group in run.fit.details.groups if group.inclusion >= _LEAST_LISTED]
    if all(len(group.names) == 1 for group in groups):
        return []
    fields = [
        Field("leaders", "Inputs", [listed(group.names, 3) for group in groups]),
        Field("size", "Number", [len(group.names) for group in groups], formats.count),
        Field("inclusion_probability", "Inclusion", [it.inclusion for it in groups], formats.fixed),
        Field("inputs", "", ["; ".join(group.names) for group in groups]),
    ]
    note = (
        f"A group is an input with those whose correlation with it is {LEAST_CORRELATION} or more. "
        "Its inclusion is the probability that at least one of them matters."
    )
    return [Sheet("group_inclusion", "Groups of correlated inputs", fields, note)]


def _sampler_sheet(run: TrainingRun) -> Sheet:
    figures = run.fit.figures
    samplers = [name for name in ("relevance", "leaf") if f"{name}_r_hat" in figures]
    fields = [
        Field(key, label, [figures[f"{name}_{key}"] for name in samplers], spell)
        for key, label, spell in _DIAGNOSTICS
    ]
    return Sheet(
        "sampler_diagnostics",
        f"The samplers, over {run.settings.brf.chains} chains",
        [Field("sampler", "Sampler", samplers), *fields],
        "R-hat is near 1 when the chains agree. Each figure is the worst among a sampler's traces.",
    )


def _coverage_sheets(run: TrainingRun) -> list[Sheet]:
    posterior, test = run.model.posterior, run.intake.test
    if posterior is None or test is None:
        return []
    covered, widths = [], []
    for level in INTERVAL_LEVELS:
        low, high = posterior.interval(run.model.forest, test.x, level, new_row=True).T
        covered.append(np.average((low <= test.y) & (test.y <= high), weights=test.weight))
        widths.append(np.average(high - low, weights=test.weight))
    fields = [
        Field("level", "Interval", [formats.percent(level, 0) for level in INTERVAL_LEVELS]),
        Field("covered", "Rows inside it", covered, formats.percent),
        Field("mean_width", "Mean width", widths, formats.number),
    ]
    return [Sheet("interval_coverage", "Prediction intervals on the test rows", fields)]
