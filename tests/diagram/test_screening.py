import numpy as np
import pandas as pd
import pytest

from bmaforest.diagram.partition import partition_rows
from bmaforest.diagram.screening import screen_inputs
from made_up import TASKS, dataset, table


@pytest.mark.parametrize("task", TASKS)
def test_useful_inputs_of_every_kind_pass_and_little_noise_does(task):
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(2000, 60))).add_prefix("n")
    parts = partition_rows(*dataset(table(task, rows=2000).join(noise)))
    rows = np.ones(len(parts.training), dtype=bool)
    passed = screen_inputs(parts, rows, at_least=1)
    names = {parts.training.schema.inputs[at].name for at in passed}
    assert names >= {"income", "age", "job", "debt"}
    assert len(names) <= 7
    assert len(screen_inputs(parts, rows, at_least=20)) == 20
