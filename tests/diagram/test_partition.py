from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmaforest.diagram.partition import partition_rows
from bmaforest.diagram.selection import draw_bag
from made_up import dataset, table


@pytest.fixture(scope="module")
def rows():
    return dataset(table(rows=500))


def test_a_fifth_of_each_class_validates(rows):
    data, _ = rows
    parts = partition_rows(*rows)
    for level in (0, 1):
        assert (parts.validation.y == level).sum() == round(0.2 * (data.y == level).sum())
    assert np.array_equal(parts.training.x, data.x[~parts.is_validation], equal_nan=True)


def test_with_a_time_the_latest_rows_validate_and_a_period_is_not_split(rows):
    data, settings = rows
    month = np.random.default_rng(0).integers(0, 10, len(data)).astype(float)
    parts = partition_rows(replace(data, time=month), settings)
    assert np.array_equal(parts.is_validation, month >= 8)


@given(st.integers(5, 300), st.integers(0, 1000))
def test_rows_of_one_id_stay_together_in_partitions_and_bags(rows, ids, seed):
    data, settings = rows
    random = np.random.default_rng(seed)
    data = replace(data, group=random.integers(0, ids, len(data)))
    parts = partition_rows(data, settings)
    assert parts.is_validation.any()
    assert not set(parts.training.group) & set(parts.validation.group)
    group = parts.training.group
    bag = draw_bag(len(group), group, 0, settings)
    assert not set(group[bag]) & set(group[~bag])


def test_the_scale_of_fractional_weights_does_not_matter(rows):
    data, settings = rows
    shares = replace(data, weight=data.weight / len(data))
    assert partition_rows(shares, settings).training.weight == pytest.approx(1)
