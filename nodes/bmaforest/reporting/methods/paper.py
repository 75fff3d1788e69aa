"""The workings of preset `paper`: the base, and each surrogate beside its tree."""

import numpy as np
from markupsafe import Markup

from bmaforest.diagram.surrogate.network import OwnNetwork
from bmaforest.diagram.tree.fit_statistics import FALSE_POSITIVE_RATES
from bmaforest.diagram.weights.branches import POOR_MATCH_GAP, Branches, SurrogateMatch
from bmaforest.diagram.weights.schemes import sbc_weights
from bmaforest.phrases import listed
from bmaforest.reporting.drawing.plots import ROC_AXES, chance_line
from bmaforest.reporting.drawing.tree_words import WordedTree
from bmaforest.reporting.drawing.weight_table import heaviest_first
from bmaforest.reporting.pages import formats
from bmaforest.reporting.pages.charts import Axis, Series, line_chart
from bmaforest.reporting.pages.sheets import Exhibits, Field, Sheet
from bmaforest.training.record import TrainingRun

SURROGATES_DRAWN = 6
_PRUNING = {
    "misclassification": "pruned on validation misclassification",
    "squared-error": "pruned on validation squared error",
    "none": "not pruned on the validation rows",
}


def paper_exhibits(run: TrainingRun[Branches]) -> Exhibits:
    """Sensitivity to the base, of the saved weighting or else of the trees' own SBC."""
    branches = run.fit.details
    name = run.fit.weighting if run.fit.weighting in branches.base_curves else "sbc-tree"
    curve = branches.base_curves[name]
    weights = np.array([sbc_weights(curve.sbc, base) for base in curve.bases])
    effective = 1 / np.square(weights).sum(axis=1)
    loss = "Validation log loss" if run.model.schema.target.classes else "Validation ASE"
    labels, used = [_base(base) for base in curve.bases], np.flatnonzero(curve.bases == curve.base)
    steps = np.arange(len(labels))
    charts = {
        file: line_chart(
            f"{label} by base, weighting {name}",
            Axis("The bases tried, evenly spaced", names=labels),
            Axis(label),
            [
                Series(f"The base used, {_base(curve.base)}", used, values[used], "dots", colour=1),
                Series("", steps, values, colour=0),
            ],
        )
        for file, label, values in (
            ("base_loss", loss, curve.validation_losses),
            ("base_effective_trees", "Effective trees", effective),
        )
    }
    base_sheet = Sheet(
        "base_sensitivity",
        "",
        [
            Field("base", "", curve.bases.tolist()),
            Field("validation_loss", "", curve.validation_losses.tolist()),
            Field("effective_trees", "", effective.tolist()),
            Field("largest_weight", "", weights.max(axis=1).tolist()),
        ],
    )
    chosen = "had the lowest validation loss" if run.settings.paper.base == "auto" else "was given"
    drawn = heaviest_first(run)[:SURROGATES_DRAWN].tolist() if branches.surrogates else []
    return Exhibits(
        [base_sheet, *([_surrogate_sheet(run, branches)] if branches.surrogates else [])],
        charts,
        "Base and surrogates" if branches.surrogates else "Base",
        f"{plan_in_words(branches)} "
        + ("".join(f"The {box} was the user's own function. " for box in run.fit.own_code))
        + f"Under {name}, a tree's weight is proportional to base^(−SBC). A base of 1 gives equal "
        f"weights, and e the exact posterior. The base {_base(curve.base)} {chosen}.",
        [roc for index in drawn if (roc := _surrogate_roc(branches, index, 320, 230))],
    )


def _base(base: float) -> str:
    """With two significant digits of what sets it apart from 1."""
    if base - 1 < 1e-12:
        return "1"
    return f"{base:.{max(1, 1 - int(np.floor(np.log10(base - 1))))}f}".rstrip("0").rstrip(".")


def _surrogate_sheet(run: TrainingRun, branches: Branches) -> Sheet:
    order = heaviest_first(run)
    matches = [branches.surrogates[index] for index in order]
    networks = [match.chosen.network for match in matches]
    pairs = {
        "tree": [branches.trees[index].training for index in order],
        "surrogate": [match.chosen.training for match in matches],
    }
    fields = [
        Field("tree", "Tree", (order + 1).tolist()),
        Field("hidden_nodes", "Hidden nodes", [n.hidden_nodes for n in networks], formats.count),
        Field("parameters", "K", [network.parameters for network in networks], formats.count),
    ]
    for side, fits in pairs.items():
        errors = [fit.sse for fit in fits]
        fields.append(Field(f"{side}_sse", f"{side.title()}'s SSE", errors, formats.number))
    fields.append(Field("sse_gap", "Gap", [match.sse_gap for match in matches], formats.percent))
    for side, fits in pairs.items() if run.model.schema.target.classes else ():
        rates = [fit.misclassification for fit in fits]
        label = f"{side.title()}'s error"
        fields.append(Field(f"{side}_misclassification", label, rates, formats.percent))
    fields.append(Field("match", "Match", ["poor" if s.is_poor else "good" for s in matches]))
    return Sheet(
        "surrogates",
        "Each surrogate against its tree, on the training rows",
        fields,
        "A tree is weighted by the SBC of a small network that stands in for it, with K weights "
        f"and biases. A match is poor when the two SSEs are over {POOR_MATCH_GAP:.0%} apart. "
        "For classes, the SSE sums over every class, as in Enterprise Miner.",
    )


def _surrogate_roc(
    branches: Branches, index: int, width: int = 490, height: int = 300
) -> Markup | None:
    """None for an interval target."""
    tree, network = branches.trees[index].training, branches.surrogates[index].chosen.training
    if tree.roc is None or network.roc is None:
        return None
    curves = [
        Series(name, [0, *FALSE_POSITIVE_RATES], [0, *rates])
        for name, rates in (("Tree", tree.roc), ("Surrogate", network.roc))
    ]
    title = f"Tree {index + 1} and its surrogate: ROC"
    return line_chart(title, *ROC_AXES, [*curves, chance_line()], width, height)


def paper_branch_exhibits(run: TrainingRun[Branches], index: int) -> Exhibits:
    branches, texts = run.fit.details, {}
    if (tree := branches.trees[index].selection.tree) is not None:
        title = f"Selection tree {index + 1}"
        texts["selection_rules"] = WordedTree(title, run.intake.data.schema, tree).text()
    if not branches.surrogates:
        return Exhibits(texts=texts)
    match = branches.surrogates[index]
    network, search = match.chosen.network, match.search
    steps = search.steps_per_check * (1 + np.arange(len(network.training_curve)))
    kept = [network.best_check]
    sizes = [candidate.network.hidden_nodes for candidate in search.candidates]
    charts = {
        "surrogate_training_curve": line_chart(
            f"Training of surrogate {index + 1}",
            Axis("Steps", style="whole"),
            Axis("Log loss" if run.model.schema.target.classes else "Standardised squared error"),
            [
                Series("Kept", steps[kept], network.validation_curve[kept], "dots", colour=6),
                Series("Training", steps, network.training_curve, colour=0),
                Series("Validation", steps, network.validation_curve, colour=1),
            ],
        ),
        "surrogate_search": line_chart(
            f"Hidden sizes tried for tree {index + 1}",
            Axis("Hidden nodes", style="whole"),
            Axis("Distance from the tree", low=0),
            [
                Series("Chosen", [network.hidden_nodes], [match.distances.min()], "dots", colour=1),
                Series("Each start", sizes, match.distances, "dots", colour=0),
            ],
        ),
    }
    if roc := _surrogate_roc(branches, index):
        charts["surrogate_roc"] = roc
    curve = [
        Field("step", "", steps.tolist()),
        Field("training_loss", "", network.training_curve.tolist()),
        Field("validation_loss", "", network.validation_curve.tolist()),
    ]
    sheets = [Sheet("surrogate_training_curve", "", curve), _search_sheet(match)]
    curves = {
        "surrogate.training_loss": network.training_curve,
        "surrogate.validation_loss": network.validation_curve,
    }
    return Exhibits([*sheets, *_weight_sheets(run, match)], charts, texts=texts, curves=curves)


def _search_sheet(match: SurrogateMatch) -> Sheet:
    tried = match.search.candidates
    columns = {
        "hidden_nodes": [one.network.hidden_nodes for one in tried],
        "parameters": [one.network.parameters for one in tried],
        "sbc": [one.sbc for one in tried],
        "train_sse": [one.training.sse for one in tried],
        "train_misclassification": [one.training.misclassification for one in tried],
        "distance": match.distances.tolist(),
        "chosen": [int(one is match.chosen) for one in tried],
    }
    return Sheet("surrogate_search", "", [Field(key, "", cells) for key, cells in columns.items()])


def _weight_sheets(run: TrainingRun, match: SurrogateMatch) -> list[Sheet]:
    """Enough to compute the network by hand: each layer's weights, with the biases last."""
    network, search, target = match.chosen.network, match.search, run.model.schema.target
    if isinstance(network, OwnNetwork):
        cells = [
            (name, at, value)
            for name, part in network.weights.items()
            for at, value in enumerate(part.ravel().tolist())
        ]
        columns = zip(("parameter", "position", "value"), zip(*cells, strict=True), strict=True)
        return [Sheet("surrogate_weights", "", [Field(key, "", it) for key, it in columns])]
    units = [f"hidden_{unit + 1}" for unit in range(network.hidden_nodes)]
    inward = np.vstack([network.hidden_weights, network.hidden_bias])
    outward = np.vstack([network.output_weights, network.output_bias])
    hidden = [
        Field("input", "", [*search.input_names, "(bias)"]),
        Field("centre", "", [*search.centres, np.nan]),
        Field("scale", "", [*search.scales, np.nan]),
        *(Field(unit, "", column.tolist()) for unit, column in zip(units, inward.T, strict=True)),
    ]
    outputs = target.classes[-target.width :] or (target.name,)
    output = [
        Field("output", "", outputs),
        *(Field(u, "", row.tolist()) for u, row in zip([*units, "bias"], outward, strict=True)),
    ]
    return [Sheet("surrogate_weights", "", hidden), Sheet("surrogate_output_weights", "", output)]


def plan_in_words(branches: Branches) -> str:
    plan, paper = branches.plan, branches.settings.paper
    sentences = [
        "Settings that were left out followed the table, by rules that are not the paper's."
        if plan.is_adaptive
        else "Settings that were left out took the published values."
    ]
    if paper.variables:
        sentences.append("Each tree's variables were given.")
    else:
        among = " from the inputs that did best in a test against the target"
        sentences.append(
            f"Each selection tree, of depth {plan.selection_depth}, passed on at most "
            f"{plan.max_variables} variables{among if plan.screening else ''}."
        )
    rows = f"its own {paper.bag_share:.0%} of" if plan.on_bag else "all"
    limits = [
        f"a depth of at most {plan.depth}",
        f"a leaf size of {formats.count(plan.leaf_size)} or more",
    ]
    if plan.max_leaves:
        limits.append(f"at most {formats.count(plan.max_leaves)} leaves")
    sentences.append(f"Each tree grew on {rows} the training rows, with {listed(limits)}.")
    if plan.shrinkage:
        sentences.append(
            f"Its values were shrunk toward their parents' with strength {plan.shrinkage:g}, which "
            "the paper does not do, so a leaf's value is not exactly the mean of its rows."
        )
    pruning = dict.fromkeys(_PRUNING[tree.pruned_on] for tree in branches.trees)
    sentences.append(f"The trees were {' or '.join(pruning)}.")
    return " ".join(sentences)
