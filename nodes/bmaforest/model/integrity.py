"""What must hold before a stored model is walked: compiled code checks no index itself."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from bmaforest.arrays import Flags
from bmaforest.errors import InputError
from bmaforest.model.card_forest import bin_suits, check_card
from bmaforest.model.contents import Contents
from bmaforest.model.cutoff_and_profit import Decisions
from bmaforest.model.decision_rules import score_types
from bmaforest.model.forest import Forest
from bmaforest.model.grades import Grades
from bmaforest.model.link import Link
from bmaforest.model.tree import LEAF, NO_LEVEL_SET, Tree
from bmaforest.tables.schema import MAX_OWN_LEVELS, Schema, Target, level_key


def require(holds: Any, otherwise: str) -> None:
    if not holds:
        raise InputError(otherwise)


def check_contents(contents: Contents) -> None:
    """Raise an InputError whose text completes "the file is damaged: ..."."""
    schema, forest = contents.schema, contents.forest
    _check_schema(schema)
    _check_derived(schema)
    _check_link(forest.link, schema.target)
    _check_forest(forest, schema, schema.target.width)
    if contents.amount_forest is not None:
        _check_forest(contents.amount_forest, schema, 1)
    if contents.decisions is not None:
        _check_decisions(contents.decisions, schema.target)
    if contents.grades is not None:
        _check_grades(contents.grades, schema.target)
    if contents.rules:
        _check_rules(contents)
    if (spread := contents.training_scores) is not None:
        require(
            0 < len(spread.shares) == len(spread.log_odds) <= 100_000
            and _finite(spread.log_odds, spread.shares)
            and min(spread.shares) > 0,
            "its record of the training scores is wrong",
        )
    for one in contents.protected:
        ranges = one.column.code_count or len(one.cuts) + 1
        require(
            len(one.groups) == ranges + 1 and _finite(one.cuts), "its protected groups are wrong"
        )
    if contents.learned_rows is not None:
        require(contents.learned_rows.fits(schema), "its record of training rows is wrong")
    if contents.baseline is not None:
        contents.baseline.check(schema)
    if contents.posterior is not None:
        require(_finite(*vars(contents.posterior).values()), "its posterior is not finite")
        contents.posterior.check(forest, len(schema.inputs))
    if contents.card is not None:
        check_card(contents.card, schema, forest)
    if contents.card is not None or contents.reasons is not None:
        _check_reasons(contents)


def _check_forest(forest: Forest, schema: Schema, width: int) -> None:
    require(
        forest.weights.shape == (len(forest.trees),) and forest.bias.shape == (width,),
        "its weights do not match its trees",
    )
    require(_finite(forest.weights, forest.bias), "a weight is not finite")
    by_levels = np.array([feature.categories > 0 for feature in schema.features], dtype=np.bool_)
    for tree in forest.trees:
        _check_shape(tree)
        _check_splits(tree, by_levels)
        require(tree.value.shape[1] == width, "a leaf does not match the target")
        require(_finite(tree.value, tree.count), "a leaf's value is not finite")
    banded = {
        at: schema.inputs[feature.source].level_count + 1
        for at, feature in enumerate(schema.features)
        if feature.is_band and at in forest.features_used
    }
    tables = forest.level_bands
    require(
        [(one.feature, len(one.bands)) for one in tables] == list(banded.items())
        and all(0 <= min(one.bands) <= max(one.bands) < 256 for one in tables),
        "its bands do not match its levels",
    )


def _check_decisions(decisions: Decisions, target: Target) -> None:
    payoffs = vars(decisions.profit).values() if decisions.profit else ()
    require(
        target.task == "binary"
        and (bool(payoffs) if decisions.cutoff is None else 0 <= decisions.cutoff <= 1)
        and all(payoff.amount in (None, *range(len(decisions.amounts))) for payoff in payoffs)
        and _finite([(payoff.fixed, payoff.factor) for payoff in payoffs])
        and _finite([amount.typical for amount in decisions.amounts]),
        "its decisions are wrong",
    )


def _check_grades(grades: Grades, target: Target) -> None:
    require(
        target.task == "binary"
        and len(grades.names) == len(grades.up_to) + 1
        and _distinct(grades.names)
        and (np.diff([0, *grades.up_to, 1]) > 0).all(),
        "its grades are wrong",
    )


def _check_rules(contents: Contents) -> None:
    target = contents.schema.target
    scores = score_types(target, contents.card is not None, contents.grades is not None)
    require(contents.decisions is not None, "it has rules and no decisions")
    for rule in contents.rules:
        known = contents.schema.derived.types | {name: scores.get(name) for name in rule.scores}
        require(
            rule.condition.type == "truth" and rule.condition.columns.items() <= known.items(),
            f"its rule {rule.name!r:.80} is wrong",
        )


def _check_reasons(contents: Contents) -> None:
    table, card = contents.reason_table, contents.card
    require(
        [given.source for given in table.inputs] == contents.inputs_used.tolist()
        and len(table.reference_points) == (len(card.characteristics) if card else 0)
        and _finite(table.reference_points),
        "its reasons do not match its inputs",
    )
    for given in table.inputs:
        column, positions = contents.schema.inputs[given.source], [at for _, at in given.by_bin]
        require(
            all(0 <= at < len(table.reasons) for at in (given.usual, *positions))
            and all(bin_suits(held, column) for held, _ in given.by_bin),
            f"the reasons of {column.name!r:.80} are wrong",
        )


def _check_schema(schema: Schema) -> None:
    classes = schema.target.classes
    require(len(classes) != 1 and _distinct(classes), "its classes are wrong")
    require(_distinct(column.name for column in schema.inputs), "an input is listed twice")
    for column in schema.inputs:
        require(
            bool(column.pooled) <= len(column.levels) <= MAX_OWN_LEVELS
            and _distinct(map(level_key, (*column.levels, *column.pooled))),
            f"the levels of {column.name!r:.80} are wrong",
        )
        if column.special_codes:
            require(_finite(column.special_codes), "a special code is not finite")


def _check_derived(schema: Schema) -> None:
    derived = schema.derived
    known = {one.name: one.value_type for one in derived.sources}
    for step in derived.steps:
        is_sound = step.name not in known and step.expression.columns.items() <= known.items()
        require(is_sound, f"its derived column {step.name!r:.80} is wrong")
        known[step.name] = step.expression.type
    for step in schema.exclusions:
        is_sound = step.expression.columns.items() <= known.items()
        require(is_sound and step.expression.type == "truth", "an exclusion is wrong")
    require(
        len(derived.formula) in (0, schema.target.width)
        and all(known.get(name) == "number" for name in derived.formula)
        and set(derived.feeding(derived.formula)) <= {one.name for one in schema.inputs},
        "its formula is wrong",
    )


def _check_link(link: Link, target: Target) -> None:
    require((link.scale == "value") == (target.task == "regression"), "its link is wrong")
    for numbers in (link.powers, link.factors, link.prior_factors):
        require(len(numbers) in (0, len(target.classes)), "its link does not match its classes")
    require(
        _finite((link.floor, *link.powers, *link.factors, *link.prior_factors))
        and min((link.floor, *link.powers)) >= 0
        and all(factor > 0 for factor in (*link.factors, *link.prior_factors)),
        "its link has an impossible parameter",
    )


def _check_shape(tree: Tree) -> None:
    """Children lie after their parent and have no other, so every walk ends in a leaf."""
    inner = np.flatnonzero(tree.feature != LEAF)
    left = tree.left[inner]
    require(
        len(tree.feature) == 2 * len(inner) + 1
        and (left > inner).all()
        and np.array_equal(np.sort(left), np.arange(1, len(tree.feature), 2))
        and (tree.left[tree.is_leaf] == LEAF).all(),
        "a tree's nodes are not linked as a tree",
    )


def _check_splits(tree: Tree, by_levels: Flags) -> None:
    inner = ~tree.is_leaf
    features, sets = tree.feature[inner], tree.level_set
    require(((features >= 0) & (features < len(by_levels))).all(), "a split has no such input")
    require(
        ((sets >= NO_LEVEL_SET) & (sets < len(tree.level_sets))).all()
        and np.array_equal(sets[inner] != NO_LEVEL_SET, by_levels[features])
        and (sets[~inner] == NO_LEVEL_SET).all(),
        "a split has no such set of levels",
    )
    require(not np.isnan(tree.threshold).any(), "a threshold is not a number")


def _finite(*arrays: Any) -> bool:
    return all(np.isfinite(array).all() for array in arrays)


def _distinct(names: Iterable[str]) -> bool:
    listed = list(names)
    return len(set(listed)) == len(listed)
