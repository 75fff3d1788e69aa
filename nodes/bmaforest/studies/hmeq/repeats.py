"""The paper's experiment over many seeds: how much of its gain is the luck of one draw?"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bmaforest.arrays import Floats
from bmaforest.diagram.wiring import Pending, Runner, batches, worker_count
from bmaforest.settings import Settings, make_settings
from bmaforest.studies.hmeq import published
from bmaforest.studies.hmeq.tables import MEASURES, STRONGEST_INPUT, Table
from bmaforest.tables.intake import take_in
from bmaforest.training.pipeline import train_here
from bmaforest.training.summary import tree_rows

UNSEEN_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Draw:
    """One diagram. figures: by weighting, in the order of MEASURES. trees: `tree_rows`."""

    figures: Mapping[str, Floats]
    trees: pd.DataFrame

    @property
    def strong_trees(self) -> int:
        return sum(STRONGEST_INPUT in variables for variables in self.trees["split_variables"])


def start_repeats(
    runner: Runner, frame: pd.DataFrame | Pending, settings: Settings, repeats: int
) -> Pending:
    """Start the seeds from `settings.seed` on. The result is a list of `Table`."""
    pending = []
    for batch in batches(repeats, worker_count(settings.execution)):
        seeds = range(settings.seed + batch.start, settings.seed + batch.stop)
        name = f"seeds {seeds[0]}-{seeds[-1]}" if len(seeds) > 1 else f"seed {seeds[0]}"
        pending.append(runner.start(name, repeat, frame, seeds, settings))
    return runner.start("spread", spread, pending)


def repeat(frame: pd.DataFrame, seeds: range, settings: Settings) -> tuple[tuple[Draw, Draw], ...]:
    """For each seed, the paper's diagram; and again, with rows set aside that no node sees."""
    return tuple(
        (_draw(frame, settings, seed, 0.0), _draw(frame, settings, seed, UNSEEN_SHARE))
        for seed in seeds
    )


def spread(by_batch: list[tuple[tuple[Draw, Draw], ...]]) -> list[Table]:
    on_all, on_unseen = (list(draws) for draws in zip(*chain(*by_batch), strict=True))
    tables = [_tree_shapes(on_all)]
    for rows, draws in (("all rows", on_all), ("rows that no node saw", on_unseen)):
        tables += [_levels(rows, draws), _differences(rows, draws), _where(rows, draws)]
    return tables


def _draw(frame: pd.DataFrame, settings: Settings, seed: int, test_share: float) -> Draw:
    changes = {"seed": seed, "test_share": test_share, "execution": {"workers": 1}}
    settings = make_settings(settings.model_dump(), changes)
    run = train_here("HMEQ", take_in(frame, settings), settings)
    partition = "test" if test_share else "all"
    figures = {
        weighting: np.array([factor * metrics[partition][key] for _, key, factor in MEASURES])
        for weighting, metrics in run.scoring.metrics.items()
    }
    return Draw(figures, pd.DataFrame(tree_rows(run)))


def _tree_shapes(draws: list[Draw]) -> Table:
    trees = pd.concat([draw.trees for draw in draws])
    paper = pd.DataFrame(published.TREES)
    gap = (paper["network_sse"] / paper["tree_sse"] - 1).abs()
    pairs = {
        "Variables": (trees["split_variables"].map(len), paper["variables"]),
        "Leaves": (trees["leaves"], paper["leaves"]),
        "Depth": (trees["depth"], paper["depth"]),
        "Hidden nodes": (trees["hidden_nodes"], paper["hidden_nodes"]),
        "SBC": (trees["sbc"], paper["sbc"]),
        "Surrogate's SSE gap, %": (100 * trees["surrogate_gap"], 100 * gap),
    }
    rows = [
        [name, *(f"{figure:.1f}" for figure in (ours.mean(), *ours.quantile([0.05, 0.95])))]
        + [f"{figure:.1f}" for figure in (theirs.mean(), theirs.min(), theirs.max())]
        for name, (ours, theirs) in pairs.items()
    ]
    header = ["", "Mean", "5%", "95%", "Paper's mean", "least", "most"]
    return Table(f"The {len(trees)} trees of {len(draws)} seeds", header, rows)


def _levels(rows_scored: str, draws: list[Draw]) -> Table:
    rows = []
    for weighting in draws[0].figures:
        figures = np.array([draw.figures[weighting] for draw in draws])
        limits = np.quantile(figures, [0.025, 0.975], axis=0)
        cells = zip(figures.mean(axis=0), *limits, strict=True)
        rows.append([weighting, *("{:.2f} ({:.2f} to {:.2f})".format(*cell) for cell in cells)])
    header = ["Weighting", *(label for label, _, _ in MEASURES)]
    note = "The mean, and the range of the middle 95% of seeds."
    return Table(f"Spread over {len(draws)} seeds, on {rows_scored}", header, rows, note)


def _differences(rows_scored: str, draws: list[Draw]) -> Table:
    weightings = [weighting for weighting in draws[0].figures if weighting != "equal"]
    pairs = [*((weighting, "equal") for weighting in weightings), ("sbc", "rank")]
    rows = [[f"{one} - {other}", *_paired(draws, one, other)] for one, other in pairs]
    header = ["Difference", *(label for label, _, _ in MEASURES), "Lower SSE"]
    note = "The mean difference ± its 95% interval over seeds, and the seeds with the lower SSE."
    return Table(f"Paired differences, on {rows_scored}", header, rows, note)


def _where(rows_scored: str, draws: list[Draw]) -> Table:
    rows = [
        [str(count), *_paired([d for d in draws if d.strong_trees == count], "sbc", "equal")]
        for count in sorted({draw.strong_trees for draw in draws})
    ]
    header = [f"Trees with {STRONGEST_INPUT}", *(label for label, _, _ in MEASURES), "Lower SSE"]
    return Table(f"sbc - equal by the number of strong trees, on {rows_scored}", header, rows)


def _paired(draws: list[Draw], one: str, other: str) -> list[str]:
    differences = np.array([draw.figures[one] - draw.figures[other] for draw in draws])
    cells = [f"{mean:+.2f}" for mean in differences.mean(axis=0)]
    if len(draws) > 1:
        errors = differences.std(axis=0, ddof=1) / np.sqrt(len(draws))
        margins = stdtrit(len(draws) - 1, 0.975) * errors
        cells = [f"{cell} ± {margin:.2f}" for cell, margin in zip(cells, margins, strict=True)]
    return [*cells, f"{np.count_nonzero(differences[:, -1] < 0)} of {len(draws)}"]
