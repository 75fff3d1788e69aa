"""The logged model behind MLflow's own request handler, and in Spark."""

import json

import numpy as np
import pandas as pd
import pytest

from bmaforest import load
from made_up import table, trained

pytestmark = pytest.mark.filterwarnings("ignore::bmaforest.DataWarning")


def applicants(rows, seed):
    frame = table(rows=rows, seed=seed).round(3)
    region = frame.pop("job").map({"Sales": "NA", "Self": "None", "Office": "EU", "Other": "AS"})
    return frame.assign(region=region, id=[f"{row:05}" for row in range(rows)])


ROWS = applicants(60, 1).drop(columns="y")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    from bmaforest_flows.tracking.models import output_signature, save_pyfunc

    home = tmp_path_factory.mktemp("served")
    profit = {"true_negative": "0.001 * debt", "false_negative": -0.1}
    rows = applicants(1500, 0)
    model = trained(rows, preset="scorecard", id=["id"], decisions={"profit": profit}).model
    model.save(home / "model.bmaf")
    save_pyfunc(home / "model.bmaf", home / "logged", output_signature(model))
    return home


@pytest.fixture
def post(folder, monkeypatch):
    from mlflow import pyfunc
    from mlflow.pyfunc import scoring_server

    monkeypatch.setattr(scoring_server, "parse_csv_input", scoring_server.parse_csv_input)
    # MLflow would unload this bmaforest in favour of the logged copy.
    monkeypatch.setattr(pyfunc, "_add_code_from_conf_to_system_path", lambda *_, **__: None)
    monkeypatch.syspath_prepend(folder / "logged" / "code")
    served = pyfunc.load_model(str(folder / "logged"))

    def answer(body, kind="text/csv"):
        text = body if isinstance(body, str) else json.dumps(body)
        response = scoring_server.invocations(text, kind, served, None)
        return pd.DataFrame(json.loads(response.response)["predictions"])

    return answer


@pytest.mark.parametrize("spelling", [{}, {"sep": ";", "decimal": ","}])
def test_a_csv_request_is_read_as_score_reads_a_file(folder, post, spelling):
    expected = load(folder / "model.bmaf").score(ROWS)
    served = post(ROWS.to_csv(index=False, **spelling))
    assert list(served) == list(expected)
    for name in ("id", "SCR_region", "SCORECARD_POINTS", "EM_DECISION", "_WARN_"):
        assert served[name].tolist() == expected[name].tolist()


def test_a_short_line_and_a_broken_feed_are_bad_requests(post):
    from mlflow.exceptions import MlflowException

    lines = ROWS.to_csv(index=False).splitlines()
    lines[3] = lines[3].rpartition(",")[0]
    broken = json.loads(ROWS.assign(debt=ROWS["debt"] / 100).to_json(orient="records"))
    for body, kind, cause in [
        ("\n".join(lines), "text/csv", "line 4"),
        ({"dataframe_records": broken}, "application/json", "'debt' is far out of range"),
    ]:
        with pytest.raises(MlflowException, match=cause) as refusal:
            post(body, kind)
        assert refusal.value.get_http_status_code() == 400
    params = {"accept": ["debt"], "reasons": 1}
    served = post({"dataframe_records": broken, "params": params}, "application/json")
    assert len(served) == 60
    assert "REASON_1" in served


@pytest.mark.slow
def test_spark_gives_the_scores_of_one_process(folder, monkeypatch):
    from mlflow import pyfunc

    from export.databases import spark

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
    session, expected = spark(), load(folder / "model.bmaf").score(ROWS)
    from pyspark.sql.functions import struct

    ROWS.to_parquet(folder / "rows.parquet")
    rows = session.read.parquet(str(folder / "rows.parquet")).repartition(2)
    score = pyfunc.spark_udf(session, str(folder / "logged"))
    scored = rows.withColumn("scores", score(struct("*"))).select("id", "scores.*").orderBy("id")
    found = pd.DataFrame([row.asDict() for row in scored.collect()])
    assert list(found) == list(expected)
    for name in ("P_y1", "SCORECARD_POINTS", "EM_PROFIT"):
        np.testing.assert_array_equal(found[name], expected[name])
    assert found["EM_DECISION"].tolist() == expected["EM_DECISION"].tolist()
