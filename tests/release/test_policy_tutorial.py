import json
import re
import shlex

import duckdb
import pandas as pd
import pytest

from manual import ROOT, blocks, commands
from servers import Project

PAGE = ROOT / "docs" / "policy-tutorial.md"


@pytest.mark.slow
def test_the_tutorial_takes_a_raw_extract_to_a_policy_in_sql(tmp_path, monkeypatch):
    project = Project(tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(*blocks(PAGE, "python"))
    for text in blocks(PAGE, "toml"):
        (tmp_path / re.match(r"# (\S+)", text)[1]).write_text(text, encoding="utf-8")
    for line in commands(PAGE):
        project.run(*shlex.split(line)[1:])

    first, policy = (
        json.loads((tmp_path / out / "summary.json").read_text()) for out in ("first", "policy")
    )
    assert re.search("immature.*'total_paid'", " ".join(first["warnings"]))
    assert "immature" not in " ".join(policy["warnings"])
    assert pd.read_csv("first/inputs.csv")["name"][0] == "total_paid"
    lines = pd.read_csv("policy/inputs.csv", index_col="name")
    assert {"PTI", "UTILISATION", "FILE_AGE"} <= set(lines.index[lines["used"]])
    assert lines.loc["status", "why"] == "feeds the target"

    extract = pd.read_csv("extract.csv", parse_dates=["issue_date", "first_credit_line"])
    assert policy["exclusions"][0]["rows"] == (extract["application_type"] == "Joint App").sum()
    scores, is_adult = pd.read_csv("scores.csv"), extract["age"] >= 18
    assert set(scores["ACTION"]) == {"accept", "refer", "decline"}
    assert set(scores["RULE"][~is_adult]) == {"Under age"}
    assert set(scores["ACTION"][is_adult & extract["annual_income"].isna()]) == {"refer"}

    engine = duckdb.connect()
    engine.register("applications", extract.drop(columns=["status", "as_of", "total_paid"]))
    in_sql = engine.sql((tmp_path / "policy.sql").read_text()).df().sort_values("loan_id")
    for name in ("ACTION", "SCORECARD_POINTS"):
        assert in_sql[name].tolist() == scores[name].tolist()
    assert in_sql["P_BAD1"].tolist() == pytest.approx(scores["P_BAD1"].tolist(), abs=1e-9)
