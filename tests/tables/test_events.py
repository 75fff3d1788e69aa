import numpy as np
import pytest

from bmaforest import InputError
from bmaforest.settings import make_settings
from bmaforest.tables.intake import inspect_table, take_in
from made_up import table

MAILING = {"profit": {"true_positive": 20, "false_positive": -10}}
LENDING = {"profit": {"true_negative": "0.1 * income", "false_negative": "-0.6 * income"}}
COSTS = {"profit": {"false_positive": -1, "false_negative": -5}}


def with_target(name, counts):
    """`counts`: by label, its rows in ten."""
    labels = np.array([label for label, count in counts.items() for _ in range(count)], object)
    return table(rows=200).drop(columns="y").assign(**{name: np.tile(labels, 20)})


def taken(name, counts, **values):
    return take_in(with_target(name, counts), make_settings({"target": name}, values))


@pytest.mark.parametrize(
    ("name", "counts", "event", "event_is"),
    [
        ("y", {0: 8, 1: 2}, "1", None),
        ("y", {0: 5, 1: 5}, "1", None),
        ("y", {-1: 8, 1: 2}, "1", None),
        ("y", {"no": 8, "yes": 2}, "yes", None),
        ("BAD", {0: 3, 1: 7}, "1", "unwanted"),
        ("SeriousDlqin2yrs", {0: 9, 1: 1}, "1", "unwanted"),
        ("not.fully.paid", {False: 8, True: 2}, "True", "unwanted"),
        ("responded", {0: 4, 1: 6}, "1", "wanted"),
        ("GOOD", {0: 8, 1: 2}, "1", "wanted"),
        ("good_bad", {0: 8, 1: 2}, "1", None),
        ("outcome", {"good": 5, "bad": 5}, "bad", "unwanted"),
        ("outcome", {"Good": 3, "Bad": 7}, "Bad", "unwanted"),
        ("outcome", {"good": 6, "bad": 3, "NA": 1}, "bad", "unwanted"),
        ("status", {"Fully Paid": 8, "Charged Off": 2}, "Charged Off", "unwanted"),
        ("status", {"Non-default": 4, "Default": 6}, "Default", "unwanted"),
        ("status", {"unpaid": 2, "paid": 8}, "unpaid", "unwanted"),
        ("status", {"buyer": 2, "non-buyer": 8}, "buyer", "wanted"),
        ("status", {"event": 6, "nonevent": 4}, "event", None),
        ("wine", {0: 4, 1: 3, 2: 3}, "2", None),
        ("pain", {"None": 4, "Mild": 3, "Severe": 3}, "Severe", None),
    ],
)
def test_an_event_that_is_beyond_doubt_is_taken(name, counts, event, event_is):
    target = taken(name, counts).data.schema.target
    assert (target.classes[-1], target.event_is) == (event, event_is)
    assert "NA" not in target.classes


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("GOOD", {0: 1, 1: 9}),
        ("GOOD", {0: 5, 1: 5}),
        ("no_default", {0: 1, 1: 9}),
        ("Loan_Status", {"N": 3, "Y": 7}),
        ("y", {0: 2, 1: 8}),
        ("class", {1: 7, 2: 3}),
        ("class", {"A": 7, "B": 3}),
        ("y", {0: 6, 1: 3, 9: 1}),
        ("bad", {0: 6, 1: 3, 2: 1}),
        ("y", {"good": 6, "bad": 3, "indeterminate": 1}),
        ("y", {"Current": 5, "Fully Paid": 3, "Charged Off": 2}),
        ("y", {"EU": 5, "APAC": 3, "NA": 2}),
    ],
)
def test_an_event_in_doubt_is_asked_for(name, counts):
    with pytest.raises(InputError, match="with --event"):
        taken(name, counts)
    columns, _ = inspect_table(with_target(name, counts), make_settings({"target": name}))
    assert "with --event" in columns[-1].reason
    event = str(list(counts)[1])
    assert taken(name, counts, event=event).data.schema.target.classes[-1] == event


def test_rows_count_by_their_frequency_when_the_rarer_class_is_sought():
    frame = with_target("y", {0: 5, 1: 5}).assign(n=lambda rows: np.where(rows["y"] == 1, 9, 1))
    with pytest.raises(InputError, match=r"'1' \(90%\)"):
        take_in(frame, make_settings({"target": "y", "frequency": "n"}))


@pytest.mark.parametrize(
    ("name", "values", "event_is"),
    [
        ("GOOD", {"event": "1"}, "wanted"),
        ("GOOD", {"event": "0"}, "unwanted"),
        ("bad", {"event": "0"}, "wanted"),
        ("bad", {"event_is": "wanted"}, "wanted"),
        ("y", {"decisions": MAILING}, "wanted"),
        ("y", {"decisions": LENDING}, "unwanted"),
        ("y", {"decisions": COSTS}, None),
        ("churn", {"decisions": MAILING}, None),
    ],
)
def test_whether_the_event_is_wanted(name, values, event_is):
    assert taken(name, {0: 8, 1: 2}, **values).data.schema.target.event_is == event_is


def test_a_prior_for_one_of_several_classes_needs_its_name():
    with pytest.raises(InputError, match="--prior speaks of the event"):
        taken("wine", {0: 4, 1: 3, 2: 3}, prior=0.1)
