import io
import math
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from bmaforest import InputError, import_model, load, revise
from bmaforest.monitoring.page import render_page
from bmaforest_flows.cli import main
from export.everywhere import ENGINES, assert_same_scores
from importing.imports import SCALING, by_hand, imported, points_of, scores_of
from monitoring.stumps import watched

SCORECARDPY = """\
,,variable,bin,points
basepoints,0,basepoints,,476.0
age,0,age,missing,-3.0
age,1,age,40.0,-50.0
age,2,age,"[-inf,0.0)",-20.5
age,3,age,"[0.0,35.0)",-10.0
age,4,age,"[35.0,inf)",12.0
job,5,job,"Other%,%Sales, retail",-13.0
job,6,job,Office,32.0
"""
OPTBINNING = """\
,Variable,Bin,Points
0,age,"(-inf, 25.50)",10.125
1,age,"[25.50, inf)",30.5
2,age,Special,20.0
3,age,Missing,7.0
0,job,['Self' 'Sales rep'],1.0
1,job,"[""Chef's mate""]",2.0
2,job,Special,20.0
3,job,Missing,4.0
0,term,[36 60],100.0
1,term,[84],200.0
2,term,Special,20.0
3,term,Missing,300.0
"""
TOAD = """\
name,value,score
age,[-inf ~ 25.5),11.25
age,[25.5 ~ inf),41.09
job,"nan,Office",94.22
job,Other,26.71
"""


def test_scorecardpy():
    model = imported(SCORECARDPY).model
    age, job = [-1, 0, 35, 40, None], ["Other", "sales, retail", "Office", "Pilot", None]
    assert points_of(model, age=age, job=job) == [442.5, 453, 520, 426, 473]
    scores = scores_of(model, {"age": [35], "job": ["Office"]})
    assert scores["P_EVENT1"][0] == pytest.approx(1 / (1 + 50 * 2 ** ((520 - 600) / 20)))
    assert (scores["SCR_age"][0], scores["SCR_job"][0]) == (12, 32)


def test_optbinning():
    model = imported(OPTBINNING, columns={"age": {"special_codes": [-9]}}).model
    job = ["Sales rep", "Chef's mate", None]
    assert points_of(model, age=[25.49, 25.5, -9], job=job, term=[60, 84, None]) == [
        *(111.125, 232.5, 324)
    ]


def test_toad():
    found = points_of(imported(TOAD).model, age=[25.5, None], job=[None, "Pilot"])
    assert found == pytest.approx([41.09 + 94.22, 11.25 + 26.71])


def test_cuts_that_optbinning_rounded_must_be_proved():
    table = OPTBINNING.replace("25.50", "25.47")
    rows = {"age": [25.468, 20], "job": ["Self"] * 2, "term": [36] * 2}
    for data in (None, rows):
        with pytest.raises(InputError, match=r"line 2.*near 25\.47.*precision is lost"):
            imported(table, data)
    with pytest.raises(InputError, match=r"1 of 2 rows.*at the cut 25\.47.*precision is lost"):
        imported(table, rows | {"score": [131.5, 111.125]}, "score")
    assert imported(table, rows | {"score": [111.125] * 2}, "score").notes[0].startswith("Recon")
    assert imported(table, rows | {"age": [26, 20]}).model.baseline


def test_special_rows_whose_values_are_not_known_are_refused():
    with pytest.raises(InputError, match="which values of 'age' are Special"):
        imported(OPTBINNING.replace("age,Special,20.0", "age,Special,3.0"))


@pytest.mark.parametrize(
    ("labels", "values", "expected"),
    [
        (["< 25", "25-34", "35 – 64", "65+"], [24.9, 25, 34, 34.5, 35, 65], [1, 2, 2, 2, 3, 4]),
        (["(-inf, 1]", "(1, 2] + <MISSING>", "(2, inf)"], [1, 2, None, 2.1], [1, 2, 2, 3]),
        (["]-∞; 0,5]", "]0,5; +∞["], [0.5, 0.6], [1, 2]),
        (["x < 25", "25 <= x < 35", "35 <= x"], [24, 25, 35], [1, 2, 3]),
        (["low -< 25", "25 -< 35", "35 - high"], [24, 25, 35], [1, 2, 3]),
        (["Up to $1,000", "over $1,000 to 2.5k", "more than 2,500"], [1e3, 2500, 2501], [1, 2, 3]),
        (["0 - 999.99", "1000 or more", "N/A"], [-5, 999.995, 1000, None], [1, 1, 2, 3]),
        (["-10 - -1", "0", "1, 2", "3 and over"], [-1, 0, 2, 3], [1, 2, 3, 4]),
        (["-999", "<= 0", ">0 and <=5", "> 5"], [-999, -998, 5, 6], [1, 2, 3, 4]),
        (["[0, 1)", "[2, 3]", "OTHER", "Missing"], [0, 1, 3, 4, None], [1, 3, 2, 3, 4]),
        (["< 2024-01-01", ">= 2024-01-01"], ["2023-12-31", "2024-01-01"], [1, 2]),
        (
            ["Rent; Lodger", "Own", "OTHER", "(blank)"],
            ["lodger", "OWN", "Boat", None],
            [1, 2, 3, 4],
        ),
        (["Mgr, Other", "NA", "missing", "all other"], ["Other", "NA", None, "x"], [1, 2, 3, 4]),
        (["0 + missing", "1-2", "3+"], [0, None, 2, 3], [1, 1, 2, 3]),
        (["(-inf, 1] + Missing", "2+ or OTHER"], [1, None, 1.5, 2], [1, 1, 2, 2]),
        (["<= 1", "over 1 or missing"], [1, None, 2], [1, 2, 2]),
        (["36", "60"], [60.0, 36.0], [2, 1]),
        (["Sales, retail", "Office"], ["Sales, retail", "Office"], [1, 2]),
    ],
)
def test_what_people_write(labels, values, expected):
    assert points_of(imported(by_hand(*labels)).model, x=values) == expected


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (
            ["< 25", "30-34", "35+"],
            r"gap beside '< 25' in line 2 and '30-34' in line 3.*≥ 25 and < 30",
        ),
        (["< 25", "> 25"], "gap.*none holds 25"),
        (
            ["<= 25", "25-35", "> 35"],
            "overlap: '<= 25' in line 2 and '25-35' in line 3 both hold 25",
        ),
        (["< 30", "[20, 40)", ">= 40"], "overlap"),
        (["< 5", "9-5", "> 9"], "'9-5' in line 3.*holds no value"),
        (["< 1", "[-1,100,200)", ">= 200"], r"line 3.*may be .* or "),
        (["< 25", "25 t0 30", "> 30"], "line 3, '25 t0 30' of 'x' is no range"),
        (["< 25", ">= 25", "No record"], "line 4.*special_codes"),
        (["< 1", "2026-01-02", "> 2"], "line 3.*Excel may have made"),
        (["< 10%", ">= 10%"], "per cent or in fractions"),
        (["< 1 year", "1-3 years", "4+ years"], "range of numbers or a level"),
        (["A, B", "b"], "overlap.*both hold 'b'"),
        (["A", "missing", "null"], "both hold missing values"),
        (["A", ""], "line 3.*has no bin"),
    ],
)
def test_gaps_overlaps_and_two_readings_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        imported(by_hand(*labels))


@pytest.mark.parametrize(
    ("labels", "values"),
    [
        (["< 10%", ">= 10%"], [0.05, 0.1]),
        (["< 10%", ">= 10%"], [5, 10]),
        (["< 1 year", "1+ years"], [0.5, 1]),
        (["< 1 year", "1+ years"], ["< 1 year", "1+ years"]),
        (["a, b, c", "b"], ["a, b", "b"]),
    ],
)
def test_the_data_settles_a_reading(labels, values):
    assert points_of(imported(by_hand(*labels), {"x": values}).model, x=values) == [1, 2]


def test_a_value_of_the_data_that_no_bin_holds_is_refused():
    with pytest.raises(InputError, match=r"gap above '18-24' in line 2.*24\.5"):
        imported(by_hand("18-24", "25+"), {"x": [20, 24.5]})


def test_a_word_that_is_declared_is_a_code():
    table = by_hand("< 25", ">= 25", "New")
    model = imported(table, columns={"x": {"special_codes": ["New"]}}).model
    assert points_of(model, x=["new", "30"]) == [3, 2]


def test_any_headings_a_title_and_a_decimal_comma():
    text = "Antragskarte 2019;;\n\nMerkmal;Ausprägung;Wert\nAlter;;\n;< 2,5;1,5\n;>= 2,5;-2,25\n"
    assert points_of(imported(text.encode("cp1252")).model, Alter=[2, 2.5]) == [1.5, -2.25]


def test_a_workbook_with_a_cover_sheet_and_a_base():
    rows = [("Base score", None, 9, 500), ("x", "< 5", 9, 1), (None, "5+", 9, 2.5)]
    with pd.ExcelWriter(book := io.BytesIO(), engine="xlsxwriter") as sheets:
        pd.DataFrame({"Owner": ["Risk"]}).to_excel(sheets, sheet_name="Cover")
        card = pd.DataFrame(rows, columns=["Variable name", "Attribute", "Max points", "Points"])
        card.to_excel(sheets, sheet_name="Card", startrow=2)
    assert points_of(imported(book.getvalue(), name="card.xlsx").model, x=[4, 5]) == [501, 502.5]


def applicants(rows=2000, slope=-0.04):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"age": random.integers(-5, 70, rows), "job": random.choice(["Other", "Office"], rows)}
    )
    frame["score"] = points_of(imported(SCORECARDPY).model, **frame)
    frame["bad"] = random.random(rows) < 1 / (1 + np.exp(1 - slope * (frame["score"] - 480)))
    return frame.astype({"bad": int})


def test_the_fitted_probability_is_a_logistic_regression_on_the_score():
    rows = applicants()
    model = imported(SCORECARDPY, rows, "score", target="bad").model
    fitted = LogisticRegression(C=math.inf, tol=1e-10).fit(x := rows[["score"]] - 480, rows["bad"])
    scores = scores_of(model, rows)
    assert scores["P_bad1"].to_numpy() == pytest.approx(fitted.predict_proba(x)[:, 1], abs=1e-6)
    assert model.reason_table.reference_points == pytest.approx(
        scores[["SCR_age", "SCR_job"]].mean().tolist(), abs=0.05
    )
    monitoring = watched(model, {"same": rows, "older": rows.assign(age=60)})
    assert [period.status for period in monitoring.periods] == ["ok", "breach"]
    assert monitoring.periods[0].points.now == pytest.approx(rows["score"].mean())
    assert "age: breach in older" in render_page(monitoring)


def test_where_more_points_are_worse_the_reasons_are_points_gained():
    model = imported(SCORECARDPY, rows := applicants(slope=0.04), target="bad").model
    assert scores_of(model, {"age": [1], "job": ["Office"]}, 1)["REASON_1"][0] == "job"
    with pytest.raises(InputError, match="the stated scaling says the opposite"):
        imported(SCORECARDPY, rows, target="bad", scorecard=SCALING)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows["score"] + 24, "Every row is off by about -24"),
        (lambda rows: rows["score"] + 2 * (rows["age"] == 40), r"where age is '40\.0', \d+ differ"),
        (lambda rows: rows["score"] - 22 * (rows["age"] == 35), "where age is at the cut 35,"),
        (lambda rows: rows["score"] + (rows.index == 7), "1 of 2,000 rows.*row 8 .index 7. has"),
    ],
)
def test_reconciling_shows_where_the_difference_lies(change, message):
    with pytest.raises(InputError, match=message):
        imported(SCORECARDPY, applicants().assign(score=change), "score")


def test_a_rounded_probability_reconciles_and_rows_without_one_are_counted():
    rows = applicants(200)
    rows["pd"] = scores_of(imported(SCORECARDPY).model, rows)["P_EVENT1"].round(4)[:190]
    assert imported(SCORECARDPY, rows, "pd").notes[0] == (
        "Reconciled: P_EVENT1 equals 'pd' in all 190 rows, to its 4 decimals. "
        "10 other rows had no score."
    )


@pytest.mark.parametrize("engine", ENGINES)
def test_an_imported_card_scores_alike_in_every_engine(engine):
    rows = {"age": [-1e-9, 0, 35, 40, np.nan], "job": ["Other", "Office", "Pilot", None, "Office"]}
    assert_same_scores(engine, imported(SCORECARDPY).model, pd.DataFrame(rows), 2)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_fractional_total_passes_only_if_it_reaches_the_mark(engine):
    table = "name,value,score\nage,[-inf ~ 30),499.75\nage,[30 ~ 40),500\nage,[40 ~ inf),500.25\n"
    model = revise(imported(table).model, {"decisions": {"pass_points": 500}})
    rows = pd.DataFrame({"age": [20, 35, 50]})
    assert scores_of(model, rows)["EM_DECISION"].tolist() == ["1", "0", "0"]
    assert_same_scores(engine, model, rows)


def test_the_command_writes_a_model_only_if_it_reconciles(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "card.csv").write_text(SCORECARDPY)
    applicants(300).assign(wrong=500).to_csv("rows.csv", index=False)
    words = ["import", "card.csv", "--out", "model.bmaf", "--data", "rows.csv", "--target", "bad"]
    assert main(words[:4]) == main([*words, "--reconcile", "wrong"]) == 2
    assert "Points alone give no probability" in capsys.readouterr().err
    assert not (tmp_path / "model.bmaf").exists()
    assert main([*words, "--reconcile", "score"]) == 0
    assert points_of(load("model.bmaf"), age=[0], job=["Office"]) == [498]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"PK\x03\x04" + bytes(200), "damaged"),
        (b"0" * (20 * 2**20 + 1), "larger than 20 MB"),
        (by_hand(*(f"[{at}, {at + 1})" for at in range(2001))), "more than 2,000 rows"),
        (by_hand("a", "b").replace(",2", ",1e99"), "points of line 3 are beyond"),
        (by_hand("a", "b").replace(",2", ",two"), "line 3, the points are 'two'"),
        ("a,b\n1,2\n", "three columns"),
    ],
    ids=lambda given: "" if len(given) > 40 else None,
)
def test_bad_files_are_refused(content, message):
    with pytest.raises(InputError, match=message):
        imported(content)


PIECES = [*"[]()<>=-~,;.+%'\" 019ekx", "inf", " to ", " or ", "missing", "other", "code ", "%,%"]


@settings(max_examples=150)
@given(
    st.sampled_from([SCORECARDPY, OPTBINNING, TOAD, by_hand("< 25", "25-34", "35+", "-9")]),
    st.lists(
        st.tuples(st.integers(0, 400), st.integers(0, 6), st.sampled_from(PIECES)), max_size=4
    ),
)
def test_a_damaged_table_is_refused_or_gives_a_model_that_scores(table, edits):
    for at, length, piece in edits:
        table = table[: at % len(table)] + piece + table[at % len(table) + length :]
    with suppress(InputError):
        model = imported(table).model
        assert np.isfinite(points_of(model, **dict.fromkeys(model.columns_needed, (1, None)))).all()


def test_a_table_may_read_a_derived_column(tmp_path):
    (card := tmp_path / "card.csv").write_text(by_hand("< 0.5", ">= 0.5", "missing", name="ratio"))
    rows = pd.DataFrame({"debt": [1, 3, 3, 9], "pay": [4, 4, 0, 9], "old": [1, 2, 3, 2]})
    given = {"derived": {"RATIO": "debt / pay"}, "exclusions": {"Big": "debt > 5"}}
    model = import_model(card, rows, reconcile="old", settings=given | {"scorecard": SCALING})
    assert (points_of(model, debt=[2, 1], pay=[4, 4]), model.origin.rows) == ([2, 1], 3)
