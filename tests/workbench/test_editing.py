"""Edits as the page sends them, against what `train` makes of the saved file."""

import tomllib

import numpy as np
import pytest

import bmaforest
from bmaforest import InputError
from bmaforest.workbench.changes import Change
from bmaforest_flows.workbench.session import Outdated
from workbench.books import SETTINGS, book, card_points, session_on, shown_points

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")


def edit(session, name, tab="tab", **change):
    session.change(Change(input=name, **change), session.status["revision"], tab)
    return shown_points(session.view(None)).get(name)


def save(session):
    return session.save(session.status["revision"], "tab")[0]


def trained(path, table=None):
    return bmaforest.train(book() if table is None else table, settings=path)


def test_the_card_opens_as_training_makes_it_and_saves_to_the_same(path):
    automatic = bmaforest.train(book(), "bad", "scorecard", path)
    session = session_on(path)
    assert shown_points(session.view(None)) == card_points(automatic.model.card)
    save(session)
    again = trained(path)
    assert again.model.fingerprint == automatic.model.fingerprint
    assert again.evaluation.card_edits == []


def random_change(session, random):
    view = session.view(None)
    name = random.choice([one["name"] for one in view["candidates"] if not one["set_aside"]])
    own = session.view(name)["input"]
    rows = next((one["rows"] for one in view["characteristics"] if one["name"] == name), [{}])
    plain = [one["value"] for one in own["classes"] if not one["is_apart"]]
    apart = [one["value"] for one in own["classes"] if one["is_apart"]]
    row = random.choice(rows).get("value")
    bins = (
        {"groups": [list(it) for it in np.array_split(random.permutation(plain), 2)]}
        if not own["is_ordered"]
        else {"cuts": list(random.choice(plain[:-1], 3))}
    )
    changes = [
        bins,
        bins,
        {"in_card": bool(random.integers(2))},
        {"shape": random.choice(["auto", "free", "peak", "increasing"])},
        {"move": {"what": random.choice(apart), "to": row, "alone": random.random() < 0.2}},
        {"move": {"what": random.choice(apart), "to": row}},
        {"points": {"row": row, "points": "neutral", "reason": "Committee"}},
        {"automatic": True},
    ]
    return Change(input=name, **changes[random.integers(len(changes))])


@pytest.mark.parametrize(
    "flags", [{}, {"prior": 0.05, "event_is": "wanted"}, {"scorecard": {"points_to_double": 20}}]
)
def test_after_any_edits_training_makes_the_card_that_is_shown(path, flags):
    session, random, done = session_on(path, **flags), np.random.default_rng(len(str(flags))), 0
    while done < 20:
        try:
            session.change(random_change(session, random), session.status["revision"], "tab")
            done += 1
        except InputError:
            pass
    save(session)
    shown = shown_points(session.view(None))
    assert card_points(trained(path).model.card) == shown
    (path.parent / ".card.toml.edits").unlink()
    assert shown_points(session_on(path).view(None)) == shown


@pytest.mark.parametrize("extra", ["rejects", "pairs", "partition"])
def test_that_holds_with_rejects_pairs_and_given_partitions(path, extra):
    table = book(2000).copy()
    flags = {"scorecard": {"pairs": 1}}
    if extra == "rejects":
        table[table["income"] < 25_000].drop(columns="bad").to_csv(
            path.parent / "no.csv", index=False
        )
        table, flags = (
            table[table["income"] >= 25_000],
            {"rejects": {"file": str(path.parent / "no.csv")}},
        )
    elif extra == "partition":
        table["part"] = np.resize(["train", "train", "train", "validate", "test"], len(table))
        flags = {"partition": "part"}
    else:
        table.loc[(table["age"] > 50) & (table["noise"] > 0) & (table.index % 3 > 0), "bad"] = 1
        path.write_text(SETTINGS + "pairs = 1\n")
        flags = {}
    session = session_on(path, table, **flags)
    edit(session, "income", cuts=["33333", "50000"])
    edit(session, "noise", in_card=True)
    save(session)
    view = session.view(None)
    assert card_points(trained(path, table).model.card) == shown_points(view)
    assert any(one["is_pair"] for one in view["characteristics"]) == (extra == "pairs")


def test_an_edit_moves_no_cut_of_another_input(path):
    session = session_on(path)

    def labels():
        points = shown_points(session.view(None))
        return {
            name: {it.split(", or")[0] for it in points[name]} for name in ("age", "job", "debt")
        }

    before = labels()
    edit(session, "income", in_card=False)
    assert len(edit(session, "noise", in_card=True)) >= 2
    assert labels() == before
    figures = session.view(None)
    assert figures["figures"]["gini"] < figures["automatic"]["gini"] - 0.01
    assert figures["figures"]["loss"] > figures["automatic"]["loss"]


def test_missing_values_and_overrides_stay_with_their_row_when_its_cut_moves(path):
    session = session_on(path)
    edit(session, "debt", cuts=["0.3", "0.6"])
    edit(session, "debt", move={"what": None, "to": "0.6"})
    edit(session, "debt", points={"row": "0.3", "points": 7, "reason": "Policy"})
    points = edit(session, "debt", cuts=["0.25", "0.5"])
    assert list(points) == ["≤ 0.25", "> 0.25 and ≤ 0.5, or missing", "> 0.5"]
    assert points["≤ 0.25"] == 7


def test_a_code_that_leaves_a_row_takes_nothing_with_it(path):
    session = session_on(path)
    edit(session, "arrears", cuts=["20"])
    edit(session, "arrears", move={"what": "No file", "to": "-7"})
    edit(session, "arrears", move={"what": None, "to": "-7"})
    labels = edit(session, "arrears", move={"what": "-7", "to": "21"})
    assert list(labels) == ["≤ 20", "≥ 21, or code -7", "code No file, or missing"]


def test_the_test_rows_change_nothing_that_is_shown(path):
    table = book().assign(part=np.resize(["train", "train", "train", "test"], len(book())))
    other = table.copy()
    is_test = other["part"] == "test"
    other.loc[is_test, "bad"], other.loc[is_test, "income"] = 1 - other["bad"], other["income"] * 3
    first, second = (session_on(path, it, partition="part").view("income") for it in (table, other))
    assert first == second


def test_fine_classes_count_the_training_rows(path):
    table = book().assign(part=np.resize(["train", "train", "train", "test"], len(book())))
    classes = session_on(path, table, partition="part").view("job")["input"]["classes"]
    rows = table[table["part"] == "train"].fillna({"job": "missing"}).groupby("job")["bad"]
    assert {one["label"]: one["rows"] for one in classes} == rows.size().to_dict()
    assert {one["label"]: one["rate"] for one in classes} == pytest.approx(rows.mean().to_dict())


def test_a_thin_bin_and_a_reversal_are_pointed_out(path):
    session = session_on(path)
    edit(session, "income", cuts=["10000", "40000"])
    edit(session, "income", points={"row": "40001", "points": -50, "reason": "To see"})
    (income,) = (one for one in session.view(None)["characteristics"] if one["name"] == "income")
    assert [row["is_thin"] for row in income["rows"]] == [True, False, False]
    assert income["rows"][-1]["is_reversed"]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("income", {"cuts": ["lots"]}, "'lots' is not a cut for 'income'"),
        ("opened", {"cuts": ["5"]}, "a date such as"),
        ("job", {"shape": "peak"}, "has no shape"),
        ("job", {"groups": [["Pilot"]]}, "not one of its levels"),
        ("age", {"points": {"row": "30", "points": 1}}, "Give a reason"),
        ("noise", {"move": {"what": None, "to": "0"}}, "in the card first"),
    ],
)
def test_a_bad_edit_is_refused_and_changes_nothing(path, name, change, message):
    session = session_on(path)
    before = session.view(name)
    with pytest.raises(InputError, match=message):
        edit(session, name, **change)
    assert session.view(name) == before


def test_saving_keeps_other_settings_and_comments(path):
    session = session_on(path)
    edit(session, "arrears", cuts=["12"], reason="Policy")
    edit(session, "arrears", move={"what": "-7", "to": "13"})
    text = save(session)
    assert all(line in text for line in SETTINGS.splitlines())
    values = tomllib.loads(text)
    assert (values["target"], values["preset"]) == ("bad", "scorecard")
    assert values["columns"]["ARREARS"].items() >= {"cuts": [12], "codes_with": {"-7": 13}}.items()
    assert session.status["is_saved"]


def test_a_file_whose_tables_are_spread_about_is_saved_right(path):
    path.write_text(
        'columns.age.reason_code = "1"\nseed = 1\ncolumns.job = { reason_code = "2" }\n'
    )
    session = session_on(path, book().drop(columns="arrears"))
    edit(session, "job", in_card=False)
    columns = tomllib.loads(save(session))["columns"]
    assert columns["job"].items() >= {"reason_code": "2", "in_card": False}.items()
    assert columns["age"]["reason_code"] == "1"


def test_unsaved_edits_and_their_history_outlive_the_server(path):
    session = session_on(path)
    automatic = shown_points(session.view(None))
    edit(session, "opened", cuts=["2020-06-30"])
    edit(session, "age", points={"row": "30", "points": 1, "reason": "Policy"})
    again = session_on(path)
    assert shown_points(again.view(None)) == shown_points(session.view(None))
    assert "restored" in again.notice
    assert path.read_text() == SETTINGS
    assert [again.step(-1, again.status["revision"], "tab") for _ in range(3)] == [
        ["age"],
        ["opened"],
        [],
    ]
    assert shown_points(again.view(None)) == automatic


def test_a_second_tab_overwrites_no_edit_of_the_first(path):
    session = session_on(path)
    edit(session, "age", tab="first", cuts=["30"])
    with pytest.raises(Outdated, match="'age' had been edited elsewhere"):
        session.change(Change(input="age", cuts=["50"]), 0, "second")
    with pytest.raises(Outdated):
        session.step(-1, 0, "second")
    session.change(Change(input="income", cuts=["30000"]), 0, "second")
    points = shown_points(session.view(None))
    assert (len(points["age"]), len(points["income"])) == (2, 2)


def test_a_file_that_was_changed_outside_is_merged_and_not_overwritten(path):
    session = session_on(path)
    edit(session, "age", cuts=["30"])
    path.write_text(outside := SETTINGS + "base_points = 500\n[columns.income]\ncuts = [44444]\n")
    with pytest.raises(Outdated, match="changed outside"):
        save(session)
    assert path.read_text() == outside
    values = tomllib.loads(save(session))
    assert values["scorecard"]["base_points"] == 500
    assert [values["columns"][name]["cuts"] for name in ("age", "income")] == [[30], [44444]]
    assert card_points(trained(path).model.card) == shown_points(session.view(None))
