"""What both formats must do. PMML's tests are slow only because they start Java."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bmaforest import load, read_table
from bmaforest.errors import InputError
from bmaforest.export.onnx import model as onnx_model
from bmaforest.export.pmml import document as pmml
from bmaforest.model.cutoff_and_profit import Decisions
from bmaforest.model.forest import Forest
from bmaforest.model.link import Link
from bmaforest.model.tree import pack_levels
from bmaforest.tables.schema import Input, Schema, Target
from export.generated import (
    HIGH,
    LOW,
    MISSING,
    assembled,
    full_tree,
    hard_rows,
    models,
    number,
    reason_tables,
    regression_of,
    three_way,
    tree_of,
)
from export.runtimes import (
    FORMATS,
    Stopped,
    assert_same_scores,
    exported,
    run,
    skip_without_java,
    texts,
)
from export.test_cards import card_model
from export.test_decisions import AMOUNTS, LENDING, deciding, mailing
from made_up import TASKS, table, trained

STORED = Path(__file__).parents[1] / "release" / "stored" / "1"
pytestmark = pytest.mark.parametrize("to", FORMATS)


def echo(column, thresholds):
    """A model whose prediction is the number of thresholds below the input, or -1 if missing."""
    trees = [tree_of([0, -1, -1], [0, 0, 1], cut) for cut in thresholds]
    return regression_of([column], [*trees, tree_of([0, -1, -1], [0, 0, -len(trees) - 1], np.inf)])


def predicted(to, model, cells):
    frame = pd.DataFrame({model.schema.inputs[0].name: cells})
    found = assert_same_scores(to, model, frame)
    return found["P_y"].tolist(), texts(found["_WARN_"])


def test_any_model_gives_its_scores_and_reasons(to):
    skip_without_java(to)

    @given(models(), st.integers(0, 6))
    def check(model, reasons):
        assert_same_scores(to, model, hard_rows(model), reasons)

    check()


def test_a_card_gives_its_points_and_reasons(to):
    skip_without_java(to)
    model = card_model(prior_factors=(1.2, 0.3))

    @settings(max_examples=8)
    @given(reason_tables(model, [12.0, 25.0]), st.integers(0, 4))
    def check(table, reasons):
        assert_same_scores(to, replace(model, reasons=table), hard_rows(model), reasons)

    check()


@pytest.mark.parametrize(
    "decisions",
    [Decisions(0.2), Decisions(None, LENDING, AMOUNTS), Decisions(0.2, LENDING, AMOUNTS)],
)
def test_decisions_and_profit(to, decisions):
    found = assert_same_scores(to, *deciding(decisions))
    assert set(found["EM_DECISION"]) == {"no", "yes"}


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["compact", "scorecard"])
def test_a_predicted_amount(to, preset):
    assert_same_scores(to, mailing(preset), hard_rows(mailing(preset)), reasons=2)


@pytest.fixture(
    scope="module",
    params=[
        *((preset, task, 0) for preset in ("paper", "accurate", "compact") for task in TASKS),
        *(("brf", "regression", 0), ("scorecard", "binary", 0), ("scorecard", "binary", 2)),
    ],
    ids=lambda param: "-".join(map(str, param)),
)
def model_and_rows(request):
    preset, task, pairs = request.param
    frame = table(task, rows=1500 if pairs else 300)
    if pairs:
        frame["y"] ^= (frame["noise"] > 0) & (frame["age"] > 50)
    frame.loc[::9, "age"] = -9
    frame["opened"] = pd.Timestamp("2024-01-01") - pd.to_timedelta(frame.pop("income") // 9, "D")
    values = {"columns": {"age": {"special_codes": [-9]}}, "preset": preset, "trees": 4}
    if preset == "scorecard":
        values |= {"trees": None, "scorecard": {"pairs": pairs}}
    if task == "binary":
        values |= {"decisions": {"flagged_share": 0.2}}
    if task != "regression":
        values["prior"] = 0.05
    if task == "multiclass":
        values["event"] = "high"
    model = trained(frame, **values).model
    assert not pairs or any(len(one.inputs) == 2 for one in model.card.characteristics)
    return model, [frame.head(60), hard_rows(model, 200)]


@pytest.mark.slow
def test_every_preset(to, model_and_rows):
    model, frames = model_and_rows
    for reasons, frame in enumerate(frames):
        assert_same_scores(to, model, frame, 3 * reasons)


@pytest.mark.parametrize("preset", ["paper", "accurate", "compact", "brf"])
def test_a_model_of_format_version_1(to, preset):
    rows = read_table(STORED / "rows.csv")
    assert_same_scores(to, load(STORED / f"{preset}.bmaf"), rows, reasons=2)


@pytest.mark.parametrize("threshold", [0.1, -0.0, 0.0, 5e-324, 2.0**53, -1e300])
def test_the_last_bit_decides(to, threshold):
    above = np.nextafter(threshold, np.inf)
    cells = [np.nextafter(threshold, -np.inf), threshold, above, np.nan, -np.inf]
    scores, warnings = predicted(to, three_way(number(), threshold), cells)
    assert (scores, warnings) == ([LOW, LOW, HIGH, MISSING, MISSING], ["", "", "", "", "I"])


def test_zero_has_no_sign(to):
    column = Input("x", "ordinal", "number", ("0", "1"))
    assert predicted(to, three_way(column, 0.5), [-0.0, 1.0, 2.0])[0] == [LOW, HIGH, MISSING]
    assert predicted(to, three_way(number(), -0.0), [0.0, -0.0])[0] == [LOW, LOW]


def test_levels_ignore_blanks_and_the_case_of_a_to_z_alone(to):
    levels = ("été", "Été", "two words", "STRASSE")
    model = echo(Input("x", "ordinal", "text", levels, missing_words=("NULL",)), [0, 1, 2])
    cells = [
        " éTé ",
        "ÉTé",
        "  Two Words",
        "strasse",
        "straße",
        "two  words",
        " ",
        "?",
        "null",
        None,
    ]
    scores, warnings = predicted(to, model, cells)
    assert scores == [0, 1, 2, 3, *[-1] * 6]
    assert warnings == ["", "", "", "", "U", "U", "", "", "", ""]


def test_tabs_and_no_break_spaces_are_blanks_in_pmml_alone(to):
    model = three_way(Input("x", "ordinal", "text", ("a b", "c")), 0.5)
    found = run(to, model, pd.DataFrame({"x": ["a\u00a0b", "\tc\r"]}))
    expected = {"pmml": ([LOW, HIGH], ["", ""]), "onnx": ([MISSING] * 2, ["U"] * 2)}
    assert (found["P_y"].tolist(), texts(found["_WARN_"])) == expected[to]


def test_sets_among_many_levels(to):
    random = np.random.default_rng(0)
    levels = tuple(f"level {code}" for code in range(400))
    tree = full_tree(4)
    sets = [pack_levels(random.random(254) < share) for share in np.linspace(0.01, 0.99, 15)]
    tree = replace(
        tree, level_set=np.where(tree.is_leaf, -1, np.arange(31)), level_sets=np.array(sets)
    )
    model = regression_of([Input("x", "nominal", "text", levels[:253], levels[253:])], [tree])
    assert len(set(predicted(to, model, [*levels, "other", None])[0])) > 8


def test_dates_follow_the_calendar(to):
    days = pd.to_datetime(["1600-02-29", "1900-03-01", "1969-12-31", "2000-02-29", "2024-12-31"])
    days = days.append(pd.date_range("2023-01-31", periods=14, freq="ME"))
    counts = days.to_numpy("M8[D]").astype(float)
    model = echo(Input("x", "date", "date"), [*counts, *(counts - 1)])
    cells = [*days.strftime("%Y-%m-%d"), " 2024-12-31t23:59:59.9Z", "2024-12-31 0:00", "NA", None]
    scores = predicted(to, model, cells)[0]
    assert scores == [*(2 * counts.argsort().argsort() + 1), 37, 37, -1, -1]


def test_times_count_whole_seconds(to):
    model = echo(Input("x", "interval", "time"), [34_199, 34_200, 34_259, 86_400])
    cells = ["9:29:59.9", "9:30", "09:30:01", "9:31", "100:00:00", "."]
    assert predicted(to, model, cells)[0] == [0, 1, 2, 3, 4, -1]


@pytest.mark.parametrize(
    ("storage", "cell"),
    [
        *(("date", cell) for cell in ("01/02/2024", "1900-02-29", "2024-04-31", "19723")),
        ("date", "2024-01-31T23:30:00-05:00"),
        *(("time", cell) for cell in ("2:30 PM", "9:60")),
    ],
)
def test_text_that_could_be_misread_stops_the_row(to, storage, cell):
    model = three_way(Input("opened", "interval", storage), 0)
    with pytest.raises(Stopped, match=f"opened should hold {storage}s like"):
        run(to, model, pd.DataFrame({"opened": ["", cell]}))


def test_a_factor_near_one_is_not_dropped(to):
    link = Link("log-odds", powers=(1 + 3e-8, 1.0), factors=(1.0, 1 + 3e-8))
    forest = Forest((tree_of([0, -1, -1], [0, 0.1, 1]),), np.ones(1), np.zeros(1), link)
    model = assembled(Schema((number(),), Target("y", ("0", "1"))), forest)
    assert_same_scores(to, model, pd.DataFrame({"x": [-1.0, 1.0]}))


def test_a_model_without_a_split(to):
    model = regression_of([number()], [tree_of([-1], [7])])
    assert predicted(to, model, [1.0, np.nan])[0] == [7, 7]


def test_an_input_keeps_its_name_from_a_score(to):
    found = run(to, three_way(number("P_y"), 0), pd.DataFrame({"P_y": [-1.0, 1.0]}))
    assert found["P_y_2"].tolist() == [LOW, HIGH]


def test_a_model_past_the_limit_is_refused(to, monkeypatch):
    module, name = {"onnx": (onnx_model, "ONNX"), "pmml": (pmml, "PMML")}[to]
    monkeypatch.setattr(module, name, replace(getattr(module, name), max_leaves=7))
    with pytest.raises(InputError, match=f"8 leaves, and the limit for {name} is 7"):
        exported(to, regression_of([number()], [full_tree(3)]))
