import tomllib
import warnings

import numpy as np
import pandas as pd
import pytest

from bmaforest import DataWarning, InputError
from bmaforest.estimators.arrays_intake import take_in_arrays
from bmaforest.settings import make_settings
from bmaforest.tables.intake import inspect_table, take_in
from bmaforest.tables.schema import Target
from bmaforest.tables.table import Table
from bmaforest.training.settings_file import settings_text
from made_up import table

BINARY = Target("y", ("0", "1"))
ROWS = 600


def taken(frame, **values):
    return take_in(frame, make_settings({"target": "y"}, values))


def column(intake, name):
    return next(column for column in intake.columns if column.name == name)


def input_of(intake, name):
    return next(column for column in intake.data.schema.inputs if column.name == name)


@pytest.fixture
def random():
    return np.random.default_rng(1)


ROLES = {
    "customerID": ("id", lambda y, random: random.integers(0, 200, ROWS)),
    "line": ("id", lambda y, random: random.permutation(ROWS) + 1000),
    "ref": ("id", lambda y, random: [f"K-{n:04}" for n in random.integers(0, 250, ROWS)]),
    "region_id": ("input", lambda y, random: random.integers(0, 6, ROWS)),
    "amount_paid": ("input", lambda y, random: random.choice(10**6, ROWS, replace=False)),
    "same": ("rejected", lambda y, random: "x"),
    "nothing": ("rejected", lambda y, random: None),
    "flag": ("input", lambda y, random: random.choice(["Y", ""], ROWS)),
    "remark": ("rejected", lambda y, random: [f"called on day {n}" for n in range(ROWS)]),
    "opened": ("rejected", lambda y, random: pd.date_range("2020-01-01", periods=ROWS)),
    "purchase": ("rejected", lambda y, random: y * random.uniform(1, 99, ROWS)),
    "gain": ("rejected", lambda y, random: y * random.normal(size=ROWS)),
    "spent": ("rejected", lambda y, random: np.where(y, random.random(ROWS), np.nan)),
    "status": ("rejected", lambda y, random: np.where(y, "b", random.choice(["a", "c"], ROWS))),
    "refund": ("rejected", lambda y, random: y * (random.random(ROWS) < 0.9) * 5.0),
    "strong": ("input", lambda y, random: 3.3 * y + random.normal(size=ROWS)),
}


@pytest.mark.parametrize("name", ROLES)
def test_roles(name, random):
    frame = table()
    role, make = ROLES[name]
    frame[name] = make(frame["y"], random)
    assert column(taken(frame), name).role == role
    assert column(taken(frame, keep=[name.upper()]), name).role == "input"


def test_leaks_of_a_quantity_and_of_many_classes(random):
    frame = table("regression")
    frame["logged"] = np.log(frame["y"])
    frame["close"] = frame["y"] + random.normal(0, frame["y"].std() / 7, ROWS)
    intake = taken(frame)
    assert [column(intake, name).role for name in ("logged", "close")] == ["rejected", "input"]

    frame = table().rename(columns={"y": "bought"})
    frame["y"] = frame["bought"] * random.uniform(1, 99, ROWS)
    assert column(taken(frame), "bought").role == "rejected"

    frame = table("multiclass")
    frame["code"] = frame["y"].map({"low": 3, "middle": 1, "high": 2})
    frame["is_low"] = frame["y"] == "low"
    intake = taken(frame)
    assert [column(intake, name).role for name in ("code", "is_low")] == ["rejected", "input"]


def test_a_leak_of_a_rare_event_is_found(random):
    frame = table(rows=20_000).assign(y=random.random(20_000) < 0.005)
    frame["loss"] = frame["y"] * random.uniform(1, 99, 20_000)
    assert column(taken(frame), "loss").role == "rejected"


def test_repeated_rows_do_not_make_every_number_a_leak():
    frame = table(rows=200)
    assert len(taken(frame.loc[frame.index.repeat(60)]).data.schema.inputs) == 5


def test_a_wide_table_loses_no_input_by_luck(random):
    frame = pd.DataFrame(np.hstack([random.random((16, 4000)), random.integers(0, 3, (16, 500))]))
    intake = taken(frame.assign(y=[0, 1] * 8))
    assert {column.reason for column in intake.columns if column.role == "rejected"} <= {"constant"}
    assert len(intake.data.schema.inputs) > 4490


def test_test_rows_teach_nothing(random):
    frame = table()
    first = taken(frame)
    frame.loc[first.is_test, "job"] = "Only in test"
    frame["late"] = np.where(first.is_test, frame["y"], 7)
    second = taken(frame)
    assert second.data.digest == first.data.digest
    assert np.isnan(second.test.x[:, 2]).all()


def test_many_levels_are_pooled_without_regard_to_the_target(random):
    frame = table(rows=20_000)
    frame["zip"] = random.zipf(1.2, 20_000) % 3000
    settings = {"test_share": 0, "event": "1", "columns": {"zip": {"special_codes": [2999]}}}
    frame.loc[0, "zip"] = 2999
    made = input_of(taken(frame, **settings), "zip")
    assert len(made.levels) == 253
    assert len(made.levels) + len(made.pooled) == (frame["zip"].value_counts() > 1).sum()
    assert "2999" in made.levels
    assert input_of(taken(frame.assign(y=1 - frame["y"]), **settings), "zip") == made


def test_special_codes_stay_distinct():
    frame = table()
    frame.loc[:2, "debt"] = [-9, 999, np.nan]
    data = taken(frame, test_share=0, columns={"DEBT": {"special_codes": [-9, 999]}}).data
    assert np.isnan(data.x[:3, 3]).all()
    assert data.x[:3, 5:].tolist() == [[1, 0], [0, 1], [0, 0]]


def test_every_dtype_gives_the_same_rows():
    frame = table()
    dressed = frame.assign(
        income=frame["income"].map("${:,.2f}".format),
        age=frame["age"].astype("Int64"),
        job=frame["job"].astype("category"),
        debt=frame["debt"].astype(object).where(frame["debt"].notna(), None),
        noise=frame["noise"].astype("float64[pyarrow]"),
        y=frame["y"].map({0: "0.0", 1: " 1"}),
    )
    assert taken(dressed).data.digest == taken(frame).data.digest


def test_spellings_of_a_level_are_merged_or_pointed_out():
    frame = table()
    frame.loc[:2, "job"] = [" SALES ", "Sales.", "?"]
    intake = taken(frame, test_share=0)
    assert input_of(intake, "job").levels == ("Office", "Other", "Sales", "Self")
    assert any("look-alike levels 'Sales' and a rare one" in note for note in intake.notes)


def test_an_order_makes_thresholds():
    order = ["Self", "Sales", "Other", "Office", "Not seen"]
    frame = table()
    declared = taken(frame, test_share=0, columns={"job": {"order": order}}).data
    assert declared.x[:, 2].tolist() == frame["job"].map(order.index).tolist()
    assert declared.schema.features[2].categories == 0
    frame["job"] = pd.Categorical(frame["job"], order, ordered=True)
    assert taken(frame, test_share=0).data.digest == declared.digest


@pytest.mark.parametrize(
    ("labels", "event", "classes"),
    [
        ((0.0, 1.0), None, ("0", "1")),
        ((0, 1), "0.0", ("1", "0")),
        (("no", "yes"), None, ("no", "yes")),
        (("good", "bad"), None, ("good", "bad")),
        (("good", "bad"), "GOOD", ("bad", "good")),
        ((False, True), "1", ("False", "True")),
    ],
)
def test_the_event_is_last_and_is_told_if_guessed(labels, event, classes):
    frame = table()
    intake = taken(frame.assign(y=frame["y"].map(dict(enumerate(labels)))), event=event)
    assert intake.data.schema.target.classes == classes
    assert any(f"event is y = '{classes[-1]}'" in note for note in intake.notes) == (event is None)


def test_a_target_of_few_numbers_goes_either_way():
    frame = table().assign(y=np.arange(ROWS) % 3 * 5)
    assert taken(frame).data.schema.target.classes == ("0", "5", "10")
    assert taken(frame, columns={"y": {"level": "interval"}}).data.schema.target.classes == ()
    frame["y"] = np.arange(ROWS) % 20
    assert taken(frame, columns={"y": {"level": "nominal"}}).data.schema.target.width == 20


def test_rows_without_a_target_or_a_frequency_are_counted():
    frame = table().assign(n=2.5).astype({"y": float})
    frame.loc[:2, "y"], frame.loc[3, "n"] = np.nan, 0
    intake = taken(frame, frequency="N")
    assert intake.frame.index[0] == 4
    assert intake.data.weight.sum() + intake.test.weight.sum() == 2.5 * (ROWS - 4)
    assert "Left out 3 rows with no target." in intake.notes
    assert "Left out 1 row with a frequency of 0." in intake.notes


def test_the_latest_rows_test(random):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.permutation(ROWS), "D")
    intake = taken(table().assign(when=days.strftime("%d/%m/%Y")), time="when")
    assert days[intake.is_test].min() > days[~intake.is_test].max()
    assert intake.is_test.sum() == 120


def test_rows_that_share_any_id_stay_together():
    frame = table().assign(a=np.arange(ROWS) // 3, b=2**60 + np.arange(ROWS) % 300)
    intake = taken(frame, id=["a", "b"])
    assert intake.is_test.sum() == 120
    for name in ("a", "b"):
        assert set(frame[name][intake.is_test]).isdisjoint(frame[name][~intake.is_test])


def changed(name, value, rows=3):
    def change(frame):
        frame[name] = frame[name].astype(object)
        frame.loc[rows, name] = value
        return frame

    return change


def same(frame):
    return frame


def ambiguous_dates(frame):
    return frame.assign(d=[f"0{1 + row % 9}/02/2024" for row in range(ROWS)])


def many_classes(frame):
    return frame.assign(y=[f"c{row % 101}" for row in range(ROWS)])


@pytest.mark.parametrize(
    ("change", "values", "message"),
    [
        (same, {"target": "incom"}, "no column 'incom'.*Did you mean 'income'"),
        (same, {"drop": ["jb"]}, "from --drop.*'job'"),
        (same, {"columns": {"jb": {}}}, "no column 'jb'"),
        (same, {"drop": ["job"], "keep": ["JOB"]}, "both --drop and --keep"),
        (same, {"event": "2"}, "no level '2'"),
        (same, {"target": "income", "prior": 0.1}, "Remove --prior"),
        (same, {"target": "income", "event": "1"}, "no event"),
        (same, {"frequency": "noise"}, "'noise', row .* not a frequency"),
        (same, {"time": "debt"}, "each row needs one"),
        (same, {"columns": {"job": {"monotone": "increasing"}}}, "'job' is nominal"),
        (same, {"target": "job", "columns": {"age": {"monotone": "increasing"}}}, "two classes"),
        (same, {"columns": {"job": {"level": "interval"}}}, "not a number"),
        (same, {"columns": {"job": {"level": "ordinal"}}}, "under order"),
        (same, {"columns": {"job": {"order": ["Self"]}}}, "not in the column's order"),
        (same, {"columns": {"age": {"level": "binary"}}}, "more than two values"),
        (same, {"columns": {"age": {"level": "date"}}}, "not a date"),
        (changed("y", 7), {}, "only one row: '7'"),
        (changed("y", 1, slice(None)), {}, "only one class"),
        (changed("income", "about 5"), {}, r"'income', row 4 \(index 3\): 'about 5' is not a n"),
        (changed("income", "unknown", slice(0, 300)), {}, "'unknown' is not a number"),
        (ambiguous_dates, {"time": "d"}, "'d', row 1 .* ambiguous date"),
        (ambiguous_dates, {"keep": ["d"]}, "ambiguous date"),
        (many_classes, {}, "101 classes, and the limit is 100"),
        (lambda frame: frame.assign(age=frame["age"].map("{} kg".format)), {}, "kg' is not a n"),
        (lambda frame: frame[:9], {}, "9 rows .* at least 10"),
        (lambda frame: frame[["y"]].assign(c=1), {}, "no usable input .'c': constant"),
        (lambda frame: frame.rename(columns={"age": "job"}), {}, "duplicate name, 'job'"),
    ],
)
def test_refusals(change, values, message):
    with pytest.raises(InputError, match=message) as refusal:
        taken(change(table()), **values)
    assert "\n" not in str(refusal.value)


def test_a_fault_in_a_column_that_is_not_used_is_no_fault():
    frame = changed("income", "about 5")(ambiguous_dates(table()))
    assert len(taken(frame, drop=["income"]).data.schema.inputs) == 4


def test_too_many_levels():
    frame = pd.DataFrame({"x": np.arange(100_001), "y": np.arange(100_001) % 2})
    with pytest.raises(InputError, match="limit is 100,000"):
        taken(frame, test_share=0, columns={"x": {"level": "nominal"}})


def test_estimators_get_the_same_rows_as_train():
    frame = table()
    with warnings.catch_warnings(action="error"):
        data = take_in_arrays(
            Table(frame.drop(columns="y")), frame["y"], None, BINARY, make_settings()
        ).data
    assert data.digest == taken(frame, test_share=0).data.digest
    assert (
        len(take_in_arrays(Table(frame[:1]), np.ones(1), None, BINARY, make_settings()).data) == 1
    )


def test_estimators_drop_nothing_but_warn():
    frame = table().assign(id=range(ROWS), empty=None)
    with pytest.warns(DataWarning, match="'y' .gives the target away.*'id' .named like an ID"):
        data = take_in_arrays(
            Table(frame), frame["y"], np.arange(ROWS) % 4, BINARY, make_settings()
        ).data
    assert data.without_bands().x.shape == (450, 8)


def test_the_settings_file_repeats_the_roles():
    frame = table().assign(**{'odd "name".\n': range(ROWS), "n": 2, "same": 1})
    settings = make_settings(
        {"target": "Y", "frequency": "n", "columns": {"AGE": {"special_codes": [18]}}}
    )
    text = settings_text(inspect_table(frame, settings)[0], settings)
    again = make_settings(tomllib.loads(text))
    assert take_in(frame, again).data.digest == take_in(frame, settings).data.digest
    assert column(take_in(frame, again.model_copy(update={"drop": ["job"]})), "job").role != "input"


def test_sampling_weights_give_the_population_s_figures_and_the_rows_evidence():
    frame = table().assign(w=lambda f: np.where(f["y"], 1, 30))
    weighted, counted = taken(frame, weight="w"), taken(frame, frequency="w")
    assert (weighted.data.schema.weight, column(weighted, "w").role) == ("w", "weight")
    assert weighted.data.weight.sum() == pytest.approx(480)
    assert weighted.test.weighing.cases.sum() == pytest.approx(120)
    assert counted.test.weighing.cases.sum() == frame["w"][counted.is_test].sum()
    assert np.ptp(weighted.data.weight / counted.data.weight) < 1e-12
    assert taken(frame.assign(w=frame["w"] * 1024), weight="w").data.digest == weighted.data.digest
    assert not weighted.warnings
    settings = make_settings({"target": "y", "weight": "w"})
    again = make_settings(tomllib.loads(settings_text(weighted.columns, settings)))
    assert take_in(frame, again).data.schema.weight == "w"


@pytest.mark.parametrize(
    ("task", "weights"),
    [
        ("binary", {0: 30, 1: 1}),
        ("binary", {0: 4.75, 1: 1}),
        ("multiclass", {"low": 9, "middle": 1, "high": 1}),
    ],
)
def test_a_column_that_is_constant_within_each_class_is_taken_for_weights(task, weights):
    frame = table(task).assign(k=lambda f: f["y"].map(weights))
    left_out = taken(frame)
    assert (column(left_out, "k").role, column(left_out, "k").suspect) == ("rejected", False)
    for intake in (left_out, taken(frame, frequency="k")):
        (warning,) = intake.warnings
        assert "constant within each class" in warning
        assert "--weight" in warning


@pytest.mark.parametrize(
    ("name", "values", "warned"),
    [("n", [1, 2, 7], False), ("n", [1, 2.5, 7], True), ("fnlwgt", [100, 250, 700], True)],
)
def test_a_frequency_that_looks_like_a_weight_is_doubted(name, values, warned):
    intake = taken(table().assign(**{name: values * 200}), frequency=name)
    assert any("use --weight" in warning for warning in intake.warnings) == warned


def test_bad_weights_are_refused():
    frame = table().assign(w=1.0, n=1)
    with pytest.raises(InputError, match="not both"):
        taken(frame, weight="w", frequency="n")
    with pytest.raises(InputError, match=r"'noise', row .* not a weight"):
        taken(frame, weight="noise")


@pytest.mark.parametrize(
    ("name", "make", "role"),
    [
        ("price", lambda random, n: random.integers(10**9, 10**10, n), "input"),
        ("assets", lambda random, n: np.round(random.lognormal(22, 0.2, n)), "input"),
        ("value", lambda random, n: random.integers(10**12, 2 * 10**12, n), "input"),
        ("phone", lambda random, n: random.integers(2 * 10**9, 10**10, n), "id"),
        ("stamp", lambda random, n: 10**13 + random.integers(0, 10**11, n), "id"),
        ("branch", lambda random, n: [f"B{k:04}" for k in random.integers(0, 4900, n)], "input"),
        ("customer", lambda random, n: [f"C{k:04}" for k in random.integers(0, 2000, n)], "id"),
        (
            "called",
            lambda random, n: [
                f"{k // 3600:02}:{k // 60 % 60:02}:{k % 60:02}"
                for k in random.integers(0, 86400, n)
            ],
            "input",
        ),
    ],
)
def test_large_amounts_codes_and_times_of_day_are_not_ids(name, make, role, random):
    intake = taken(table(rows=20_000).assign(**{name: make(random, 20_000)}))
    assert column(intake, name).role == role
    assert (intake.data.group is not None) == (name == "customer")


def test_a_column_shows_the_label_that_its_file_gives():
    frame = table()
    frame.attrs["bmaforest"] = {"labels": {"debt": "Debt to income"}}
    assert [one.label for one in taken(frame).columns] == ["", "", "", "Debt to income", "", ""]


def test_a_target_that_looks_like_an_id_is_warned_of():
    frame = table("regression").assign(cust_id=np.arange(1, ROWS + 1))
    assert "'cust_id' looks like an ID" in taken(frame, target="cust_id").warnings[0]
    assert not taken(frame).warnings
