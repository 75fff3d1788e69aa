import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from bmaforest import InputError
from bmaforest.diagram.partition import partition_rows
from bmaforest.growing.units import deal_rows
from bmaforest.settings import make_settings
from bmaforest.training.intake import read_intake
from made_up import table


def panel(accounts=400, seed=0):
    """Account-months of 2023. An account's rows end when it defaults, and often look alike."""
    random, rows = np.random.default_rng(seed), []
    for account in range(accounts):
        used = round(random.random(), 1)
        for month in range(random.integers(1, 10), 13):
            bad = int(random.random() < expit(3 * used - 4.5))
            rows.append((f"A{account}", f"2023-{month:02}", used, random.integers(2), bad))
            if bad:
                break
    return pd.DataFrame(rows, columns=["account_id", "month", "used", "late", "y"])


def taken(frame, **values):
    return read_intake(frame, make_settings({"target": "y", "time": "month"}, values))


@pytest.mark.parametrize("ids", [[], ["account_id"]])
def test_a_panel_is_split_strictly_by_date(ids):
    frame = panel()
    intake, is_late = taken(frame, id=ids), frame["month"] >= "2023-11"
    assert intake.is_test.tolist() == is_late.tolist()
    assert set(intake.data.weight) == {1.0}
    tested = set(frame["account_id"][is_late])
    both = tested & set(frame["account_id"][~is_late])
    assert f"{len(both)} of the {len(tested)} accounts in the test rows are on both" in intake.split
    assert "2023-11 to 2023-12" in intake.split
    assert intake.split in intake.notes


@pytest.mark.parametrize("first", ["2023-07", "2023-07-01", "2023-06-15", "2023Q3", "Jul 2023"])
def test_test_from_names_the_first_test_period(first):
    frame = panel()
    assert taken(frame, test_from=first).is_test.tolist() == (frame["month"] >= "2023-07").tolist()


def test_test_from_takes_the_column_s_own_numbers():
    frame = table().assign(month=202301 + np.arange(600) % 12)
    assert set(frame["month"][taken(frame, test_from=202310).is_test]) == {202310, 202311, 202312}
    with pytest.raises(InputError, match=r"202301 to 202312\. Write a number"):
        taken(frame, test_from="2023-10")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"test_from": "2024"}, "no row to test: 'month' runs from 2023-01 to 2023-12"),
        ({"test_from": "2023-02"}, "fewer than two periods"),
        ({"test_from": "soon"}, "not a time"),
        ({"test_from": "03/04/2023"}, "not a time"),
        ({"test_from": "2023-07", "test_file": "later.csv"}, "Give one of them"),
    ],
)
def test_a_test_from_that_cannot_be_meant_is_refused(values, message):
    with pytest.raises(InputError, match=message):
        taken(panel(), **values)
    with pytest.raises(InputError, match="Name it with --time"):
        read_intake(panel(), make_settings({"target": "y"}, values))


def test_validation_bags_and_folds_hold_out_whole_months():
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(np.arange(600), "D")
    intake = taken(table().assign(month=days))
    month = days[~intake.is_test].to_period("M")
    folds = deal_rows(intake.data, 0).units.folds(4, np.random.default_rng(0))
    assert set(folds) == {0, 1, 2, 3}
    assert pd.Series(folds).groupby(month).nunique().max() == 1
    validates = partition_rows(intake.data, make_settings()).is_validation
    assert days[~intake.is_test][validates].min() > days[~intake.is_test][~validates].max()
