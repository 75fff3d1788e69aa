import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

from bmaforest.model.forest import Forest
from bmaforest.model.link import Link
from bmaforest.scoring.contributions import contributions, starting_value
from bmaforest.scoring.score_table import evaluated, given_values
from bmaforest.scoring.stages import program_of
from bmaforest.tables.encoder import Encoded, encode
from bmaforest.tables.schema import Input, Schema, Target
from export.generated import assembled, hard_rows, models, tree_of

NAN = np.nan


def numeric_schema(count):
    inputs = (Input(f"x{position}", "interval", "number") for position in range(count))
    return Schema(tuple(inputs), Target("y"))


def forest_of(trees, weights):
    return Forest(tuple(trees), np.array(weights), np.array([1.0]), Link("value"))


def top_reasons(forest, schema, x, count):
    """With the inputs' positions in place of the reasons'."""
    program, nowhere = program_of(assembled(schema, forest), count), np.zeros(len(x), dtype=bool)
    given = given_values(program, None, Encoded(x, nowhere, nowhere, {}, {}))
    names = [name for name in program.outputs if name.startswith("REASON")]
    found = pd.DataFrame(evaluated(program, given, len(x), names))
    places = {schema.inputs[at].name: at for at in program.given.units}
    positions = found.iloc[:, ::2].map(lambda name: places.get(name, -1))
    return positions.to_numpy(), found.iloc[:, 1::2].to_numpy()


def test_contributions_follow_a_calculation_by_hand():
    first = tree_of([0, 1, -1, -1, -1], [10, 4, 20, 1, 6])
    second = tree_of([1, -1, -1], [0, -2, 8])
    forest = forest_of([first, second], [0.5, 0.25])
    x = np.array([[-1.0, 1.0, 0.0], [1.0, -1.0, 0.0]])

    assert starting_value(forest) == [6.0]
    assert contributions(forest, numeric_schema(3), x).tolist() == [[-3, 1 + 2, 0], [5, -0.5, 0]]
    positions, amounts = top_reasons(forest, numeric_schema(3), x, 4)
    assert positions.tolist() == [[1, -1, -1, -1], [0, -1, -1, -1]]
    np.testing.assert_array_equal(amounts, [[3, NAN, NAN, NAN], [5, NAN, NAN, NAN]])


def test_a_tie_goes_to_the_earlier_input_whatever_floats_make_of_it():
    steps = [(1, 0.1), (1, 0.2), (0, 0.3)]
    forest = forest_of([tree_of([at, -1, -1], [0, 0, step]) for at, step in steps], [1.0] * 3)
    positions, amounts = top_reasons(forest, numeric_schema(2), np.ones((1, 2)), 2)
    assert positions.tolist() == [[0, 1]]
    assert amounts.tolist() == [[0.3, 0.3]]


def test_a_forest_without_splits_gives_no_reasons():
    forest = forest_of([tree_of([-1], [3])], [1.0])
    assert top_reasons(forest, numeric_schema(2), np.ones((2, 2)), 1)[0].tolist() == [[-1], [-1]]
    assert not contributions(forest, numeric_schema(2), np.ones((2, 2))).any()


@given(models())
def test_contributions_add_up_and_reasons_are_their_greatest(model):
    forest, schema = model.forest, model.schema
    x = encode(schema, hard_rows(model, 20)).x
    for output in range(schema.target.width):
        parts = contributions(forest, schema, x, output)
        total = starting_value(forest)[output] + parts.sum(axis=1)
        assert total == pytest.approx(forest.total(x)[:, output], abs=1e-9)

    positions, amounts = top_reasons(forest, schema, x, 2)
    for row, found in enumerate(positions):
        ranked = sorted((-part, at) for at, part in enumerate(parts[row]) if part > 0)[:2]
        assert [(-amounts[row, rank], at) for rank, at in enumerate(found) if at >= 0] == ranked
        alone = top_reasons(forest, schema, x[row : row + 1], 2)
        np.testing.assert_array_equal(alone[1][0], amounts[row])


def test_reasons_need_no_room_for_unused_inputs():
    schema = numeric_schema(100_000)
    forest = forest_of([tree_of([99_999, -1, -1], [0, -1, 1])], [1.0])
    x = np.ones((100, len(schema.features)))
    forest.leaves(x)
    assert schema.indicators == {}
    tracemalloc.start()
    positions, _ = top_reasons(forest, schema, x, 1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (positions == 99_999).all()
    assert peak < x.nbytes / 10
