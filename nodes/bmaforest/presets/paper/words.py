"""The choices that a run made, for the report's account of the method."""

from bmaforest.diagram.weights.branches import Branches
from bmaforest.phrases import listed
from bmaforest.reporting.pages.formats import count

_PRUNING = {
    "misclassification": "pruned on validation misclassification",
    "squared-error": "pruned on validation squared error",
    "none": "not pruned on the validation rows",
}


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
    limits = [f"a depth of at most {plan.depth}", f"a leaf size of {count(plan.leaf_size)} or more"]
    if plan.max_leaves:
        limits.append(f"at most {count(plan.max_leaves)} leaves")
    sentences.append(f"Each tree grew on {rows} the training rows, with {listed(limits)}.")
    if plan.shrinkage:
        sentences.append(
            f"Its values were shrunk toward their parents' with strength {plan.shrinkage:g}, which "
            "the paper does not do, so a leaf's value is not exactly the mean of its rows."
        )
    pruning = dict.fromkeys(_PRUNING[tree.pruned_on] for tree in branches.trees)
    sentences.append(f"The trees were {' or '.join(pruning)}.")
    return " ".join(sentences)
