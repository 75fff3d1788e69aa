"""The paper's Tables 1 to 6, with a run's figures beside the published ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from markupsafe import Markup

from bmaforest.reporting.pages.frame import render
from bmaforest.studies.hmeq import published
from bmaforest.training.record import TrainingRun
from bmaforest.training.summary import tree_rows

# The paper's three measures: label, key in the metrics, and the factor it prints them by.
MEASURES = (("c-statistic", "auc", 100), ("Misc. %", "misclassification", 100), ("SSE", "sse", 1))
# HMEQ's dominant input: a tree without it is far weaker than one with it.
STRONGEST_INPUT = "DEBTINC"
# A change in the SSE of less than this share counts as none.
LEAST_GAIN = 0.01
# Trees count as alike while no weight is this many times another.
UNEQUAL_WEIGHTS = 2


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    text_columns: Sequence[int] = (0,)


def paper_tables(run: TrainingRun) -> list[Table]:
    """For a run with `paper_settings`."""
    rank_weights, trees = run.fit.forests["rank"].weights, tree_rows(run)
    beside = partial(_beside, [", ".join(row["split_variables"]) or "none" for row in trees])
    ours = [
        published.PublishedTree(
            number=index + 1,
            leaves=row["leaves"],
            variables=len(row["split_variables"]),
            depth=row["depth"],
            hidden_nodes=row["hidden_nodes"],
            sbc=round(row["sbc"]),
            sbc_weight=row["weight"],
            network_sse=round(row["surrogate_train_sse"]),
            tree_sse=round(row["train_sse"]),
            validation_misclassification=row["validation_misclassification"],
            rank_weight=float(rank_weights[index]),
        )
        for index, row in enumerate(trees)
    ]
    by_number = zip(ours, sorted(published.TREES), strict=True)
    by_sbc = list(zip(sorted(ours, key=lambda t: -t.sbc_weight), published.TREES, strict=True))
    by_error = zip(sorted(ours, key=lambda t: -t.rank_weight), published.TREES, strict=True)
    return [
        beside(
            "Table 1. Five trees",
            "Tree",
            by_number,
            ["leaves", "variables", "depth"],
            "The paper's seeds and variable subsets are unpublished: compare ranges, not rows.",
        ),
        beside("Table 2. MLP architectures", "Rank", by_sbc, ["number", "hidden_nodes", "sbc"]),
        beside("Table 3. Bayesian model averaging", "Rank", by_sbc, ["sbc", "sbc_weight"]),
        beside(
            "Table 4. SBC, SSE and misclassification",
            "Rank",
            by_sbc,
            ["sbc", "network_sse", "tree_sse", "validation_misclassification"],
            "SSE is on the training rows, summed over both levels of the target.",
        ),
        beside(
            "Table 5. Weights from the trees' validation misclassification",
            "Rank",
            by_error,
            ["validation_misclassification", "rank_weight"],
        ),
        _results(run),
    ]


def why_weighting_mattered(run: TrainingRun) -> str:
    """One sentence on weights by SBC against equal weights, by the figures of Table 6."""
    equal, weighted = (run.scoring.metrics[name]["all"] for name in ("equal", "sbc"))
    weights = run.fit.forest.weights
    is_strong = [STRONGEST_INPUT in row["split_variables"] for row in tree_rows(run)]
    has_helped = weighted["sse"] < (1 - LEAST_GAIN) * equal["sse"]
    if weights.max() < UNEQUAL_WEIGHTS * weights.min():
        cause = "although" if has_helped else "because"
        cause += " the trees fit about equally well"
    elif has_helped:
        cause = "because the trees are unequal and the weaker ones now count for less"
    else:
        cause = "because the lighter trees added about as much in variety as they lacked in fit"
    return (
        f"Weighting by SBC {'helped' if has_helped else 'did not help'} in this run (SSE "
        f"{equal['sse']:.1f} with equal weights and {weighted['sse']:.1f} with these, c-statistic "
        f"{100 * equal['auc']:.2f} and {100 * weighted['auc']:.2f}), {cause}: the weights run from "
        f"{weights.min():.2f} to {weights.max():.2f}, and the strongest input, {STRONGEST_INPUT}, "
        f"is in {sum(is_strong)} of the {len(weights)} trees."
    )


def tables_section(tables: Sequence[Table], finding: str) -> Markup:
    """What the report opens with."""
    return Markup(render("bmaforest.studies.hmeq", "tables.html", tables=tables, finding=finding))


_COLUMNS = {
    "number": ("Tree", "d"),
    "leaves": ("Leaves", "d"),
    "variables": ("Variables", "d"),
    "depth": ("Depth", "d"),
    "hidden_nodes": ("Hidden nodes", "d"),
    "sbc": ("SBC", "d"),
    "sbc_weight": ("Weight", ".4f"),
    "network_sse": ("Net SSE", "d"),
    "tree_sse": ("Tree SSE", "d"),
    "validation_misclassification": ("Valid. misc.", ".2%"),
    "rank_weight": ("Weight", ".4f"),
}


def _beside(
    variables: list[str],
    title: str,
    counter: str,
    pairs: Iterable[tuple[published.PublishedTree, published.PublishedTree]],
    fields: list[str],
    note: str = "",
) -> Table:
    header = [counter, *(label for field in fields for label in (_COLUMNS[field][0], "paper"))]
    rows = [
        [
            str(count),
            *(format(getattr(tree, f), _COLUMNS[f][1]) for f in fields for tree in pair),
            variables[pair[0].number - 1],
        ]
        for count, pair in enumerate(pairs, 1)
    ]
    return Table(title, [*header, "Our tree splits on"], rows, note, (0, len(header)))


def _results(run: TrainingRun) -> Table:
    rows = []
    for weighting, by_partition in run.scoring.metrics.items():
        row = [weighting]
        theirs = published.FORESTS.get(weighting)
        for _, key, factor in MEASURES:
            row.append(f"{factor * by_partition['all'][key]:.2f}")
            row.append(f"{factor * theirs[key]:.2f}" if theirs else "-")
        rows.append(row)
    header = ["Weighting", *(text for label, _, _ in MEASURES for text in (label, "paper"))]
    note = (
        "On all rows, training rows included, as in the paper: optimistic, and one draw. "
        "--repeats N shows the spread."
    )
    return Table("Table 6. Results", header, rows, note)
