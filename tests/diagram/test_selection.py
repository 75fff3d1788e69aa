import numpy as np
import pytest

from bmaforest import InputError
from bmaforest.diagram.partition import partition_rows
from bmaforest.diagram.selection import draw_bag, select_variables
from bmaforest.training.pipeline import check
from made_up import dataset, table


def selections(frame, branches, **paper):
    data, settings = dataset(frame, event=True if frame["y"].dtype == bool else None, paper=paper)
    parts = partition_rows(data, settings)
    chosen = [select_variables(parts, branch, settings) for branch in range(branches)]
    return chosen, [[data.schema.inputs[at].name for at in s.variables] for s in chosen]


def test_each_branch_grows_one_shallow_tree_on_its_own_bag():
    chosen, names = selections(table(rows=1000), 8, selection_depth=3, max_variables=3)
    assert all(selection.tree.depth == 3 for selection in chosen)
    assert [s.tree.count[0] for s in chosen] == pytest.approx([0.8 * 0.8 * 1000] * 8, abs=1)
    assert max(map(len, names)) == 3
    assert len({tuple(sorted(subset)) for subset in names}) > 1
    _, settings = dataset(table())
    assert not np.array_equal(draw_bag(800, None, 0, settings), draw_bag(800, None, 1, settings))


def test_the_most_important_variable_comes_first():
    frame = table("regression")
    frame["y"] += 50 * (frame["age"] > 50)
    _, names = selections(frame, 3, variables_tried=5)
    assert [subset[0] for subset in names] == ["age"] * 3


def test_many_levels_of_noise_are_not_selected_but_real_ones_are():
    frame = table(rows=3000)
    codes = np.random.default_rng(1).integers(0, 200, len(frame))
    frame["branch"] = [f"b{code}" for code in codes]
    _, names = selections(frame, 10, variables_tried=6)
    assert not any("branch" in subset for subset in names)
    frame["y"] |= codes % 3 == 0
    _, names = selections(frame, 3, variables_tried=6)
    assert all(subset[0] == "branch" for subset in names)


def test_pinned_subsets_replace_the_selection_in_any_letter_case():
    _, names = selections(table(), 2, variables=[["DEBT", "age"], ["job"]])
    assert names == [["debt", "age"], ["job"]]


def test_an_unknown_pinned_variable_is_named_before_training():
    with pytest.raises(InputError, match=r"'incme'.*Did you mean 'income'"):
        check(*dataset(table(), paper={"variables": [["incme"]]}))
