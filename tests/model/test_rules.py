from dataclasses import replace

import numpy as np

from bmaforest.model.rules import branch_condition, leaf_rules
from bmaforest.tables.schema import Input, Schema, Target
from made_up import tree_from

SCHEMA = Schema(
    (
        Input("debt", "interval", "number"),
        Input("job", "nominal", "text", ("Office", "Sales", "Self"), pooled=("Poet",)),
        Input("grade", "ordinal", "text", ("A", "B", "C")),
        Input("opened", "date", "date"),
        Input("pdays", "interval", "number", special_codes=(999.0,)),
    ),
    Target("y", ("0", "1")),
)


def conditions(nested):
    return [" and ".join(rule.conditions) for rule in leaf_rules(SCHEMA, tree_from(nested))]


def test_splits_on_one_input_merge_into_one_condition():
    assert conditions((0, 40.5, (0, 10.0, 0.1, 0.2), (1, {0, 3}, 0.3, 0.4))) == [
        "debt ≤ 10",
        "10 < debt ≤ 40.5",
        "debt > 40.5 or missing and job in {Office, a rare level}",
        "debt > 40.5 or missing and job in {Sales, Self} or missing",
    ]


def test_missing_values_ordinals_dates_and_special_codes():
    assert conditions((0, np.inf, 0.1, 0.2)) == ["debt is not missing", "debt is missing"]
    assert conditions((2, 1.5, 0.1, 0.2)) == ["grade in {A, B}", "grade is C or missing"]
    assert conditions((3, 365.5, 0.1, 0.2))[0] == "opened ≤ 1971-01-01"
    assert conditions((5, 0.5, 0.1, 0.2)) == ["pdays is not 999", "pdays is 999"]
    assert conditions((4, 6.0, 0.1, 0.2))[1] == "pdays > 6 or missing or 999"


def test_missing_is_named_on_the_side_that_it_takes():
    tree = replace(tree_from((0, 3.0, 0.1, 0.2)), missing_left=np.array([True, False, False]))
    assert branch_condition(SCHEMA, tree, 0, left=True) == "debt ≤ 3 or missing"
    assert branch_condition(SCHEMA, tree, 0, left=False) == "debt > 3"
