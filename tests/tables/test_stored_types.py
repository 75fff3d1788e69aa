"""What a source says of its columns, and its ways of writing null, reach the model."""

from dataclasses import replace
from datetime import datetime, time
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import parquet

from bmaforest import InputError, load, read_table
from bmaforest.settings import make_settings
from bmaforest.settings.tables import ReadingSettings
from bmaforest.tables.cells.typed_table import type_table
from bmaforest.tables.encoder import encode
from bmaforest.tables.intake import take_in
from bmaforest.tables.reading import table_source
from bmaforest.tables.schema import Input, Schema, Target
from made_up import trained

Y = np.arange(60) // 7 % 2


def schema_of(frame, **settings):
    keep = [name for name in frame if name != "y"]
    settings = make_settings({"target": "y", "keep": keep, "test_share": 0, **settings})
    return take_in(frame, settings).data.schema


def model_of(*inputs):
    return Schema(inputs, Target("y"))


def both_ways(path, schema):
    """The encoded rows, which must not depend on whether the file is read whole."""
    whole = encode(schema, read_table(path))
    (chunk,) = table_source(path, ReadingSettings()).stream(schema)
    chunk = chunk.for_user()
    np.testing.assert_array_equal(encode(schema, chunk).x, whole.x)
    return whole


# 16 November 2021 is day 22,600 for SAS.
DATES = "DATE9. MONYY7. YYMMDDN8. DDMMYY10. YYQ6. YEAR4. WEEKDATE29. JULIAN7. NLDATE20. E8601DA10."
MOMENTS = "DATETIME20. DTDATE9. DTMONYY7. DATEAMPM. E8601DT19. E8601DN10. NLDATM30. MDYAMPM."
TIMES = "TIME8. HHMM5. TOD8. TIMEAMPM11. E8601TM8."


@pytest.mark.parametrize(
    ("formats", "stored", "read"),
    [
        (DATES, 22_600, datetime(2021, 11, 16)),
        (MOMENTS, 22_600 * 86_400 + 90, datetime(2021, 11, 16, 0, 1, 30)),
        (TIMES, 57_605, "16:00:05"),
        ("BEST12. DOLLAR12.2 COMMA9. Z5. PERCENT8.1", 22_600, 22_600),
    ],
)
def test_sas_formats(tmp_path, formats, stored, read):
    shown = {f"V{at}": name for at, name in enumerate(formats.split())}
    table = pd.DataFrame({name: [np.nan, stored] for name in shown})
    pyreadstat.write_xport(table, str(path := tmp_path / "table.xpt"), variable_format=shown)
    frame = read_table(path)
    assert frame.iloc[1].tolist() == [read] * len(shown)
    assert frame.iloc[0].isna().all()
    # A model that met them as plain numbers still gets those.
    earlier = model_of(*(Input(name, "interval", "number") for name in shown))
    np.testing.assert_array_equal(both_ways(path, earlier).x, table)


def test_a_model_records_labels_and_how_sas_stored_each_variable(tmp_path):
    rows = np.arange(60)
    table = pd.DataFrame(
        {
            "CALLTIME": 3600.0 * (rows % 9),
            "CLUSTER": (10 + rows % 5).astype(str),
            "OPENED": [f"2020-07-{1 + row % 20:02}" for row in rows],
            "RATE": [f"{row % 13}.5" for row in rows],
            "y": Y,
        }
    )
    about = {"variable_format": {"CALLTIME": "TIME8."}, "column_labels": {"RATE": "Rate in %"}}
    pyreadstat.write_xport(table, str(path := tmp_path / "table.xpt"), **about)
    run = trained(read_table(path), keep=["OPENED", "CALLTIME"], preset="compact")
    run.model.save(tmp_path / "model.bmaf")
    schema = load(tmp_path / "model.bmaf").schema
    assert [(it.level, it.storage, it.stored_as, it.label) for it in schema.inputs] == [
        ("interval", "time", "time", ""),
        ("nominal", "text", "text", ""),
        ("date", "date", "text", ""),
        ("interval", "number", "text", "Rate in %"),
    ]
    assert both_ways(path, schema).x[:, 0].tolist() == table["CALLTIME"].tolist()


@pytest.mark.parametrize(
    ("write", "options"),
    [("sav", {}), ("sav", {"compress": True}), ("por", {}), ("dta", {}), ("dta", {"version": 12})],
)
def test_spss_and_stata(tmp_path, write, options):
    moments = [datetime(2024, 1, 31, 6), datetime(1950, 2, 1)]
    days = [moment.date() for moment in moments]
    table = pd.DataFrame({"N": [1.5, np.nan], "JOB": ["Mgr", ""], "WHEN": moments, "DAY": days})
    write = getattr(pyreadstat, f"write_{write}")
    write(table, str(tmp_path / "table"), column_labels={"N": "Loans"}, **options)
    frame = read_table(tmp_path / "table")
    assert frame.iloc[0].tolist() == [1.5, "Mgr", moments[0], datetime(2024, 1, 31)]
    assert frame.iloc[1].isna().tolist() == [True, True, False, False]
    assert type_table(frame, ReadingSettings()).facts.labels == {"N": "Loans"}


def test_sparks_types_are_as_stored(tmp_path):
    accounts = [Decimal(123456789012345600 + at) for at in range(20)]
    columns = {
        "closed": [datetime(9999, 12, 31)] * 20,
        "account": pa.array(accounts, pa.decimal128(38, 10)),
        "fee": pa.array([Decimal(0), Decimal("1.1")] * 10, pa.decimal128(38, 10)),
    }
    path = tmp_path / "table.parquet"
    parquet.write_table(
        pa.table(columns), path, use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert read_table(path).to_dict("list") == {
        "closed": columns["closed"],
        "account": list(map(str, accounts)),
        "fee": [0, 1.1] * 10,
    }


def test_a_folder_of_parquet_files_is_one_table(tmp_path):
    table = pd.DataFrame({"n": [1, 2, 3, 4], "job": ["007", "007", "a/b", None]})
    table.to_parquet(tmp_path / "loans", partition_cols=["job"])
    (tmp_path / "loans" / "_SUCCESS").touch()
    frame = read_table(tmp_path / "loans").sort_values("n", ignore_index=True)
    pd.testing.assert_frame_equal(frame, table)
    (tmp_path / "loans" / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta table"):
        read_table(tmp_path / "loans")


def test_a_small_file_of_very_many_cells_is_refused_with_an_estimate(tmp_path):
    zeros = pa.table({f"x{at}": np.zeros(1_000_000, np.int8) for at in range(10)})
    (folder := tmp_path / "zeros").mkdir()
    parquet.write_table(zeros, folder / "0.parquet")
    for copy in range(1, 40):
        (folder / f"{copy}.parquet").write_bytes((folder / "0.parquet").read_bytes())
    with pytest.raises(InputError, match=r"400,000,000 cells would need about \d+ GB"):
        read_table(folder)


JOBS = np.array(["Mgr", "Sales", None])[np.arange(60) % 3]


def jobs_file(path, null, quote=""):
    cells = (null if job is None else f"{quote}{job}{quote}" for job in JOBS)
    lines = [f"{quote}job{quote},{quote}y{quote}", *map("{},{}".format, cells, Y)]
    path.write_text("\n".join(lines))
    return path


@pytest.mark.parametrize(
    ("null", "quote"), [("NA", '"'), *((it, "") for it in ("NULL", "null", r"\N", "nan", "#N/A"))]
)
def test_whatever_a_tool_writes_for_null_is_missing(tmp_path, null, quote):
    paths = [jobs_file(tmp_path / "a.csv", null, quote), jobs_file(tmp_path / "b.csv", "")]
    for trained_on in paths:
        schema = schema_of(read_table(trained_on))
        for encoded in (both_ways(path, schema) for path in paths):
            np.testing.assert_array_equal(encoded.x[:, 0], [0, 1, np.nan] * 20)
            assert not encoded.unseen.any()


def test_a_region_called_na(tmp_path):
    (path := tmp_path / "r.csv").write_text('"job","y"\n' + '"NA",0\n"EU",1\nNA,1\n"EU",0\n' * 9)
    schema = schema_of(read_table(path))
    assert schema.inputs[0].levels == ("EU", "NA")
    np.testing.assert_array_equal(both_ways(path, schema).x[:3, 0], [1, 0, np.nan])
    # The first model format took every NA for a level.
    earlier = model_of(replace(schema.inputs[0], missing_words=(), bare_na_is_level=True))
    assert both_ways(path, earlier).x[:3, 0].tolist() == [1, 0, 1]


def test_an_na_that_may_be_either_gets_a_note_with_the_cure(tmp_path):
    frame = read_table(jobs_file(tmp_path / "a.csv", "NA"))
    assert (
        "'job'. If it means missing, give --missing NA"
        in (type_table(frame, ReadingSettings()).notes[0])
    )
    assert read_table(tmp_path / "a.csv", missing=["NA"])["job"].isna().sum() == 20
    schema = schema_of(frame, reading={"missing": ["NA"]})
    assert schema.inputs[0].levels == ("Mgr", "Sales")
    assert not encode(schema, frame).unseen.any()


def test_32_bit_numbers_encode_as_their_text_does(tmp_path):
    table = pd.DataFrame({"fee": [-999.9, 3.47, 0.1] * 20, "y": Y})
    table.to_csv(text := tmp_path / "fees.csv", index=False)
    table.astype({"fee": "float32"}).to_parquet(short := tmp_path / "fees.parquet")
    for trained_on in (text, short):
        schema = schema_of(read_table(trained_on), columns={"fee": {"special_codes": [-999.9]}})
        for path in (text, short):
            expected = [[np.nan, 1], [3.47, 0], [0.1, 0]] * 20
            np.testing.assert_array_equal(both_ways(path, schema).x, expected)
    earlier = model_of(replace(schema.inputs[0], float32_as_decimal=False))
    assert both_ways(short, earlier).x[:2, 1].tolist() == [1, 0]
    assert both_ways(short, earlier).x[1, 0] == float(np.float32(3.47))


@pytest.mark.parametrize("levels", [("f", "t"), ("False", "True")])
def test_a_boolean_matches_in_postgresqls_spelling(levels):
    cells = pd.DataFrame({"owner": ["f", "t", False, True, 0, 1, "FALSE", "T"]})
    schema = model_of(Input("owner", "binary", "text", levels))
    assert encode(schema, cells).x[:, 0].tolist() == [0, 1] * 4
    assert encode(model_of(Input("owner", "binary", "text", ("F", "M"))), cells[2:6]).unseen.all()


def test_a_time_of_day_is_its_seconds():
    frame = pd.DataFrame({"call": [f"{at % 24:02}:{at:02}:07" for at in range(60)], "y": Y})
    schema = schema_of(frame)
    cells = pd.DataFrame({"call": ["06:52:53", "6:52 PM", time(0, 1, 2, 500), "25:00", None]})
    np.testing.assert_array_equal(encode(schema, cells).x[:, 0], [24773, 67920, 62, 90000, np.nan])
    with pytest.raises(InputError, match=r"'0\.5' is not a time of day"):
        encode(schema, pd.DataFrame({"call": [0.5] * 600}))


def test_infinite_values_are_named_by_column():
    frame = pd.DataFrame({"ratio": [np.inf, 1], "fee": ["-Inf", "2"], "n": [1, 2]})
    notes = type_table(frame, ReadingSettings()).notes
    assert notes == ("Infinite values in 'ratio', 'fee' are missing.",)
