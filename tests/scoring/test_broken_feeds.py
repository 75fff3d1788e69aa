"""A batch with a clearly broken input is refused, and a clean one never is."""

import numpy as np
import pandas as pd
import pytest

from bmaforest import InputError, load
from bmaforest.scoring.feed_checks import FeedCounts
from bmaforest.tables.table import Table
from bmaforest_flows.cli import main
from made_up import table, trained

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")


def book(rows, seed):
    """With a count that is mostly 0, and an amount whose range starts at 0."""
    frame, random = table(rows=rows, seed=seed), np.random.default_rng([seed, 2])
    late = random.poisson(0.25 + 0.8 * frame["y"]).astype(float)
    months = np.maximum(0, random.normal(180 - 50 * frame["y"], 80)).round(1)
    return frame.assign(late=np.where(random.random(rows) < 0.1, np.nan, late), months=months)


@pytest.fixture(scope="module")
def model():
    made = trained(book(3000, 0), preset="scorecard").model
    assert {"income", "age", "job", "debt", "late", "months"} <= set(made.columns_needed)
    return made


BREAKS = {
    "empty": ("late", lambda cells: cells * np.nan, 10, "empty in all"),
    "empty, with gaps before": ("debt", lambda cells: cells * np.nan, 10, "empty in all"),
    "mostly empty": ("age", lambda cells: cells.where(cells.index % 10 > 6), 10, "empty in"),
    "a fraction": ("debt", lambda cells: cells / 100, 10, "out of range|another unit"),
    "thousands": ("income", lambda cells: cells / 1000, 10, "out of range"),
    "cents": ("income", lambda cells: cells * 100, 10, "out of range"),
    "a month's": ("income", lambda cells: cells / 12, 30, "out of range|another unit"),
    "within the range": ("months", lambda cells: cells / 100, 10, "smaller values"),
    "years": ("months", lambda cells: cells / 12, 200, "smaller values"),
    "a count times 100": ("late", lambda cells: cells * 100, 200, "out of range"),
    "the other sign": ("income", lambda cells: -cells, 10, "out of range"),
    "recoded": ("job", lambda cells: cells.str[:3], 10, "unseen level in all"),
}


@pytest.mark.parametrize(("name", "spoil", "fewest", "words"), BREAKS.values(), ids=BREAKS)
def test_a_broken_input_is_refused_by_name(model, name, spoil, fewest, words):
    for size in (fewest, 2000):
        rows = book(size, 1)
        rows[name] = spoil(rows[name])
        with pytest.raises(InputError, match=rf"'{name}' .*({words}).*accept=\['{name}'\]"):
            model.score(rows)
        accepted = model.score(rows, accept=[name.upper()])
        np.testing.assert_array_equal(accepted["P_y1"], model.predict_proba(rows)[:, 1])


@pytest.mark.parametrize("size", [10, 25, 100])
def test_clean_batches_pass_even_from_a_sorted_table(model, size):
    rows = book(1500, 2)
    for order in (rows, rows.sort_values("income"), rows.sort_values("y")):
        for start in range(0, len(rows), 5 * size):
            assert len(model.score(order[start : start + size])) == size


def test_a_few_rows_or_a_fault_in_a_few_are_scored(model):
    rows = book(500, 3)
    assert len(model.score(rows[:9].assign(age=np.nan, job="Chef"))) == 9
    some = rows.index % 3 == 0
    spoilt = rows.assign(age=rows["age"].mask(some), late=rows["late"].mask(some, 999))
    assert (model.score(spoilt)["_WARN_"][some] == "RM").all()


def test_accepting_one_input_excuses_no_other(model):
    rows = book(100, 4).assign(age=np.nan, job="Chef")
    with pytest.raises(InputError, match=r"scored\. 'job' has an unseen"):
        model.score(rows, accept="age")
    with pytest.raises(InputError, match="Did you mean 'age'"):
        model.score(book(100, 4), accept=["aeg"])


def test_the_counts_of_chunks_add_up_to_those_of_the_table(model):
    rows = book(300, 5)
    rows.loc[::7, ["job", "income", "age"]] = "Chef", np.inf, 999
    added = FeedCounts()
    for start in (200, 0, 100):
        added.add(model.scorer(Table(rows[start : start + 100])).counts)
    assert vars(added) == vars(model.scorer(Table(rows)).counts)
    assert added.infinite_rows == added.unseen.total() == added.outside.total() == 43


def test_the_command_writes_nothing_until_told_to_accept(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    model.save("model.bmaf")
    book(200, 6).assign(late=None).to_csv("new.csv", index=False)
    words = ["score", "model.bmaf", "new.csv", "--out", "scores.csv"]
    assert main(words) == 2
    assert "'late' is empty in all 200 rows" in capsys.readouterr().err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.bmaf", "new.csv"]
    assert main([*words, "--accept", "late"]) == 0
    assert len(pd.read_csv("scores.csv")) == 200


def test_a_model_of_the_first_format_refuses_too(request):
    stored = load(request.config.rootpath / "tests/release/stored/1/accurate.bmaf")
    rows = table(rows=200, seed=7)
    assert len(stored.score(rows)) == 200
    with pytest.raises(InputError, match=r"'debt' .*another unit"):
        stored.score(rows.assign(debt=rows["debt"] / 100))


def test_a_polars_frame_is_matched_by_name(model):
    polars = pytest.importorskip("polars")
    rows = book(50, 8)
    turned = polars.from_pandas(rows.iloc[:, ::-1])
    pd.testing.assert_frame_equal(model.score(turned, reasons=2), model.score(rows, reasons=2))
    np.testing.assert_array_equal(model.predict_proba(turned), model.predict_proba(rows))
    pd.testing.assert_frame_equal(model.contributions(turned), model.contributions(rows))


def test_a_column_that_only_feeds_another_is_checked_too():
    derived = {
        "marks": "coalesce(late, 0)",
        "own": "CASE WHEN job IN ('Self', 'Sales') THEN 1 ELSE 0 END",
        "load": "debt / income",
    }
    drop = ["late", "job", "debt"]
    model = trained(book(3000, 0), preset="scorecard", derived=derived, drop=drop).model
    rows = book(200, 9)
    assert len(model.score(rows)) == 200
    for name, cells in {
        "late": np.nan,
        "job": rows["job"].str[:2],
        "debt": rows["debt"] / 100,
    }.items():
        with pytest.raises(InputError, match=rf"scored\. '{name}' .*accept=\['{name}'\]\.$"):
            model.score(rows.assign(**{name: cells}))
        assert len(model.score(rows.assign(**{name: cells}), accept=[name])) == 200
