import pytest

from bmaforest.monitoring.page import render_page
from bmaforest.monitoring.summary import summarise
from made_up import applicants, trained
from monitoring.stumps import watched


def test_each_period_that_has_a_protected_column_gives_its_groups_rates():
    settings = {"weighting": "equal", "protected": ["sex", "years"], "decisions": {"cutoff": 0.3}}
    settings["event_is"] = "unwanted"
    model, now = trained(applicants(600), **settings).model, applicants(400, seed=1)
    tables = {"May": now, "June": now.drop(columns="sex").assign(years="old")}
    monitoring = watched(model, tables)
    may, june = summarise(monitoring)["periods"]

    passed = (model.score(now)["EM_DECISION"] == "0").groupby(now["sex"]).mean()
    groups = {group["group"]: group for group in may["fairness"]["sex"]}
    for sex, group in groups.items():
        assert group["rows"] == (now["sex"] == sex).sum()
        assert group["impact_ratio"] == pytest.approx(passed[sex] / passed.max())
        assert group["observed"] == pytest.approx(now["y"][now["sex"] == sex].mean())
    assert (set(groups), "fairness" in june, june["status"]) == ({"F", "M"}, False, "ok")
    assert monitoring.notes[0] == "'June': There is no protected column 'sex' to report on."
    assert "left out of the groups of 'years'" in monitoring.notes[1]
    assert "sex in May" in render_page(monitoring)


def test_a_new_group_is_named_and_a_tiny_one_has_no_figures():
    settings = {"protected": ["sex"], "decisions": {"cutoff": 0.3}, "event_is": "unwanted"}
    model, now = trained(applicants(600), preset="scorecard", **settings).model, applicants(400, 1)
    now.loc[:55, "sex"] = ["X", "x "] * 25 + ["Q"] * 3 + ["ann@example.com", None, None]
    monitoring = watched(model, {"May": now})
    groups = {one["group"]: one for one in summarise(monitoring)["periods"][0]["fairness"]["sex"]}
    sizes = {name: one["rows"] for name, one in groups.items() if name not in "FM"}
    assert sizes == {"X": 50, "Q": 3, "(other new groups)": 1, "(missing)": 2}
    assert groups["X"]["observed"] == pytest.approx(now["y"][:50].mean())
    assert groups["Q"]["observed"] is groups["Q"]["passed_share"] is None
    assert "example.com" not in render_page(monitoring)
