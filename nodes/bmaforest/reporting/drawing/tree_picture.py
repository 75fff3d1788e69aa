"""A tree as nested boxes, each with the condition that leads into it, and the trees to show."""

from dataclasses import dataclass

import numpy as np

from bmaforest.model.rules import branch_condition
from bmaforest.model.tree import Tree
from bmaforest.reporting.drawing.tree_words import LeafRule, WordedTree, sum_in_words, worded_tree
from bmaforest.reporting.drawing.weight_table import heaviest_first
from bmaforest.reporting.pages.formats import count
from bmaforest.training.record import TrainingRun

MAX_RULES_LISTED = 64
MAX_TREES_SHOWN = 16
# Of a forest too large to read, a few trees show what the rest are like.
SAMPLE_TREES = 3
MAX_CLASSES_IN_A_BOX = 5


@dataclass(frozen=True)
class Room:
    """A tree of up to `leaves` is drawn whole. A larger one is cut at `depth` at most."""

    depth: int
    leaves: int


ON_A_PAGE = Room(depth=6, leaves=32)


@dataclass(frozen=True)
class Box:
    condition: str
    figures: list[str]
    fill: str
    children: list["Box"]


@dataclass(frozen=True)
class ShownTree:
    """rules: none if there are too many to list."""

    words: WordedTree
    depth: int
    root: Box
    rules: list[LeafRule]


@dataclass(frozen=True)
class ShownTrees:
    trees: list[ShownTree]
    steps: list[str]


def shown_trees(run: TrainingRun) -> ShownTrees:
    order, trees = heaviest_first(run), []
    for index in order if len(order) <= MAX_TREES_SHOWN else order[:SAMPLE_TREES]:
        words = worded_tree(run.model, index)
        depth = drawn_depth(words.tree, ON_A_PAGE)
        rules = words.rules() if words.tree.leaf_count <= MAX_RULES_LISTED else []
        trees.append(ShownTree(words, depth, tree_boxes(words, depth), rules))
    return ShownTrees(trees, sum_in_words(run))


def drawn_depth(tree: Tree, room: Room) -> int:
    """A tree that must be cut anyway is cut where it is still small."""
    tips = 1 + np.cumsum([len(nodes) for nodes in tree.generations()[1:]]) // 2
    if tree.leaf_count <= room.leaves:
        return len(tips)
    return min(room.depth, int(np.count_nonzero(tips <= room.leaves // 2)))


def tree_boxes(worded: WordedTree, depth: int) -> Box:
    """The root. A box is the darker, the higher its value for the event."""
    schema, tree = worded.schema, worded.tree
    leaves_below = tree.sum_upward(tree.is_leaf.astype(np.float64))
    shown = tree.value[np.concatenate(tree.generations()[: depth + 1]), -1]
    shade = (tree.value[:, -1] - shown.min()) / (np.ptp(shown) or 1.0)

    def box(node: int, level: int, condition: str) -> Box:
        figures, children = worded.values(node), []
        if len(figures) > MAX_CLASSES_IN_A_BOX:
            figures = [f"highest: {figures[tree.value[node].argmax()]}"]
        rows = f"n={count(tree.count[node])}"
        figures = [f"{figures[0]} · {rows}"] if len(figures) == 1 else [*figures, rows]
        if not tree.is_leaf[node] and level == depth:
            figures.append(f"{count(leaves_below[node])} leaves beyond")
        elif not tree.is_leaf[node]:
            for side in (0, 1):
                words = branch_condition(schema, tree, node, left=side == 0)
                children.append(box(int(tree.left[node]) + side, level + 1, words))
        return Box(condition, figures, _blue(shade[node]), children)

    return box(0, 0, "All rows")


def _blue(share: float) -> str:
    """From white to a blue that dark text can still be read on."""
    return "#" + "".join(f"{round(255 - share * (255 - full)):02x}" for full in (158, 205, 235))
