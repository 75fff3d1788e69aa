"""Variables as a SAS data set really stores them. The score says which way each cell went."""

from dataclasses import replace

import pandas as pd
import pyreadstat
import pytest

from bmaforest import read_table
from bmaforest.tables.schema import Input
from export.engines import to_sas
from export.generated import HIGH, LOW, MISSING, number, three_way
from export.sas_interpreter import Aborted, Formatted, Session, run_sas
from made_up import table, trained

LAST_DAY_OF_2023 = 19722
IN_SAS = 23375.0


def date(stored_as=None, **fields):
    return three_way(Input("x", "date", "date", stored_as=stored_as, **fields), LAST_DAY_OF_2023)


def time(stored_as):
    return three_way(Input("x", "interval", "time", stored_as=stored_as), 9.5 * 3600)


def levels(stored_as, *names):
    return three_way(Input("x", "ordinal", "text", names, stored_as=stored_as), 0.5)


def scores(model, cells):
    return run_sas(to_sas(model, "loans"), loans={"x": cells})["P_y"].tolist()


@pytest.mark.parametrize(
    ("model", "cells"),
    [
        (three_way(number(stored_as="text"), 7.5), [" 7.5", "1e3", "na"]),
        (three_way(number(stored_as="text", special_codes=(-9.0,)), 0), ["-8", ".5", "-9"]),
        (three_way(number(special_codes=(-999.9,)), 0), [-999.8, 1.0, -999.9000244140625]),
        (date("text"), ["2023-12-31 23:59:59", "01jan2024", ""]),
        (date("text", date_order="dmy"), ["31/12/2023", "2.1.2024", "."]),
        (date("text", date_order="mdy"), ["12/31/2023", "20240101", "NULL"]),
        (date("date"), [IN_SAS, IN_SAS + 1, None]),
        (date("datetime"), [IN_SAS * 86400 + 86399, IN_SAS * 86400 + 86400, None]),
        (date("datetime"), Formatted("DATETIME20.", [IN_SAS + 1, 3e9, None])),
        (time("time"), [34200.9, 34201.0, None]),
        (time("text"), ["9:30", "1:00:00 PM", ""]),
        (levels("text", "07", "17"), ["07", "17", ""]),
        (levels("time", "09:30:00", "16:00:00"), [34200.0, 57600.0, 1.0]),
        (levels("date", "2023-12-31", "2024-01-01"), [IN_SAS, IN_SAS + 1, None]),
        (levels("datetime", "1960-01-01 00:00:07", "1960-01-02"), [7.0, 86400.0, 8.0]),
        (levels("number", "1", "2.5"), [1.0, 2.5, 3.0]),
    ],
)
def test_a_variable_is_taken_as_training_stored_it(model, cells):
    assert scores(model, cells) == [LOW, HIGH, MISSING]


def test_text_has_the_decimal_mark_of_training():
    model = three_way(number(stored_as="text"), 2)
    model = replace(model, schema=replace(model.schema, decimal=","))
    assert scores(model, ["1,9", "2,1"]) == [LOW, HIGH]
    with pytest.raises(Aborted, match=r"x should hold numbers, not 1\.234"):
        scores(model, ["1.234"])


@pytest.mark.parametrize(
    ("model", "cell", "kind"),
    [
        (three_way(number(), 0), "1", "numeric"),
        (three_way(number(stored_as="text"), 0), 1.0, "character"),
        (levels(None, "07", "17"), 7.0, "character"),
        (date(), "2024-01-01", "numeric"),
        (date("text"), IN_SAS, "character"),
        (time("time"), "09:30:00", "numeric"),
    ],
)
def test_the_other_type_stops_the_step(model, cell, kind):
    with pytest.raises(Aborted, match=f"^ERROR: x must be a {kind} variable.$"):
        scores(model, [cell])


@pytest.mark.parametrize(
    ("model", "cell"),
    [
        (three_way(number(stored_as="text"), 0), "1,200"),
        (date("text"), "01/02/2024"),
        (date("text", date_order="dmy"), "01/02/24"),
        (date("text"), "2024-02-30"),
        (date("text"), "2024-01-01T01:00:00+02:00"),
        (time("text"), "930"),
    ],
)
def test_text_that_could_be_misread_stops_the_step(model, cell):
    with pytest.raises(Aborted, match="ERROR: x should hold") as stopped:
        scores(model, [cell])
    assert str(stopped.value).endswith(cell)


@pytest.mark.parametrize("cell", [1.0, "text"])
def test_options_are_restored_even_after_a_stop(cell):
    session = Session({"LOANS": {"net income": [cell]}})
    before = dict(session.options)
    code = to_sas(three_way(number("net income"), 0), "loans")
    if cell == "text":
        with pytest.raises(Aborted):
            session.submit(code)
    else:
        assert session.submit(code)["P_y"].tolist() == [HIGH]
    assert session.options == before == {"validvarname": "v7", "dkricond": "nowarn"}


def test_the_code_scores_the_data_set_that_trained_it(tmp_path):
    rows = table(rows=300)
    opened = pd.Timestamp("2020-01-01") + pd.to_timedelta(rows["age"] * 5, unit="D")
    stored = pd.DataFrame(
        {
            "CALLTIME": (rows["income"] // 3600 * 3600).clip(upper=82800),
            "CLUSTER": rows["job"].map({"Office": "11", "Sales": "17", "Self": "26", "Other": "8"}),
            "OPENED": opened.dt.strftime("%Y-%m-%d"),
            "y": rows["y"],
        }
    )
    path = tmp_path / "loans.xpt"
    pyreadstat.write_xport(stored, path, variable_format={"CALLTIME": "TIME8."})
    frame = read_table(path)
    model = trained(frame, preset="paper", trees=3, keep=["OPENED"]).model
    assert len(model.inputs_used) == 3
    found = run_sas(to_sas(model, "loans"), loans=stored.to_dict("list"))
    assert found["P_y1"].tolist() == pytest.approx(model.score(frame)["P_y1"].tolist(), abs=1e-9)
    assert set(found["_WARN_"]) == {""}
