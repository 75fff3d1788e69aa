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


def book(rates, unknown=0.0, seed=0):
    """A thousand loans in each quarter from 2020 on. `paid` grows with a loan's age."""
    random, quarter = np.random.default_rng(seed), np.repeat(np.arange(len(rates)), 1000)
    frame = table(rows=len(quarter), seed=seed).assign(
        month=[f"{2020 + at // 4}Q{at % 4 + 1}" for at in quarter],
        paid=(len(rates) - quarter) * random.lognormal(5, 0.3, len(quarter)),
        y=1.0 * (random.random(len(quarter)) < np.array(rates)[quarter]),
    )
    is_open = (quarter >= len(rates) - 2) & (random.random(len(quarter)) < unknown)
    return frame.assign(y=frame["y"].mask(is_open))


def test_vintages_give_the_event_rate_of_each_period():
    frame = book([0.1, 0.2, 0.1, 0.2, 0.15], unknown=0.1)
    expected = frame.groupby("month")["y"].agg(["count", "mean"])
    vintages = taken(frame).vintages
    assert [(one.name, one.rows) for one in vintages] == list(expected["count"].items())
    assert [one.rate for one in vintages] == pytest.approx(expected["mean"].tolist())
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(600) * 3, "D")
    assert [one.name for one in taken(table().assign(month=days)).vintages][:2] == [
        "2020Q1",
        "2020Q2",
    ]


def test_immature_vintages_are_warned_of():
    (warning,) = taken(book([0.15] * 5 + [0.12, 0.09, 0.05])).warnings
    assert "immature: from 2021Q" in warning
    assert "'paid' move with the vintage" in warning
    (warning,) = taken(book([0.15] * 8, unknown=0.6)).warnings
    assert "have no outcome yet" in warning


@pytest.mark.parametrize("rates", [[0.1] * 8, [0.15, 0.12, 0.1, 0.08] * 2, [0.05, 0.1, 0.15, 0.2]])
def test_steady_seasonal_or_rising_rates_are_not(rates):
    assert not any(taken(book(rates, seed=seed)).warnings for seed in range(3))


@pytest.mark.parametrize("is_daily", [False, True])
def test_a_column_of_monthly_noise_stays_out_and_a_monthly_cause_stays_in(is_daily):
    random = np.random.default_rng(0)
    month, (luck, noise, rate) = random.integers(0, 36, 6000), random.normal(size=(3, 36))
    days = pd.DatetimeIndex((month + 600).astype("M8[M]"))
    days += pd.to_timedelta(is_daily * random.integers(0, 28, 6000), "D")
    log_odds = -1.5 + 0.3 * luck[month] + 0.6 * rate[month]
    frame = table(rows=6000).assign(month=days, index=noise[month], rate=rate[month])
    frame["y"] = 1 * (random.random(6000) < expit(log_odds))
    left_out = {one.name: one.reason for one in taken(frame).columns if one.role == "rejected"}
    assert list(left_out) == ["index"]
    assert "one value for each period" in left_out["index"]
    assert len(taken(frame, keep=["index"]).data.schema.inputs) == 7
